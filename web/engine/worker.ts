// The engine's worker: it does jobs on one set of files, until the page ends it.

import loadEngine, {
  type Engine,
  type Host,
  type ReadableFile,
  type WasmModule,
} from "wasm:engine";

import { MODULE_BYTES, MOST_MODEL_BYTES } from "./memory.ts";
import type { DroppedFile, Job, Outcome, Reply, Start, Values } from "./messages.ts";

const PROGRESS_INTERVAL_MS = 50;

function reply(message: Reply<unknown>): void {
  postMessage(message);
}

const { port1: drain, port2 } = new MessageChannel();
port2.close();

/**
 * A job never yields, and Chromium then collects the slices that were read only once they come to
 * gigabytes. A buffer that is sent to a closed port is freed at once.
 */
function free(buffer: ArrayBuffer): void {
  drain.postMessage(null, [buffer]);
}

function readable({ path, content }: DroppedFile): ReadableFile {
  return {
    path,
    size: content.size,
    read(offset, into) {
      try {
        const slice = content.slice(offset, offset + into.length);
        const bytes = new FileReaderSync().readAsArrayBuffer(slice);
        const isWhole = bytes.byteLength === into.length;
        into.set(new Uint8Array(bytes));
        free(bytes);
        return isWhole;
      } catch (error) {
        if (error instanceof DOMException) return false;
        throw error;
      }
    },
  };
}

function progressReporter(): Host["report"] {
  let last = { stage: "", time: 0 };
  return (stage, done, total) => {
    const time = performance.now();
    if (stage === last.stage && time - last.time < PROGRESS_INTERVAL_MS) return;
    last = { stage, time };
    reply({ kind: "progress", stage, done, total });
  };
}

async function loadRuntime(script: Blob, wasm: Blob): Promise<WasmModule> {
  const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const module = (await import(url)) as { default(settings: object): Promise<WasmModule> };
  const wasmBinary = await wasm.arrayBuffer();
  const runtime = await module.default({
    wasmBinary,
    numThreads: 1,
    // Or it would resolve its file's name against the blob: URL, which throws.
    locateFile: (name: string) => name,
  });
  free(wasmBinary);
  return runtime;
}

async function start({ files, engineWasm, runtime }: Start): Promise<[Engine, Host]> {
  return [
    await loadEngine({ wasmBinary: await engineWasm.arrayBuffer() }),
    {
      files: files.map(readable),
      runtime: runtime && (await loadRuntime(runtime.script, runtime.wasm)),
      runtimeVersion: ONNX_RUNTIME_VERSION,
      report: progressReporter(),
      attempt: (attempt) =>
        reply({ kind: "progress", stage: "Tuning", done: 0, total: 0, attempt }),
    },
  ];
}

function merge(request: Values, shards: Blob[], engine: Engine, host: Host): Outcome<unknown> {
  // Above the top folder, where they can be taken for none of the user's files.
  const files = shards.map((content, index) => readable({ path: `../${index}.qshard`, content }));
  const paths = files.map(({ path }) => path);
  return engine.compare(request, paths, { ...host, files: [...host.files, ...files] });
}

function perform(job: Job, engine: Engine, host: Host): Outcome<unknown> {
  switch (job.kind) {
    case "sort":
      return engine.sortFiles(host.files, MOST_MODEL_BYTES, job.roles);
    case "preview":
      return engine.preview(job.request, host.files);
    case "survey":
      return engine.survey(job.model, host);
    case "compare":
      return engine.compare(job.request, [], host);
    case "size-up":
      return engine.sizeUp(job.request, host);
    case "shard":
      return engine.measureShard(job.request, job.number, job.count, host);
    case "merge":
      return merge(job.request, job.shards, engine, host);
    case "quantize":
      return engine.quantize(job.request, host);
    case "amend":
      return engine.amend(job.request, host);
    case "tune":
      return engine.tune(job.request, host);
    case "audit":
      return engine.audit(job.request, host);
    case "recompute":
      return engine.recompute(job.request, job.plane, host);
  }
}

/** For what C++ cannot catch: the browser refusing memory, or either module aborting. */
function crash(error: unknown, modules: (WasmModule | null)[]): Outcome<never> {
  const message = String(error);
  // An abort does not say why, but a memory that is nearly full does.
  const lacksMemory =
    /out of memory|allocation failed|(could not|cannot|failed to) allocate/i.test(message) ||
    modules.some((module) => module && module.HEAPU8.length > 0.8 * MODULE_BYTES);
  return lacksMemory ? { kind: "out-of-memory" } : { kind: "fault", message };
}

async function answer(job: Job, started: Promise<[Engine, Host]>): Promise<void> {
  let modules: (WasmModule | null)[] = [];
  try {
    const [engine, host] = await started;
    modules = [engine, host.runtime];
    // Replying copies the result, so that too may run out of memory.
    reply(perform(job, engine, host));
  } catch (error) {
    reply(crash(error, modules));
  }
}

onmessage = ({ data: first }: MessageEvent<Start>) => {
  const started = start(first);
  onmessage = ({ data: job }: MessageEvent<Job>) => void answer(job, started);
};
