// The page never assumes a normalization, and reads the files that the CLI reads.

import { execFileSync } from "node:child_process";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { compareInCli, demo, fileOf } from "./support.ts";

/** A zip with a folder for each class, of WebP and TIFF files; and the model in IR version 14. */
const MAKE_FILES = `
import io, pathlib, sys, zipfile
import onnx
from PIL import Image

demo, archive, newer = map(pathlib.Path, sys.argv[1:])
with zipfile.ZipFile(archive, "w") as out:
    for index, line in enumerate((demo / "labels.txt").read_text().splitlines()[:60]):
        name, label = line.split()
        kind, content = ("webp", "tiff")[index % 2], io.BytesIO()
        Image.open(demo / "images" / name).save(content, kind, lossless=True)
        out.writestr(f"val/{label}/{index}.{kind}", content.getvalue())
model = onnx.load(demo / "float.onnx")
model.ir_version = 14
onnx.save(model, newer)
`;

test.beforeEach(({ app }) => app.open());

test("it asks for a normalization that the files do not show", async ({ app, page }) => {
  await app.pick([demo.float, ...demo.firstImages(8)]);
  const question = page.getByTestId("normalization-question");
  await expect(question).toBeVisible();
  await app.click("quantize");
  await expect(page.getByTestId("error")).toContainText("Say how with “Range”");
  await expect(page.getByTestId("downloads")).toBeHidden();

  await question.getByRole("button", { name: "0 to 255" }).click();
  await expect(question).toBeHidden();
  await app.click("quantize");
  expect((await app.analysis()).outputs[0]?.sqnr_db).toBeGreaterThan(25);
});

test("it says where it took the normalization from", async ({ app, page }) => {
  await app.pick([demo.float, demo.quantized, ...demo.firstImages(8)]);
  await expect(page.getByTestId("preview")).toContainText("from the quantized model's input");

  const config = Buffer.from('{"image_mean": [0.5], "image_std": [0.5]}');
  await app.pick([fileOf("preprocessor_config.json", config)]);
  await expect(page.getByTestId("preview")).toContainText("--mean 127.5 --std 127.5, from prep");
  await expect(page.getByTestId("file-list")).not.toContainText("Not used");
});

test("random inputs give no verdict on a calibrated model", async ({ app, page }) => {
  await app.pick([demo.float, demo.quantized]);
  await app.click("run");
  expect((await app.analysis()).gaps).toMatchObject([{ kind: "random-inputs" }]);
  await expect(page.getByTestId("verdict")).toHaveAttribute("data-status", "inconclusive");
  await expect(page.getByTestId("verdict")).toContainText("To settle it");
});

test("a zip of class folders gives the CLI's accuracy", async ({ app, page }, info) => {
  const [zip, model] = [info.outputPath("photos.zip"), info.outputPath("float.onnx")];
  const python = process.env.QUANTSCOPE_TEST_PYTHON ?? "python3";
  execFileSync(python, ["-c", MAKE_FILES, demo.folder, zip, model]);
  await app.pick([model, demo.quantized, zip]);
  await page.getByLabel("Use the folder names").check();
  await page.getByTestId("no-diagnosis").check();
  await app.click("run");
  const inPage = await app.analysis();
  const inCli = compareInCli(
    demo.float,
    demo.quantized,
    "--data",
    demo.images,
    "--labels",
    demo.labels,
    "--samples",
    "60",
  );
  expect(inPage.samples).toBe(60);
  expect(inPage.accuracy?.reference).toBe(inCli.accuracy?.reference);
});
