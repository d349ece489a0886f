// Findings as cards, impact in the views, and a remedy tried in the page.

import { writeFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { compareInCli, demo, runCli } from "./support.ts";

const data = ["--data", demo.images, "--samples", "40"];

test.beforeEach(async ({ app }) => {
  await app.open();
  await app.pick([demo.float, demo.quantized, ...demo.firstImages(40)]);
  await app.click("run");
});

test("findings are cards under the verdict, and select their layers", async ({ app, page }) => {
  const [expected] = compareInCli(demo.float, demo.quantized, ...data).findings;
  const [finding] = (await app.analysis()).findings;
  expect([finding?.cause, finding?.tensors]).toEqual([expected?.cause, expected?.tensors]);

  const card = page.getByTestId("finding").first();
  await expect(card).toContainText("uneven-weights");
  const topOf = async (id: string) => (await page.getByTestId(id).first().boundingBox())?.y ?? NaN;
  expect(await topOf("verdict")).toBeLessThan(await topOf("finding"));

  const [flags] = await card.locator(".qs-code").all();
  await expect(flags ?? card).toBeHidden();
  await card.getByText("Flags").click({ position: { x: 4, y: 4 } });
  await expect(flags ?? card).toBeVisible();

  await app.click("view-samples");
  await card.getByTestId("finding-layer").nth(1).click();
  await app.idle();
  expect(await app.snapshot()).toMatchObject({
    selection: finding?.tensors[1],
    state: { view: "layers" },
  });
  await card.getByRole("heading").click();
  await app.idle();
  expect((await app.snapshot()).selection).toBe(finding?.tensors[0]);
});

test("impact is in the plot, the table and the graph", async ({ app, page }) => {
  const { layers } = await app.analysis();
  const impactOf = (layer: (typeof layers)[number]) => layer.impact?.sqnr_db ?? NaN;
  const worstFirst = layers
    .toSorted((a, b) => impactOf(a) - impactOf(b))
    .map(({ tensor }) => tensor);
  expect((await app.snapshot()).widgets).toHaveProperty(["legend:impact"]);

  await app.clickWidget("column:Impact");
  const rows = Object.entries((await app.snapshot()).widgets).filter(([name]) =>
    name.startsWith("row:"),
  );
  const shown = rows
    .toSorted(([, a], [, b]) => a.y - b.y)
    .map(([name]) => name.slice("row:".length));
  expect(shown.slice(0, 5)).toEqual(worstFirst.slice(0, 5));

  await app.click("view-graph");
  await page.getByTestId("metric").selectOption("Impact");
  expect((await app.snapshot()).state.metric).toBe("impact");
});

test("Try this fix shows before and after, and hands the model out", async ({
  app,
  page,
}, info) => {
  const proof = (await app.analysis()).findings[0]?.proof;
  await app.click("try-fix");
  const after = await app.analysis();
  expect(after.outputs[0]?.sqnr_db).toBeCloseTo(proof?.after_db ?? NaN, 0);
  expect((await app.snapshot()).state.view).toBe("changes");

  const { name, content } = await app.download(page.getByTestId("downloads").getByRole("button"));
  expect(name).toBe("quantized.fixed.onnx");
  writeFileSync(info.outputPath(name), content);
  expect(
    compareInCli(demo.float, info.outputPath(name), ...data).outputs[0]?.sqnr_db,
  ).toBeGreaterThan(25);

  await app.click("swap-analyses");
  expect((await app.analysis()).outputs[0]?.sqnr_db).toBeCloseTo(proof?.before_db ?? NaN, 0);
});

test("a report has the cards, and no fix to try", async ({ app, page }, info) => {
  runCli("compare", demo.float, demo.quantized, ...data, "-o", info.outputPath("out"));
  await app.open(info.outputPath("out/report.html"));
  const layer = page.getByTestId("finding-layer").nth(1);
  await layer.click();
  await app.idle();
  expect((await app.snapshot()).selection).toBe(await layer.textContent());
  await expect(page.getByTestId("try-fix")).toHaveCount(0);
});
