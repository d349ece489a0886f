// The page's one flow: files come in, the core sorts them, the core compares, quantizes or audits,
// and the result is shown.

import { inBackground } from "../common/background.ts";
import { byId } from "../common/dom.ts";
import { clearError, Explained } from "../common/errors.ts";
import { type OnProgress, performOnce } from "../engine/client.ts";
import { MOST_MODEL_BYTES } from "../engine/memory.ts";
import type { DroppedFile, Made, SortedFiles, Values } from "../engine/messages.ts";
import { compareInTeam } from "../engine/team.ts";
import type { Workspace } from "../viewer/workspace.ts";
import { separateBundles } from "./bundles.ts";
import type { UserJob } from "./command_line.ts";
import { demoFiles } from "./demo.ts";
import type { Intake } from "./file_intake.ts";
import { FileList, isDump } from "./file_list.ts";
import { withBatch } from "./file_set.ts";
import { buildFields, readFields } from "./option_fields.ts";
import { offerPanels } from "./panels.ts";
import { PreviewBox } from "./preview.ts";
import { ProgressBar } from "./progress_bar.ts";
import { amendRequest, auditRequest, quantizeRequest } from "./requests.ts";
import { Results, type TryFix } from "./results.ts";
import { refuseUnlessFits, withinMemory } from "./too_large.ts";

export class Page implements Intake {
  readonly #form = byId("form", HTMLFormElement);
  readonly #setup = byId("setup", HTMLFieldSetElement);
  readonly #preview = new PreviewBox();
  readonly #progress = new ProgressBar();
  readonly #fileList = new FileList((paths) => this.#remove(paths));
  readonly #results: Results;
  readonly #showProgress: OnProgress = (progress) => this.#progress.show(progress);

  #files: DroppedFile[] = [];
  #filesAreDemo = false;
  #sorted: SortedFiles | undefined;
  /** The model that is on show by itself. */
  #surveyed: Blob | undefined;
  /** Batches are taken in one after the other, and before a comparison starts. */
  #received = Promise.resolve();
  #task = new AbortController();

