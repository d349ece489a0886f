// The buttons and the menu that save the analysis on show.

import type { Format, Outline, Viewer } from "wasm:viewer";

import { inBackground } from "../common/background.ts";
import { byId, download, element } from "../common/dom.ts";
import { viewerPage } from "../common/payloads.ts";
import { fragmentOf, type State } from "./address.ts";
import type { Canvas } from "./canvas.ts";

/** As the CLI calls them. */
const FILE_NAMES: Record<Format, string> = {
  qscope: "analysis.qscope",
  html: "report.html",
  md: "report.md",
  csv: "layers.csv",
  json: "analysis.json",
  map: "map.csv",
};

/** Where viewer.html takes the view to open in. */
const PLACE_MARKER = "<!--quantscope:place-->";

export interface Exportable {
  viewer: Viewer;
  bundle: Blob;
  outline: Outline;
  defaults: State;
  /** If the workspace is in sight. */
  canvas: Canvas | undefined;
}

export class Exports {
  readonly #menu = byId("export-menu", HTMLElement);
  readonly #redact = byId("redact", HTMLInputElement);
  readonly #figures = byId("figures", HTMLFieldSetElement);
  #source: Exportable | undefined;

  constructor() {
    byId("save", HTMLElement).addEventListener("click", () => this.#save("qscope"));
    byId("save-map", HTMLElement).addEventListener("click", () => this.#save("map"));
    for (const item of this.#menu.querySelectorAll("button")) {
      item.addEventListener("click", () => this.#save(item.value as Format));
    }
    this.#menu.addEventListener("beforetoggle", () => this.#listFigures());
    this.#redact.addEventListener("change", () => {
      byId("save", HTMLElement).textContent = this.#redact.checked
        ? "Save redacted"
        : "Save bundle";
      this.#listFigures();
    });
  }

  offer(source: Exportable | undefined): void {
    this.#source = source;
    byId("save", HTMLElement).hidden = byId("export", HTMLElement).hidden = !source;
    byId("save-map", HTMLElement).hidden = !source?.outline.hasMap;
  }

  #save(format: Format): void {
    const redact = this.#redact.checked;
    const write = async () => {
      const page = format === "html" ? await viewerPage() : "";
      if (!this.#source) return;
      const { viewer, bundle, defaults } = this.#source;
      const state = viewer.state();
      // A search or a layer may have the name of a sample.
      const place = fragmentOf(redact ? { view: state.view ?? "" } : state, defaults);
      // As it came, with whatever a later version has put into it.
      const isAsItCame = format === "qscope" && !redact;
      const bytes = isAsItCame
        ? bundle
        : viewer.export(format, redact, page.replace(PLACE_MARKER, place || PLACE_MARKER));
      download(new Blob([bytes]), FILE_NAMES[format].replace(".", redact ? "-redacted." : "."));
    };
    this.#menu.togglePopover(false);
    inBackground(write());
  }

  #listFigures(): void {
    const { viewer, canvas, outline } = this.#source ?? {};
    // A picture is taken of the screen, which shows the analysis as it was opened.
    const disabled = this.#redact.checked && !outline?.isRedacted;
    const figures = canvas && viewer ? Object.entries(viewer.figures()) : [];
    this.#figures.replaceChildren(
      ...figures.map(([title, area]) => {
        const onclick = () => {
          this.#menu.togglePopover(false);
          const name = `${title.toLowerCase().replaceAll(" ", "-")}.png`;
          if (canvas) inBackground(canvas.picture(area).then((png) => download(png, name)));
        };
        return element(
          "button",
          { type: "button", onclick, disabled },
          "PNG ",
          element("small", {}, title),
        );
      }),
    );
  }
}
