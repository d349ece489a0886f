// What wasm/engine/bindings.cpp exports and expects.

declare module "wasm:engine" {
  type Results = import("./messages.ts").Results;
  type Outcome<Kind extends keyof Results> = import("./messages.ts").Outcome<Results[Kind]>;
  type CompareRequest = import("./messages.ts").CompareRequest;
  type Scheme = import("./messages.ts").Scheme;
  type AuditWishes = import("./messages.ts").AuditWishes;
  type PlaneRequest = import("./messages.ts").PlaneRequest;

  export interface ReadableFile {
    path: string;
    size: number;
    /** Fills `into`, or returns false. */
    read(offset: number, into: Uint8Array): boolean;
  }

  export interface Host {
    files: ReadableFile[];
    runtime: object | null;
    runtimeVersion: string;
    report(stage: string, done: number, total: number): void;
  }

  export interface Engine {
    sortFiles(files: ReadableFile[]): Outcome<"sort">;
    preview(request: CompareRequest, files: ReadableFile[]): Outcome<"preview">;
    survey(model: string, host: Host): Outcome<"survey">;
    compare(request: CompareRequest, host: Host): Outcome<"compare">;
    quantize(request: CompareRequest, scheme: Scheme, host: Host): Outcome<"quantize">;
    amend(request: CompareRequest, remedies: string[], host: Host): Outcome<"amend">;
    audit(request: CompareRequest, wishes: AuditWishes, host: Host): Outcome<"audit">;
    /** Keeps the request and the host of its first call. */
    recompute(request: CompareRequest, plane: PlaneRequest, host: Host): Outcome<"recompute">;
  }

  export default function load(settings: { wasmBinary: ArrayBuffer }): Promise<Engine>;
}

/** Set by pack.ts. */
declare const ONNX_RUNTIME_VERSION: string;
