// What runtime_probe.cpp exports.

import { createRequire } from "node:module";

export interface Tensor {
  name: string;
  type: number;
  shape: number[];
  bytes: Uint8Array;
}

export interface Trial {
  model: Uint8Array;
  outputs: string[];
  inputs: Tensor[];
  weights: Tensor[];
  optimize: boolean;
  config: [string, string][];
}

export interface Probe {
  run(trial: Trial): Tensor[] | string;
}

interface Exports {
  Probe: new (runtime: object) => Probe;
  modelBytes(text: string): Uint8Array;
}

const script = "../../build/wasm/modules/runtime_probe.cjs";
const exported = await (createRequire(import.meta.url)(script) as () => Promise<Exports>)();

export function openProbe(runtime: object): Probe {
  return new exported.Probe(runtime);
}

/** The model file of a graph in ONNX's text syntax. */
export function modelBytes(graph: string): Buffer {
  return Buffer.from(exported.modelBytes(`<ir_version: 10, opset_import: ["": 21]> test ${graph}`));
}
