// What models take of a worker's memory, judged by the sizes of their files.

import type { Comparand } from "./messages.ts";

/** All that 32-bit WebAssembly can address. The core and the runtime have so much each. */
export const MODULE_BYTES = 2 ** 32;

/** The runtime holds a model twice while it loads it. */
export const MOST_MODEL_BYTES = MODULE_BYTES / 2;

/** Both modules, before any model. */
const IDLE_WORKER_BYTES = 150e6;
/** As in wasm/engine/bindings.cpp: beyond it, a model runs in segments. */
const MOST_TENSOR_BYTES = 512 * 2 ** 20;

type Model = Pick<Comparand, "form" | "bytes">;

/** The runtime turns the weights of a Q/DQ model into float32, which is seldom the larger part. */
function sessionBytes({ form, bytes }: Model, reference: Model): number {
  return form === "Q/DQ" ? Math.max(bytes, Math.min(4 * bytes, reference.bytes)) : bytes;
}

/** The least that the runtime holds: the candidate runs whole, in isolated layers, and untouched. */
export function runtimeBytes(reference: Model, candidate: Model): number {
  return reference.bytes + 3 * sessionBytes(candidate, reference);
}

/** The likely peak of a worker that compares the two. */
export function workerBytes(reference: Model, candidate: Model, tensorBytes: number): number {
  const inCore = reference.bytes + candidate.bytes;
  // There are three runs for each sample, and both modules hold their tensors.
  const tensors = 2 * Math.min(3 * tensorBytes, MOST_TENSOR_BYTES);
  const whileLoading = reference.bytes;
  return IDLE_WORKER_BYTES + inCore + runtimeBytes(reference, candidate) + whileLoading + tensors;
}
