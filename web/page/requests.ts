// What each command makes of the files and the fields.

import { Explained } from "../common/errors.ts";
import type { SortedFiles, Values } from "../engine/messages.ts";
import { isDump } from "./file_list.ts";
import { stemOf } from "./file_set.ts";
import type { Fields } from "./option_fields.ts";
import { type Command, given, rowsOf } from "./option_table.ts";

function floatModel({ reference }: SortedFiles): string | undefined {
  return reference?.form === "float32" || reference?.form === "float16"
    ? reference.path
    : undefined;
}

/** The one with scales, or else the one that the encodings are for. */
function modelToAudit({ reference, candidate, encodings }: SortedFiles): string | undefined {
  const models = [candidate, reference].filter((side) => side && !isDump(side));
  const quantized = models.find((side) => side?.form === "Q/DQ" || side?.form === "QOperator");
  return (quantized ?? (encodings ? models[0] : undefined))?.path;
}

/** What the files are most likely for. */
export function likelyCommand(sorted: SortedFiles | undefined): Command {
  if (!sorted || (sorted.reference && sorted.candidate)) return "compare";
  if (modelToAudit(sorted)) return "audit";
  return floatModel(sorted) ? "quantize" : "compare";
}

/** Throws if the command lacks a file. */
export function requireFiles(command: Command, sorted: SortedFiles): void {
  const lacks: Record<Command, string | false> = {
    compare:
      !(sorted.reference && sorted.candidate) &&
      "Two sides are needed: add a float model and its quantized twin, a model and a dump, or two dumps.",
    quantize: !floatModel(sorted) && "Add the float model to quantize, and some inputs.",
    tune:
      (!floatModel(sorted) || isDump(sorted.candidate)) &&
      "Add a float model, some inputs, and perhaps its quantized twin to start from. A dump cannot be tuned.",
    audit:
      !modelToAudit(sorted) &&
      "Add a model in the form Q/DQ or QOperator, or a float model and its encodings.",
  };
  const faults = sorted.unused.filter((file) => file.faulty).map((file) => file.reason);
  if (lacks[command]) throw new Explained([...faults, lacks[command]].join("\n"));
}

function onlyThoseOf(command: Command, values: Values): Values {
  return given(Object.fromEntries(rowsOf(command).map(({ name }) => [name, values[name]])));
}

/** `roles` has the files, as the options of `compare`. */
export function requestFor(
  command: Command,
  sorted: SortedFiles,
  roles: Values,
  fields: Fields,
): Values {
  if (command === "compare") return { ...roles, ...fields.read(command) };
  const model = command === "audit" ? modelToAudit(sorted) : floatModel(sorted);
  return onlyThoseOf(command, {
    ...roles,
    ...given({
      model,
      quantized: roles.candidate,
      encodings: sorted.encodings,
      output: `${stemOf(model ?? "")}.tuned.onnx`,
    }),
    ...fields.read(command, model),
  });
}

/** For `quantize`, to apply remedies to a model. It keeps what the job knew of the data and the task. */
export function amendRequest(earlier: Values, amend: string, remedy: string[]): Values {
  return onlyThoseOf("quantize", {
    ...onlyThoseOf("compare", earlier),
    ...given({ model: earlier.reference ?? earlier.model, amend, remedy }),
  });
}
