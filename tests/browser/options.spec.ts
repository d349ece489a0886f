// The form has the options of the command line, and they mean the same.

import { writeFileSync } from "node:fs";

import { expect, type Page } from "@playwright/test";

import { test } from "./fixtures.ts";
import { modelBytes } from "./probe.ts";
import { type Analysis, compareInCli, demo, runCli } from "./support.ts";

const outputDb = (analysis: Analysis) => analysis.outputs[0]?.sqnr_db ?? NaN;

async function showMore(page: Page, command: string): Promise<void> {
  await page.getByTestId(`more-${command}`).getByText("More options").click();
}

test.beforeEach(({ app }) => app.open());

test("every field is a flag of the chosen command", async ({ app, page }) => {
  for (const command of ["compare", "quantize", "tune", "audit"]) {
    await app.click(`command-${command}`);
    const controls = await page.locator("#fields :is(input, select)").all();
    const help = runCli(command, "--help").split(/[\s,]+/);
    expect(controls.length).toBeGreaterThan(3);
    for (const control of controls) {
      expect(help).toContain(`--${await control.getAttribute("data-testid")}`);
    }
  }
});

test("the task, fusion and impact are as in the CLI", async ({ app, page }) => {
  await app.pick([demo.float, demo.quantized, ...demo.firstImages(40)]);
  await showMore(page, "compare");
  await page.getByTestId("task").selectOption("regression");
  await page.getByTestId("fusion").check();
  await page.getByTestId("impact").check();
  await app.click("run");

  const inPage = await app.analysis();
  const flags = "--samples 40 --task regression --fusion on --impact".split(" ");
  const inCli = compareInCli(demo.float, demo.quantized, "--data", demo.images, ...flags);
  expect(inPage).toMatchObject({
    provenance: { fusion: true },
    outputs: [{ top1_agreement: null }],
    impact_samples: 40,
  });
  expect(outputDb(inPage)).toBeCloseTo(outputDb(inCli), 0);
});

test("the seed, carried state and the main output are too", async ({ app, page }, info) => {
  const models = ["1.0", "0.9"].map((decay) => {
    const path = info.outputPath(`decay-${decay}.onnx`);
    const ends = "(float[8] x, float[8] h) => (float[8] y, float[8] next)";
    const nodes = "kept = Mul(h, k) next = Add(kept, x) y = Abs(next)";
    writeFileSync(path, modelBytes(`${ends} <float k = {${decay}}> { ${nodes} }`));
    return path;
  });
  await app.pick(models);
  await showMore(page, "compare");
  await page.getByTestId("seed").fill("5");
  await page.getByTestId("state").fill("next=h");
  await page.getByTestId("main-output").fill("next");
  await app.click("run");

  const inPage = await app.analysis();
  const inCli = (...flags: string[]) => outputDb(compareInCli(...models, ...flags));
  expect(outputDb(inPage)).toBeCloseTo(inCli("--seed", "5", "--state", "next=h"), 3);
  expect(outputDb(inPage)).not.toBeCloseTo(inCli("--state", "next=h"), 3);
  expect(outputDb(inPage)).not.toBeCloseTo(inCli("--seed", "5"), 3);
  expect(inPage).toMatchObject({ outputs: [{ main: false }, { main: true }] });
});

test("quantizing has its further options, and its messages name the fields", async ({
  app,
  page,
}) => {
  await app.pick([demo.float, ...demo.firstImages(12)]);
  await page.getByTestId("normalize").selectOption("none");
  await showMore(page, "quantize");
  await page.getByTestId("set-aside").fill("four");
  await app.click("quantize");
  await expect(page.getByTestId("error")).toContainText(
    "“Samples to report on” four: it is not a valid",
  );

  await page.getByTestId("set-aside").fill("4");
  await expect(page.getByTestId("impact")).toHaveCount(0);
  await page.getByTestId("write-encodings").selectOption("encodings");
  await app.click("quantize");
  expect((await app.analysis()).samples).toBe(4);
  await expect(page.getByTestId("downloads")).toContainText("float.encodings");
});
