// All that is on screen, saved or linked belongs to the selected run.

import { copyFileSync, readFileSync, writeFileSync } from "node:fs";

import { expect, type Page, type TestInfo } from "@playwright/test";

import type { Driver } from "./driver.ts";
import { test } from "./fixtures.ts";
import { type Analysis, compareInCli, demo, fileOf, runCli } from "./support.ts";

const images = demo.firstImages(40);
const data = ["--data", demo.images, "--samples", "40"];
const outputDb = (analysis: Analysis) => analysis.outputs[0]?.sqnr_db ?? NaN;
const modelButton = (page: Page) => page.getByTestId("downloads").getByRole("button").first();

/** How good the model is that the page hands out, as the command line measures it. */
async function downloadedDb(app: Driver, info: TestInfo): Promise<number> {
  const path = info.outputPath("downloaded.onnx");
  writeFileSync(path, (await app.download(modelButton(app.page))).content);
  return outputDb(compareInCli(demo.float, path, ...data, "--no-diagnosis"));
}

async function compare(app: Driver): Promise<void> {
  await app.pick([demo.float, demo.quantized, ...images]);
  await app.click("run");
}

async function quantize(app: Driver): Promise<void> {
  await app.pick([demo.float, ...images]);
  await app.page.getByTestId("normalize").selectOption("none");
  await app.click("quantize");
}

test.beforeEach(({ app }) => app.open());

test("a fix after the files have changed is visibly of the old run", async ({ app, page }) => {
  await compare(app);
  await app.pick(fileOf("other.onnx", readFileSync(demo.float)));
  await app.click("try-fix");
  expect(await app.runName()).toContain("Fix quantized.onnx");
  await expect(page.getByTestId("stale")).toBeInViewport();
});

test("after Swap, the download is the model that the verdict is of", async ({
  app,
  page,
}, info) => {
  await quantize(app);
  const good = outputDb(await app.analysis());
  await page.getByTestId("weights").selectOption("int4");
  await page.getByTestId("per-tensor").check();
  await page.getByTestId("finetune-level").selectOption("0");
  await app.click("quantize");
  expect(await downloadedDb(app, info)).toBeLessThan(good - 10);

  await app.click("view-changes");
  await app.click("swap-analyses");
  expect(outputDb(await app.analysis())).toBe(good);
  expect(await downloadedDb(app, info)).toBeGreaterThan(good - 3);
});

test("two audits keep their own fixed models", async ({ app, page }, info) => {
  await app.pick([demo.quantized, ...demo.firstImages(8)]);
  await page.getByTestId("fix").check();
  for (const target of ["dpu", "tidl-asymmetric"]) {
    await page.getByTestId("target").selectOption(target);
    await app.click("audit");
  }
  await app.click("view-changes");
  await app.click("swap-analyses");
  const path = info.outputPath("fixed.onnx");
  writeFileSync(path, (await app.download(modelButton(page))).content);
  expect(
    (JSON.parse(runCli("audit", path, "--target", "dpu", "--json")) as Analysis).audit,
  ).toEqual([]);
});

test("a result outlasts more files, a typo and the demo, and a reload asks", async ({
  app,
  page,
}) => {
  await quantize(app);
  const analysis = await app.analysis();
  await app.pick(fileOf("notes.docx", Buffer.from("text")));
  expect(await app.analysis()).toEqual(analysis);
  await page.getByTestId("keep-float").fill("Cnov");
  await app.click("quantize");
  await expect(page.getByTestId("error")).toContainText("Cnov");
  await expect(modelButton(page)).toBeVisible();

  await app.click("demo");
  await expect(page.getByTestId("downloads")).toBeHidden();
  await page.getByTestId("runs").selectOption({ index: 0 });
  await app.idle();
  expect(await app.analysis()).toEqual(analysis);
  await expect(modelButton(page)).toContainText("float.q.onnx");

  const [dialog] = await Promise.all([
    page.waitForEvent("dialog"),
    page.close({ runBeforeUnload: true }),
  ]);
  expect(dialog.type()).toBe("beforeunload");
  await dialog.accept();
});

test("a drop far down the page shows, as does a bundle over listed files", async ({
  app,
  page,
  report,
}) => {
  await compare(app);
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await app.drop([demo.labels]);
  await expect(page.getByTestId("file-list")).toContainText("labels.txt");
  await expect(page.getByTestId("file-list")).toBeInViewport();

  await app.pick(report.bundle);
  expect(await app.runName()).toContain("analysis.qscope");
  await expect(page.getByTestId("stale")).toBeInViewport();
  await expect(page.getByTestId("stale")).toContainText("saved analysis");
});

test("a comparison and an audit are not set against each other", async ({ app, page }) => {
  await compare(app);
  await app.click("command-audit");
  await page.getByTestId("target").selectOption("dpu");
  await app.click("audit");
  await expect(page.getByTestId("view-changes")).toBeHidden();
  await page.getByTestId("earlier-run").selectOption({ index: 1 });
  await expect(page.getByTestId("error")).toContainText("another reference");
});

