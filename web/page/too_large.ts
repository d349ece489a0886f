// What does not fit the page's memory is sent to the command line: before it is run if the sizes
// of the files tell, and otherwise when the memory runs out.

import { Explained } from "../common/errors.ts";
import { LacksMemory } from "../engine/client.ts";
import { MODULE_BYTES, MOST_MODEL_BYTES, runtimeBytes } from "../engine/memory.ts";
import type { Comparand, SortedFiles } from "../engine/messages.ts";
import { commandFor, type UserJob } from "./command_line.ts";
import { withFieldNames } from "./option_table.ts";

function gigabytes(bytes: number): string {
  return `${(bytes / 2 ** 30).toFixed(1)} GB`;
}

function refusal(job: UserJob, reason: string): Explained {
  return new Explained(`${reason} The command line has no such limit:\n${commandFor(job)}`);
}

/** In the order of the job's arguments. */
function modelsOf(job: UserJob, sorted: SortedFiles): Comparand[] {
  const paths =
    job.kind === "survey"
      ? [job.model]
      : ["reference", "candidate", "model", "quantized"].flatMap((name) => job.request[name] ?? []);
  const sides = [sorted.reference, sorted.candidate, sorted.model];
  return paths.flatMap((path) => sides.find((side) => side?.path === path && side.bytes > 0) ?? []);
}

export function refuseUnlessFits(job: UserJob, sorted: SortedFiles): void {
  const models = modelsOf(job, sorted);
  for (const { path, bytes } of models) {
    if (bytes <= MOST_MODEL_BYTES) continue;
    throw refusal(
      job,
      `${path} is too large for the page: it has ${gigabytes(bytes)} of weights, and a browser's ` +
        `memory takes a model of ${gigabytes(MOST_MODEL_BYTES)} at most.`,
    );
  }
  const [reference, candidate] = models;
  if (!reference || !candidate) return;
  const needed = runtimeBytes(reference, candidate);
  if (needed <= MODULE_BYTES) return;
  throw refusal(
    job,
    `${reference.path} (${gigabytes(reference.bytes)}) and ${candidate.path} ` +
      `(${gigabytes(candidate.bytes)}) are too large for the page: comparing them takes over ` +
      `${gigabytes(needed)} of memory, and a browser gives ${gigabytes(MODULE_BYTES)} at most.`,
  );
}

/** `work` does the job. Without `sorted`, the models' sizes are not known. */
export async function withinMemory<Result>(
  job: UserJob,
  sorted: SortedFiles | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  if (sorted) refuseUnlessFits(job, sorted);
  try {
    return await work();
  } catch (error) {
    if (error instanceof LacksMemory) throw refusal(job, error.reason);
    throw error instanceof Explained ? new Explained(withFieldNames(error.message)) : error;
  }
}
