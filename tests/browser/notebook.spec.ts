import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { BUILD } from "./support.ts";

test("two results in a notebook each show the workspace", async ({ app, page, report }, info) => {
  const script = "import sys, quantscope; print(quantscope.load(sys.argv[1])._repr_html_())";
  const cell = execFileSync(
    process.env.QUANTSCOPE_TEST_PYTHON ?? "python3",
    ["-c", script, report.bundle],
    { cwd: join(BUILD, "python"), encoding: "utf8", maxBuffer: 1e9 },
  );
  const notebook = info.outputPath("notebook.html");
  writeFileSync(notebook, `<!doctype html><meta charset="utf-8">${cell}${cell}`);
  await app.page.goto(pathToFileURL(notebook).href);

  const frames = page.mainFrame().childFrames();
  expect(frames).toHaveLength(2);
  for (const [index, frame] of frames.entries()) {
    await page.locator("iframe").nth(index).scrollIntoViewIfNeeded();
    await frame.evaluate(() => window.quantscope.idle());
    await expect(frame.getByTestId("verdict")).toContainText(report.analysis.verdict.summary);
    await frame.locator("canvas").first().press("ArrowDown");
    await frame.evaluate(() => window.quantscope.idle());
    const { selection } = await frame.evaluate(() => window.quantscope.snapshot());
    const worst = report.inGraphOrder.indexOf(report.worstFirst[0] ?? "");
    expect(selection).toBe(report.inGraphOrder[worst + 1]);
  }
});