  constructor(workspace: Workspace) {
    this.#results = new Results(workspace);
    buildFields();
    offerPanels(undefined);
    this.#form.addEventListener("input", ({ target }) => {
      if (target instanceof HTMLInputElement && target.type === "file") return;
      this.#results.markStale();
      this.#updatePreview();
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#start((signal) => this.#compare(signal));
    });
    byId("quantize", HTMLElement).addEventListener("click", () => {
      this.#start((signal) => this.#quantize(signal));
    });
    byId("audit", HTMLElement).addEventListener("click", () => {
      this.#start((signal) => this.#audit(signal));
    });
    byId("demo", HTMLElement).addEventListener("click", () => {
      this.#start((signal) => this.#compareDemo(signal));
    });
    byId("cancel", HTMLElement).addEventListener("click", () => this.#task.abort());
  }

  isOpen(): boolean {
    return !this.#setup.disabled;
  }

  receive(batch: DroppedFile[]): void {
    const separated = this.#received.then(() => separateBundles(batch));
    this.#received = separated.then(([, files]) => this.#add(files));
    this.#start(async (signal) => {
      const [[bundles]] = await Promise.all([separated, this.#received]);
      if (bundles.length > 0) this.#surveyed = undefined;
      await this.#results.showBundles(bundles);
      if (!this.#sorted && this.#files.length > 0)
        await this.#sortAnew(signal, bundles.length === 0);
    });
  }

  #add(files: DroppedFile[]): void {
    if (files.length === 0) return;
    if (this.#filesAreDemo) this.#forgetFiles();
    this.#files = withBatch(this.#files, files);
    this.#results.markStale();
    this.#sorted = undefined;
  }

  #remove(paths: string[]): void {
    const removed = new Set(paths);
    this.#files = this.#files.filter((file) => !removed.has(file.path));
    this.#results.markStale();
    this.#sorted = undefined;
    this.#start((signal) => this.#sortAnew(signal, !this.#results.showsComparison));
  }

  #forgetFiles(): void {
    this.#files = [];
    this.#filesAreDemo = false;
    this.#sorted = undefined;
    this.#fileList.clear();
    this.#preview.clear();
    offerPanels(undefined);
  }

  /** One task at a time: a new one cancels the last. */
  #start(work: (signal: AbortSignal) => Promise<void>): void {
    this.#task.abort();
    const task = (this.#task = new AbortController());
    clearError();
    const finish = () => {
      if (this.#task !== task) return;
      this.#progress.hide();
      this.#setup.disabled = false;
    };
    const unlessCancelled = (error: unknown) => {
      if (!task.signal.aborted) throw error;
    };
    inBackground(work(task.signal).catch(unlessCancelled).finally(finish));
  }

  /** `maySurvey` says whether a lone model may take the place of what is on show. */
  async #sortAnew(signal: AbortSignal, maySurvey: boolean): Promise<void> {
    const sorted = await this.#sort(signal);
    const { reference, candidate, unused } = sorted;
    const isAlone = reference && !candidate && !isDump(reference);
    const alone = isAlone ? this.#files.find(({ path }) => path === reference.path) : undefined;
    if (this.#surveyed && this.#surveyed !== alone?.content) {
      this.#surveyed = undefined;
      this.#results.clear();
    }
    const faulty = unused.filter((file) => file.faulty);
    if (faulty.length > 0) throw new Explained(faulty.map((file) => file.reason).join("\n"));
    if (reference && candidate) {
      refuseUnlessFits({ kind: "compare", request: this.#request(sorted) }, sorted);
    }
    if (!alone || this.#surveyed || !maySurvey) return;
    const job = { kind: "survey", model: alone.path } as const;
    const bundle = await withinMemory(job, sorted, () =>
      performOnce(this.#files, job, signal, this.#showProgress),
    );
    this.#surveyed = alone.content;
    await this.#results.showSurvey(bundle);
  }

  async #sort(signal: AbortSignal): Promise<SortedFiles> {
    if (this.#files.length === 0) this.#forgetFiles();
    else this.#showProgress({ stage: "Reading the files", done: 0, total: 0 });
    const sorted = await performOnce(this.#files, { kind: "sort" }, signal);
    if (this.#files.length > 0) this.#fileList.show(sorted);
    this.#sorted = sorted;
    offerPanels(sorted);
    this.#updatePreview();
    return sorted;
  }

  #request(sorted: SortedFiles): Values {
    return { ...this.#fileList.roles(sorted), ...readFields("compare") };
  }

  #updatePreview(): void {
    const sorted = this.#sorted;
    const model = sorted?.reference;
    if (model && !isDump(model) && model.bytes <= MOST_MODEL_BYTES && sorted.data.length > 0) {
      this.#preview.update(this.#files, this.#request(sorted));
    } else {
      this.#preview.clear();
    }
  }

  async #compareDemo(signal: AbortSignal): Promise<void> {
    this.#setup.disabled = true;
    const [files] = await Promise.all([demoFiles(), this.#received]);
    this.#forgetFiles();
    this.#files = files;
    this.#filesAreDemo = true;
    this.#form.reset();
    await this.#compare(signal);
  }

  async #lockForm(signal: AbortSignal): Promise<SortedFiles> {
    this.#setup.disabled = true;
    await this.#received;
    return this.#sorted ?? this.#sort(signal);
  }

  async #compare(signal: AbortSignal): Promise<void> {
    const sorted = await this.#lockForm(signal);
    this.#fileList.requireTwoSides(sorted);
    const request = this.#request(sorted);
    const bundle = await this.#perform({ kind: "compare", request }, sorted, signal, () =>
      compareInTeam(this.#files, request, sorted, signal, this.#showProgress),
    );
    await this.#results.showComparison(
      bundle,
      this.#files,
      request,
      this.#fixer(this.#files, request),
    );
  }

  async #quantize(signal: AbortSignal): Promise<void> {
    const sorted = await this.#lockForm(signal);
    const request = this.#request(sorted);
    const job = { kind: "quantize", request: quantizeRequest(request) } as const;
    const made = await this.#perform(job, sorted, signal, () =>
      performOnce(this.#files, job, signal, this.#showProgress),
    );
    await this.#results.showMade(
      "The quantized model",
      made,
      this.#fixer(this.#files, request, made),
    );
  }

  /** Tries remedies on the request's candidate, or on the model that was `made` in its place. */
  #fixer(given: DroppedFile[], sides: Values, made?: Made): TryFix {
    const own = (made?.files ?? []).map(({ name, bytes }) => ({
      path: name,
      content: new Blob([bytes]),
    }));
    const files = [...given.filter(({ path }) => !own.some((file) => file.path === path)), ...own];
    const request = own[0] ? { ...sides, candidate: [own[0].path] } : sides;
    return (remedies, layer) =>
      this.#start(async (signal) => {
        this.#setup.disabled = true;
        const job = { kind: "amend", request: amendRequest(request, remedies) } as const;
        const fixed = await this.#perform(job, undefined, signal, () =>
          performOnce(files, job, signal, this.#showProgress),
        );
        await this.#results.showFix(fixed, this.#fixer(files, request, fixed), layer);
      });
  }

  async #audit(signal: AbortSignal): Promise<void> {
    const sorted = await this.#lockForm(signal);
    const request = this.#request(sorted);
    const job = { kind: "audit", request: auditRequest(request, sorted) } as const;
    const made = await this.#perform(job, sorted, signal, () =>
      performOnce(this.#files, job, signal, this.#showProgress),
    );
    await this.#results.showMade("The audit", made);
  }

  async #perform<Result>(
    job: UserJob,
    sorted: SortedFiles | undefined,
    signal: AbortSignal,
    work: () => Promise<Result>,
  ): Promise<Result> {
    // An old result would be taken for that of the files now listed.
    const bringBack = this.#results.putAside();
    this.#surveyed = undefined;
    this.#showProgress({ stage: "Starting ONNX Runtime", done: 0, total: 0 });
    this.#progress.scrollIntoView();
    try {
      return await withinMemory(job, sorted, work);
    } catch (error) {
      if (signal.aborted) await bringBack();
      throw error;
    } finally {
      if (!signal.aborted) this.#progress.hide();
    }
  }
}
