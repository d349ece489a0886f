// The page's one flow: files come in, the core sorts them, the core compares, the result is shown.

import { inBackground } from "../common/background.ts";
import { byId } from "../common/dom.ts";
import { clearError, Explained } from "../common/errors.ts";
import { compare, sortFiles } from "../engine/client.ts";
import type { Comparison, DroppedFile, Progress, SortedFiles } from "../engine/messages.ts";
import type { Workspace } from "../viewer/workspace.ts";
import { demoFiles } from "./demo.ts";
import type { Intake } from "./file_intake.ts";
import { FileList } from "./file_list.ts";
import { withBatch } from "./file_set.ts";
import { readOptions } from "./options_form.ts";
import { ProgressBar } from "./progress_bar.ts";

export class Page implements Intake {
  readonly #form = byId("form", HTMLFormElement);
  readonly #setup = byId("setup", HTMLFieldSetElement);
  readonly #report = byId("report", HTMLElement);
  readonly #progress = new ProgressBar();
  readonly #fileList = new FileList((paths) => this.#remove(paths));
  readonly #workspace: Workspace;

  #files: DroppedFile[] = [];
  #filesAreDemo = false;
  #sorted: SortedFiles | undefined;
  #task = new AbortController();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#start((signal) => this.#compare(signal));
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
    if (this.#filesAreDemo) this.#forgetFiles();
    this.#files = withBatch(this.#files, batch);
    this.#sortAnew();
  }

  #remove(paths: string[]): void {
    const removed = new Set(paths);
    this.#files = this.#files.filter((file) => !removed.has(file.path));
    this.#sortAnew();
  }

  #forgetFiles(): void {
    this.#files = [];
    this.#filesAreDemo = false;
    this.#sorted = undefined;
    this.#fileList.clear();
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

  #sortAnew(): void {
    this.#sorted = undefined;
    this.#start(async (signal) => {
      const faulty = (await this.#sort(signal)).unused.filter((file) => file.faulty);
      if (faulty.length > 0) throw new Explained(faulty.map((file) => file.reason).join("\n"));
    });
  }

  async #sort(signal: AbortSignal): Promise<SortedFiles> {
    this.#progress.show({ stage: "Reading the files", done: 0, total: 0 });
    this.#sorted = await sortFiles(this.#files, { signal });
    if (this.#files.length > 0) this.#fileList.show(this.#sorted);
    else this.#fileList.clear();
    return this.#sorted;
  }

  async #compareDemo(signal: AbortSignal): Promise<void> {
    this.#setup.disabled = true;
    const files = await demoFiles();
    this.#forgetFiles();
    this.#files = files;
    this.#filesAreDemo = true;
    this.#form.reset();
    await this.#compare(signal);
  }

  async #compare(signal: AbortSignal): Promise<void> {
    this.#setup.disabled = true;
    const sorted = this.#sorted ?? (await this.#sort(signal));
    const request = { ...this.#fileList.roles(sorted), ...readOptions() };

    // An old result would be taken for that of the files now listed.
    this.#workspace.close();
    this.#report.replaceChildren();
    this.#progress.show({ stage: "Starting ONNX Runtime", done: 0, total: 0 });
    this.#progress.scrollIntoView();
    const onProgress = (progress: Progress) => this.#progress.show(progress);
    await this.#show(await compare(this.#files, request, { signal, onProgress }));
  }

  async #show({ report, bundle }: Comparison): Promise<void> {
    this.#progress.hide();
    byId("welcome", HTMLElement).hidden = true;
    this.#report.innerHTML = report;
    await this.#workspace.open(new Blob([bundle]));
    this.#report.scrollIntoView();
    this.#report.focus({ preventScroll: true });
  }
}
