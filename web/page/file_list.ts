// Shows what the core made of the files, and lets the user correct it.

import { byId, element } from "../common/dom.ts";
import { Explained } from "../common/errors.ts";
import type { Comparand, DataGroup, SortedFiles, Values } from "../engine/messages.ts";
import { given } from "./option_table.ts";

const MOST_UNUSED_ROWS = 3;

function link(label: string, subject: string, onclick: () => void): HTMLElement {
  const ariaLabel = `${label} ${subject}`;
  return element("button", { type: "button", className: "link", ariaLabel, onclick }, label);
}

function row(role: string, name: string, detail: string, ...controls: HTMLElement[]): HTMLElement {
  return element(
    "li",
    {},
    element("span", { className: "role" }, role),
    element(
      "span",
      { className: "what" },
      element("span", { className: "name" }, name),
      " ",
      element("span", { className: "detail" }, detail),
    ),
    element("span", { className: "controls" }, ...controls),
  );
}

export function isDump(side: Comparand | null): boolean {
  return Boolean(side?.dumped.length);
}

/** Against a dump, a model can only be the reference. */
function canSwap({ reference, candidate }: SortedFiles): boolean {
  return Boolean(reference && candidate) && isDump(reference) === isDump(candidate);
}

export class FileList {
  readonly #list = byId("file-list", HTMLElement);
  readonly #onRemove: (paths: string[]) => void;
  /** The user's corrections, which outlast the adding of more files. */
  #chosenReference: string | undefined;
  #labelsFromFolders = false;
  readonly #inputByGroup = new Map<string, string>();

  constructor(onRemove: (paths: string[]) => void) {
    this.#onRemove = onRemove;
  }

  clear(): void {
    this.#chosenReference = undefined;
    this.#labelsFromFolders = false;
    this.#inputByGroup.clear();
    this.#list.replaceChildren();
  }

  show(sorted: SortedFiles): void {
    const [reference, candidate] = this.#sides(sorted);
    const swap = link("Swap", "the sides", () => {
      this.#chosenReference = candidate?.path;
      this.show(sorted);
      this.#list.dispatchEvent(new Event("input", { bubbles: true }));
      this.#list.querySelector("button")?.focus();
    });
    this.#list.replaceChildren(
      this.#sideRow("Reference", reference, canSwap(sorted) ? [swap] : []),
      this.#sideRow("Candidate", candidate, []),
      ...(sorted.model ? [this.#sideRow("Model", sorted.model, [])] : []),
      ...this.#fileRows("Map", [sorted.map]),
      ...this.#fileRows("Side file", sorted.sideFiles),
      ...this.#fileRows("Target", sorted.targets),
      ...this.#fileRows("Encodings", [sorted.encodings]),
      ...this.#dataRows(sorted),
      ...this.#fileRows("Labels", [sorted.labels]),
      ...this.#classFolderRows(sorted),
      ...this.#fileRows("Preprocessing", sorted.configs),
      ...this.#unusedRows(sorted),
    );
  }

  /** Throws if the files do not make a comparison. */
  requireTwoSides(sorted: SortedFiles): void {
    if (sorted.reference && sorted.candidate) return;
    const faults = sorted.unused.filter((file) => file.faulty).map((file) => file.reason);
    const lack =
      "Two sides are needed: add a float model and its quantized twin, a model and a dump, " +
      "or two dumps.";
    throw new Explained([...faults, lack].join("\n"));
  }

  roles(sorted: SortedFiles): Values {
    const [reference, candidate] = this.#sides(sorted);
    const data = sorted.data.flatMap((group) => {
      const input = this.#inputByGroup.get(group.name);
      return group.flags.map((flag) => (input ? `${input}=${flag}` : flag));
    });
    const labels = sorted.labels || (this.#labelsFromFolders ? sorted.classFolders : "");
    return given({
      reference: reference?.path,
      candidate: candidate?.path,
      model: sorted.model?.path,
      map: sorted.map,
      "side-file": sorted.sideFiles,
      data,
      labels,
    });
  }

  #sides(sorted: SortedFiles): [Comparand | null, Comparand | null] {
    const { reference, candidate } = sorted;
    const swapped = canSwap(sorted) && candidate?.path === this.#chosenReference;
    return swapped ? [candidate, reference] : [reference, candidate];
  }

  #remove(subject: string, paths: string[]): HTMLElement {
    return link("Remove", subject, () => this.#onRemove(paths));
  }

  #sideRow(role: string, side: Comparand | null, controls: HTMLElement[]): HTMLElement {
    if (!side) return row(role, "", "Add an .onnx file or a dump");
    const { path, form, weights, dumped } = side;
    const name = path === "." ? `${dumped.length} files` : path;
    const more = weights.length > 1 ? ` and ${weights.length - 1} more` : "";
    const detail = weights[0] ? `${form}, with weights in ${weights[0]}${more}` : form;
    return row(role, name, detail, ...controls, this.#remove(name, [path, ...dumped]));
  }

  #fileRows(role: string, paths: string[]): HTMLElement[] {
    return paths.filter(Boolean).map((path) => row(role, path, "", this.#remove(path, [path])));
  }

  #dataRows({ reference, candidate, data }: SortedFiles): HTMLElement[] {
    if (isDump(reference)) return [];
    const rows = data.map((group) => {
      const remove = this.#remove(group.name || group.description, group.files);
      return row("Inputs", group.name, group.description, this.#inputField(group), remove);
    });
    const absent = isDump(candidate)
      ? "Those in the dump. If it has none, add what the device was given."
      : "Random values. Real inputs tell far more about quantization.";
    return rows.length > 0 ? rows : [row("Inputs", "", absent)];
  }

  /** Folders may as well be cameras or days, so only the user can make them labels. */
  #classFolderRows({ labels, classFolders }: SortedFiles): HTMLElement[] {
    if (labels || !classFolders) return [];
    const box = element("input", {
      type: "checkbox",
      checked: this.#labelsFromFolders,
      oninput: () => (this.#labelsFromFolders = box.checked),
    });
    const choice = element("label", {}, box, " Use the folder names");
    return [row("Labels", classFolders, "may have a folder for each class", choice)];
  }

  #inputField({ name, description }: DataGroup): HTMLElement {
    const field = element("input", {
      value: this.#inputByGroup.get(name) ?? "",
      placeholder: "Input name, if several",
      title: "For a model with several inputs: the one that these files feed",
      ariaLabel: `The input fed by ${name || description}`,
      spellcheck: false,
      oninput: () => this.#inputByGroup.set(name, field.value.trim()),
    });
    return field;
  }

  #unusedRows({ unused }: SortedFiles): HTMLElement[] {
    const faultyFirst = unused.toSorted((a, b) => Number(b.faulty) - Number(a.faulty));
    const rest = faultyFirst.splice(MOST_UNUSED_ROWS).map((file) => file.path);
    const rows = faultyFirst.map(({ path, reason, faulty }) =>
      row("Not used", path, faulty ? "cannot be read" : reason, this.#remove(path, [path])),
    );
    if (rest.length > 0) {
      rows.push(row("Not used", "", `and ${rest.length} more`, this.#remove("the rest", rest)));
    }
    return rows;
  }
}
