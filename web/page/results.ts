// What the page has on show, and what it showed before.

import { byId } from "../common/dom.ts";
import { Explained } from "../common/errors.ts";
import { EngineWorker } from "../engine/client.ts";
import type {
  Bundle,
  DroppedFile,
  Made,
  NamedFile,
  Results as Outcomes,
  Values,
} from "../engine/messages.ts";
import { forgetInAddress, stateInAddress } from "../viewer/address.ts";
import type { Source, Workspace } from "../viewer/workspace.ts";
import { offerDownloads } from "./downloads.ts";

export type TryFix = NonNullable<Source["tryFix"]>;

export class Results {
  readonly #workspace: Workspace;
  /** Ends the worker that recomputes planes. */
  #recomputing = new AbortController();
  /** The next comparison is shown beside it, if that is of the same model. */
  #lastComparison: Source | undefined;
  /** What was made along with the result on show. */
  #made: NamedFile[] = [];
  /** For the next result: the user's place in the one before, or before a reload. */
  #place = stateInAddress();
  readonly #staleNotice = byId("stale", HTMLElement);

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  get showsComparison(): boolean {
    return this.#workspace.outline?.isSurvey === false;
  }

  /** The files or the settings are no longer those of the comparison on show, if there is one. */
  markStale(): void {
    this.#staleNotice.hidden = !this.showsComparison && !this.#workspace.outline?.isAudit;
  }

  clear(): void {
    this.#recomputing.abort();
    this.#workspace.close();
    this.#offer([]);
    this.markStale();
  }

  /** Clears the page for a new comparison. Returns what brings the old one back. */
  putAside(): () => Promise<void> {
    const source = this.showsComparison ? this.#lastComparison : undefined;
    const wasCurrent = this.#staleNotice.hidden;
    const made = this.#made;
    if (source) this.#place = stateInAddress();
    this.clear();
    return async () => {
      if (!source) return;
      await this.#open(source);
      this.#offer(made);
      this.#workspace.set(this.#place);
      this.#staleNotice.hidden = wasCurrent;
    };
  }

  /** It leaves the user where they are, as a second model may be on its way. */
  async showSurvey(bundle: Bundle): Promise<void> {
    await this.#open({ name: "The model", content: new Blob([bundle]) });
  }

  async showComparison(
    bundle: Bundle,
    files: DroppedFile[],
    request: Values,
    tryFix: TryFix,
  ): Promise<void> {
    this.#recomputing.abort();
    this.#recomputing = new AbortController();
    const worker = new EngineWorker(files, this.#recomputing.signal);
    const source: Source = { name: "The comparison", content: new Blob([bundle]), tryFix };
    const recompute: Source["recompute"] = (plane) =>
      worker.perform({ kind: "recompute", request, plane });
    // With carried state, a sample cannot be run by itself.
    await this.#openBesideLast(request.state ? source : { ...source, recompute });
    this.#lastComparison = source;
  }

  async showMade(name: string, { bundle, files }: Made, tryFix?: TryFix): Promise<void> {
    const source: Source = { name, content: new Blob([bundle]), ...(tryFix && { tryFix }) };
    await this.#openBesideLast(source);
    if (this.showsComparison) this.#lastComparison = source;
    this.#offer(files);
    if (files.length > 0) byId("downloads", HTMLElement).scrollIntoView();
  }

  /** Beside the model as it was, on the same samples. */
  async showFix(made: Outcomes["amend"], tryFix: TryFix, layer?: string): Promise<void> {
    this.#lastComparison = { name: "The model as it was", content: new Blob([made.before]) };
    this.#place = { ...this.#place, view: "changes", ...(layer && { layer }) };
    await this.showMade("The fixed model", made, tryFix);
  }

  /** The last one; of two or more, beside the one before it. */
  async showBundles(bundles: DroppedFile[]): Promise<void> {
    const [source, baseline] = bundles
      .map(({ path, content }) => ({ name: path, content }))
      .reverse();
    if (!source) return;
    await this.#openBesideLast(source);
    this.#recomputing.abort();
    if (this.showsComparison) this.#lastComparison = source;
    if (!baseline) return;
    await this.#workspace.compareWith(baseline);
    this.#workspace.set({ view: "changes" });
    if (bundles.length > 2) {
      throw new Explained(
        `Of ${bundles.length} bundles, the newest two are on show: ${baseline.name} and ${source.name}.`,
      );
    }
  }

  #offer(files: NamedFile[]): void {
    this.#made = files;
    offerDownloads(files);
  }

  async #open(source: Source): Promise<void> {
    await this.#workspace.open(source);
    this.#offer([]);
    this.#staleNotice.hidden = true;
    forgetInAddress("bundle", "baseline");
  }

  async #openBesideLast(source: Source): Promise<void> {
    await this.#open(source);
    const unlessOfAnotherModel = (error: unknown) => {
      if (!(error instanceof Explained)) throw error;
    };
    if (this.#lastComparison)
      await this.#workspace.compareWith(this.#lastComparison).catch(unlessOfAnotherModel);
    this.#workspace.set(this.#place);
    this.#place = {};
    const report = byId("report", HTMLElement);
    report.scrollIntoView();
    report.focus({ preventScroll: true });
  }
}
