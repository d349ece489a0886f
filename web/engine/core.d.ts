// What wasm/engine/bindings.cpp exports and expects.

declare module "wasm:engine" {
  type Results = import("./messages.ts").Results;
  type Outcome<Kind extends keyof Results> = import("./messages.ts").Outcome<Results[Kind]>;
  type Attempt = import("./messages.ts").Attempt;
  type ChosenRoles = import("./messages.ts").ChosenRoles;
  type Values = import("./messages.ts").Values;
  type PlaneRequest = import("./messages.ts").PlaneRequest;

  export interface ReadableFile {
    path: string;
    size: number;
    /** Fills `into`, or returns false. */
    read(offset: number, into: Uint8Array): boolean;
  }

  export interface WasmModule {
    /** Its whole memory. */
    HEAPU8: Uint8Array;
  }

  export interface Host {
    files: ReadableFile[];
    runtime: WasmModule | null;
    runtimeVersion: string;
    report(stage: string, done: number, total: number): void;
    attempt(attempt: Attempt): void;
  }

  export interface Engine extends WasmModule {
    sortFiles(files: ReadableFile[], mostModelBytes: number, roles: ChosenRoles): Outcome<"sort">;
    preview(request: Values, files: ReadableFile[]): Outcome<"preview">;
    survey(model: string, host: Host): Outcome<"survey">;
    sizeUp(request: Values, host: Host): Outcome<"size-up">;
    measureShard(request: Values, number: number, count: number, host: Host): Outcome<"shard">;
    /** Merges the files that `shards` names, if any, in place of running the samples. */
    compare(request: Values, shards: string[], host: Host): Outcome<"compare">;
    quantize(request: Values, host: Host): Outcome<"quantize">;
    amend(request: Values, host: Host): Outcome<"amend">;
    tune(request: Values, host: Host): Outcome<"tune">;
    audit(request: Values, host: Host): Outcome<"audit">;
    /** Keeps the request and the host of its first call. */
    recompute(request: Values, plane: PlaneRequest, host: Host): Outcome<"recompute">;
  }

  export default function load(settings: { wasmBinary: ArrayBuffer }): Promise<Engine>;
}

/** Set by pack.ts. */
declare const ONNX_RUNTIME_VERSION: string;
