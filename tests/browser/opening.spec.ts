// What the page makes of one model, of bundles, and of files that stay at hand.

import { readFileSync, writeFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { modelBytes } from "./probe.ts";
import { compareInCli, demo, fileOf, PAGE } from "./support.ts";

test.beforeEach(({ app }) => app.open());

test("one model shows its graph and weights, until a second one comes", async ({
  app,
  page,
  report,
}) => {
  await app.pick(demo.quantized);
  await expect(page.getByTestId("survey")).toContainText(`${report.inGraphOrder.length} layers`);
  expect(await app.state()).toMatchObject({ view: "graph", tab: "weights" });
  expect((await app.snapshot()).widgets).toHaveProperty(["weight-histograms"]);
  await app.click("view-layers");
  expect(await app.inSight("column")).toContain("Scale");

  await app.pick(demo.float);
  await expect(page.getByTestId("survey")).toHaveCount(0);
  expect(await app.analysis()).toBeNull();
});

test("the preview follows the form", async ({ app, page }) => {
  const preview = page.getByTestId("preview");
  const greatest = preview.getByRole("cell").last();
  await app.pick([demo.float, demo.quantized, ...demo.firstImages(2)]);
  await expect(preview).toContainText("float32 [1, 1, 28, 28]");
  await expect(preview.getByRole("img")).toBeVisible();
  await expect(greatest).toHaveText("255");

  await page.getByTestId("mean").fill("55");
  await page.getByTestId("std").fill("50");
  await expect(greatest).toHaveText("4");
  await page.getByTestId("std").fill("0");
  await expect(preview).toContainText("“Deviation”");
});

test("a dropped bundle opens, even as a .zip, and a damaged one leaves it on show", async ({
  app,
  page,
  report,
}) => {
  const bundle = readFileSync(report.bundle);
  await app.pick(fileOf("analysis.zip", bundle));
  expect(await app.analysis()).toEqual(report.analysis);

  await app.pick(fileOf("cut.qscope", bundle.subarray(0, 1000)));
  await expect(page.getByTestId("error")).toContainText("cut.qscope");
  expect((await app.press("n")).layer).toBe(report.worstFirst[1]);
});

test("a damaged report is refused in words", async ({ app, page, report }, info) => {
  await app.openBundle(
    readFileSync(report.bundle).subarray(0, 1000),
    info.outputPath("damaged.html"),
  );
  await expect(page.getByTestId("error")).toContainText("This report's data");
});

test("a page on disk says why it cannot open ?bundle=", async ({ app, page }) => {
  await app.open(PAGE, "?bundle=a.qscope");
  await expect(page.getByTestId("error")).toContainText("serve the folder");
});

test("a second comparison is offered beside the first", async ({ app, page }) => {
  await app.pick([demo.float, demo.quantized]);
  await app.click("run");
  await expect(page.getByTestId("view-changes")).toBeHidden();
  await page.getByTestId("samples").fill("2");
  await app.click("run");
  await app.click("view-changes");
  expect(await app.inSight("column")).toContain("Own gain");
});

test("a result is marked once it is stale, survives a cancel, and passes its place on", async ({
  app,
  page,
  report,
}) => {
  await app.pick([demo.float, demo.quantized]);
  await app.click("run");
  const analysis = await app.analysis();
  await app.clickWidget("point:" + String(report.inGraphOrder.at(-1)));
  const place = await app.press("]");
  await expect(page.getByTestId("stale")).toBeHidden();
  await page.getByTestId("samples").fill("1000000");
  await expect(page.getByTestId("stale")).toBeVisible();

  await page.getByTestId("run").click();
  await app.click("cancel");
  expect(await app.analysis()).toEqual(analysis);
  await expect(page.getByTestId("stale")).toBeVisible();

  await page.getByTestId("samples").fill("2");
  await app.click("run");
  await expect(page.getByTestId("stale")).toBeHidden();
  expect(await app.state()).toEqual(place);
});

test("with the files at hand, any sample is run again", async ({ app }, info) => {
  // Its arithmetic is exact, so the CLI's values are the page's.
  const write = (name: string, gain: number) => {
    const graph = `(float[1,1,28,28] x) => (float[1,1,28,28] y) <float k = {${gain}}> { y = Max(x, k) }`;
    writeFileSync(info.outputPath(name), modelBytes(graph));
    return info.outputPath(name);
  };
  const pair = [write("a.onnx", 10), write("b.onnx", 90)];
  const images = demo.firstImages(8);
  await app.pick([...pair, ...images]);
  await app.click("run");
  const best = Number((await app.analysis()).worst_samples.at(-1)?.index);
  await app.clickWidget("tab:values");
  await app.clickWidget("sample");
  await app.clickWidget(`sample:${best}`);
  const recomputed = await app.picture("heat:error");

  // Of that image alone, the bundle holds the plane.
  compareInCli(...pair, "--data", String(images[best]), "-o", info.outputPath());
  await app.pick(info.outputPath("analysis.qscope"));
  await app.clickWidget("tab:values");
  expect((await app.picture("heat:error")).equals(recomputed)).toBe(true);
});
