// What pack.ts embeds in the HTML: gzip in base64, in script elements that the browser never runs.

import { byId } from "./dom.ts";

export type PayloadName =
  | "viewer-wasm"
  | "font-regular"
  | "font-medium"
  | "worker-script"
  | "engine-wasm"
  | "runtime-script"
  | "runtime-wasm"
  | "demo-index"
  | "demo-content";

const unpacked = new Map<PayloadName, Promise<Blob>>();

/** The bytes that a script element holds in base64. */
export async function decode(id: string): Promise<Blob> {
  // Fetching a data: URL is the fast decoder that every browser has.
  const base64 = byId(id, HTMLScriptElement).text;
  return (await fetch(`data:application/octet-stream;base64,${base64}`)).blob();
}

async function unpack(name: PayloadName): Promise<Blob> {
  const packed = await decode(`payload-${name}`);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).blob();
}

/** Unpacked on first use. */
export function payload(name: PayloadName): Promise<Blob> {
  const content = unpacked.get(name) ?? unpack(name);
  unpacked.set(name, content);
  return content;
}

export async function payloadBytes(name: PayloadName): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await (await payload(name)).arrayBuffer());
}
