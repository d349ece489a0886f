import { expect } from "@playwright/test";

import { test } from "../fixtures.ts";

test.beforeEach(async ({ app, report }) => {
  await app.open(report.page);
  await app.click("view-graph");
});

test("a click selects for all views, and the arrows follow the edges", async ({ app, report }) => {
  const layer = report.analysis.layers[3];
  await app.clickWidget(`node:${String(layer?.tensor)}`);
  expect(await app.selection()).toBe(layer?.tensor);
  expect((await app.press("ArrowUp")).layer).toBe(layer?.inputs[0]);
  expect(await app.press("ArrowDown", "1")).toMatchObject({ view: "layers", layer: layer?.tensor });
});

test("the whole graph has a node for each layer, below those that feed it", async ({
  app,
  report,
}) => {
  await app.clickWidget("graph:fit");
  const downwards = await app.inSight("node");
  expect(downwards.toSorted()).toEqual(report.inGraphOrder.toSorted());
  for (const { tensor, inputs } of report.analysis.layers) {
    for (const input of inputs)
      expect(downwards.indexOf(input)).toBeLessThan(downwards.indexOf(tensor));
  }
});

test("it pans, zooms, and jumps back to the selection", async ({ app, page, report }) => {
  const selected = `node:${String(report.worstFirst[0])}`;
  await app.hoverWidget(selected);
  const start = await app.widget(selected);
  await app.dragWidget(selected, 0, -40);
  expect((await app.widget(selected)).y).toBeCloseTo(start.y - 40, -1);

  await app.hoverWidget(selected);
  await page.mouse.wheel(0, 120);
  await expect.poll(async () => (await app.widget(selected)).width).toBeLessThan(0.8 * start.width);
  await app.press("f");
  expect((await app.widget(selected)).width).toBe(start.width);

  await app.press("End");
  expect(await app.inSight("node")).toContain(report.inGraphOrder.at(-1));
});

test("the chosen metric colours it", async ({ app, page }) => {
  const isolated = await app.picture("graph:strip");
  await page.getByTestId("metric").selectOption("accumulated");
  expect((await app.picture("graph:strip")).equals(isolated)).toBe(false);
});
