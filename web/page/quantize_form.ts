// The panel that quantizes a float model.

import { byId } from "../common/dom.ts";
import type { Scheme, SortedFiles } from "../engine/messages.ts";
import { listIn } from "./options_form.ts";

/** It is on offer while there is a float model and nothing to compare that with. */
export function offerQuantizing(sorted: SortedFiles | undefined): void {
  const form = sorted?.candidate ? undefined : sorted?.reference?.form;
  byId("quantizing", HTMLElement).hidden = form !== "float32" && form !== "float16";
}

export function readScheme(): Scheme {
  const choice = (id: string) => byId(id, HTMLSelectElement).value;
  const level = (id: string) => (choice(id) === "" ? null : Number(choice(id)));
  const isChecked = (id: string) => byId(id, HTMLInputElement).checked;
  return {
    precisionLevel: level("precision-level"),
    finetuneLevel: level("finetune-level"),
    method: choice("method"),
    activations: choice("activations"),
    weights: choice("weights"),
    perTensor: isChecked("per-tensor"),
    symmetric: isChecked("symmetric"),
    powerOfTwo: isChecked("power-of-two"),
    keepFloat: listIn("keep-float"),
    randomInputs: isChecked("random-inputs"),
  };
}
