// A result on a laptop's screen, and a model of repeated blocks.

import { writeFileSync } from "node:fs";

import { expect, type TestInfo } from "@playwright/test";

import { test } from "../fixtures.ts";
import { modelBytes } from "../probe.ts";
import { compareInCli } from "../support.ts";

const BLOCKS = 4;

/** Residual blocks with PyTorch's names. The candidate rounds the second product of block 2. */
function reportOfBlocks(info: TestInfo): string {
  const write = (name: string, step: (block: number) => number) => {
    const constants = ["int8 zero = {0}"];
    const nodes: string[] = [];
    let input = "x";
    for (let block = 0; block < BLOCKS; block += 1) {
      const at = (part: string) => `"/encoder/layer.${block}/feed_forward/${part}_output_0"`;
      const values = (salt: number) =>
        Array.from({ length: 128 }, (_, i) =>
          (Math.sin(i * i + block + salt) / 3).toFixed(3),
        ).join();
      constants.push(
        `float[8,16] up_weight_${block} = {${values(0)}}`,
        `float[16,8] down_weight_${block} = {${values(9)}}`,
        `float step_${block} = {${step(block) || 1}}`,
      );
      const output = block + 1 === BLOCKS ? "y" : at("Add");
      const rounded = step(block) > 0 ? `rounded_${block}` : at("down/MatMul");
      nodes.push(
        `${at("up/MatMul")} = MatMul(${input}, up_weight_${block})`,
        `${at("Tanh")} = Tanh(${at("up/MatMul")})`,
        `${at("down/MatMul")} = MatMul(${at("Tanh")}, down_weight_${block})`,
        step(block) > 0
          ? `codes_${block} = QuantizeLinear(${at("down/MatMul")}, step_${block}, zero) ${rounded} = DequantizeLinear(codes_${block}, step_${block}, zero)`
          : "",
        `${output} = Add(${input}, ${rounded})`,
      );
      input = output;
    }
    const graph = `(float[16,8] x) => (float[16,8] y) <${constants.join()}> { ${nodes.join(" ")} }`;
    writeFileSync(info.outputPath(name), modelBytes(graph));
    return info.outputPath(name);
  };
  const pair = [write("a.onnx", () => 0), write("b.onnx", (block) => (block === 2 ? 0.6 : 0.02))];
  compareInCli(...pair, "--impact", "-o", info.outputPath());
  return info.outputPath("report.html");
}

test("at 1366×768 the verdict, a finding, the chart and ten rows are in sight", async ({
  app,
  page,
}) => {
  await page.setViewportSize({ width: 1366, height: 768 });
  await app.open();
  await app.click("demo");
  await expect(page.getByTestId("verdict")).toBeInViewport({ ratio: 1 });
  await expect(page.getByTestId("finding").first().getByRole("heading")).toBeInViewport();
  const { widgets } = await app.snapshot();
  const inSight = Object.entries(widgets).filter(
    ([, { y, height }]) => y >= 90 && y + height <= 768,
  );
  expect(inSight.map(([name]) => name)).toContain("depth");
  expect(inSight.filter(([name]) => name.startsWith("row:")).length).toBeGreaterThanOrEqual(10);
});

test("it opens on the blamed layer, whose tabs name one worst channel", async ({
  app,
  page,
  report,
}) => {
  await app.open(report.page);
  const blamed = report.analysis.findings[0]?.tensors[0];
  expect(await app.selection()).toBe(blamed);
  await app.clickWidget("tab:values");
  const channel = await app.inSight("shown-channel");
  await app.clickWidget("tab:channels");
  expect((await app.inSight("worst-channel"))[0]).toBe(channel[0]);
  await page.getByTestId("severity").selectOption("bad");
  expect(await app.inSight("row")).toContain(blamed);
});

test("blocks are in the chart, in a heat map, and fold in the graph", async ({
  app,
  page,
}, info) => {
  await app.open(reportOfBlocks(info));
  expect(await app.inSight("block-start")).toEqual(["0", "1", "2", "3"]);
  const worst = await app.selection();
  expect(worst).toContain("layer.2/feed_forward/down");

  await app.click("view-blocks");
  const [cell = ""] = (await app.inSight("cell")).filter((name) => name.endsWith(":1"));
  await app.clickWidget(`cell:${cell}`);
  expect(await app.selection()).toContain("layer.1");
  await app.press("ArrowRight");
  expect(await app.selection()).toContain("layer.2");

  await app.click("view-graph");
  await page.getByTestId("fold").selectOption("blocks");
  expect(await app.inSight("node")).toEqual(expect.arrayContaining(["block 1", "block 2"]));
  await app.clickWidget("node:block 2");
  await app.press("Enter");
  expect(await app.inSight("node")).toEqual(expect.arrayContaining([worst]));
});

test("the search finds weights and dotted module paths, and counts", async ({
  app,
  page,
}, info) => {
  await app.open(reportOfBlocks(info));
  await page.getByTestId("search").fill("encoder.layer.1.feed_forward.up");
  await expect(page.getByTestId("matches")).toHaveText("1 match");
  await page.getByTestId("search").fill("down_weight");
  await expect(page.getByTestId("matches")).toHaveText(`${BLOCKS} matches`);
});
