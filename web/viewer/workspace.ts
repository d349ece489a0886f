// An analysis on show: the written report, the canvas with its controls, and the hooks for scripts.

import loadViewer, { type Fonts, type Outline, type Rectangle, type Viewer } from "wasm:viewer";

import { idle, inBackground } from "../common/background.ts";
import { byId, element } from "../common/dom.ts";
import { clearError, explain, Explained } from "../common/errors.ts";
import { payloadBytes } from "../common/payloads.ts";
import type { Bundle, PlaneRequest } from "../engine/messages.ts";
import {
  forgetOtherBundles,
  fragmentOf,
  inMemory,
  keepInAddress,
  type NamedBundle,
  type State,
  stateIn,
} from "./address.ts";
import { Canvas } from "./canvas.ts";
import { Exports } from "./exports.ts";
import { enlivenFindings } from "./findings.ts";
import { loadFonts } from "./fonts.ts";
import { followKeys } from "./keys.ts";
import { Toolbar } from "./toolbar.ts";

export interface Snapshot {
  /** The selected layer's tensor. */
  selection: string | null;
  /** All that the address can keep. */
  state: State;
  /** Those in sight, relative to the viewport. */
  widgets: Record<string, Rectangle>;
  /** How many were drawn so far, and how long that took. */
  frames: number;
  drawingMs: number;
}

export interface Hooks {
  idle(): Promise<void>;
  /** The object that `quantscope compare --json` prints, or null. */
  analysis(): unknown;
  snapshot(): Snapshot;
}

export interface Source extends NamedBundle {
  /** If the files that it was made from are at hand. */
  recompute?: (request: PlaneRequest) => Promise<Bundle>;
  /** Likewise. It takes the values of --remedy, and the layer to show. */
  tryFix?: (remedies: string[], layer?: string) => void;
}

interface Shown {
  viewer: Viewer;
  source: Source;
  baseline?: Source;
  outline: Outline;
  defaults: State;
}

export interface Opening {
  /** An earlier analysis, for the Changes view. */
  baseline?: Source | undefined;
  /** The user's place. What does not fit the analysis is left out. */
  place?: State | undefined;
  /** Whether the page holds the source's written report already. */
  isWritten?: boolean | undefined;
}

async function bytesOf({ content }: NamedBundle): Promise<Uint8Array> {
  return new Uint8Array(await content.arrayBuffer());
}

export class Workspace {
  /** Hears of every change to what is on show, in the same step. */
  onShown: (source?: Source, baseline?: Source) => void = () => undefined;

  readonly #report = byId("report", HTMLElement);
  readonly #section = byId("workspace", HTMLElement);
  readonly #element = byId("canvas", HTMLCanvasElement);
  readonly #toolbar = new Toolbar((key, text) => this.set({ [key]: text }));
  readonly #exports = new Exports();
  #loading: Promise<Viewer> | undefined;
  #canvas: Canvas | undefined;
  #shown: Shown | undefined;
  /** Of two that are being opened, the later one wins. */
  #openings = 0;

