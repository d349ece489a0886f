// A job of the page's as the command that does the same, in the folder that holds the files.

import type { CompareRequest, Job } from "../engine/messages.ts";

export type UserJob = Extract<Job, { kind: "survey" | "compare" | "quantize" | "amend" | "audit" }>;

/** More than these would bury the rest of the command. */
const MOST_DATA_FLAGS = 4;

type Value = string | number | boolean | null | string[];

/** Leaves out those that are not given. */
function flags(values: Record<string, Value>): string[] {
  return Object.entries(values).flatMap(([name, value]) => {
    if (typeof value === "boolean") return value ? [`--${name}`] : [];
    if (value === null || value === "") return [];
    return [value].flat().flatMap((each) => [`--${name}`, String(each)]);
  });
}

function sampleFlags(request: CompareRequest): string[] {
  const { data, labels, preprocess, color, mean, std, inputShape, samples, target } = request;
  return flags({
    data: data.length > MOST_DATA_FLAGS ? "FOLDER_OF_INPUTS" : data,
    ...{ labels, preprocess, color, mean, std, "input-shape": inputShape, samples, target },
  });
}

function wordsOf(job: UserJob): string[] {
  if (job.kind === "survey") return ["inspect", job.model];
  const { reference, candidate, model, map, sideFiles, diagnose } = job.request;
  const samples = sampleFlags(job.request);
  switch (job.kind) {
    case "compare": {
      const own = flags({ model, map, "side-file": sideFiles, "no-diagnosis": !diagnose });
      return ["compare", reference, candidate, ...samples, ...own, "-o", "report"];
    }
    case "quantize": {
      const { scheme } = job;
      const own = flags({
        "precision-level": scheme.precisionLevel,
        "finetune-level": scheme.finetuneLevel,
        method: scheme.method,
        activations: scheme.activations,
        weights: scheme.weights,
        "per-tensor": scheme.perTensor,
        symmetric: scheme.symmetric,
        "power-of-two": scheme.powerOfTwo,
        "keep-float": scheme.keepFloat,
        "random-inputs": scheme.randomInputs,
        "no-diagnosis": !diagnose,
      });
      return ["quantize", reference, ...samples, ...own, "-o", "quantized.onnx"];
    }
    case "amend": {
      const own = flags({ amend: candidate, remedy: job.remedies });
      return ["quantize", reference, ...samples, ...own, "-o", "fixed.onnx"];
    }
    case "audit": {
      const { model: audited, encodings, wide, fix, sideFile } = job.wishes;
      const own = flags({
        encodings,
        wide,
        fix: fix ? "fixed.onnx" : "",
        "write-encodings": sideFile && `fixed.${sideFile}`,
      });
      return ["audit", audited, ...samples, ...own, "-o", "report"];
    }
  }
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function commandFor(job: UserJob): string {
  return ["quantscope", ...wordsOf(job)].map(quoted).join(" ");
}
