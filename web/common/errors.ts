import { byId } from "./dom.ts";

/** A failure whose message is written for the user. Any other error is our own fault. */
export class Explained extends Error {}

export function explain(error: unknown): string {
  if (error instanceof Explained) return error.message;
  return `Quantscope failed through a fault of its own. Please report this: ${String(error)}`;
}

export function showError(error: unknown): void {
  const box = byId("error", HTMLElement);
  box.textContent = explain(error);
  box.hidden = false;
  box.scrollIntoView({ block: "nearest" });
}

export function clearError(): void {
  const box = byId("error", HTMLElement);
  box.textContent = "";
  box.hidden = true;
}
