// Shows what the core made of the files, and lets the user correct it.

import { byId, element } from "../common/dom.ts";
import { Explained } from "../common/errors.ts";
import type {
  CompareRequest,
  DataGroup,
  ModelFile,
  Options,
  SortedFiles,
} from "../engine/messages.ts";

const MOST_UNUSED_ROWS = 3;

export type Roles = Omit<CompareRequest, keyof Options>;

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

export class FileList {
  readonly #list = byId("file-list", HTMLElement);
  readonly #onRemove: (paths: string[]) => void;
  /** The user's corrections, which outlast the adding of more files. */
  #chosenReference: string | undefined;
  readonly #inputByGroup = new Map<string, string>();

  constructor(onRemove: (paths: string[]) => void) {
    this.#onRemove = onRemove;
  }

  clear(): void {
    this.#chosenReference = undefined;
    this.#inputByGroup.clear();
    this.#list.replaceChildren();
  }

  show(sorted: SortedFiles): void {
    const [reference, candidate] = this.#models(sorted);
    const swap = link("Swap", "the models", () => {
      this.#chosenReference = candidate?.path;
      this.show(sorted);
      this.#list.querySelector("button")?.focus();
    });
    this.#list.replaceChildren(
      this.#modelRow("Reference", reference, candidate ? [swap] : []),
      this.#modelRow("Candidate", candidate, []),
      ...this.#dataRows(sorted),
      ...this.#unusedRows(sorted),
    );
  }

  /** Throws if the files do not make a comparison. */
  roles(sorted: SortedFiles): Roles {
    const [reference, candidate] = this.#models(sorted);
    if (!reference || !candidate) {
      const faults = sorted.unused.filter((file) => file.faulty).map((file) => file.reason);
      const lack = "Two .onnx models are needed: add a float model and its quantized twin.";
      throw new Explained([...faults, lack].join("\n"));
    }
    const data = sorted.data.flatMap((group) => {
      const input = this.#inputByGroup.get(group.name);
      return group.flags.map((flag) => (input ? `${input}=${flag}` : flag));
    });
    return { reference: reference.path, candidate: candidate.path, data, labels: sorted.labels };
  }

  #models({ reference, candidate }: SortedFiles): [ModelFile | null, ModelFile | null] {
    const swapped = candidate && candidate.path === this.#chosenReference;
    return swapped ? [candidate, reference] : [reference, candidate];
  }

  #remove(subject: string, paths: string[]): HTMLElement {
    return link("Remove", subject, () => this.#onRemove(paths));
  }

  #modelRow(role: string, model: ModelFile | null, controls: HTMLElement[]): HTMLElement {
    if (!model) return row(role, "", "Add an .onnx file");
    const { path, form, weights } = model;
    const more = weights.length > 1 ? ` and ${weights.length - 1} more` : "";
    const detail = weights[0] ? `${form}, with weights in ${weights[0]}${more}` : form;
    return row(role, path, detail, ...controls, this.#remove(path, [path]));
  }

  #dataRows({ data, labels }: SortedFiles): HTMLElement[] {
    const rows = data.map((group) => {
      const remove = this.#remove(group.name || group.description, group.files);
      return row("Inputs", group.name, group.description, this.#inputField(group), remove);
    });
    if (data.length === 0) {
      rows.push(row("Inputs", "", "Random values. Real inputs tell far more about quantization."));
    }
    if (labels) rows.push(row("Labels", labels, "", this.#remove(labels, [labels])));
    return rows;
  }

  #inputField({ name, description }: DataGroup): HTMLElement {
    const field = element("input", {
      value: this.#inputByGroup.get(name) ?? "",
      placeholder: "Input name (optional)",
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
