// What cannot fit is refused by its size, with the command that does the same.

import { rmSync, truncateSync, writeFileSync } from "node:fs";

import { expect, type TestInfo } from "@playwright/test";

import { test } from "./fixtures.ts";
import { modelBytes } from "./probe.ts";
import { demo } from "./support.ts";
import { jobsPosted, recordJobs } from "./workers.ts";

const GB = 2 ** 30;

/** It takes no room on disk. */
function zeros(info: TestInfo, name: string, bytes: number): string {
  const path = info.outputPath(name);
  writeFileSync(path, "");
  truncateSync(path, bytes);
  return path;
}

/** A model and the file of its weights, of which it uses only the start. */
function modelWithWeights(info: TestInfo, name: string, bytes: number): string[] {
  const path = info.outputPath(`${name}.onnx`);
  const weight = `float[2] w = ["location": "${name}.data"]`;
  writeFileSync(path, modelBytes(`(float[2] x) => (float[2] y) <${weight}> { y = Mul(x, w) }`));
  return [path, zeros(info, `${name}.data`, bytes)];
}

test.beforeEach(async ({ app, page }) => {
  await recordJobs(page);
  await app.open();
});

// eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern
test.afterEach(({}, info) => {
  for (const name of ["a.data", "b.data", "my model.onnx"]) {
    rmSync(info.outputPath(name), { force: true });
  }
});

test("a model that is too large is not read", async ({ app, page }, info) => {
  // Reading it would show that it is no model at all.
  await app.pick([demo.quantized, zeros(info, "my model.onnx", 3 * GB)]);
  const error = page.getByTestId("error");
  await expect(error).toContainText("my model.onnx is too large for the page: it has 3.0 GB");

  await app.pickFolder(demo.images);
  await page.getByTestId("std").fill("255");
  await app.click("run");
  await expect(error).toContainText(
    "quantscope compare 'my model.onnx' quantized.onnx --data images --std 255 -o report",
  );
  expect(await jobsPosted(page)).toEqual([]);
});

test("external weights count, also for one model", async ({ app, page }, info) => {
  await app.pick(modelWithWeights(info, "a", 5 * GB));
  await expect(page.getByTestId("error")).toContainText(/5\.0 GB.*\nquantscope inspect a\.onnx$/);
});

test("two models that fit only one by one are refused", async ({ app, page }, info) => {
  await app.pick(["a", "b"].flatMap((name) => modelWithWeights(info, name, 1.5 * GB)));
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText(
    /a\.onnx \(1\.5 GB\) and b\.onnx \(1\.5 GB\) are too large.*\nquantscope compare a\.onnx b\.onnx/,
  );
  expect(await jobsPosted(page)).toEqual([]);

  await page.getByRole("button", { name: "Remove b.onnx" }).click();
  await app.idle();
  await expect(page.getByTestId("error")).toBeHidden();
});
