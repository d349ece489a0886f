// A job of the page's as the command that does the same, in the folder that holds the files.

import type { Job, Values } from "../engine/messages.ts";
import { type Command, rowsOf } from "./option_table.ts";

export type UserJob = Extract<
  Job,
  { kind: "survey" | "compare" | "quantize" | "amend" | "tune" | "audit" }
>;

/** More than these would bury the rest of the command. */
const MOST_DATA_FLAGS = 4;

const COMMANDS = {
  compare: ["compare", "report"],
  quantize: ["quantize", "quantized.onnx"],
  amend: ["quantize", "fixed.onnx"],
  tune: ["tune", "tuned.onnx"],
  audit: ["audit", "report"],
} as const;

function optionWords(command: Command, request: Values): string[] {
  return rowsOf(command).flatMap(({ name, type, is_positional }) => {
    const texts = request[name] ?? [];
    if (name === "data" && texts.length > MOST_DATA_FLAGS) return ["--data", "FOLDER_OF_INPUTS"];
    if (name === "output") return [];
    if (is_positional) return texts;
    return texts.flatMap((text) => (type === "flag" ? [`--${name}`] : [`--${name}`, text]));
  });
}

function wordsOf(job: UserJob): string[] {
  if (job.kind === "survey") return ["inspect", job.model];
  const [command, output] = COMMANDS[job.kind];
  return [command, ...optionWords(command, job.request), "-o", output];
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function commandFor(job: UserJob): string {
  return ["quantscope", ...wordsOf(job)].map(quoted).join(" ");
}
