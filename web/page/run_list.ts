// The runs of this tab. The workspace shows one, and the bar above it is drawn from that alone.

import { inBackground } from "../common/background.ts";
import { byId, download, element } from "../common/dom.ts";
import { clearError, Explained } from "../common/errors.ts";
import type { DroppedFile } from "../engine/messages.ts";
import { type State, stateIn } from "../viewer/address.ts";
import type { Workspace } from "../viewer/workspace.ts";
import { sizeText } from "./file_set.ts";
import type { Run, Setup } from "./run.ts";
import { drawCurve } from "./tuning_curve.ts";

function downloadButton({ path, content }: DroppedFile, index: number): HTMLElement {
  const properties = { type: "button", onclick: () => download(content, path) } as const;
  return element(
    "button",
    { ...properties, ...(index === 0 && { className: "primary", ariaKeyShortcuts: "d" }) },
    `Download ${path} (${sizeText(content.size)})`,
  );
}

export class RunList {
  readonly #workspace: Workspace;
  /** Whether the form still says the same. Without a setup: whether it is empty. */
  readonly #isCurrent: (setup: Setup | undefined) => boolean;
  readonly #picker = byId("runs", HTMLSelectElement);
  readonly #baselinePicker = byId("earlier-run", HTMLSelectElement);
  /** With their numbers, which are never given again. */
  readonly #runs = new Map<Run, number>();
  /** What each was last shown beside. */
  readonly #baselines = new WeakMap<Run, Run | undefined>();
  #count = 0;
  #shown: Run | undefined;

  constructor(workspace: Workspace, isCurrent: (setup: Setup | undefined) => boolean) {
    this.#workspace = workspace;
    this.#isCurrent = isCurrent;
    workspace.onShown = (run, baseline) => this.#follow(run, baseline);
    this.#onChange(this.#picker, (run) => run && this.#open(run, this.#baselines.get(run)));
    this.#onChange(
      this.#baselinePicker,
      (baseline) =>
        this.#shown && this.#open(this.#shown, baseline, baseline && { view: "changes" }),
    );
    byId("remove-run", HTMLElement).addEventListener("click", () => {
      if (this.#shown) inBackground(this.remove(this.#shown));
    });
    addEventListener("beforeunload", (event) => {
      if (Array.from(this.#runs.keys()).some((run) => run.setup)) event.preventDefault();
    });
  }

  get isEmpty(): boolean {
    return this.#runs.size === 0;
  }

  /** Shows it beside the last run of the same model, if there is one. */
  async add(run: Run, place?: State): Promise<void> {
    const earlier = Array.from(this.#runs.keys()).reverse();
    const wanted = { ...(this.#shown ? this.#place() : stateIn()), ...place };
    await this.#workspace.open(run, { baseline: run.before, place: wanted });
    for (const baseline of run.before ? [] : earlier) {
      if (await this.#isTakenAsBaseline(baseline)) break;
    }
    this.#workspace.set(wanted);
  }

  /** Without showing it. */
  keep(run: Run): void {
    this.#number(run);
    this.#follow(this.#shown, this.#shown && this.#baselines.get(this.#shown));
  }

  async remove(run: Run): Promise<void> {
    this.#runs.delete(run);
    const next = run === this.#shown ? Array.from(this.#runs.keys()).at(-1) : this.#shown;
    if (next) await this.#open(next, this.#baselines.get(next));
    else this.#workspace.close();
  }

  scrollIntoView(): void {
    const report = byId("report", HTMLElement);
    report.scrollIntoView();
    report.focus({ preventScroll: true });
  }

  /** Call it whenever the files or the fields change. */
  markIfStale(): void {
    const notice = byId("stale", HTMLElement);
    const run = this.#shown;
    const { isSurvey, isAudit } = this.#workspace.outline ?? {};
    notice.hidden = !run || Boolean(isSurvey && !isAudit) || this.#isCurrent(run.setup);
    notice.textContent = run?.setup
      ? "The files or the options have changed since this run."
      : "This is a saved analysis, and not one of the listed files.";
  }

  /** The place in one model by itself is of no use in a comparison. */
  #place(): State {
    return this.#workspace.outline?.isSurvey ? {} : this.#workspace.place;
  }

  async #open(run: Run, baseline: Run | undefined, place?: State): Promise<void> {
    const listed = baseline && this.#runs.has(baseline) ? baseline : undefined;
    await this.#workspace.open(run, { baseline: listed, place: { ...this.#place(), ...place } });
  }

  async #isTakenAsBaseline(baseline: Run): Promise<boolean> {
    try {
      await this.#workspace.compareWith(baseline);
      return true;
    } catch (error) {
      if (error instanceof Explained) return false;
      throw error;
    }
  }

  #onChange(picker: HTMLSelectElement, act: (run?: Run) => Promise<void> | undefined): void {
    picker.addEventListener("change", () => {
      clearError();
      const [run] =
        Array.from(this.#runs).find(([, number]) => String(number) === picker.value) ?? [];
      inBackground(Promise.resolve(act(run)));
    });
  }

  #number(run: Run | undefined): void {
    if (run && !this.#runs.has(run)) this.#runs.set(run, (this.#count += 1));
  }

  #follow(run: Run | undefined, baseline: Run | undefined): void {
    this.#number(baseline);
    this.#number(run);
    this.#shown = run;
    if (run) this.#baselines.set(run, baseline);
    const options = (selected: Run | undefined, without?: Run) =>
      Array.from(this.#runs)
        .filter(([each]) => each !== without)
        .map(
          ([each, number]) =>
            new Option(`${number}. ${each.name}`, String(number), false, each === selected),
        );
    this.#picker.replaceChildren(...options(run));
    this.#picker.title = run?.command ?? "";
    this.#baselinePicker.replaceChildren(new Option("no other run", ""), ...options(baseline, run));
    byId("earlier", HTMLElement).hidden = this.#runs.size < 2;
    byId("run-bar", HTMLElement).hidden = !run;

    const downloads = byId("downloads", HTMLElement);
    downloads.replaceChildren(...(run?.downloads ?? []).map(downloadButton));
    downloads.hidden = downloads.childElementCount === 0;
    const report = byId("report", HTMLElement);
    if (run?.curve && !report.querySelector(".curve"))
      report.querySelector(".qs-verdict")?.after(drawCurve(run.curve.attempts, run.curve));
    this.markIfStale();
  }
}
