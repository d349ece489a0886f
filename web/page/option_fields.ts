// The form's fields, one for each row of the options table that has a label. The core parses their
// text, so the page accepts and refuses just what the CLI does.

import { byId, element } from "../common/dom.ts";
import type { SortedFiles, Values } from "../engine/messages.ts";
import { isDump } from "./file_list.ts";
import { stemOf } from "./file_set.ts";
import { type Command, COMMANDS, given, type Row, rowsOf } from "./option_table.ts";

type Control = HTMLInputElement | HTMLSelectElement;

function isSwitch(row: Row): boolean {
  return row.type === "flag" || row.type === "on_off" || row.choices.length === 1;
}

/** Between the items of a list. A comma or a colon in the value's form rules out the comma. */
function separatorOf(row: Row): string {
  return /[,:]/.test(row.value_name) ? ";" : ",";
}

/** The default has the value "", as it is what not giving the option means. */
function selectFor(row: Row): HTMLSelectElement {
  const options = row.choices.map(
    ({ value, label }) => new Option(label, value === row.default ? "" : value),
  );
  let usual = options.find((option) => option.value === "");
  if (!usual) options.unshift((usual = new Option(row.default || "None", "")));
  usual.defaultSelected = true;
  return element("select", {}, ...options);
}

function controlFor(row: Row): Control {
  if (isSwitch(row))
    return element("input", { type: "checkbox", value: row.choices[0]?.value ?? "on" });
  // The chips are added once the files are known.
  if (row.choices.length > 0 || row.name === "target") return selectFor(row);
  const placeholder = row.default || row.value_name;
  const input = element("input", { placeholder, spellcheck: false });
  if (row.type === "integer") input.inputMode = "numeric";
  if (row.path === "read") input.setAttribute("list", "other-files");
  return input;
}

function fieldFor(row: Row, control: Control): HTMLElement {
  control.dataset.testid = row.name;
  const isTypedList = row.type === "list" && control instanceof HTMLInputElement;
  const title = `${row.help}.${isTypedList ? ` Put "${separatorOf(row)}" between several.` : ""}`;
  const caption = element("span", {}, row.label, " ", element("code", {}, `--${row.name}`));
  return isSwitch(row)
    ? element("label", { className: "switch", title }, control, caption)
    : element("label", { title }, caption, control);
}

function labelledRows(command: Command): Row[] {
  return rowsOf(command).filter((row) => row.label !== "");
}

/** An option has one control in all commands, so its value stays when the user chooses another. */
export class Fields {
  readonly #controls = new Map<string, Control>();
  #command: Command | undefined;

  constructor() {
    for (const row of COMMANDS.flatMap(labelledRows)) {
      if (!this.#controls.has(row.name)) this.#controls.set(row.name, controlFor(row));
    }
  }

  show(command: Command): void {
    if (command === this.#command) return;
    this.#command = command;
    const group = (rows: Row[]) => {
      const inOrder = [...rows.filter((row) => !isSwitch(row)), ...rows.filter(isSwitch)];
      const fields = inOrder.map((row) => fieldFor(row, this.#control(row.name)));
      return element("div", { className: "fields" }, ...fields);
    };
    // The command's own come first.
    const isShared = (row: Row) => rowsOf("compare").some(({ name }) => name === row.name);
    const rows = labelledRows(command).toSorted(
      (a, b) => Number(isShared(a)) - Number(isShared(b)),
    );
    const others = rows.filter((row) => !row.is_basic);
    const more = element(
      "details",
      // A value that was set for another command must not act unseen.
      { open: others.some((row) => this.#textOf(row) !== "") },
      element("summary", {}, "More options"),
      group(others),
    );
    more.dataset.testid = `more-${command}`;
    byId("fields", HTMLElement).replaceChildren(group(rows.filter((row) => row.is_basic)), more);
  }

  reset(): void {
    for (const control of this.#controls.values()) {
      if (control instanceof HTMLInputElement && control.type === "checkbox")
        control.checked = false;
      else control.value = "";
    }
  }

  /** A file to write is named after `model`. */
  read(command: Command, model = ""): Values {
    const stem = stemOf(model);
    const textsOf = (row: Row) => {
      const text = this.#textOf(row);
      if (text !== "" && row.path === "written") return [`${stem}.${text}`];
      return row.type === "list" ? text.split(separatorOf(row)).map((item) => item.trim()) : [text];
    };
    return given(Object.fromEntries(labelledRows(command).map((row) => [row.name, textsOf(row)])));
  }

  /** The chips, and the files for the fields that name one. A target file that is new is chosen. */
  offerFiles(sorted: SortedFiles | undefined): void {
    byId("other-files", HTMLDataListElement).replaceChildren(
      ...(sorted?.unused ?? []).map(({ path }) => new Option(path)),
    );
    const picker = this.#control("target") as HTMLSelectElement;
    const offered = Array.from(picker.options, (option) => option.value);
    const chosen = sorted?.targets.find((path) => !offered.includes(path)) ?? picker.value;
    const names =
      sorted && !isDump(sorted.candidate) ? [...sorted.builtinTargets, ...sorted.targets] : [];
    picker.replaceChildren(
      new Option("None: ONNX Runtime", ""),
      ...names.map((name) => new Option(name, name, false, name === chosen)),
    );
    picker.disabled = names.length === 0;
  }

  /** For when nothing in the files shows the answer. */
  normalizationQuestion(): HTMLElement {
    const picker = this.#control("normalize") as HTMLSelectElement;
    const answers = Array.from(picker.options).filter((option) => option.value !== "");
    const buttons = answers.map(({ value, text }) => {
      const onclick = () => {
        picker.value = value;
        picker.dispatchEvent(new Event("input", { bubbles: true }));
      };
      return element("button", { type: "button", onclick }, text);
    });
    const question = element(
      "div",
      { className: "question", role: "group" },
      element("strong", {}, "How were the images normalized when this model was trained?"),
      element(
        "p",
        { className: "hint" },
        "The files do not show it. Until you choose, the model cannot be quantized or found to be fine.",
      ),
      element("div", { className: "buttons" }, ...buttons),
    );
    question.dataset.testid = "normalization-question";
    return question;
  }

  #control(name: string): Control {
    const control = this.#controls.get(name);
    if (!control) throw new Error(`the options table has no ${name}`);
    return control;
  }

  #textOf(row: Row): string {
    const control = this.#control(row.name);
    const isOff = control instanceof HTMLInputElement && isSwitch(row) && !control.checked;
    return isOff ? "" : control.value.trim();
  }
}
