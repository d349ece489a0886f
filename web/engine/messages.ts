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
  preprocessorConfig: string;
  unused: UnusedFile[];
}

/** The flags of `quantscope compare` that the user types, as typed. Empty means not given. */
export interface Options {
  preprocess: string;
  mean: string;
  std: string;
  color: string;
  inputShape: string;
  samples: number | null;
  target: string;
  diagnose: boolean;
}

export interface CompareRequest extends Options {
  reference: string;
  candidate: string;
  model: string;
  map: string;
  sideFiles: string[];
  data: string[];
  labels: string;
}

/** The scheme flags of `quantscope quantize`. Empty and null mean not given. */
export interface Scheme {
  precisionLevel: number | null;
  finetuneLevel: number | null;
  method: string;
  activations: string;
  weights: string;
  perTensor: boolean;
  symmetric: boolean;
  powerOfTwo: boolean;
  keepFloat: string[];
  randomInputs: boolean;
}

/** What `quantscope audit` takes besides the data and the target. */
export interface AuditWishes {
  model: string;
  encodings: string;
  fix: boolean;
  wide: string[];
  /** How the name of a side file to write ends, or "". */
  sideFile: string;
}

export interface NamedFile {
  name: string;
  bytes: Uint8Array<ArrayBuffer>;
}

export type Bundle = Uint8Array<ArrayBuffer>;

/** The next two mirror core/jobs/preview_job.h. */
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

export interface Progress {
  stage: string;
  done: number;
  /** 0 for a stage of unknown length. */
  total: number;
}

export type Job =
  | { kind: "sort" }
  | { kind: "preview"; request: CompareRequest }
  | { kind: "survey"; model: string }
  | { kind: "compare"; request: CompareRequest }
  | { kind: "size-up"; request: CompareRequest }
  /** `number` is from 1 to `count`. */
  | { kind: "shard"; request: CompareRequest; number: number; count: number }
  | { kind: "merge"; request: CompareRequest; shards: Blob[] }
  /** The request's reference is the model. */
  | { kind: "quantize"; request: CompareRequest; scheme: Scheme }
  | { kind: "amend"; request: CompareRequest; remedies: string[] }
  | { kind: "audit"; request: CompareRequest; wishes: AuditWishes }
  | { kind: "recompute"; request: CompareRequest; plane: PlaneRequest };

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
