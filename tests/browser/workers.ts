// Sets what the page takes the machine for, and watches its workers. Call these before it opens.

import type { Page } from "@playwright/test";

import type { Job, Start } from "../../web/engine/messages.ts";

declare global {
  interface Window {
    jobsPosted: string[];
  }
}

export async function pretendMachine(
  page: Page,
  machine: { hardwareConcurrency: number; deviceMemory?: number },
): Promise<void> {
  await page.addInitScript((properties) => {
    for (const [name, value] of Object.entries(properties)) {
      Object.defineProperty(navigator, name, { value, configurable: true });
    }
  }, machine);
}

/** The worker that is given the shard `doomed` fails, as one does whose script throws. */
export async function recordJobs(page: Page, doomed?: number): Promise<void> {
  await page.addInitScript((number) => {
    window.jobsPosted = [];
    window.Worker = class extends Worker {
      override postMessage(message: Job | Start): void {
        window.jobsPosted.push(message.kind);
        if (message.kind !== "shard" || message.number !== number) super.postMessage(message);
        else this.dispatchEvent(new ErrorEvent("error", { message: "doomed" }));
      }
    };
  }, doomed);
}

/** The kinds of those that run samples or join them, since the last call. */
export async function jobsPosted(page: Page): Promise<string[]> {
  const kinds = await page.evaluate(() => window.jobsPosted.splice(0));
  return kinds.filter((kind) => ["compare", "shard", "merge"].includes(kind));
}
