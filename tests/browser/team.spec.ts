// Several workers share the samples of a comparison.

import { copyFileSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

import { expect, type TestInfo } from "@playwright/test";

import { teamSize } from "../../web/engine/team_size.ts";
import type { Driver } from "./driver.ts";
import { test } from "./fixtures.ts";
import { demo } from "./support.ts";
import { jobsPosted, pretendMachine, recordJobs } from "./workers.ts";

const models = [demo.float, demo.quantized];

/** A folder with the demo's images and labels five times over, which is worth three workers. */
function manySamples(info: TestInfo): string {
  const folder = info.outputPath("samples");
  mkdirSync(folder);
  const lines = readFileSync(demo.labels, "utf8").trim().split("\n");
  const copies = ["a", "b", "c", "d", "e"];
  for (const image of demo.firstImages(Infinity)) {
    for (const copy of copies) copyFileSync(image, join(folder, copy + basename(image)));
  }
  const labels = copies.flatMap((copy) => lines.map((line) => copy + line));
  writeFileSync(join(folder, "labels.txt"), labels.join("\n"));
  return folder;
}

async function openOn(app: Driver, cores: number): Promise<void> {
  await pretendMachine(app.page, { hardwareConcurrency: cores, deviceMemory: 8 });
  await app.open();
  await app.pick(models);
}

/** Closed workers leave Playwright's list a moment later. */
async function expectWorkers(app: Driver, count: number): Promise<void> {
  await expect.poll(() => app.page.workers().length).toBe(count);
}

test("three workers give the very bundle of one", async ({ app, page }, info) => {
  const samples = manySamples(info);
  await recordJobs(page);
  const bundleOn = async (cores: number) => {
    await openOn(app, cores);
    await app.pickFolder(samples);
    await app.click("run");
    return (await app.download(page.getByTestId("save"))).content;
  };

  const alone = await bundleOn(1);
  const analysis = await app.analysis();
  expect(await jobsPosted(page)).toEqual(["compare"]);
  expect(analysis.accuracy).not.toBeNull();

  const shared = await bundleOn(3);
  expect(await jobsPosted(page)).toEqual(["shard", "shard", "shard", "merge"]);
  expect(await app.analysis()).toEqual(analysis);
  expect(shared.equals(alone)).toBe(true);
});

test("progress is that of all workers, and cancelling ends them all", async ({ app, page }) => {
  await openOn(app, 3);
  await page.getByTestId("samples").fill("1000000");
  await page.getByTestId("run").click();
  await expect(page.getByTestId("progress")).toContainText(/on 3 workers\s*[1-9]\d* of 1000000/);
  await expectWorkers(app, 3);

  await app.click("cancel");
  await expectWorkers(app, 0);
  await expect(page.getByTestId("progress")).toBeHidden();
  expect(await app.analysis()).toBeNull();
});

test("when a worker fails, one does it all", async ({ app, page }) => {
  await recordJobs(page, 2);
  await openOn(app, 2);
  await page.getByTestId("no-diagnosis").check();
  await page.getByTestId("samples").fill("700");
  await app.click("run");
  expect(await jobsPosted(page)).toEqual(["shard", "shard", "compare"]);
  expect((await app.analysis()).samples).toBe(700);
});

test("a bad sample in a later shard is named, and stops all", async ({ app, page }, info) => {
  const samples = manySamples(info);
  const damaged = `e${basename(demo.firstImages(1)[0] ?? "")}`;
  truncateSync(join(samples, damaged), 60);
  await recordJobs(page);
  await openOn(app, 2);
  await app.pickFolder(samples);
  await app.click("run");
  await expect(page.getByTestId("error")).toContainText(damaged);
  expect(await jobsPosted(page)).toEqual(["shard", "shard"]);
  await expectWorkers(app, 0);
});

test("a few samples stay on one worker", async ({ app, page }) => {
  await recordJobs(page);
  await openOn(app, 8);
  await app.pick(demo.firstImages(20));
  await app.click("run");
  expect(await jobsPosted(page)).toEqual(["compare"]);
  expect((await app.analysis()).samples).toBe(20);
});

test("cores, memory and work each limit the team", () => {
  const sizeFor = ({
    cores = 16,
    gigabytes = 64,
    bytes = 1e8,
    samples = 10000,
    tensorBytes = 1e8,
  }) =>
    teamSize(
      { cores, memoryBytes: gigabytes * 1e9 },
      { form: "float32", bytes },
      { form: "Q/DQ", bytes: bytes / 4 },
      { samples, tensorBytes },
    );
  expect(sizeFor({})).toBe(16);
  expect(sizeFor({ cores: 4 })).toBe(4);
  expect(sizeFor({ gigabytes: 8 })).toBe(2);
  expect(sizeFor({ gigabytes: 8, bytes: 5e8 })).toBe(1);
  expect(sizeFor({ samples: 150 })).toBe(3);
  expect(sizeFor({ bytes: 1e3, tensorBytes: 1e3 })).toBe(1);
});
