// The controls above the canvas. Each has the name of the viewer's setting that it stands for.

import type { Outline } from "wasm:viewer";

import { byId } from "../common/dom.ts";
import type { State } from "./address.ts";

export class Toolbar {
  readonly #form = byId("toolbar", HTMLFormElement);
  #isSurvey = false;
  #canFold = false;

  constructor(onChange: (key: string, text: string) => void) {
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.addEventListener("input", ({ target }) => {
      const control = target as HTMLInputElement | HTMLSelectElement;
      if (control.validity.valid) onChange(control.name, control.value);
    });
  }

  offer({ views, operators, metrics, unmatched, isSurvey, hasBlocks, hasModules }: Outline): void {
    this.#isSurvey = isSurvey;
    for (const choice of this.#form.querySelectorAll<HTMLInputElement>("[name=view]")) {
      choice.parentElement?.toggleAttribute("hidden", !views.includes(choice.value));
    }
    for (const option of byId("folding", HTMLSelectElement).options) {
      option.hidden =
        option.value !== "none" && !(option.value === "blocks" ? hasBlocks : hasModules);
    }
    this.#canFold = hasBlocks || hasModules;
    byId("unmatched-count", HTMLElement).textContent = String(unmatched);
    byId("operator", HTMLSelectElement).replaceChildren(
      new Option("Any operator", ""),
      ...operators.map((name) => new Option(name, name)),
    );
    byId("metric", HTMLSelectElement).replaceChildren(
      ...Object.entries(metrics).map(([key, title]) => new Option(title, key)),
    );
  }

  show(state: State, matches: number): void {
    for (const [key, text] of Object.entries(state)) {
      const control = this.#form.elements.namedItem(key) as { value: string } | null;
      // A number that is being typed may not be one yet.
      const isBeingTyped =
        control instanceof HTMLInputElement &&
        control.type === "number" &&
        control === document.activeElement;
      if (control && control.value !== text && !isBeingTyped) control.value = text;
    }
    for (const control of this.#form.querySelectorAll<HTMLElement>("[data-views]")) {
      const isOfView = control.dataset.views?.split(" ").includes(state.view ?? "");
      control.hidden = !isOfView || (this.#isSurvey && "needsErrors" in control.dataset);
      if (control.id === "folding") control.hidden ||= !this.#canFold;
    }
    byId("matches", HTMLElement).textContent =
      state.search && state.view !== "unmatched"
        ? `${matches} ${matches === 1 ? "match" : "matches"}`
        : "";
  }
}
