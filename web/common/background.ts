import { showError } from "./errors.ts";

const pending = new Set<Promise<unknown>>();

/** Lets work go on by itself: `idle` waits for it, and its failure is shown. */
export function inBackground(work: Promise<unknown>): void {
  const settled = work.catch(showError).finally(() => pending.delete(settled));
  pending.add(settled);
}

/** Resolves when no work or redraw is pending. */
export async function idle(): Promise<void> {
  while (pending.size > 0) await Promise.all(pending);
}
