import { expect } from "@playwright/test";

import { test } from "../fixtures.ts";

test.beforeEach(({ app, report }) => app.open(report.page));

test("each tab shows its plots, by mouse and by key", async ({ app }) => {
  const plots = {
    channels: "channel-errors",
    values: "heat:error",
    weights: "weight-histograms",
    overview: "histograms",
  };
  for (const [tab, plot] of Object.entries(plots)) {
    expect((await app.snapshot()).widgets).not.toHaveProperty([plot]);
    await app.clickWidget(`tab:${tab}`);
    expect((await app.snapshot()).widgets).toHaveProperty([plot]);
  }
  expect((await app.press("[")).tab).toBe("details");
  expect((await app.press("]", "]")).tab).toBe("channels");
});

test("a channel is chosen in its plot, and stepped through", async ({ app, report }) => {
  const layer = report.analysis.layers.find(({ tensor }) => tensor === report.worstFirst[0]);
  const channels = layer?.shape[1] ?? NaN;
  await app.clickWidget("tab:channels");
  await app.clickWidget("channel-errors", 5.5 / channels);
  expect((await app.state()).channel).toBe("5");
  expect((await app.press(".")).channel).toBe("6");
  expect((await app.press("ArrowRight")).channel).toBe("");
});

test("the pickers change the heat maps, and a worst element leads to its plane", async ({
  app,
}) => {
  await app.clickWidget("tab:values");
  await app.press("ArrowRight"); // to where errors have accumulated
  const worst = await app.picture("heat:error");
  const showsWorst = async () => (await app.picture("heat:error")).equals(worst);
  await app.clickWidget("sample");
  await app.clickWidget("sample:1");
  expect(await showsWorst()).toBe(false);

  const channel = await app.inSight("shown-channel");
  await app.clickWidget("channel:next");
  expect(await app.inSight("shown-channel")).not.toEqual(channel);
  await app.press(",");
  expect(await app.inSight("shown-channel")).toEqual(channel);
  await app.clickWidget("worst-plane");
  expect(await showsWorst()).toBe(true);
  expect((await app.press("i")).error).toBe("accumulated");
  expect(await showsWorst()).toBe(false);

  await app.press("j", "j", "j");
  await app.clickWidget("element:0");
  expect(await app.state()).toMatchObject({
    sample: expect.stringMatching(/\d/),
    channel: expect.stringMatching(/\d/),
  });
});

test("the worst samples are cards, which lead to their values", async ({ app, report }) => {
  const worst = report.analysis.worst_samples.map(({ index }) => String(index));
  await app.click("view-samples");
  expect((await app.inSight("card")).slice(0, 4)).toEqual(worst.slice(0, 4));
  await app.clickWidget(`card:${String(worst[1])}`);
  expect(await app.state()).toMatchObject({ tab: "values", sample: worst[1] });
  expect((await app.press("ArrowRight")).sample).toBe(worst[2]);
});
