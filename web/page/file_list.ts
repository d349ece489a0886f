// Shows what the core made of the files, and lets the user correct it.

import { byId, element } from "../common/dom.ts";
import type {
  ChosenRoles,
  Comparand,
  DataGroup,
  FileRole,
  SortedFiles,
  Values,
} from "../engine/messages.ts";
import { given } from "./option_table.ts";

const MOST_UNUSED_ROWS = 3;

const ROLE_NAMES: Record<FileRole, string> = {
  reference: "As reference",
  candidate: "As candidate",
  inputs: "As inputs",
  labels: "As labels",
  map: "As map",
  "side-file": "As side file",
  target: "As target",
  encodings: "As encodings",
  unused: "Leave out",
};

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

/** The folders within a dump, each of which may be a run of its own. */
function foldersIn({ path, dumped }: Comparand): string[] {
  const folders = new Set<string>();
  for (const file of dumped) {
    const parts = file.split("/");
    for (let end = 1; end < parts.length; end += 1) folders.add(parts.slice(0, end).join("/"));
  }
  return Array.from(folders)
    .filter((folder) => folder.startsWith(`${path}/`))
    .sort();
}

export interface FileActions {
  remove(paths: string[]): void;
  /** The files have to be sorted anew. */
  rolesChanged(): void;
}

export class FileList {
  readonly #list = byId("file-list", HTMLElement);
  readonly #actions: FileActions;
  /** The user's corrections, which outlast the adding of more files. */
  readonly #roleByPath = new Map<string, FileRole>();
  readonly #runByDump = new Map<string, string>();
  readonly #inputByGroup = new Map<string, string>();
  #labelsFromFolders = false;

  constructor(actions: FileActions) {
    this.#actions = actions;
  }

  get chosenRoles(): ChosenRoles {
    return Array.from(this.#roleByPath);
  }

  clear(): void {
    for (const choices of [this.#roleByPath, this.#runByDump, this.#inputByGroup]) choices.clear();
    this.#labelsFromFolders = false;
    this.#list.replaceChildren();
  }

  show(sorted: SortedFiles): void {
    const { reference, candidate } = sorted;
    const swap = link("Swap", "the sides", () => {
      this.#roleByPath.delete(reference?.path ?? "");
      this.#choose([candidate?.path ?? ""], "reference");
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

  scrollIntoView(): void {
    this.#list.scrollIntoView({ block: "nearest" });
  }

  /** As the options of `compare`. */
  roles(sorted: SortedFiles): Values {
    const pathOf = (side: Comparand | null) => {
      const run = side && this.#runByDump.get(side.path);
      return run && foldersIn(side).includes(run) ? run : side?.path;
    };
    const data = sorted.data.flatMap((group) => {
      const input = this.#inputByGroup.get(group.name);
      return group.flags.map((flag) => (input ? `${input}=${flag}` : flag));
    });
    const labels = sorted.labels || (this.#labelsFromFolders ? sorted.classFolders : "");
    return given({
      reference: pathOf(sorted.reference),
      candidate: pathOf(sorted.candidate),
      model: sorted.model?.path,
      map: sorted.map,
      "side-file": sorted.sideFiles,
      data,
      labels,
    });
  }

  /** Without a role, the core chooses again. */
  #choose(paths: string[], role: FileRole | undefined): void {
    const isForOne =
      role !== "inputs" && role !== "side-file" && role !== "target" && role !== "unused";
    for (const [path, other] of this.#roleByPath) {
      if (paths.includes(path) || (isForOne && other === role)) this.#roleByPath.delete(path);
    }
    if (role) for (const path of paths) this.#roleByPath.set(path, role);
    this.#actions.rolesChanged();
  }

  /** The role picker and the Remove button. `path` is "" or "." for files that share no folder. */
  #controls(subject: string, path: string, files: string[]): HTMLElement[] {
    const paths = path === "" || path === "." ? files : [path];
    const chosen = this.#roleByPath.get(paths[0] ?? "");
    const picker = element(
      "select",
      {
        ariaLabel: `The role of ${subject}`,
        onchange: () => this.#choose(paths, (picker.value || undefined) as FileRole | undefined),
      },
      new Option("Automatic role", ""),
      ...Object.entries(ROLE_NAMES).map(
        ([role, name]) => new Option(name, role, false, role === chosen),
      ),
    );
    const remove = link("Remove", subject, () => {
      for (const each of paths) this.#roleByPath.delete(each);
      this.#actions.remove(files);
    });
    return [picker, remove];
  }

  #runPicker(side: Comparand): HTMLElement[] {
    const folders = foldersIn(side);
    if (folders.length < 2) return [];
    const chosen = this.#runByDump.get(side.path);
    const picker = element(
      "select",
      {
        ariaLabel: `The run to read from ${side.path}`,
        oninput: () => this.#runByDump.set(side.path, picker.value),
      },
      new Option("Automatic run", ""),
      ...folders.map(
        (folder) =>
          new Option(folder.slice(side.path.length + 1), folder, false, folder === chosen),
      ),
    );
    return [picker];
  }

  #sideRow(role: string, side: Comparand | null, controls: HTMLElement[]): HTMLElement {
    if (!side) return row(role, "", "Add an .onnx file or a dump");
    const { path, form, weights, dumped } = side;
    const name = path === "." ? `${dumped.length} files` : path;
    const more = weights.length > 1 ? ` and ${weights.length - 1} more` : "";
    const detail = weights[0] ? `${form}, with weights in ${weights[0]}${more}` : form;
    const files = [path, ...dumped, ...weights.filter((file) => file.startsWith(`${path}/`))];
    return row(
      role,
      name,
      detail,
      ...controls,
      ...this.#runPicker(side),
      ...this.#controls(name, path, files),
    );
  }

  #fileRows(role: string, paths: string[]): HTMLElement[] {
    return paths
      .filter(Boolean)
      .map((path) => row(role, path, "", ...this.#controls(path, path, [path])));
  }

  #dataRows({ reference, candidate, data }: SortedFiles): HTMLElement[] {
    if (isDump(reference)) return [];
    const rows = data.map((group) => {
      const controls = this.#controls(group.name || group.description, group.name, group.files);
      return row("Inputs", group.name, group.description, this.#inputField(group), ...controls);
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

  /** Files of one folder that have one reason share a row, so that the folder can be given a role. */
  #unusedRows({ unused }: SortedFiles): HTMLElement[] {
    const folderOf = (path: string) =>
      Array.from(this.#roleByPath.keys()).find((chosen) => path.startsWith(`${chosen}/`)) ??
      path.replace(/\/[^/]*$/, "");
    const groups = Map.groupBy(
      unused.toSorted((a, b) => Number(b.faulty) - Number(a.faulty)),
      ({ path, reason }) => `${folderOf(path)}\n${reason}`,
    );
    const rows = Array.from(groups.values(), (files) => {
      const { path = "", reason = "", faulty } = files[0] ?? {};
      const name = files.length > 1 ? folderOf(path) : path;
      const controls = this.#controls(
        name,
        name,
        files.map((file) => file.path),
      );
      const count = files.length > 1 ? `${files.length} files: ` : "";
      return row("Not used", name, count + (faulty ? "cannot be read" : reason), ...controls);
    });
    const rest = rows.splice(MOST_UNUSED_ROWS);
    if (rest.length === 0) return rows;
    const unfold = link("Show", "the other files", () => more.replaceWith(...rest));
    const more = row("Not used", "", `and ${rest.length} more`, unfold);
    return [...rows, more];
  }
}
