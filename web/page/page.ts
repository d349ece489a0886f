// The page's one flow: files come into the form, a job makes a run of them, and the run is shown.

import { inBackground } from "../common/background.ts";
import { byId } from "../common/dom.ts";
import { clearError, Explained } from "../common/errors.ts";
import type { DroppedFile, SortedFiles } from "../engine/messages.ts";
import type { NamedBundle } from "../viewer/address.ts";
import type { Workspace } from "../viewer/workspace.ts";
import { separateBundles } from "./bundles.ts";
import { demoFiles } from "./demo.ts";
import type { Intake } from "./file_intake.ts";
import { isDump } from "./file_list.ts";
import { Jobs, type Work } from "./jobs.ts";
import { ProgressBar } from "./progress_bar.ts";
import type { Run } from "./run.ts";
import { RunList } from "./run_list.ts";
import { SetupForm } from "./setup_form.ts";
import { refuseUnlessFits } from "./too_large.ts";

export class Page implements Intake {
  readonly #progress = new ProgressBar();
  readonly #jobs = new Jobs(
    (progress) => this.#progress.show(progress),
    (work) => this.#startJob(work),
  );
  readonly #form: SetupForm;
  readonly #runs: RunList;
  /** The run of a model that is in the form by itself. */
  #survey: { model: Blob; run: Run } | undefined;
  /** Batches are taken in one after the other, and before a job starts. */
  #received: Promise<unknown> = Promise.resolve();
  #task = new AbortController();

  constructor(workspace: Workspace) {
    this.#runs = new RunList(workspace, (setup) => this.#form.matches(setup));
    this.#form = new SetupForm({
      changed: () => this.#runs.markIfStale(),
      needsSorting: () => this.#start((signal) => this.#sort(signal)),
    });
    byId("form", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      this.#startJob((signal) => this.#runForm(signal));
    });
    byId("demo", HTMLElement).addEventListener("click", () => {
      this.#startJob(async (signal) => {
        const [files] = await Promise.all([demoFiles(), this.#received]);
        this.#form.useDemo(files);
        return this.#runForm(signal);
      });
    });
    byId("cancel", HTMLElement).addEventListener("click", () => this.#task.abort());
  }

  isOpen(): boolean {
    return !this.#form.isLocked;
  }

  receive(batch: DroppedFile[]): void {
    const taken = this.#received.then(async () => {
      const [bundles, files] = await separateBundles(batch);
      this.#form.add(files);
      return bundles;
    });
    this.#received = taken.catch(() => undefined);
    this.#start(async (signal) => {
      const bundles = await taken;
      await this.#showBundles(bundles);
      if (!this.#form.needsSorting) return;
      await this.#sort(signal).finally(() => bundles.length === 0 && this.#form.scrollIntoView());
    });
  }

  /** One task at a time: a new one cancels the last. */
  #start(work: (signal: AbortSignal) => Promise<void>): void {
    this.#task.abort();
    const task = (this.#task = new AbortController());
    clearError();
    this.#progress.hide();
    const finish = () => {
      if (this.#task !== task) return;
      this.#progress.hide();
      this.#form.isLocked = false;
    };
    const unlessCancelled = (error: unknown) => {
      if (!task.signal.aborted) throw error;
    };
    inBackground(work(task.signal).catch(unlessCancelled).finally(finish));
  }

  /** What is on show stays until the job has a result. */
  #startJob(work: Work): void {
    this.#start(async (signal) => {
      this.#form.isLocked = true;
      this.#progress.show({ stage: "Starting ONNX Runtime", done: 0, total: 0 });
      const { run, place } = await work(signal);
      this.#progress.hide();
      await this.#dropSurvey();
      await this.#runs.add(run, place).finally(() => this.#runs.scrollIntoView());
    });
  }

  async #runForm(signal: AbortSignal): ReturnType<Work> {
    await this.#received;
    const sorted = await this.#form.sort(signal);
    return { run: await this.#jobs.run(this.#form.setup(sorted), sorted, signal) };
  }

  /** The last one stays on show; of two or more, in the Changes view. */
  async #showBundles(bundles: NamedBundle[]): Promise<void> {
    for (const [index, bundle] of bundles.entries()) {
      await this.#runs.add(bundle, index > 0 ? { view: "changes" } : {});
      this.#runs.scrollIntoView();
    }
  }

  async #sort(signal: AbortSignal): Promise<void> {
    this.#progress.show({ stage: "Reading the files", done: 0, total: 0 });
    const sorted = await this.#form.sort(signal);
    const { reference, candidate, unused } = sorted;
    const isAlone = reference && !candidate && !isDump(reference);
    const alone = isAlone
      ? this.#form.files.find(({ path }) => path === reference.path)
      : undefined;
    if (this.#survey?.model !== alone?.content) await this.#dropSurvey();
    const faults = new Set(unused.filter((file) => file.faulty).map((file) => file.reason));
    if (faults.size > 0) throw new Explained(Array.from(faults).join("\n"));
    if (reference && candidate)
      refuseUnlessFits({ kind: "compare", request: this.#form.request("compare", sorted) }, sorted);
    if (alone && !this.#survey) await this.#surveyModel(alone, sorted, signal);
  }

  /** It never takes the place of another run. */
  async #surveyModel(model: DroppedFile, sorted: SortedFiles, signal: AbortSignal): Promise<void> {
    const run = await this.#jobs.survey(this.#form.files, model.path, sorted, signal);
    this.#survey = { model: model.content, run };
    if (this.#runs.isEmpty) await this.#runs.add(run);
    else this.#runs.keep(run);
  }

  async #dropSurvey(): Promise<void> {
    const run = this.#survey?.run;
    this.#survey = undefined;
    if (run) await this.#runs.remove(run);
  }
}
