import { byId, element } from "../common/dom.ts";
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

/** What `--normalize` names, as values for the fields. */
const PRESETS = [
  { label: "ImageNet", mean: "123.675,116.28,103.53", std: "58.395,57.12,57.375" },
  { label: "0 to 1", mean: "0", std: "255" },
  { label: "−1 to 1", mean: "127.5", std: "127.5" },
  { label: "0 to 255", mean: "0", std: "1" },
];

function presetButtons(className: string): HTMLElement[] {
  return PRESETS.map(({ label, mean, std }) => {
    const button = element("button", { type: "button", className }, label);
    button.addEventListener("click", () => {
      const isBgr = byId("color", HTMLSelectElement).value === "bgr";
      const inOrder = (values: string) => (isBgr ? values.split(",").reverse().join() : values);
      byId("mean", HTMLInputElement).value = inOrder(mean);
      const field = byId("std", HTMLInputElement);
      field.value = inOrder(std);
      field.dispatchEvent(new Event("input", { bubbles: true }));
    });
    return button;
  });
}

export function offerPresets(): void {
  const parts = presetButtons("link").flatMap((button) => [", ", button]);
  byId("presets", HTMLElement).replaceChildren(...parts.slice(1));
}

/** For when nothing in the files shows the answer. */
export function normalizationQuestion(): HTMLElement {
  const question = element(
    "div",
    { className: "question", role: "group" },
    element("strong", {}, "How were the images normalized when this model was trained?"),
    element(
      "p",
      { className: "hint" },
      "The files do not show it. Until you choose, the model cannot be quantized or found to be fine.",
    ),
    element("div", { className: "buttons" }, ...presetButtons("")),
  );
  question.dataset.testid = "normalization-question";
  return question;
}
