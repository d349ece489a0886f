import { byId } from "../common/dom.ts";
import type { Options } from "../engine/messages.ts";

/** The core parses the text, so the page accepts and refuses just what the CLI does. */
export function readOptions(): Options {
  const text = (id: string) => byId(id, HTMLInputElement).value.trim();
  const choice = (id: string) => byId(id, HTMLSelectElement).value;
  return {
    preprocess: choice("preprocess"),
    color: choice("color"),
    mean: text("mean"),
    std: text("std"),
    inputShape: text("input-shape"),
    samples: text("samples") === "" ? null : Number(text("samples")),
    target: choice("target"),
    diagnose: !byId("no-diagnosis", HTMLInputElement).checked,
  };
}

/** For a field that holds several names. */
export function listIn(id: string): string[] {
  const words = byId(id, HTMLInputElement).value.split(",");
  return words.map((word) => word.trim()).filter((word) => word !== "");
}

/** A preset's button holds the values for the fields. */
export function offerPresets(): void {
  for (const preset of document.querySelectorAll<HTMLElement>("[data-mean]")) {
    preset.addEventListener("click", () => {
      byId("mean", HTMLInputElement).value = preset.dataset.mean ?? "";
      const std = byId("std", HTMLInputElement);
      std.value = preset.dataset.std ?? "";
      std.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
}
