// For tests/bench: compares the given files and folders in the page, and prints the analysis, the
// time, and the peak resident memory of the tab's whole process, which runs the workers too.
//
// Usage: node measure_page.ts PATH... [--samples N] [--no-diagnosis] [--cores N]

import { readFileSync, statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";

import { type Browser, chromium } from "@playwright/test";

import { Driver } from "./driver.ts";
import { chromiumOptions } from "./playwright.config.ts";
import { jobsPosted, pretendMachine, recordJobs } from "./workers.ts";

async function peakBytesOfTab(browser: Browser): Promise<number> {
  const devtools = await browser.newBrowserCDPSession();
  const { processInfo } = await devtools.send("SystemInfo.getProcessInfo");
  await devtools.detach();
  const peaks = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => /VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1]);
  return 1024 * Math.max(...peaks.map(Number));
}

const { values: flags, positionals: paths } = parseArgs({
  allowPositionals: true,
  options: {
    samples: { type: "string" },
    "no-diagnosis": { type: "boolean" },
    cores: { type: "string" },
  },
});

const browser = await chromium.launch(chromiumOptions);
try {
  const app = new Driver(await browser.newPage());
  if (flags.cores) await pretendMachine(app.page, { hardwareConcurrency: Number(flags.cores) });
  await recordJobs(app.page);
  await app.open();
  if (flags.samples) await app.page.getByTestId("samples").fill(flags.samples);
  if (flags["no-diagnosis"]) await app.page.getByTestId("no-diagnosis").check();
  const start = performance.now();
  for (const path of paths) {
    await (statSync(path).isDirectory() ? app.pickFolder(path) : app.pick(path));
  }
  // Chromium resets the kernel's mark now and then, for its own statistics.
  let peakBytes = 0;
  const runStart = performance.now();
  const run = app.click("run").then(() => true);
  for (let isDone = false; !isDone;) {
    isDone = await Promise.race([run, setTimeout(500, false)]);
    peakBytes = Math.max(peakBytes, await peakBytesOfTab(browser));
  }
  const seconds = (performance.now() - start) / 1000;
  const runSeconds = (performance.now() - runStart) / 1000;
  const workers = (await jobsPosted(app.page)).filter((kind) => kind === "shard").length || 1;
  const analysis = await app.analysis();
  console.log(JSON.stringify({ seconds, runSeconds, peakBytes, workers, analysis }));
} finally {
  await browser.close();
}
