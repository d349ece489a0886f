// Fingers on a phone's screen.

import { type CDPSession, expect } from "@playwright/test";

import type { Driver } from "./driver.ts";
import { test } from "./fixtures.ts";

type Offset = [number, number];

let devtools: CDPSession;

/** Each finger goes from one offset to another, both from the widget's middle. */
async function swipe(app: Driver, widget: string, ...fingers: [Offset, Offset][]): Promise<void> {
  const top = (await app.widget(widget)).y;
  await app.page.evaluate((by) => scrollBy(0, by), top - 120);
  const { x, y, width, height } = await app.widget(widget);
  const pointsAt = (share: number) =>
    fingers.map(([from, to], id) => ({
      id,
      x: x + width / 2 + from[0] + (to[0] - from[0]) * share,
      y: y + Math.min(height, 400) / 2 + from[1] + (to[1] - from[1]) * share,
    }));
  for (let step = 0; step <= 4; step += 1) {
    const type = step === 0 ? "touchStart" : "touchMove";
    await devtools.send("Input.dispatchTouchEvent", { type, touchPoints: pointsAt(step / 4) });
    await app.idle();
  }
  await devtools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await app.idle();
}

const SPREAD: [Offset, Offset][] = [
  [
    [-20, 0],
    [-100, 0],
  ],
  [
    [20, 0],
    [100, 0],
  ],
];

test.use({ hasTouch: true, viewport: { width: 390, height: 844 } });

test.beforeEach(async ({ app, page, report }) => {
  await app.open(report.page);
  devtools = await page.context().newCDPSession(page);
});

test("a report is no wider than a phone", async ({ page }) => {
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
});

test("a finger scrolls the table, and selects nothing by that", async ({ app }) => {
  const [rows, selection] = [await app.inSight("row"), await app.selection()];
  await swipe(app, "table", [
    [0, 100],
    [0, -20],
  ]);
  expect((await app.inSight("row"))[0]).not.toBe(rows[0]);
  expect(await app.selection()).toBe(selection);
});

test("two fingers zoom the chart, and one pans it", async ({ app, report }) => {
  await swipe(app, "depth", ...SPREAD);
  const zoomed = await app.inSight("point");
  expect(zoomed.length).toBeLessThan(report.inGraphOrder.length - 4);
  await swipe(app, "depth", [
    [80, 0],
    [-80, 0],
  ]);
  const place = (points: string[]) => report.inGraphOrder.indexOf(points[0] ?? "");
  expect(place(await app.inSight("point"))).toBeGreaterThan(place(zoomed));
});

test("the graph pans and zooms", async ({ app, page }) => {
  await page.getByTestId("view-graph").tap();
  const node = `node:${await app.selection()}`;
  const offset = async () => (await app.widget(node)).y - (await app.widget("graph")).y;
  const before = await offset();
  await swipe(app, "graph", [
    [0, 40],
    [0, -40],
  ]);
  expect(await offset()).toBeLessThan(before - 30);
  const widthOfNodes = async () =>
    (await app.widget(`node:${(await app.inSight("node"))[1]}`)).width;
  const width = await widthOfNodes();
  await swipe(app, "graph", ...SPREAD);
  expect(await widthOfNodes()).toBeGreaterThan(1.2 * width);
});

test("a key brings its panel into view", async ({ app }) => {
  expect((await app.widget("inspector")).y).toBeGreaterThan(844);
  await app.press("]");
  expect((await app.widget("inspector")).y).toBeLessThan(200);
});
