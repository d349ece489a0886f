// How many workers a comparison of two models is worth.

import { workerBytes } from "./memory.ts";
import type { Comparand, Workload } from "./messages.ts";

export interface Machine {
  cores: number;
  memoryBytes: number;
}

type Model = Pick<Comparand, "form" | "bytes">;

/** The merge takes one shard after the other, each as long as so many samples. */
const SAMPLES_PER_MERGE = 16;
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
    // The root is where samples / n + n * SAMPLES_PER_MERGE is least.
    limits.push(Math.sqrt(samples / SAMPLES_PER_MERGE), work / LEAST_TENSOR_BYTES_EACH);
  }
  return Math.max(1, Math.floor(Math.min(...limits)));
}
