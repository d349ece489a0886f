// The page computes what the CLI computes.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { modelBytes } from "./probe.ts";
import { type Analysis, compareInCli, demo, fileOf } from "./support.ts";

// Builds of ONNX Runtime, and CPUs, add in different orders. That can flip a few codes, and each
// flip spreads through the layers after it. docs/page.md has the differences that were measured.
const WEIGHT_TOLERANCE_DB = 0.001;
const ISOLATED_TOLERANCE_DB = 0.01;
const ACCUMULATED_TOLERANCE_DB = 0.1;
const SHARE_TOLERANCE = 0.01;

function expectNear(what: string, page: number[], cli: number[], tolerance: number): void {
  expect(page, what).toHaveLength(cli.length);
  expect(cli.length, what).toBeGreaterThan(0);
  const worst = Math.max(...cli.map((figure, i) => Math.abs(figure - (page[i] ?? NaN))));
  expect(worst, `the largest difference in ${what}`).toBeLessThanOrEqual(tolerance);
}

function expectSameFigures(page: Analysis, cli: Analysis): void {
  const outline = ({ verdict, samples, first_divergence, layers, warnings }: Analysis) => ({
    status: verdict.status,
    samples,
    first_divergence,
    layers: layers.map((layer) => layer.tensor),
    warnings,
  });
  expect(outline(page)).toEqual(outline(cli));

  const near = (what: string, tolerance: number, figures: (of: Analysis) => number[]) =>
    expectNear(what, figures(page), figures(cli), tolerance);
  near("weights", WEIGHT_TOLERANCE_DB, (of) => of.weights.map((weight) => weight.sqnr_db));
  near("isolated error", ISOLATED_TOLERANCE_DB, (of) => of.layers.map((l) => l.isolated.sqnr_db));
  near("accumulated error", ACCUMULATED_TOLERANCE_DB, (of) => [
    ...of.layers.map((layer) => layer.accumulated.sqnr_db),
    ...of.outputs.map((output) => output.sqnr_db),
  ]);
  near("agreement and accuracy", SHARE_TOLERANCE, (of) => [
    ...of.outputs.map((output) => output.top1_agreement),
    ...(of.accuracy ? [of.accuracy.reference, of.accuracy.candidate] : []),
  ]);
}

const models = [demo.float, demo.quantized];
const labelled = ["--data", demo.images, "--labels", demo.labels];

test.beforeEach(({ app }) => app.open());

test("the demo gets the CLI's figures, from file:// and without the network", async ({ app }) => {
  await app.click("demo");

  const analysis = await app.analysis();
  expectSameFigures(analysis, compareInCli(...models, ...labelled));
  await expect(app.page.getByTestId("verdict")).toContainText(analysis.verdict.summary);
});

test("picked files are sorted, and the form acts as the flags do", async ({ app, page }) => {
  const images = demo.firstImages(12);
  await app.pick([demo.quantized, ...images, demo.float]);
  await expect(page.getByTestId("file-list").getByRole("listitem")).toContainText([
    /Reference.*float\.onnx/,
    /Candidate.*quantized\.onnx/,
    /Inputs.*12 images/,
  ]);

  await page.getByTestId("preprocess").selectOption("crop");
  await page.getByTestId("mean").fill("20");
  await page.getByTestId("std").fill("1.5");
  await page.getByTestId("samples").fill("10");
  await app.click("run");

  const flags = ["--preprocess", "crop", "--mean", "20", "--std", "1.5", "--samples", "10"];
  expectSameFigures(await app.analysis(), compareInCli(...models, "--data", demo.images, ...flags));
});

test("without inputs, the samples are the CLI's random ones", async ({ app, page }) => {
  // Run at once, while the files are still being sorted.
  await page.getByTestId("files").setInputFiles(models);
  await app.click("run");
  expectSameFigures(await app.analysis(), compareInCli(...models));
  await expect(page.getByRole("heading", { name: "Warnings" })).toBeInViewport();
});

test("a picked folder brings its images and labels", async ({ app, page }) => {
  await page.getByTestId("folder").setInputFiles(demo.folder);
  await page.getByTestId("samples").fill("20");
  await app.click("run");
  expectSameFigures(await app.analysis(), compareInCli(...models, ...labelled, "--samples", "20"));
});

test("files and folders can be dropped", async ({ app, page }) => {
  await app.drop([...models, demo.images]);
  await expect(page.getByTestId("file-list").getByRole("listitem")).toContainText([
    "float.onnx",
    "quantized.onnx",
    "200 images",
  ]);
});

test("two models of one name are both kept, and can be swapped", async ({ app, page }, info) => {
  for (const [index, model] of models.entries()) {
    const copy = join(info.outputPath(String(index)), "model.onnx");
    cpSync(model, copy);
    await app.pick(copy);
  }
  await page.getByRole("button", { name: "Swap" }).click();
  await expect(page.getByTestId("file-list").getByRole("listitem")).toContainText([
    /Reference.*Q\/DQ/,
    /Candidate.*float32/,
  ]);
  await app.click("run");
  await expect(page.getByTestId("verdict")).toContainText("(float32) against model.onnx (Q/DQ)");
});

test("external weights are asked for, and then read", async ({ app, page }) => {
  const scaled = (weight: string) =>
    modelBytes(`(float[2] x) => (float[2] y) <float[2] w = ${weight}> { y = Mul(x, w) }`);
  await app.pick([
    fileOf("a.onnx", scaled("{10, 10}")),
    fileOf("b.onnx", scaled('["location": "b.bin"]')),
  ]);
  await expect(page.getByTestId("error")).toContainText("b.bin");

  await app.pick(fileOf("b.bin", Buffer.from(new Float32Array([11, 11]).buffer)));
  await app.click("run");
  // An error of a tenth is 20 dB.
  expect((await app.analysis()).outputs[0]?.sqnr_db).toBeCloseTo(20, 3);
});

test("the saved bundle holds the analysis on show", async ({ app, page }, info) => {
  await app.pick(models);
  await app.click("run");
  const analysis = await app.analysis();

  const download = page.waitForEvent("download");
  await app.click("save");
  expect((await download).suggestedFilename()).toBe("analysis.qscope");
  await app.openBundle(readFileSync(await (await download).path()), info.outputPath("saved.html"));
  expect(await app.analysis()).toEqual(analysis);
});
