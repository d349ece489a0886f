// The page quantizes as the CLI does, and hands the model out.

import { writeFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { type Analysis, compareInCli, demo, runCli } from "./support.ts";

const outputDb = (analysis: Analysis) => analysis.outputs[0]?.sqnr_db ?? NaN;

test.beforeEach(({ app }) => app.open());

test("a float model is quantized, measured and downloaded", async ({ app, page }, info) => {
  const images = demo.firstImages(20);
  await app.pick([demo.float, ...images]);
  await page
    .getByTestId("normalization-question")
    .getByRole("button", { name: "0 to 255" })
    .click();
  await page.getByTestId("weights").selectOption("int4");
  await page.getByTestId("finetune-level").selectOption("3");
  await app.click("quantize");
  const inPage = outputDb(await app.analysis());

  const buttons = page.getByTestId("downloads").getByRole("button");
  await expect(buttons).toContainText(["float.q.onnx", "float.q.qstats"]);
  const { name, content } = await app.download(buttons.first());
  writeFileSync(info.outputPath(name), content);
  const data = ["--data", demo.images, "--samples", "20", "--normalize", "none"];
  expect(outputDb(compareInCli(demo.float, info.outputPath(name), ...data))).toBeCloseTo(inPage, 0);

  const flags = ["--weights", "int4", "--finetune-level", "3", "-o", info.outputPath("cli.onnx")];
  const inCli = JSON.parse(runCli("quantize", demo.float, ...data, ...flags, "--json")) as Analysis;
  // One weight that rounds the other way moves all later ones.
  expect(Math.abs(outputDb(inCli) - inPage)).toBeLessThan(3);
});

test("it is offered for a lone float model only, and explains a mistake", async ({ app, page }) => {
  await expect(page.getByTestId("quantize")).toBeHidden();
  await app.pick([demo.float]);
  await page.getByTestId("keep-float").fill("Gemm, Cnov");
  await app.click("quantize");
  await expect(page.getByTestId("error")).toContainText("The nearest is 'Conv'");
  await expect(page.getByTestId("downloads")).toBeHidden();

  await app.pick([demo.quantized]);
  await expect(page.getByTestId("quantize")).toBeHidden();
});
