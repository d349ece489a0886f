import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { expect, type Locator, type Page } from "@playwright/test";
import type { Rectangle } from "wasm:viewer";

import type { State } from "../../web/viewer/address.ts";
import type { Hooks, Snapshot } from "../../web/viewer/workspace.ts";
import { type Analysis, PAGE, VIEWER } from "./support.ts";

declare global {
  interface Window {
    quantscope: Hooks;
  }
}

/** Drives a page through its real controls, and reads it through `window.quantscope`. */
export class Driver {
  readonly page: Page;

  readonly addressOf: (file: string) => string;

  constructor(page: Page, addressOf = (file: string) => pathToFileURL(file).href) {
    this.page = page;
    this.addressOf = addressOf;
  }

  async open(file = PAGE, queryAndFragment = ""): Promise<void> {
    await this.page.goto(this.addressOf(file) + queryAndFragment);
    await this.idle();
  }

  /** Opens a bundle in a copy of viewer.html, which is written to `file`. */
  async openBundle(bundle: Buffer, file: string): Promise<void> {
    const viewer = readFileSync(VIEWER, "utf8");
    writeFileSync(file, viewer.replace("<!--quantscope:bundle-->", bundle.toString("base64")));
    await this.open(file);
  }

  idle(): Promise<void> {
    return this.page.evaluate(() => window.quantscope.idle());
  }

  async click(testId: string): Promise<void> {
    await this.page.getByTestId(testId).click();
    await this.idle();
  }

  /** The name of the run on show, or "". */
  async runName(): Promise<string> {
    await this.idle();
    return (await this.page.getByTestId("runs").locator(":checked").allTextContents()).join();
  }

  async pick(files: Parameters<Page["setInputFiles"]>[1]): Promise<void> {
    await this.page.getByTestId("files").setInputFiles(files);
    await this.idle();
  }

  async pickFolder(path: string): Promise<void> {
    await this.page.getByTestId("folder").setInputFiles(path);
    await this.idle();
  }

  /** As from a file manager, which Playwright has no call for. */
  async drop(files: string[]): Promise<void> {
    const devtools = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files, dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await devtools.send("Input.dispatchDragEvent", { type, x: 300, y: 400, data });
    }
  }

  /** Fails with the page's own message, if it shows an error in place of a result. */
  async analysis(): Promise<Analysis> {
    expect(await this.page.getByTestId("error").textContent()).toBe("");
    return this.page.evaluate(() => window.quantscope.analysis() as Analysis);
  }

  async snapshot(): Promise<Snapshot> {
    await this.idle();
    return this.page.evaluate(() => window.quantscope.snapshot());
  }

  async selection(): Promise<string | null> {
    return (await this.snapshot()).selection;
  }

  async state(): Promise<State> {
    return (await this.snapshot()).state;
  }

  /** Returns the state after the last. */
  async press(...keys: string[]): Promise<State> {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.idle();
    }
    return this.state();
  }

  /** What follows `kind:` in the names of the widgets in sight, from top to bottom. */
  async inSight(kind: string): Promise<string[]> {
    return Object.entries((await this.snapshot()).widgets)
      .filter(([name]) => name.startsWith(`${kind}:`))
      .sort(([, a], [, b]) => a.y - b.y || a.x - b.x)
      .map(([name]) => name.slice(kind.length + 1));
  }

  async widget(name: string): Promise<Rectangle> {
    const widget = (await this.snapshot()).widgets[name];
    if (!widget) throw new Error(`no widget called ${name} is in sight`);
    return widget;
  }

  async #bringIntoView(): Promise<void> {
    const hasScrolled = await this.page.locator("canvas").evaluate((canvas) => {
      const before = scrollY;
      canvas.scrollIntoView({ block: "nearest" });
      return scrollY !== before;
    });
    if (!hasScrolled) return;
    // Plots leave the wheel alone for a moment after the page has scrolled.
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
    await this.page.waitForTimeout(600);
  }

  /** `across` goes from 0 at its left edge to 1 at its right. */
  async hoverWidget(name: string, across = 0.5): Promise<{ x: number; y: number }> {
    await this.#bringIntoView();
    const widget = await this.widget(name);
    const at = { x: widget.x + widget.width * across, y: widget.y + widget.height / 2 };
    await this.page.mouse.move(at.x, at.y);
    await this.idle();
    return at;
  }

  async clickWidget(name: string, across = 0.5): Promise<void> {
    await this.hoverWidget(name, across);
    await this.page.mouse.down();
    await this.page.mouse.up();
    await this.idle();
  }

  async dragWidget(name: string, right: number, down: number): Promise<void> {
    const { x, y } = await this.hoverWidget(name);
    await this.page.mouse.down();
    await this.idle();
    await this.page.mouse.move(x + right, y + down, { steps: 4 });
    await this.idle();
    await this.page.mouse.up();
    await this.idle();
  }

  /** The file that a click on `control` saves. */
  async download(control: Locator): Promise<{ name: string; content: Buffer }> {
    const [file] = await Promise.all([this.page.waitForEvent("download"), control.click()]);
    return { name: file.suggestedFilename(), content: readFileSync(await file.path()) };
  }

  async export(format: string): Promise<Buffer> {
    await this.click("export");
    return (await this.download(this.page.getByTestId(`export-${format}`))).content;
  }

  /** A widget as it looks on screen. */
  async picture(name: string): Promise<Buffer> {
    await this.#bringIntoView();
    await this.page.mouse.move(0, 0);
    return this.page.screenshot({ clip: await this.widget(name) });
  }
}
