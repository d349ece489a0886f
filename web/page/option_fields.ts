// The form's fields, one for each row of the options table that has a label. The core parses their
// text, so the page accepts and refuses just what the CLI does.

import { byId, element } from "../common/dom.ts";
import type { Values } from "../engine/messages.ts";
import { type Command, given, type Row, rowsOf } from "./option_table.ts";

type Control = HTMLInputElement | HTMLSelectElement;

/** The panel of `compare` also serves the other two, which add only what it lacks. */
function ownRows(command: Command): Row[] {
  const shared = command === "compare" ? [] : rowsOf("compare").map((row) => row.name);
  return rowsOf(command).filter((row) => row.label !== "" && !shared.includes(row.name));
}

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

function fieldFor(command: Command, row: Row): HTMLElement {
  const control = controlFor(row);
  control.id = `${command}-${row.name}`;
  control.dataset.testid = row.name;
  const isTypedList = row.type === "list" && control instanceof HTMLInputElement;
  const title = `${row.help}.${isTypedList ? ` Put "${separatorOf(row)}" between several.` : ""}`;
  const caption = element("span", {}, row.label, " ", element("code", {}, `--${row.name}`));
  return isSwitch(row)
    ? element("label", { className: "switch", title }, control, caption)
    : element("label", { title }, caption, control);
}

function fieldsFor(command: Command, rows: Row[]): HTMLElement {
  const inOrder = [...rows.filter((row) => !isSwitch(row)), ...rows.filter(isSwitch)];
  return element("div", { className: "fields" }, ...inOrder.map((row) => fieldFor(command, row)));
}

export function buildFields(): void {
  for (const command of ["compare", "quantize", "audit"] as const) {
    const rows = ownRows(command);
    const [basic, others] = [
      rows.filter((row) => row.is_basic),
      rows.filter((row) => !row.is_basic),
    ];
    const more = element(
      "details",
      {},
      element("summary", {}, "More options"),
      fieldsFor(command, others),
    );
    more.dataset.testid = `more-${command}`;
    byId(`${command}-fields`, HTMLElement).replaceWith(
      fieldsFor(command, basic),
      ...(others.length > 0 ? [more] : []),
    );
  }
}

/** For the fields that name a file whose role the page cannot tell by itself. */
export function offerOtherFiles(paths: string[]): void {
  byId("other-files", HTMLDataListElement).replaceChildren(
    ...paths.map((path) => new Option(path)),
  );
}

function textsIn(command: Command, row: Row, stem: string): string[] {
  const control = byId(`${command}-${row.name}`, HTMLElement) as Control;
  const isOff = control instanceof HTMLInputElement && isSwitch(row) && !control.checked;
  const text = isOff ? "" : control.value.trim();
  if (text !== "" && row.path === "written") return [`${stem}.${text}`];
  return row.type === "list" ? text.split(separatorOf(row)).map((item) => item.trim()) : [text];
}

/** Those of one panel. A file to write is named after `model`. */
export function readFields(command: Command, model = ""): Values {
  const stem = model.replace(/^.*\/|\.[^./]*$/g, "");
  return given(
    Object.fromEntries(ownRows(command).map((row) => [row.name, textsIn(command, row, stem)])),
  );
}

/** For when nothing in the files shows the answer. */
export function normalizationQuestion(): HTMLElement {
  const picker = byId("compare-normalize", HTMLSelectElement);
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
