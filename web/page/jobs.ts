// Does the page's jobs, each of which gives a run.

import { EngineWorker, type OnProgress, performOnce } from "../engine/client.ts";
import type { Attempt, DroppedFile, Made, SortedFiles, Values } from "../engine/messages.ts";
import { compareInTeam } from "../engine/team.ts";
import type { State } from "../viewer/address.ts";
import { commandFor, type UserJob } from "./command_line.ts";
import { amendRequest } from "./requests.ts";
import type { Curve, Run, Setup } from "./run.ts";
import { withinMemory } from "./too_large.ts";

/** A run, and where in it the user should start. */
export type Work = (signal: AbortSignal) => Promise<{ run: Run; place?: State }>;

function first(request: Values, option: string): string {
  return request[option]?.[0] ?? "";
}

function resultsOf(job: UserJob, { bundle, files }: Made) {
  return {
    content: new Blob([bundle]),
    command: commandFor(job),
    downloads: files.map(({ name, bytes }) => ({ path: name, content: new Blob([bytes]) })),
  };
}

export class Jobs {
  readonly #onProgress: OnProgress;
  /** For the work that a button of a run asks for. */
  readonly #start: (work: Work) => void;
  /** It runs samples again for one run at a time, as it keeps both models in memory. */
  #recomputing: { setup: Setup; worker: EngineWorker } | undefined;

  constructor(onProgress: OnProgress, start: (work: Work) => void) {
    this.#onProgress = onProgress;
    this.#start = start;
  }

  async survey(
    files: DroppedFile[],
    model: string,
    sorted: SortedFiles,
    signal: AbortSignal,
  ): Promise<Run> {
    const bundle = await this.#perform(files, { kind: "survey", model }, signal, sorted);
    return { name: `The graph of ${model}`, content: new Blob([bundle]) };
  }

  /** The job of the form. */
  run(setup: Setup, sorted: SortedFiles, signal: AbortSignal): Promise<Run> {
    switch (setup.command) {
      case "compare":
        return this.#compare(setup, sorted, signal);
      case "quantize":
        return this.#quantize(
          setup,
          setup.request,
          `Quantize ${first(setup.request, "model")}`,
          signal,
          sorted,
        );
      case "tune":
        return this.#tune(setup, sorted, signal);
      case "audit":
        return this.#audit(setup, sorted, signal);
    }
  }

  #perform<Given extends UserJob>(
    files: DroppedFile[],
    job: Given,
    signal: AbortSignal,
    sorted?: SortedFiles,
    onProgress = this.#onProgress,
  ) {
    this.#stopRecomputing();
    return withinMemory(job, sorted, () => performOnce(files, job, signal, onProgress));
  }

  #stopRecomputing(): void {
    this.#recomputing?.worker.end();
    this.#recomputing = undefined;
  }

  async #compare(setup: Setup, sorted: SortedFiles, signal: AbortSignal): Promise<Run> {
    const { files, request } = setup;
    const job = { kind: "compare", request } as const;
    this.#stopRecomputing();
    const bundle = await withinMemory(job, sorted, () =>
      compareInTeam(files, request, sorted, signal, this.#onProgress),
    );
    const recompute: Run["recompute"] = (plane) => {
      if (this.#recomputing?.setup !== setup) {
        this.#stopRecomputing();
        this.#recomputing = {
          setup,
          worker: new EngineWorker(files, new AbortController().signal),
        };
      }
      return this.#recomputing.worker.perform({ kind: "recompute", request, plane });
    };
    const candidate = first(request, "candidate");
    return {
      name: `Compare ${candidate} with ${first(request, "reference")}`,
      ...resultsOf(job, { bundle, files: [] }),
      setup,
      tryFix: this.#fixer(setup, files, candidate),
      // With carried state, a sample cannot be run by itself.
      ...(!request.state && { recompute }),
    };
  }

  /** A run whose first download is a model, to which remedies apply. */
  #ofModel(name: string, setup: Setup, job: UserJob, made: Made, given = setup.files): Run {
    const results = resultsOf(job, made);
    const own = results.downloads;
    const files = [...given.filter(({ path }) => !own.some((file) => file.path === path)), ...own];
    return { name, ...results, setup, tryFix: this.#fixer(setup, files, own[0]?.path ?? "") };
  }

  async #quantize(
    setup: Setup,
    request: Values,
    name: string,
    signal: AbortSignal,
    sorted?: SortedFiles,
  ): Promise<Run> {
    const job = { kind: "quantize", request } as const;
    return this.#ofModel(name, setup, job, await this.#perform(setup.files, job, signal, sorted));
  }

  async #tune(setup: Setup, sorted: SortedFiles, signal: AbortSignal): Promise<Run> {
    const job = { kind: "tune", request: setup.request } as const;
    const model = first(setup.request, "quantized") || first(setup.request, "model");
    const attempts: Attempt[] = [];
    const tuned = await this.#perform(setup.files, job, signal, sorted, (progress) => {
      if (progress.attempt) attempts.push(progress.attempt);
      this.#onProgress(progress);
    });
    const make: Curve["make"] = (chosen) =>
      this.#start(async (later) => {
        const name = `Attempt ${chosen + 1} of tuning ${model}`;
        const run = await this.#quantize(setup, attempts[chosen]?.request ?? {}, name, later);
        return { run: { ...run, curve: { attempts, chosen, make } } };
      });
    return {
      ...this.#ofModel(`Tune ${model}`, setup, job, tuned),
      curve: { attempts, chosen: tuned.chosen, make },
    };
  }

  async #audit(setup: Setup, sorted: SortedFiles, signal: AbortSignal): Promise<Run> {
    const job = { kind: "audit", request: setup.request } as const;
    const made = await this.#perform(setup.files, job, signal, sorted);
    const name = `Audit ${first(job.request, "model")} for ${first(job.request, "target")}`;
    return { name, ...resultsOf(job, made), setup };
  }

  /** Tries remedies on `model`, which is among `files`. */
  #fixer(setup: Setup, files: DroppedFile[], model: string): NonNullable<Run["tryFix"]> {
    return (remedies, layer) =>
      this.#start(async (signal) => {
        const job = {
          kind: "amend",
          request: amendRequest(setup.request, model, remedies),
        } as const;
        const fixed = await this.#perform(files, job, signal);
        const before: Run = {
          name: `${model} before the fix, on the same samples`,
          content: new Blob([fixed.before]),
          setup,
        };
        return {
          run: { ...this.#ofModel(`Fix ${model}`, setup, job, fixed, files), before },
          place: { view: "changes", ...(layer && { layer }) },
        };
      });
  }
}
