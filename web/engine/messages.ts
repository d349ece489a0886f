// All that passes between the page and the engine's worker.

export interface DroppedFile {
  /** Relative, with "/" between its parts. */
  path: string;
  content: Blob;
}

/** The next four mirror core/jobs/intake/sort_files.h. */
export interface Comparand {
  path: string;
  form: string;
  weights: string[];
  dumped: string[];
  bytes: number;
}

export interface DataGroup {
  name: string;
  description: string;
  files: string[];
  flags: string[];
}

export interface UnusedFile {
  path: string;
  reason: string;
  faulty: boolean;
}

export interface SortedFiles {
  reference: Comparand | null;
  candidate: Comparand | null;
  model: Comparand | null;
  map: string;
  sideFiles: string[];
  builtinTargets: string[];
  targets: string[];
  encodings: string;
  data: DataGroup[];
  labels: string;
  classFolders: string;
  configs: string[];
  unused: UnusedFile[];
}

export type FileRole =
  | "reference"
  | "candidate"
  | "inputs"
  | "labels"
  | "map"
  | "side-file"
  | "target"
  | "encodings"
  | "unused";

/** Each with the path of a file or a folder. */
export type ChosenRoles = [string, FileRole][];

/** A job's options as text, by their names in the options table of core/config. */
export type Values = Partial<Record<string, string[]>>;

export interface NamedFile {
  name: string;
  bytes: Uint8Array<ArrayBuffer>;
}

export type Bundle = Uint8Array<ArrayBuffer>;

/** The next two mirror core/jobs/browser/preview_job.h. */
export interface InputPreview {
  name: string;
  type: string;
  picture: { width: number; height: number; rgb: Uint8Array } | null;
  values: { min: number; mean: number; max: number }[];
}

export interface Preview {
  sample: string;
  samples: number;
  inputs: InputPreview[];
  warnings: string[];
  normalization: string;
  asksNormalization: boolean;
}

/** Mirrors core/jobs/sides/sides.h. */
export interface Workload {
  samples: number;
  tensorBytes: number;
}

export interface PlaneRequest {
  tensor: string;
  sample: number;
  channel: number;
}

/** A model that `tune` has tried. */
export interface Attempt {
  summary: string;
  sqnrDb: number;
  /** The goal's. */
  figure: number | null;
  wideShare: number;
  bytes: number;
  /** With which `quantize` makes it again. */
  request: Values;
}

export interface Progress {
  stage: string;
  done: number;
  /** 0 for a stage of unknown length. */
  total: number;
  /** The one that has just been measured. */
  attempt?: Attempt;
}

export type Job =
  | { kind: "sort"; roles: ChosenRoles }
  | { kind: "preview"; request: Values }
  | { kind: "survey"; model: string }
  | { kind: "compare"; request: Values }
  | { kind: "size-up"; request: Values }
  /** `number` is from 1 to `count`. */
  | { kind: "shard"; request: Values; number: number; count: number }
  | { kind: "merge"; request: Values; shards: Blob[] }
  | { kind: "quantize"; request: Values }
  /** The request is for `quantize`, with `amend`. */
  | { kind: "amend"; request: Values }
  | { kind: "tune"; request: Values }
  | { kind: "audit"; request: Values }
  | { kind: "recompute"; request: Values; plane: PlaneRequest };

/** An analysis, and the files that came of the same job. */
export interface Made {
  bundle: Bundle;
  files: NamedFile[];
}

export interface Results {
  sort: SortedFiles;
  preview: Preview;
  survey: Bundle;
  compare: Bundle;
  "size-up": Workload;
  shard: Uint8Array<ArrayBuffer>;
  merge: Bundle;
  quantize: Made;
  /** `before` is of the candidate as it was, on the same samples. */
  amend: Made & { before: Bundle };
  /** `chosen` is the place of its result among the attempts. */
  tune: Made & { chosen: number };
  audit: Made;
  recompute: Bundle;
}

/** A worker's first message, before any job. Only jobs that run a model need the runtime. */
export interface Start {
  kind: "start";
  files: DroppedFile[];
  engineWasm: Blob;
  runtime: { script: Blob; wasm: Blob } | null;
}

export type Outcome<Result> =
  | { kind: "done"; result: Result }
  | { kind: "bad-input"; message: string }
  | { kind: "out-of-memory" }
  | { kind: "fault"; message: string };

/** A worker answers each job with any amount of progress, and then an outcome. */
export type Reply<Result> = ({ kind: "progress" } & Progress) | Outcome<Result>;
