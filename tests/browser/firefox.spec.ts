// Stock Firefox, through Puppeteer's WebDriver BiDi: Playwright's sends a command that the ESR lacks.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { pathToFileURL } from "node:url";

import { expect } from "@playwright/test";
import { type ElementHandle, launch, type Page } from "puppeteer-core";

import { test as base } from "./fixtures.ts";
import { type Analysis, demo, PAGE } from "./support.ts";

const test = base.extend<{ tab: Page }>({
  tab: async ({ viewport }, use) => {
    // Without a display, Firefox has no WebGL.
    const display = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1600x1200x24"], {
      stdio: ["ignore", "pipe", "ignore"],
    });
    const [number] = (await once(display.stdout, "data")) as [Buffer];
    const browser = await launch({
      headless: false,
      env: { ...process.env, DISPLAY: `:${String(number).trim()}` },
      extraPrefsFirefox: { "webgl.force-enabled": true },
      browser: "firefox",
      executablePath: process.env.QUANTSCOPE_FIREFOX,
      defaultViewport: viewport,
    });
    const tab = await browser.newPage();
    const faults: unknown[] = [];
    tab.on("pageerror", (error) => faults.push(error));
    await use(tab);
    await browser.close();
    display.kill();
    expect(faults).toEqual([]);
  },
});

async function snapshot(tab: Page) {
  await tab.evaluate(() => window.quantscope.idle());
  expect(await tab.$eval("#error", (error) => error.textContent)).toBe("");
  return tab.evaluate(() => window.quantscope.snapshot());
}

async function click(tab: Page, testId: string) {
  await tab.click(`[data-testid=${testId}]`);
  return snapshot(tab);
}

async function clickWidget(tab: Page, name: string) {
  await tab.$eval("canvas", (canvas) => canvas.scrollIntoView({ block: "nearest" }));
  const widget = (await snapshot(tab)).widgets[name];
  if (!widget) throw new Error(`no widget called ${name} is in sight`);
  await tab.mouse.click(widget.x + widget.width / 2, widget.y + widget.height / 2);
  return snapshot(tab);
}

async function pick(tab: Page, testId: string, ...files: string[]) {
  const input = (await tab.$(`[data-testid=${testId}]`)) as ElementHandle<HTMLInputElement>;
  await input.uploadFile(...files);
  return snapshot(tab);
}

test("in Firefox, the demo runs from file://", async ({ tab, report }) => {
  await tab.goto(pathToFileURL(PAGE).href);
  expect((await click(tab, "demo")).selection).toBe(report.worstFirst[0]);
  const analysis = await tab.evaluate(() => window.quantscope.analysis() as Analysis);
  expect(analysis.outputs[0]?.sqnr_db).toBeCloseTo(report.analysis.outputs[0]?.sqnr_db ?? NaN, 1);
});

test("in Firefox, a hosted page compares files, and its views take input", async ({
  tab,
  server,
  report,
}) => {
  await tab.goto(server.addressOf(PAGE));
  await pick(tab, "files", demo.float, demo.quantized, ...demo.firstImages(20));
  await click(tab, "run");

  const [, second = "", third = ""] = report.inGraphOrder;
  await clickWidget(tab, `row:${second}`);
  await tab.keyboard.press("ArrowDown");
  expect((await snapshot(tab)).selection).toBe(third);
  await click(tab, "view-graph");
  expect((await clickWidget(tab, `node:${second}`)).selection).toBe(second);

  const analysis = await tab.evaluate(() => window.quantscope.analysis() as Analysis);
  const sample = String(analysis.worst_samples[1]?.index);
  await click(tab, "view-samples");
  const { state, widgets } = await clickWidget(tab, `card:${sample}`);
  expect(state).toMatchObject({ tab: "values", sample });
  expect(widgets).toHaveProperty(["heat:error"]);

  await pick(tab, "baseline", report.bundle);
  expect((await clickWidget(tab, `row:${third}`)).state).toMatchObject({
    view: "changes",
    layer: third,
  });
});
