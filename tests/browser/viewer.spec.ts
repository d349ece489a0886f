// The workspace, in the report.html that the CLI writes.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { type Analysis, compareInCli, demo, test } from "./support.ts";

let folder: string;
let analysis: Analysis;
let inGraphOrder: string[];
let worstFirst: string[];

test.beforeAll(() => {
  folder = test.info().outputPath("report");
  analysis = compareInCli(demo.float, demo.quantized, "--data", demo.images, "-o", folder);
  inGraphOrder = analysis.layers.map((layer) => layer.tensor);
  worstFirst = analysis.layers
    .toSorted((a, b) => a.isolated.sqnr_db - b.isolated.sqnr_db)
    .map((layer) => layer.tensor);
});

test.beforeEach(({ app }) => app.open(join(folder, "report.html")));

test("a report holds the CLI's analysis, and starts on the worst layer", async ({ app, page }) => {
  expect(await app.analysis()).toEqual(analysis);
  await expect(page.getByTestId("verdict")).toContainText(analysis.verdict.summary);
  expect(await app.selection()).toBe(worstFirst[0]);
});

test("a click on a row or on the chart shows that layer's histograms", async ({ app, page }) => {
  const [, second, third] = inGraphOrder;
  await app.clickWidget(`row:${String(second)}`);
  expect(await app.selection()).toBe(second);
  const ofSecond = await app.picture("histograms");

  await app.clickWidget(`point:${String(third)}`);
  expect(await app.selection()).toBe(third);
  await expect(page.getByRole("status")).toHaveText(String(third));
  expect((await app.picture("histograms")).equals(ofSecond)).toBe(false);

  await app.clickWidget(`point:${String(second)}`);
  expect((await app.picture("histograms")).equals(ofSecond)).toBe(true);
  await app.clickWidget("log-scale");
  expect((await app.picture("histograms")).equals(ofSecond)).toBe(false);
});

test("up and down follow the table's order, left and right the graph's", async ({ app, page }) => {
  const press = async (key: string) => {
    await page.keyboard.press(key);
    return app.selection();
  };
  await app.clickWidget("column:Isolated");
  expect(await press("Home")).toBe(worstFirst[0]);
  expect(await press("ArrowUp")).toBe(worstFirst[0]);
  expect(await press("ArrowDown")).toBe(worstFirst[1]);
  await app.clickWidget("column:Isolated");
  expect(await press("End")).toBe(worstFirst[0]);

  const place = inGraphOrder.indexOf(String(worstFirst[0]));
  expect(await press("ArrowRight")).toBe(inGraphOrder[place + 1]);
  expect(await press("ArrowLeft")).toBe(inGraphOrder[place]);
  await page.keyboard.press("Tab");
  await expect(page.locator("canvas")).not.toBeFocused();
});

test("the wheel scrolls the table over the table, and else the page", async ({ app, page }) => {
  const scrolled = () => page.evaluate(() => scrollY);
  await page.setViewportSize({ width: 1280, height: 720 });
  await app.hoverWidget("table");
  const before = await scrolled();
  await page.mouse.wheel(0, 400);
  await expect
    .poll(async () => Object.keys((await app.snapshot()).widgets))
    .not.toContain(`row:${String(inGraphOrder[0])}`);
  expect(await scrolled()).toBe(before);

  await app.hoverWidget("chart");
  await page.mouse.wheel(0, 100);
  await expect.poll(scrolled).toBeGreaterThan(before);
});

test("an idle page draws nothing", async ({ app, page }) => {
  await app.hoverWidget("chart");
  const { frames } = await app.snapshot();
  expect(frames).toBeGreaterThan(0);
  await page.waitForTimeout(500);
  expect((await app.snapshot()).frames).toBe(frames);
});

test("the canvas follows the colour scheme", async ({ app, page }) => {
  const light = await app.picture("chart");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect.poll(async () => (await app.picture("chart")).equals(light)).toBe(false);
});

test("markup in a layer's name stays text", async ({ app, page }, info) => {
  // A name of the same length leaves the protobuf around it valid.
  const plain = String(worstFirst[0]);
  const marked = "<b>##%s层".padEnd(plain.length - 2, "&");
  const rename = (model: string, name: string) => {
    const bytes = readFileSync(model, "latin1");
    const renamed = bytes.replaceAll(plain, Buffer.from(marked).toString("latin1"));
    writeFileSync(info.outputPath(name), renamed, "latin1");
    return info.outputPath(name);
  };
  const pair = [rename(demo.float, "a.onnx"), rename(demo.quantized, "b.onnx")];
  compareInCli(...pair, "--data", demo.images, "-o", info.outputPath("marked"));

  await app.open(info.outputPath("marked/report.html"));
  await app.clickWidget(`row:${String(inGraphOrder[0])}`);
  await app.clickWidget(`row:${marked}`);
  await expect(page.getByRole("status")).toHaveText(marked);
  await expect(page.locator("b")).toHaveCount(0);
});

test("a damaged bundle is refused in words", async ({ app, page }, info) => {
  const bundle = readFileSync(join(folder, "analysis.qscope"));
  await app.openBundle(bundle.subarray(0, 1000), info.outputPath("damaged.html"));
  await expect(page.getByTestId("error")).toContainText("This report's data");
});

test.describe("on a narrow screen with dense pixels", () => {
  test.use({ viewport: { width: 420, height: 900 }, deviceScaleFactor: 2.5, hasTouch: true });

  test("the panels are stacked and sharp, and a tap selects", async ({ app, page }) => {
    const canvas = page.locator("canvas");
    const density = await canvas.evaluate((c: HTMLCanvasElement) => c.width / c.clientWidth);
    expect(density).toBeCloseTo(2.5, 1);

    await canvas.evaluate((element) => element.scrollIntoView());
    const table = await app.widget("table");
    expect((await app.widget("inspector")).y).toBeGreaterThan(table.y + table.height);

    const row = await app.widget(`row:${String(inGraphOrder[1])}`);
    await page.touchscreen.tap(row.x + 100, row.y + row.height / 2);
    expect(await app.selection()).toBe(inGraphOrder[1]);
  });
});
