// An analysis on show: the written report, the canvas with its controls, and the hooks for scripts.

import loadViewer, { type Outline, type Rectangle, type Viewer } from "wasm:viewer";

import { idle, inBackground } from "../common/background.ts";
import { byId } from "../common/dom.ts";
import { clearError, explain, Explained } from "../common/errors.ts";
import { payloadBytes } from "../common/payloads.ts";
import type { Bundle, PlaneRequest } from "../engine/messages.ts";
import {
  forgetInAddress,
  keepInAddress,
  type NamedBundle,
  type State,
  stateInAddress,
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

async function bytesOf({ name, content }: NamedBundle): Promise<Uint8Array> {
  try {
    return new Uint8Array(await content.arrayBuffer());
  } catch {
    throw new Explained(
      `${name}: the browser cannot read it; it may have changed or moved. Add it again.`,
    );
  }
}

export class Workspace {
  readonly #report = byId("report", HTMLElement);
  readonly #section = byId("workspace", HTMLElement);
  readonly #element = byId("canvas", HTMLCanvasElement);
  readonly #toolbar = new Toolbar((key, text) => this.set({ [key]: text }));
  readonly #exports = new Exports();
  #loading: Promise<Viewer> | undefined;
  #canvas: Canvas | undefined;
  #shown: Shown | undefined;

  constructor() {
    followKeys((key) => {
      this.#canvas?.redraw();
      return this.#shown?.viewer.pressKey(key) ?? false;
    });
    addEventListener("hashchange", () =>
      inBackground(Promise.resolve().then(() => this.restore(stateInAddress()))),
    );
    byId("swap", HTMLElement).addEventListener("click", () => inBackground(this.#swap()));
    const picker = byId("baseline", HTMLInputElement);
    picker.addEventListener("change", () => {
      const content = picker.files?.[0];
      picker.value = "";
      clearError();
      forgetInAddress("baseline");
      if (content)
        inBackground(
          this.compareWith({ name: content.name, content }).then(() =>
            this.set({ view: "changes" }),
          ),
        );
    });
  }

  get outline(): Outline | undefined {
    return this.#shown?.outline;
  }

  /** A bundle that is refused leaves what is on show. `isWritten` says that the page holds its written report. */
  async open(source: Source, isWritten = false): Promise<void> {
    this.#loading ??= payloadBytes("viewer-wasm").then((wasmBinary) => loadViewer({ wasmBinary }));
    const [viewer, fonts, bytes] = await Promise.all([this.#loading, loadFonts(), bytesOf(source)]);
    const refusal = viewer.open(bytes, source.name);
    if (refusal) throw new Explained(refusal);
    if (source.recompute) viewer.allowRecomputing();
    if (!isWritten) {
      this.close();
      this.#report.innerHTML = viewer.writtenReport();
    }
    const outline = viewer.describe();
    this.#shown = { viewer, source, outline, defaults: viewer.state() };
    document.title = `${outline.subject} · Quantscope`;
    this.#exports.offer({ viewer, bundle: source.content, outline, canvas: undefined });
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
    [...this.#report.querySelectorAll(".qs-verdict, .qs-lead")].at(-1)?.after(this.#section);
    this.#section.hidden = false;
    byId("baseline-button", HTMLElement).hidden = outline.isSurvey;
    this.#canvas ??= new Canvas(this.#element, viewer, () => this.#follow());
    this.#exports.offer({ viewer, bundle: source.content, outline, canvas: this.#canvas });
    this.#toolbar.offer(outline);
    this.set({});
  }

  /** Throws if the baseline is no analysis of the same model. */
  async compareWith(baseline: Source): Promise<void> {
    const bytes = await bytesOf(baseline);
    if (!this.#shown) return;
    const { viewer } = this.#shown;
    const refusal = viewer.setBaseline(bytes, baseline.name);
    if (refusal) throw new Explained(refusal);
    this.#shown.baseline = baseline;
    this.#toolbar.offer(viewer.describe());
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
    this.#toolbar.show(viewer.state());
    this.#canvas?.redraw();
    return refused;
  }

  /** To the defaults, but for `state`. Throws for what does not fit, after setting the rest. */
  restore(state: State): void {
    if (!this.#canvas) return;
    const refused = this.set({ ...this.#shown?.defaults, ...state }).filter((key) => key in state);
    if (refused.length === 0) return;
    const listed = refused.map((key) => `${key}=${state[key]}`).join(", ");
    throw new Explained(`The address asks for what this analysis does not have: ${listed}.`);
  }

  close(): void {
    this.#shown = undefined;
    this.#exports.offer(undefined);
    byId("baseline-button", HTMLElement).hidden = this.#section.hidden = true;
    this.#report.after(this.#section);
    this.#report.replaceChildren();
  }

  hooks(): Hooks {
    return {
      idle,
      analysis: (): unknown => (this.#shown ? JSON.parse(this.#shown.viewer.json()) : null),
      snapshot: () => this.#snapshot(),
    };
  }

  #reveal(tensor: string): void {
    const view = this.#shown?.viewer.state().view;
    const showsLayers = view === "layers" || view === "graph" || view === "changes";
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
    const state = viewer.state();
    forgetInAddress("bundle", "baseline");
    await this.open(baseline);
    await this.compareWith(source);
    this.set(state);
  }

  /** Brings the page in line with what the user has done on the canvas. */
  #follow(): void {
    const shown = this.#shown;
    if (!shown) return;
    const state = shown.viewer.state();
    this.#toolbar.show(state);
    keepInAddress(state, shown.defaults);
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
