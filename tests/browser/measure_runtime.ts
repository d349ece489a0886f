// For tests/bench: what contenders.py's bare inference does, on ONNX Runtime Web in Chromium and on
// one thread. Prints the seconds. The clock starts once the runtime is up and the files are read.
//
// Usage: node measure_runtime.ts FOLDER MODEL...     FOLDER is one that raw_feeds.py has filled

import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "@playwright/test";

import { chromiumOptions } from "./playwright.config.ts";
import { serve } from "./server.ts";
import { demo } from "./support.ts";

declare const ort: typeof import("onnxruntime-web");

interface Input {
  name: string;
  type: "float32" | "int64";
  shape: number[];
  file: string;
}

/** Runs in the browser. */
async function timeInference({
  models,
  samples,
}: {
  models: string[];
  samples: Input[][];
}): Promise<number> {
  const read = async (file: string) => (await fetch(file)).arrayBuffer();
  const tensorOf = async ({ name, type, shape, file }: Input) => {
    const values = new (type === "int64" ? BigInt64Array : Float32Array)(await read(file));
    return [name, new ort.Tensor(type, values, shape)] as const;
  };
  const feeds = [];
  for (const inputs of samples)
    feeds.push(Object.fromEntries(await Promise.all(inputs.map(tensorOf))));
  const contents = await Promise.all(models.map(read));

  const script = new Blob([await read("runtime.mjs")], { type: "text/javascript" });
  ort.env.wasm.wasmPaths = { mjs: URL.createObjectURL(script), wasm: "runtime.wasm" };
  ort.env.wasm.wasmBinary = await read("runtime.wasm");
  ort.env.wasm.numThreads = 1;
  // The runtime starts with its first session.
  await ort.InferenceSession.create(await read("first.onnx"));

  const start = performance.now();
  for (const content of contents) {
    const session = await ort.InferenceSession.create(content, {
      extra: { session: { disable_quant_qdq: "1" } },
    });
    for (const feed of feeds) await session.run(feed);
  }
  return (performance.now() - start) / 1000;
}

const [folder = "", ...sources] = process.argv.slice(2);
const runtimeFile = (name: string) => fileURLToPath(import.meta.resolve(`onnxruntime-web/${name}`));
const runtimeWasm = runtimeFile("ort-wasm-simd-threaded.wasm");
const served = (source: string, name: string) => {
  copyFileSync(source, join(folder, name));
  return name;
};
served(runtimeFile("ort-wasm-simd-threaded.mjs"), "runtime.mjs");
served(runtimeWasm, "runtime.wasm");
served(demo.float, "first.onnx");
const models = sources.map((source, index) => served(source, `${index}.onnx`));
writeFileSync(join(folder, "index.html"), "<!doctype html>");
const samples = JSON.parse(readFileSync(join(folder, "feeds.json"), "utf8")) as Input[][];

const server = await serve(folder);
const browser = await chromium.launch(chromiumOptions);
try {
  const page = await browser.newPage();
  await page.goto(server.addressOf(join(folder, "index.html")));
  await page.addScriptTag({ path: join(runtimeWasm, "../ort.wasm.min.js") });
  console.log(await page.evaluate(timeInference, { models, samples }));
} finally {
  await browser.close();
  server.close();
}
