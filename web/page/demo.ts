import { payload } from "../common/payloads.ts";
import type { DroppedFile } from "../engine/messages.ts";

/** Where each file of assets/demo lies in the payload that holds them all. */
export type DemoIndex = { path: string; start: number; end: number }[];

export async function demoFiles(): Promise<DroppedFile[]> {
  const [index, content] = await Promise.all([payload("demo-index"), payload("demo-content")]);
  const entries = JSON.parse(await index.text()) as DemoIndex;
  return entries.map(({ path, start, end }) => ({ path, content: content.slice(start, end) }));
}
