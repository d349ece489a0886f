// What wasm/engine/bindings.cpp exports and expects.

declare module "wasm:engine" {
  type Outcome<Result> = import("./messages.ts").Outcome<Result>;

  export interface ReadableFile {
    path: string;
    size: number;
    /** Fills `into`, or returns false. */
    read(offset: number, into: Uint8Array): boolean;
  }

  export interface Host {
    files: ReadableFile[];
    runtime: object;
    runtimeVersion: string;
    report(stage: string, done: number, total: number): void;
  }

  export interface Engine {
    sortFiles(files: ReadableFile[]): Outcome<import("./messages.ts").SortedFiles>;
    compare(
      request: import("./messages.ts").CompareRequest,
      host: Host,
    ): Outcome<import("./messages.ts").Comparison>;
  }

  export default function load(settings: { wasmBinary: ArrayBuffer }): Promise<Engine>;
}

/** Set by pack.ts. */
declare const ONNX_RUNTIME_VERSION: string;
