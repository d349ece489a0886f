// The first sample as the model will see it, kept up to date while the user fills in the form.

import { inBackground } from "../common/background.ts";
import { byId, element } from "../common/dom.ts";
import { explain } from "../common/errors.ts";
import { performOnce } from "../engine/client.ts";
import type { DroppedFile, InputPreview, Preview, Values } from "../engine/messages.ts";
import type { Fields } from "./option_fields.ts";
import { withFieldNames } from "./option_table.ts";

const TYPING_PAUSE_MS = 250;
const MOST_INPUTS = 3;

function imageOf({ width, height, rgb }: NonNullable<InputPreview["picture"]>): HTMLElement {
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel += 1) {
    image.data.set([...rgb.subarray(3 * pixel, 3 * pixel + 3), 255], 4 * pixel);
  }
  const title =
    "The tensor from its least value to its greatest, with channels 0, 1 and 2 drawn as red, green and blue";
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return element("img", { src: canvas.toDataURL(), title, alt: title });
}

function tableOf({ picture, values }: InputPreview): HTMLElement {
  const row = (tag: "th" | "td", texts: string[]) =>
    element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const rounded = (value: number) => String(Number(value.toPrecision(3)));
  return element(
    "table",
    {},
    row("th", ["", "min", "mean", "max"]),
    ...values.map(({ min, mean, max }, channel) =>
      row("td", [picture ? `channel ${channel}` : "all", ...[min, mean, max].map(rounded)]),
    ),
  );
}

function figureOf(input: InputPreview): HTMLElement {
  const caption = element(
    "figcaption",
    {},
    element("strong", {}, input.name),
    " ",
    input.type,
    tableOf(input),
  );
  return element("figure", {}, ...(input.picture ? [imageOf(input.picture)] : []), caption);
}

function contentOf(preview: Preview, fields: Fields): HTMLElement[] {
  const { sample, samples, inputs, warnings, normalization, asksNormalization } = preview;
  const hint = (text: string) => element("p", { className: "hint" }, text);
  const more = inputs.length - MOST_INPUTS;
  return [
    ...(asksNormalization
      ? [fields.normalizationQuestion()]
      : normalization
        ? [hint(normalization)]
        : []),
    hint(
      `What the model will see of ${sample}${samples > 1 ? `, the first of ${samples} samples` : ""}:`,
    ),
    ...inputs.slice(0, MOST_INPUTS).map(figureOf),
    ...(more > 0 ? [hint(`And ${more} more of its inputs.`)] : []),
    ...warnings.map((text) => element("p", { className: "hint warning" }, withFieldNames(text))),
  ];
}

export class PreviewBox {
  readonly #box = byId("preview", HTMLElement);
  readonly #fields: Fields;
  #task = new AbortController();

  constructor(fields: Fields) {
    this.#fields = fields;
  }

  /** It goes on by itself. What the core refuses is told in the box. */
  update(files: DroppedFile[], request: Values): void {
    this.#task.abort();
    const { signal } = (this.#task = new AbortController());
    this.#box.ariaBusy = "true";
    const work = async () => {
      await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
      const content = await performOnce(files, { kind: "preview", request }, signal).then(
        (preview) => contentOf(preview, this.#fields),
        (error: unknown) => [
          element("p", { className: "hint refusal" }, withFieldNames(explain(error))),
        ],
      );
      if (signal.aborted) return;
      this.#box.replaceChildren(...content);
      this.#box.ariaBusy = null;
    };
    inBackground(work());
  }

  clear(): void {
    this.#task.abort();
    this.#box.replaceChildren();
  }
}
