// Whatever goes wrong is told in words, and leaves the page usable.

import { copyFileSync, readFileSync, rmSync } from "node:fs";

import { expect } from "@playwright/test";

import { Driver } from "./driver.ts";
import { test } from "./fixtures.ts";
import { modelBytes } from "./probe.ts";
import { demo, fileOf } from "./support.ts";

const models = [demo.float, demo.quantized];

test.beforeEach(({ app }) => app.open());

test("running without two models says what is missing", async ({ app, page }) => {
  await app.pick(demo.float);
  await app.click("command-compare");
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText("Two sides are needed");
});

test("a truncated model is named, and can be replaced", async ({ app, page }) => {
  const name = "<img src=x>.onnx";
  const buffer = readFileSync(demo.quantized).subarray(0, 5000);
  await app.pick(demo.float);
  await app.pick(fileOf(name, buffer));
  await expect(page.getByTestId("error")).toContainText(name);

  await page.getByRole("button", { name: `Remove ${name}` }).click();
  await app.pick(demo.quantized);
  await app.click("run");
  await expect(page.getByTestId("verdict")).toBeVisible();
  await expect(page.getByTestId("error")).toBeHidden();
});

test("a setting that is wrong or has no effect is refused", async ({ app, page }) => {
  await app.pick(models);
  await app.click("run");
  await page.getByTestId("color").selectOption("bgr");
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText("“Colour order”");
  await expect(page.getByTestId("stale")).toBeVisible();

  await page.getByTestId("color").selectOption("");
  await page.getByTestId("input-shape").fill("nonesuch:1,2");
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText("nonesuch");
});

test("data is fed to the input that the user names", async ({ app, page }) => {
  await app.pick([...models, ...demo.firstImages(1)]);
  await page.getByPlaceholder("Input name").fill("nonesuch");
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText("nonesuch");
});

test("a file that has gone since it was picked is named", async ({ app, page }, info) => {
  const copy = info.outputPath("fleeting.onnx");
  copyFileSync(demo.quantized, copy);
  await app.pick([demo.float, copy]);
  rmSync(copy);
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText("fleeting.onnx: the browser cannot read");
});

test("a run shows the time left, and can be cancelled", async ({ app, page }) => {
  await app.pick(models);
  await page.getByTestId("samples").fill("1000000");
  await page.getByTestId("run").click();
  await expect(page.getByTestId("progress")).toContainText(/\d+ of 1000000, about \d+ \w+ left/);

  await app.click("cancel");
  await expect(page.getByTestId("progress")).toBeHidden();
  await expect.poll(() => page.workers()).toEqual([]);
  expect(await app.analysis()).toBeNull();

  await page.getByTestId("samples").fill("3");
  await app.click("run");
  expect((await app.analysis()).samples).toBe(3);
});

test("running out of memory points to the CLI", async ({ app, page }) => {
  const model = modelBytes(
    `(float[1] x) => (float[N] y) <int64[1] n = {${2 ** 30 - 2 ** 20}}> { y = Tile(x, n) }`,
  );
  await app.pick([fileOf("a.onnx", model), fileOf("b.onnx", model)]);
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText(/more memory.*command line/);
  await expect(page.getByTestId("error")).toContainText(
    "quantscope compare a.onnx b.onnx -o report",
  );
  await expect(page.getByTestId("run")).toBeEnabled();
});

test("without WebGL, the written report remains", async ({ playwright, launchOptions }) => {
  const browser = await playwright.chromium.launch({ ...launchOptions, args: ["--disable-webgl"] });
  const app = new Driver(await browser.newPage());
  await app.open();
  await app.pick(models);
  await app.click("run");
  await expect(app.page.getByTestId("error")).toContainText("WebGL 2");
  await expect(app.page.getByTestId("verdict")).toBeVisible();
  await expect(app.page.getByTestId("save")).toBeVisible();
  await expect(app.page.locator("canvas")).toBeHidden();
  await browser.close();
});
