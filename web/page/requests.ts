// The options of each job. All start from those of the comparison: the files' roles and the main
// panel. The core refuses any of them that a job does not have, so none is ignored in silence.

import type { SortedFiles, Values } from "../engine/messages.ts";
import { readFields } from "./option_fields.ts";
import { given } from "./option_table.ts";
import { modelToAudit } from "./panels.ts";

function without(values: Values, ...names: string[]): Values {
  return Object.fromEntries(Object.entries(values).filter(([name]) => !names.includes(name)));
}

function withoutSides(comparison: Values): Values {
  return without(comparison, "reference", "candidate", "model", "map", "side-file");
}

export function quantizeRequest(comparison: Values): Values {
  const model = comparison.reference?.[0];
  return { ...withoutSides(comparison), ...given({ model }), ...readFields("quantize", model) };
}

/** Of `quantize`, with remedies for the comparison's candidate. */
export function amendRequest(comparison: Values, remedy: string[]): Values {
  return {
    ...without(withoutSides(comparison), "impact"),
    ...given({ model: comparison.reference, amend: comparison.candidate, remedy }),
  };
}

export function auditRequest(comparison: Values, sorted: SortedFiles): Values {
  const model = modelToAudit(sorted);
  return {
    // An audit has no diagnosis to skip.
    ...without(withoutSides(comparison), "no-diagnosis"),
    ...given({ model, encodings: sorted.encodings }),
    ...readFields("audit", model),
  };
}
