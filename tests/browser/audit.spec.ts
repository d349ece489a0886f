// The page audits as the CLI does, and runs a comparison on the chosen chip.

import { writeFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { type Analysis, compareInCli, demo, fileOf, runCli } from "./support.ts";

const rules = (analysis: Analysis) => analysis.audit.map(({ tensor, rule }) => [tensor, rule]);
const auditInCli = (...flags: string[]) =>
  JSON.parse(runCli("audit", ...flags, "--json")) as Analysis;

test.beforeEach(({ app }) => app.open());

test("a quantized model is audited, fixed and downloaded", async ({ app, page }, info) => {
  await app.pick([demo.quantized, ...demo.firstImages(20)]);
  await page.getByTestId("target").selectOption("tidl-symmetric");
  await page.getByLabel("Write a model that the chip keeps").check();
  await page.getByTestId("write-encodings").selectOption("prototxt");
  await app.click("audit");

  const expected = rules(auditInCli(demo.quantized, "--target", "tidl-symmetric"));
  expect(expected).not.toHaveLength(0);
  expect(rules(await app.analysis())).toEqual(expected);
  await page.getByText("changes in graph order").click();
  await expect(page.getByRole("cell", { name: expected[0]?.[1] ?? "" }).first()).toBeVisible();

  const buttons = page.getByTestId("downloads").getByRole("button");
  await expect(buttons).toContainText([".onnx", ".prototxt"]);
  const { name, content } = await app.download(buttons.first());
  writeFileSync(info.outputPath(name), content);
  expect(auditInCli(info.outputPath(name), "--target", "tidl-symmetric").audit).toEqual([]);
});

test("a comparison runs on the chosen chip", async ({ app, page }) => {
  await app.pick([demo.float, demo.quantized, ...demo.firstImages(8)]);
  await page.getByTestId("target").selectOption("dpu");
  await app.click("run");
  const flags = ["--data", demo.images, "--samples", "8", "--target", "dpu"];
  const expected = compareInCli(demo.float, demo.quantized, ...flags).outputs[0]?.sqnr_db ?? NaN;
  expect((await app.analysis()).outputs[0]?.sqnr_db).toBeCloseTo(expected, 2);
});

test("a dropped target is chosen, and a mistake in it explained", async ({ app, page }) => {
  await app.pick([demo.float]);
  await app.click("command-audit");
  await app.click("audit");
  await expect(page.getByRole("alert")).toContainText("Add a model in the form Q/DQ");
  await app.pick([demo.quantized]);
  await app.pick(fileOf("chip.json", Buffer.from('{"extends": "dpu", "name": "my-chip"}')));
  await expect(page.getByTestId("target")).toHaveValue("chip.json");
  await app.click("audit");
  expect((await app.analysis()).target?.name).toBe("my-chip");

  await app.pick(fileOf("typo.json", Buffer.from('{"extends": "dpu", "tide": []}')));
  await expect(page.getByRole("alert")).toContainText("tide: there is no such key");
});
