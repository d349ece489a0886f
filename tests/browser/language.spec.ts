// Dropped text and audio give the figures of the command line.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { type Analysis, compareInCli, runCli } from "./support.ts";

const MAKE_FILES = `
import pathlib, sys
from test_language import Decoder, Encoder
from test_speech import Speech

folder = pathlib.Path(sys.argv[1])
Encoder(folder / "encoder", "text")
Decoder(folder / "decoder")
Speech(folder / "speech")
`;

let folder = "";

test.beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), "language-"));
  execFileSync(process.env.QUANTSCOPE_TEST_PYTHON ?? "python3", ["-c", MAKE_FILES, folder], {
    cwd: join(import.meta.dirname, "../cli"),
    env: { ...process.env, ORT_DISABLE_TELEMETRY: "1" },
    stdio: "pipe",
  });
});
test.afterAll(() => rmSync(folder, { recursive: true }));
test.beforeEach(({ app }) => app.open());

test("a classifier reads a dropped table of sentences", async ({ app, page }) => {
  const at = (name: string) => join(folder, "encoder", name);
  await app.pick(["model.onnx", "twin.onnx", "tokenizer.json", "config.json", "texts.tsv"].map(at));
  await expect(page.getByTestId("file-list")).not.toContainText("Not used");
  await app.click("run");
  const inCli = compareInCli(at("model.onnx"), at("twin.onnx"), "--data", at("texts.tsv"));
  const inPage = await app.analysis();
  expect(inPage.accuracy?.reference).toBe(inCli.accuracy?.reference);
  expect(inPage.outputs[0]?.sqnr_db).toBeCloseTo(inCli.outputs[0]?.sqnr_db ?? NaN, 0);
  await expect(page.getByTestId("example").first()).toContainText(/sad|calm|glad/);
  await app.click("view-samples");
  expect(await app.inSight("example")).toContain("0");
});

test("a language model runs on empty caches", async ({ app }) => {
  const at = (name: string) => join(folder, "decoder", name);
  await app.pick(["model.onnx", "coarse.onnx", "tokenizer.json", "text.txt"].map(at));
  await app.click("run");
  const inCli = compareInCli(at("model.onnx"), at("coarse.onnx"), "--data", at("text.txt"));
  const inPage = await app.analysis();
  expect(inPage.outputs[0]?.kl).toBeCloseTo(inCli.outputs[0]?.kl ?? NaN, 1);
  expect(inPage.warnings).toEqual([]);
});

test("two speech folders are compared by their transcripts", async ({ app }) => {
  const at = (name: string) => join(folder, "speech", name);
  await app.pickFolder(at("float"));
  await app.pickFolder(at("twin"));
  await app.pick([at("speech.wav")]);
  await app.click("run");
  const inCli = compareInCli(at("float"), at("twin"), "--data", at("speech.wav"));
  expect((await app.analysis()).outputs[0]?.wer).toBeCloseTo(inCli.outputs[0]?.wer ?? NaN, 0);
});

test("a language model gets 4-bit weights that are tuned", async ({ app, page }, info) => {
  const at = (name: string) => join(folder, "decoder", name);
  await app.pick(["model.onnx", "tokenizer.json", "text.txt"].map(at));
  await page.getByTestId("weights").selectOption("int4");
  await page.getByTestId("weights-only").check();
  await page.getByTestId("block-size").fill("16");
  await app.click("quantize");
  const inPage = (await app.analysis()).outputs[0]?.kl ?? NaN;
  const scheme = "--weights-only --weights int4 --block-size 16 --json".split(" ");
  const flags = [...scheme, "--data", at("text.txt"), "-o", info.outputPath("cli.onnx")];
  const inCli = JSON.parse(runCli("quantize", at("model.onnx"), ...flags)) as Analysis;
  // One weight that rounds the other way moves all later ones.
  expect(Math.abs(Math.log(inPage / (inCli.outputs[0]?.kl ?? NaN)))).toBeLessThan(0.4);
});
