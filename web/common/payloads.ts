// What pack.ts embeds in the HTML: gzip in base85, in script elements that the browser never runs.

import { fromBase85 } from "./base85.ts";
import { byId } from "./dom.ts";

export type PayloadName =
  | "viewer-wasm"
  | "viewer-page"
  | "font-regular"
  | "font-medium"
  | "worker-script"
  | "engine-wasm"
  | "runtime-script"
  | "runtime-wasm"
  | "demo-index"
  | "demo-content";

const unpacked = new Map<PayloadName, Promise<Blob>>();

export async function fromBase64(base64: string): Promise<Blob> {
  const decoder = Uint8Array as { fromBase64?(text: string): Uint8Array<ArrayBuffer> };
  if (decoder.fromBase64) return new Blob([decoder.fromBase64(base64)]);
  // Older browsers have no faster way than to fetch a data: URL.
  return (await fetch(`data:application/octet-stream;base64,${base64}`)).blob();
}

async function unpack(name: PayloadName): Promise<Blob> {
  const packed = new Blob([fromBase85(byId(`payload-${name}`, HTMLScriptElement).text)]);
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

/** Those of viewer.html, which both pages have. */
export const VIEWER_PAYLOADS = [
  "viewer-wasm",
  "viewer-page",
  "font-regular",
  "font-medium",
] as const;

/** viewer.html, put together again from the text around its payloads and from ours. */
export async function viewerPage(): Promise<string> {
  const halves = JSON.parse(await (await payload("viewer-page")).text()) as string[];
  const elements = VIEWER_PAYLOADS.map(
    (name) => byId(`payload-${name}`, HTMLScriptElement).outerHTML,
  );
  return halves.join(elements.join("\n") + "\n");
}
