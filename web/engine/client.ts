// The engine's jobs as promises. Ending a worker is the one way to interrupt WebAssembly, and the
// one way to get its memory back, so a worker lives no longer than the work that it is for.

import { Explained } from "../common/errors.ts";
import { payload } from "../common/payloads.ts";
import type { DroppedFile, Job, Outcome, Progress, Reply, Results, Start } from "./messages.ts";

export type OnProgress = (progress: Progress) => void;

/** Whoever knows the job may give a better way out than this one. */
export class LacksMemory extends Explained {
  readonly reason: string;

  constructor(reason: string) {
    super(`${reason} Run \`quantscope\` on the command line, which has no such limit.`);
    this.reason = reason;
  }
}

let scriptAddress: string | undefined;

function resultOf<Result>(outcome: Outcome<Result>): Result {
  switch (outcome.kind) {
    case "done":
      return outcome.result;
    case "bad-input":
      throw new Explained(outcome.message);
    case "out-of-memory":
      throw new LacksMemory(
        "The models or their tensors need more memory than the browser gives a page (4 GB at most).",
      );
    case "fault":
      throw new Error(outcome.message);
  }
}

async function startWorker(files: DroppedFile[], runsModels: boolean): Promise<Worker> {
  const [script, engineWasm, runtime] = await Promise.all([
    payload("worker-script"),
    payload("engine-wasm"),
    runsModels ? Promise.all([payload("runtime-script"), payload("runtime-wasm")]) : null,
  ]);
  const worker = new Worker(
    (scriptAddress ??= URL.createObjectURL(new Blob([script], { type: "text/javascript" }))),
  );
  const start: Start = {
    kind: "start",
    files,
    engineWasm,
    runtime: runtime && { script: runtime[0], wasm: runtime[1] },
  };
  worker.postMessage(start);
  return worker;
}

/** It starts with its first job, does one job at a time, and ends when the signal says so. */
export class EngineWorker {
  readonly #files: DroppedFile[];
  readonly #signal: AbortSignal;
  #started: Promise<Worker> | undefined;

  constructor(files: DroppedFile[], signal: AbortSignal) {
    this.#files = files;
    this.#signal = signal;
    signal.addEventListener("abort", () => this.end());
  }

  async perform<Given extends Job>(
    job: Given,
    onProgress?: OnProgress,
  ): Promise<Results[Given["kind"]]> {
    type Result = Results[Given["kind"]];
    this.#signal.throwIfAborted();
    const worker = await (this.#started ??= startWorker(
      this.#files,
      job.kind !== "sort" && job.kind !== "preview",
    ));
    this.#signal.throwIfAborted();
    const outcome = await new Promise<Outcome<Result>>((resolve, reject) => {
      this.#signal.addEventListener("abort", () => reject(this.#signal.reason as Error));
      worker.onerror = (event) => reject(new Error(event.message || "the worker did not start"));
      // The one reason why plain data cannot be received.
      worker.onmessageerror = () => resolve({ kind: "out-of-memory" });
      worker.onmessage = ({ data: reply }: MessageEvent<Reply<Result>>) => {
        if (reply.kind === "progress") onProgress?.(reply);
        else resolve(reply);
      };
      worker.postMessage(job);
    });
    // After these its memory cannot be trusted, so the next job gets a new one.
    if (outcome.kind === "fault" || outcome.kind === "out-of-memory") this.end();
    return resultOf(outcome);
  }

  end(): void {
    void this.#started?.then((worker) => worker.terminate());
    this.#started = undefined;
  }
}

/** In a worker of its own. */
export async function performOnce<Given extends Job>(
  files: DroppedFile[],
  job: Given,
  signal: AbortSignal,
  onProgress?: OnProgress,
): Promise<Results[Given["kind"]]> {
  const worker = new EngineWorker(files, signal);
  try {
    return await worker.perform(job, onProgress);
  } finally {
    worker.end();
  }
}
