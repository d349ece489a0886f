// Which panels and which choices the form offers for the files.

import { byId } from "../common/dom.ts";
import type { SortedFiles } from "../engine/messages.ts";
import { isDump } from "./file_list.ts";
import { offerOtherFiles } from "./option_fields.ts";

/** The one with scales, or else the one that the encodings are for. */
export function modelToAudit({ reference, candidate, encodings }: SortedFiles): string | undefined {
  const models = [candidate, reference].filter((side) => side && !isDump(side));
  const quantized = models.find((side) => side?.form === "Q/DQ" || side?.form === "QOperator");
  return (quantized ?? (encodings ? models[0] : undefined))?.path;
}

/** A target file that has just been added is chosen. */
function offerTargets(sorted: SortedFiles | undefined): void {
  const picker = byId("compare-target", HTMLSelectElement);
  const offered = Array.from(picker.options, (option) => option.value);
  const chosen = sorted?.targets.find((path) => !offered.includes(path)) ?? picker.value;
  const names =
    sorted && !isDump(sorted.candidate) ? [...sorted.builtinTargets, ...sorted.targets] : [];
  picker.replaceChildren(
    new Option("ONNX Runtime", ""),
    ...names.map((name) => new Option(name, name, false, name === chosen)),
  );
  picker.disabled = names.length === 0;
}

export function offerPanels(sorted: SortedFiles | undefined): void {
  // Quantizing is for a float model with nothing to compare it with.
  const form = sorted?.candidate ? undefined : sorted?.reference?.form;
  byId("quantizing", HTMLElement).hidden = form !== "float32" && form !== "float16";
  offerOtherFiles(sorted?.unused.map((file) => file.path) ?? []);
  offerTargets(sorted);
  const model = sorted && modelToAudit(sorted);
  byId("auditing", HTMLElement).hidden = !model;
  byId("audited", HTMLElement).textContent = model ?? "";
}
