// wasm/engine/web_runtime.cpp against the pinned ONNX Runtime Web, through runtime_probe.cpp.

import { expect, test } from "@playwright/test";

import { modelBytes, openProbe, type Probe, type Tensor, type Trial } from "./probe.ts";

const FLOAT = 1;
const INT64 = 7;
const BOOL = 9;
const FLOAT16 = 10;
const INT4 = 22;

let runtime: { HEAPU8: Uint8Array };
let probe: Probe;

test.beforeAll(async () => {
  const script = import.meta.resolve("onnxruntime-web/ort-wasm-simd-threaded.mjs");
  const loader = (await import(script)) as { default(settings: object): Promise<typeof runtime> };
  runtime = await loader.default({ numThreads: 1 });
  probe = openProbe(runtime);
});

function tensor(name: string, type: number, shape: number[], values: ArrayBufferView): Tensor {
  return { name, type, shape, bytes: new Uint8Array(values.buffer) };
}

function floats(name: string, shape: number[], ...values: number[]): Tensor {
  return tensor(name, FLOAT, shape, new Float32Array(values));
}

function run(graph: string, trial: Partial<Trial>): Tensor[] | string {
  const defaults = { outputs: ["y"], inputs: [], weights: [], optimize: true, config: [] };
  return probe.run({ model: modelBytes(graph), ...defaults, ...trial });
}

const NEGATE = "(float[N] x) => (float[N] y) { y = Neg(x) }";

test("inputs go by name, and outputs come in the order asked for", () => {
  const graph = `(float[2] a, float b) => (float[2] sum, float[2] difference) {
    sum = Add(a, b)
    difference = Sub(a, b)
  }`;
  const inputs = [floats("b", [], 10), floats("a", [2], 1, 2)];
  expect(run(graph, { inputs, outputs: ["difference", "sum"] })).toEqual([
    floats("difference", [2], -9, -8),
    floats("sum", [2], 11, 12),
  ]);
});

test("outputs keep their type, shape and packing", () => {
  const graph = `(float[4] x) => (float16[4] half, bool[4] set, int4[4] codes, int64 size)
  <float scale = {1.0}> {
    half = Cast<to = ${FLOAT16}>(x)
    set = Cast<to = ${BOOL}>(x)
    codes = QuantizeLinear<output_dtype = ${INT4}>(x, scale)
    size = Size(x)
  }`;
  const outputs = ["half", "set", "codes", "size"];
  expect(run(graph, { inputs: [floats("x", [4], -2, 0, 1, 2)], outputs })).toEqual([
    tensor("half", FLOAT16, [4], new Uint16Array([0xc000, 0, 0x3c00, 0x4000])),
    tensor("set", BOOL, [4], new Uint8Array([1, 0, 1, 1])),
    tensor("codes", INT4, [4], new Uint8Array([0x0e, 0x21])),
    tensor("size", INT64, [], new BigInt64Array([4n])),
  ]);
});

test("packed inputs are accepted", () => {
  const graph = "(int4[3] x) => (float[3] y) <float s = {0.5}> { y = DequantizeLinear(x, s) }";
  const inputs = [tensor("x", INT4, [3], new Uint8Array([0x7e, 0x01]))];
  expect(run(graph, { inputs })).toEqual([floats("y", [3], -1, 3.5, 0.5)]);
});

test("tensors may be empty", () => {
  expect(run(NEGATE, { inputs: [floats("x", [0])] })).toEqual([floats("y", [0])]);
});

test("sequences and strings get the element type 0", () => {
  const graph = `(float[1] x) => (seq(float[1]) list, string[1] words, float[1] y) {
    list = SequenceConstruct(x)
    words = Cast<to = 8>(x)
    y = Neg(x)
  }`;
  const results = run(graph, { inputs: [floats("x", [1], 1)], outputs: ["list", "words", "y"] });
  expect(results).toMatchObject([{ type: 0 }, { type: 0 }, floats("y", [1], -1)]);
});

test("weight i is found at the location i, for its own session alone", () => {
  const graph = `(float[2] x) => (float[2] y)
  <float[2] gain = ["location": "1"], float[2] bias = ["location": "0"]> {
    scaled = Mul(x, gain)
    y = Add(scaled, bias)
  }`;
  const inputs = [floats("x", [2], 1, 2)];
  const weights = [floats("bias", [2], 100, 200), floats("gain", [2], 3, 4)];
  for (const optimize of [true, false]) {
    expect(run(graph, { inputs, weights, optimize })).toEqual([floats("y", [2], 103, 208)]);
  }
  expect(run(graph, { inputs })).toMatch(/^RuntimeError: /);
});

test("optimization and configuration entries reach the session", () => {
  // Optimizations drop a Q/DQ pair only if this entry asks them to.
  const graph = `(float[1] x) => (float[1] y) <float s = {1.0}, uint8 z = {0}> {
    positive = Abs(x)
    q = QuantizeLinear(positive, s, z)
    rounded = DequantizeLinear(q, s, z)
    y = Neg(rounded)
  }`;
  const inputs = [floats("x", [1], 1.25)];
  const config: Trial["config"] = [["session.enable_quant_qdq_cleanup", "1"]];
  expect(run(graph, { inputs, config })).toEqual([floats("y", [1], -1.25)]);
  expect(run(graph, { inputs })).toEqual([floats("y", [1], -1)]);
  expect(run(graph, { inputs, config, optimize: false })).toEqual([floats("y", [1], -1)]);
});

test("a refusal is a RuntimeError in the runtime's words, and leaves it usable", () => {
  expect(run("(float x) => (float y) { y = Frobnicate(x) }", {})).toMatch(
    /^RuntimeError: .*Frobnicate/s,
  );
  expect(run(NEGATE, { inputs: [floats("x", [1, 1], 1)] })).toMatch(/^RuntimeError: .*rank/s);
  expect(run(NEGATE, { inputs: [floats("x", [1], 1)] })).toEqual([floats("y", [1], -1)]);
});

test("a tensor too large for the runtime's memory is std::bad_alloc", () => {
  const graph = "(int64[1] x) => (float[N] y) { y = ConstantOfShape(x) }";
  const inputs = [tensor("x", INT64, [1], new BigInt64Array([2n ** 30n - 2n ** 20n]))];
  expect(run(graph, { inputs })).toBe("std::bad_alloc");
});

test("sessions and tensors are freed, also when a run fails", () => {
  const count = 1 << 18;
  const graph = `(float[${count}] x) => (float[${count}] y)
  <float[${count}] w = ["location": "0"]> { y = Add(x, w) }`;
  const megabyte = (name: string) => tensor(name, FLOAT, [count], new Float32Array(count));
  const trial = { inputs: [megabyte("x")], weights: [megabyte("w")] };
  const repeat = (times: number) => {
    for (let i = 0; i < times; i += 1) {
      expect(run(graph, trial)).toHaveLength(1);
      expect(run(graph, { ...trial, outputs: ["absent"] })).toMatch(/^RuntimeError: /);
    }
  };
  repeat(2);
  const size = runtime.HEAPU8.length;
  // Enough for a leak of any one tensor to outgrow the whole memory.
  repeat(size / 2 ** 20);
  expect(runtime.HEAPU8.length).toBe(size);
});