test("the changes of a fix outlast a cancelled second one, and an export", async ({
  app,
  page,
}, info) => {
  await compare(app);
  await app.click("try-fix");
  const [fixed, state] = [await app.analysis(), await app.state()];
  await page.getByTestId("samples").fill("1000000");
  await page.getByRole("button", { name: "Remove 40 images" }).click();
  await app.idle();
  await page.getByTestId("run").click();
  await app.click("cancel");
  expect(await app.state()).toEqual(state);

  writeFileSync(info.outputPath("exported.html"), await app.export("html"));
  await app.open(info.outputPath("exported.html"));
  expect([await app.analysis(), await app.state()]).toEqual([fixed, state]);
  await app.click("swap-analyses");
  const before = await app.analysis();
  expect(outputDb(before)).toBeLessThan(outputDb(fixed));
  await page.reload();
  expect((await app.state()).view).toBe("changes");
  expect(await app.analysis()).toEqual(before);
});

test("a dropped bundle is saved as it was, whatever became of its file", async ({
  app,
  page,
  report,
}, info) => {
  const copy = info.outputPath("copy.qscope");
  copyFileSync(report.bundle, copy);
  await app.pick(copy);
  writeFileSync(copy, "overwritten");
  const { content } = await app.download(page.getByTestId("save"));
  expect(content.equals(readFileSync(report.bundle))).toBe(true);
});

test("a report.html opens as its bundle", async ({ app, report }) => {
  await app.pick(report.page);
  expect(await app.analysis()).toEqual(report.analysis);
});

test("tune draws its curve, and a point of it gives that model", async ({ app, page }, info) => {
  await app.pick([demo.float, demo.quantized, ...images]);
  await app.click("command-tune");
  await page.getByTestId("normalize").selectOption("none");
  await page.getByTestId("goal").fill("sqnr_db>=38");
  await page.getByTestId("tune").click();
  await expect(page.getByTestId("live-curve")).toBeVisible();
  await app.idle();
  await expect(modelButton(page)).toContainText("float.tuned.onnx");
  const tuned = await downloadedDb(app, info);
  const given = outputDb(compareInCli(demo.float, demo.quantized, ...data, "--no-diagnosis"));
  expect(tuned).toBeGreaterThan(given + 10);

  await page.getByTestId("curve").getByRole("button", { name: "Attempt 1:" }).press("Enter");
  expect(await app.runName()).toContain("Attempt 1");
  expect(await downloadedDb(app, info)).toBeCloseTo(given, 1);
});

for (const seed of [1, 2]) {
  test(`random walk ${seed}: the verdict, the notice and the downloads are of one run`, async ({
    app,
    page,
  }) => {
    let state = seed;
    const random = (count: number) => (state = (state * 48271) % 2147483647) % count;
    const few = demo.firstImages(20);
    let edits = 0;
    /** Each run as it was when it was first on show. */
    const seen = new Map<string, { analysis: Analysis; model: string }>();
    /** How many edits the form had had when each was started. */
    const editsAt = new Map<string, number>();

    const clickIfThere = async (id: string) => {
      const control = page.getByTestId(id).first();
      if (await control.isVisible()) await control.click();
      await app.idle();
    };
    const start = async (command: string, button: string) => {
      await app.click(`command-${command}`);
      await app.click(button);
      editsAt.set(await app.runName(), edits);
    };
    const steps = [
      () => start("compare", "run"),
      () => start("quantize", "quantize"),
      () => app.pick(fileOf(`copy-${(edits += 1)}.onnx`, readFileSync(demo.quantized))),
      () => page.getByTestId("mean").fill(String((edits += 1))),
      () => clickIfThere("try-fix"),
      async () => {
        await clickIfThere("view-changes");
        await clickIfThere("swap-analyses");
      },
      async () => {
        await page.getByTestId("runs").selectOption({ index: random(seen.size) });
      },
      async () => {
        // In one step, or the job could end first.
        await page.evaluate(() =>
          ["start", "cancel"].forEach((id) => document.getElementById(id)?.click()),
        );
      },
      async () => {
        expect(JSON.parse(String(await app.export("json")))).toEqual(await app.analysis());
      },
    ];

    await app.pick([demo.float, demo.quantized, ...few]);
    await page.getByTestId("mean").fill("0");
    await start("compare", "run");
    for (let count = 0; count < 16; count += 1) {
      const name = await app.runName();
      const analysis = await app.analysis();
      const hasModel = await modelButton(page).isVisible();
      const model = hasModel
        ? (await app.download(modelButton(page))).content.toString("base64")
        : "";
      expect({ analysis, model }).toEqual(seen.get(name) ?? { analysis, model });
      seen.set(name, { analysis, model });
      expect(hasModel).toBe(/\. (Quantize|Fix) /.test(name));
      await expect(page.getByTestId("verdict")).toContainText(
        analysis.verdict.summary.split("\n")[0] ?? "",
      );
      if (editsAt.has(name))
        await expect(page.getByTestId("stale")).toBeVisible({
          visible: editsAt.get(name) !== edits,
        });
      await steps[random(steps.length)]?.();
    }
    expect(seen.size).toBeGreaterThan(2);
  });
}
