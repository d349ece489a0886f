// How many workers a comparison of two models is worth.

import { workerBytes } from "./memory.ts";
import type { Comparand, Workload } from "./messages.ts";

export interface Machine {
  cores: number;
  memoryBytes: number;
}

type Model = Pick<Comparand, "form" | "bytes">;

/** A worker loads the models and runs a sample before its own, and the merge does so again. */
const LEAST_SAMPLES_EACH = 16;
/** About a second's work, which is what starting the runtime takes. */
const LEAST_TENSOR_BYTES_EACH = 64e6;
/** The rest is for the system, the browser and its other tabs. */
const SHARE_OF_MEMORY = 0.5;
/** Only Chromium tells. */
const ASSUMED_GIBIBYTES = 8;

export function thisMachine(): Machine {
  const { hardwareConcurrency, deviceMemory } = navigator as Navigator & { deviceMemory?: number };
  return { cores: hardwareConcurrency, memoryBytes: (deviceMemory ?? ASSUMED_GIBIBYTES) * 2 ** 30 };
}

/** Without a `workload`, the most that any would get. */
export function teamSize(
  machine: Machine,
  reference: Model,
  candidate: Model,
  workload?: Workload,
): number {
  const each = workerBytes(reference, candidate, workload?.tensorBytes ?? 0);
  const limits = [machine.cores, (SHARE_OF_MEMORY * machine.memoryBytes) / each];
  if (workload) {
    const { samples, tensorBytes } = workload;
    // Weights count, as every sample goes through them.
    const work = samples * (tensorBytes + reference.bytes);
    limits.push(samples / LEAST_SAMPLES_EACH, work / LEAST_TENSOR_BYTES_EACH);
  }
  return Math.max(1, Math.floor(Math.min(...limits)));
}
