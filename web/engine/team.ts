// A comparison on several workers. Each measures a shard of the samples and the first merges them,
// which gives the figures of a single worker to the last bit.

import { Explained } from "../common/errors.ts";
import { EngineWorker, LacksMemory, type OnProgress, performOnce } from "./client.ts";
import type { Bundle, DroppedFile, Progress, SortedFiles, Values, Workload } from "./messages.ts";
import { teamSize, thisMachine } from "./team_size.ts";

/** The core's name for the stage that runs the samples. */
const RUNNING = "Comparing";

/** Shows the first worker's preparations, and from then on the samples of all. */
function addingUp(
  count: number,
  samples: number,
  onProgress: OnProgress,
): (index: number, progress: Progress) => void {
  const doneBy = new Map<number, number>();
  return (index, progress) => {
    if (progress.stage === RUNNING) {
      doneBy.set(index, progress.done);
      const done = [...doneBy.values()].reduce((sum, each) => sum + each);
      onProgress({ stage: `${RUNNING} on ${count} workers`, done, total: samples });
    } else if (index === 0 && doneBy.size === 0) {
      onProgress(progress);
    }
  };
}

/** Bad input would stop a single worker just the same. */
function mayPassAlone(error: unknown): boolean {
  return error instanceof LacksMemory || !(error instanceof Explained);
}

class Team {
  readonly #files: DroppedFile[];
  readonly #request: Values;
  readonly #onProgress: OnProgress;
  readonly #life = new AbortController();
  readonly #leader: EngineWorker;

  constructor(files: DroppedFile[], request: Values, onProgress: OnProgress) {
    this.#files = files;
    this.#request = request;
    this.#onProgress = onProgress;
    this.#leader = new EngineWorker(files, this.#life.signal);
  }

  /** Nothing if a worker failed where a single one may not. */
  async compare(sizeFor: (workload: Workload) => number): Promise<Bundle | undefined> {
    const request = this.#request;
    const workload = await this.#leader.perform({ kind: "size-up", request }, this.#onProgress);
    const count = sizeFor(workload);
    if (count === 1) return this.#leader.perform({ kind: "compare", request }, this.#onProgress);
    let shards: Blob[];
    try {
      shards = await this.#measureShards(count, workload.samples);
    } catch (error) {
      if (this.#life.signal.aborted || !mayPassAlone(error)) throw error;
      console.warn("A worker failed, so the comparison starts again on a single one.", error);
      return undefined;
    }
    return this.#leader.perform({ kind: "merge", request, shards }, this.#onProgress);
  }

  /** Ends all its workers. */
  disband(): void {
    this.#life.abort();
  }

  #measureShards(count: number, samples: number): Promise<Blob[]> {
    const report = addingUp(count, samples, this.#onProgress);
    const measure = async (index: number) => {
      const job = { kind: "shard", request: this.#request, number: index + 1, count } as const;
      const onProgress: OnProgress = (progress) => report(index, progress);
      const shard = await (index === 0
        ? this.#leader.perform(job, onProgress)
        : performOnce(this.#files, job, this.#life.signal, onProgress));
      return new Blob([shard]);
    };
    return Promise.all(Array.from({ length: count }, (_, index) => measure(index)));
  }
}

/** On as many workers as it is worth, which may be one. */
export async function compareInTeam(
  files: DroppedFile[],
  request: Values,
  { reference, candidate }: SortedFiles,
  signal: AbortSignal,
  onProgress: OnProgress,
): Promise<Bundle> {
  const alone = () => performOnce(files, { kind: "compare", request }, signal, onProgress);
  if (!reference || !candidate || candidate.dumped.length > 0) return alone();
  const sizeFor = (workload?: Workload) => teamSize(thisMachine(), reference, candidate, workload);
  if (sizeFor() === 1) return alone();

  signal.throwIfAborted();
  const team = new Team(files, request, onProgress);
  signal.addEventListener("abort", () => team.disband());
  return (await team.compare(sizeFor).finally(() => team.disband())) ?? alone();
}