  constructor() {
    followKeys((key) => this.#press(key));
    addEventListener("hashchange", () => inBackground(this.restore(stateIn())));
    byId("swap", HTMLElement).addEventListener("click", () => inBackground(this.#swap()));
    const picker = byId("baseline-picker", HTMLInputElement);
    picker.addEventListener("change", () => {
      const content = picker.files?.[0];
      picker.value = "";
      clearError();
      if (content) inBackground(this.#pickBaseline({ name: content.name, content }));
    });
  }

  get outline(): Outline | undefined {
    return this.#shown?.outline;
  }

  /** The selection and the settings, as far as they differ from the defaults. */
  get place(): State {
    return this.#shown ? stateIn(fragmentOf(this.#shown.viewer.state(), this.#shown.defaults)) : {};
  }

  /** A bundle that is refused leaves what is on show. A baseline that is refused is left out. Both throw. */
  async open(source: Source, { baseline, place = {}, isWritten }: Opening = {}): Promise<void> {
    const opening = (this.#openings += 1);
    this.#loading ??= payloadBytes("viewer-wasm").then((wasmBinary) => loadViewer({ wasmBinary }));
    const [viewer, fonts, bytes, earlier] = await Promise.all([
      this.#loading,
      loadFonts(),
      bytesOf(source),
      baseline && bytesOf(baseline),
    ]);
    if (opening !== this.#openings) return;
    const refusal = viewer.open(bytes, source.name);
    if (refusal) throw new Explained(refusal);
    if (source.recompute) viewer.allowRecomputing();
    if (!isWritten) {
      this.#clear();
      this.#report.innerHTML = viewer.writtenReport();
    }
    const shown = (this.#shown = {
      viewer,
      source,
      outline: viewer.describe(),
      defaults: viewer.state(),
    });
    document.title = `${shown.outline.subject} · Quantscope`;
    try {
      this.#arrange(shown, fonts);
      if (baseline && earlier) this.#setBaseline(shown, baseline, earlier);
    } finally {
      this.#announce();
      this.set(place);
    }
  }

  /** Throws if the baseline is no analysis of the same model. */
  async compareWith(baseline: Source): Promise<void> {
    const shown = this.#shown;
    const bytes = await bytesOf(baseline);
    if (!shown || shown !== this.#shown) return;
    this.#setBaseline(shown, baseline, bytes);
    this.#announce();
    this.set({});
  }

  /** Returns the keys whose text does not fit the analysis. */
  set(state: State): string[] {
    if (!this.#shown) return [];
    const { viewer } = this.#shown;
    // Choosing a layer forgets the channel, so that comes first.
    const entries = Object.entries(state).toSorted(
      ([a], [b]) => Number(b === "layer") - Number(a === "layer"),
    );
    const refused = entries.filter(([key, text]) => !viewer.set(key, text)).map(([key]) => key);
    this.#toolbar.show(viewer.state(), viewer.matches());
    if (!this.#section.hidden) this.#canvas?.redraw();
    return refused;
  }

  /** To the defaults, but for the address's state. Throws for what does not fit, after setting the rest. */
  async restore({ swapped, ...state }: State): Promise<void> {
    if (!this.#canvas) return;
    if (Boolean(swapped) !== this.#isSwapped()) await this.#swap();
    const refused = this.set({ ...this.#shown?.defaults, ...state }).filter((key) => key in state);
    if (refused.length === 0) return;
    const listed = refused.map((key) => `${key}=${state[key]}`).join(", ");
    throw new Explained(`The address asks for what this analysis does not have: ${listed}.`);
  }

  close(): void {
    this.#openings += 1;
    this.#clear();
    this.#announce();
  }

  hooks(): Hooks {
    return {
      idle,
      analysis: (): unknown => (this.#shown ? JSON.parse(this.#shown.viewer.json()) : null),
      snapshot: () => this.#snapshot(),
    };
  }

  #clear(): void {
    this.#shown = undefined;
    byId("baseline-button", HTMLElement).hidden = this.#section.hidden = true;
    this.#report.after(this.#section);
    this.#report.replaceChildren();
  }

  /** Puts the canvas beside the verdict and the findings. */
  #arrange({ viewer, source, outline }: Shown, fonts: Fonts): void {
    if (outline.views.length === 0) return;
    enlivenFindings(this.#report, outline.findings, {
      select: (tensor) => this.#reveal(tensor),
      tryFix: source.tryFix,
    });
    if (!this.#canvas && !viewer.attach(`#${this.#element.id}`, fonts)) {
      throw new Explained(
        "The charts need WebGL 2, which this browser lacks or has turned off. The written report " +
          "does not. To see them, turn on graphics acceleration or use another browser.",
      );
    }
    const stage = element("div", { className: "stage" });
    const leads = this.#report.querySelectorAll(".qs-verdict, .qs-lead");
    leads[0]?.before(stage);
    stage.append(element("div", { className: "summary" }, ...leads), this.#section);
    this.#section.hidden = false;
    byId("baseline-button", HTMLElement).hidden = outline.isSurvey;
    this.#canvas ??= new Canvas(this.#element, viewer, () => this.#follow());
    this.#toolbar.offer(outline);
  }

  #setBaseline(shown: Shown, baseline: Source, bytes: Uint8Array): void {
    const refusal = shown.viewer.setBaseline(bytes, baseline.name);
    if (refusal) throw new Explained(refusal);
    shown.baseline = baseline;
    this.#toolbar.offer(shown.viewer.describe());
  }

  async #pickBaseline(file: NamedBundle): Promise<void> {
    await this.compareWith(await inMemory(file));
    this.set({ view: "changes" });
  }

  /** Brings all that is saved or linked in line with what is on show. */
  #announce(): void {
    const shown = this.#shown;
    forgetOtherBundles(shown?.source, shown?.baseline);
    this.#exports.offer(
      shown && {
        viewer: shown.viewer,
        bundle: shown.source.content,
        outline: shown.outline,
        defaults: shown.defaults,
        canvas: this.#section.hidden ? undefined : this.#canvas,
      },
    );
    this.onShown(shown?.source, shown?.baseline);
  }

  #isSwapped(): boolean {
    return this.#shown?.source.addressedAs === "baseline";
  }

  /** Returns whether the viewer has a use for the key. */
  #press(key: string): boolean {
    this.#canvas?.redraw();
    const name = this.#shown?.viewer.pressKey(key);
    const panel = name && this.#shown?.viewer.widgets()[name];
    if (panel) this.#canvas?.scrollIntoView(panel);
    return Boolean(name);
  }

  #reveal(tensor: string): void {
    const view = this.#shown?.viewer.state().view;
    const showsLayers =
      view === "layers" || view === "graph" || view === "changes" || view === "blocks";
    this.set({ layer: tensor, ...(showsLayers ? {} : { view: "layers" }) });
    this.#section.scrollIntoView({ block: "nearest" });
  }

  #snapshot(): Snapshot {
    const state = this.#shown?.viewer.state() ?? {};
    const widgets = this.#shown?.viewer.widgets() ?? {};
    const origin = this.#element.getBoundingClientRect();
    for (const widget of Object.values(widgets)) {
      widget.x += origin.x;
      widget.y += origin.y;
    }
    return {
      selection: state.layer ?? null,
      state,
      widgets,
      frames: 0,
      drawingMs: 0,
      ...this.#canvas?.effort,
    };
  }

  async #swap(): Promise<void> {
    if (!this.#shown?.baseline) return;
    const { source, baseline, viewer } = this.#shown;
    await this.open(baseline, { baseline: source, place: viewer.state() });
  }

  /** Brings the page in line with what the user has done on the canvas. */
  #follow(): void {
    const shown = this.#shown;
    if (!shown) return;
    const state = shown.viewer.state();
    this.#toolbar.show(state, shown.viewer.matches());
    keepInAddress({ ...state, ...(this.#isSwapped() && { swapped: "1" }) }, shown.defaults);
    // A screen reader cannot see into a canvas, and nobody can copy text out of one.
    const status = byId("selection", HTMLElement);
    if (status.textContent !== state.layer) status.textContent = state.layer ?? "none";
    const request = shown.viewer.takeRequest();
    if (request) inBackground(this.#recompute(shown, request));
  }

  async #recompute(shown: Shown, request: PlaneRequest): Promise<void> {
    const answer = await shown.source.recompute?.(request).catch(explain);
    if (shown !== this.#shown || answer === undefined) return;
    if (typeof answer === "string") shown.viewer.answerWithFailure(answer);
    else shown.viewer.answer(answer);
    this.#canvas?.redraw();
  }
}
