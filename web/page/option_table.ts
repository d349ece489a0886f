// The options table of core/config, which pack.ts builds into the page.

import type { Values } from "../engine/messages.ts";

/** A row, as core/config/print_options.cpp prints it. */
export interface Row {
  name: string;
  type: "flag" | "on_off" | "text" | "integer" | "number" | "size" | "list" | "pairs";
  value_name: string;
  help: string;
  default: string;
  choices: { value: string; label: string }[];
  path: "none" | "read" | "written";
  is_positional: boolean;
  /** Empty for an option that the dropped files fill. */
  label: string;
  is_basic: boolean;
}

export const COMMANDS = ["compare", "quantize", "tune", "audit"] as const;
export type Command = (typeof COMMANDS)[number];

declare const OPTION_TABLE: Record<Command, Row[]>;

export function rowsOf(command: Command): Row[] {
  return OPTION_TABLE[command];
}

/** The options that the files fill, as the list of files calls them. */
const FILE_ROLES: Record<string, string> = {
  data: "Inputs",
  labels: "Labels",
  map: "Map",
  model: "Model",
  "side-file": "Side file",
  encodings: "Encodings",
  amend: "Candidate",
};

/** A message of the core's with the page's words for its flags, except within a quoted command. */
export function withFieldNames(message: string): string {
  return message.replace(
    /(['`])quantscope .*?\1|(?<![\w-])--([a-z][\w-]*)/g,
    (text, _, flag?: string) => {
      const row = COMMANDS.flatMap(rowsOf).find(({ name, label }) => name === flag && label !== "");
      const label = row?.label ?? FILE_ROLES[flag ?? ""];
      return label ? `“${label}”` : text;
    },
  );
}

/** The values of the options that are given. */
export function given(values: Record<string, string | string[] | undefined>): Values {
  const lists = Object.entries(values).map(
    ([name, value]) => [name, [value ?? []].flat().filter((text) => text !== "")] as const,
  );
  return Object.fromEntries(lists.filter(([, texts]) => texts.length > 0));
}
