// A run is all that one job took and gave. It never changes, and holds its results in memory.

import type { Attempt, DroppedFile, Values } from "../engine/messages.ts";
import type { Source } from "../viewer/workspace.ts";
import type { Command } from "./option_table.ts";

/** The state of the form. */
export interface Setup {
  readonly files: DroppedFile[];
  readonly command: Command;
  readonly request: Values;
}

/** The models that `tune` tried. */
export interface Curve {
  readonly attempts: readonly Attempt[];
  /** The place of the run's own model among them. */
  readonly chosen: number;
  /** Starts a run that makes one of them. */
  readonly make: (place: number) => void;
}

export interface Run extends Readonly<Source> {
  /** What the user started it from, or the run that it comes from. A bundle has none. */
  readonly setup?: Setup;
  /** The command that does the same. */
  readonly command?: string;
  /** The model comes first. */
  readonly downloads?: readonly DroppedFile[];
  /** What its Changes view starts with, in place of the last run of the same model. */
  readonly before?: Run;
  readonly curve?: Curve;
}
