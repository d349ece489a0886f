import { hostedBundle, type NamedBundle, stateIn } from "./address.ts";
import type { Workspace } from "./workspace.ts";

/** What a report holds in its own file. */
export interface Embedded {
  bundle?: NamedBundle | undefined;
  baseline?: NamedBundle | undefined;
  /** The view in which it was exported, as a fragment of an address. */
  place?: string;
  /** Whether the page has the bundle's written report already. */
  isWritten?: boolean;
}

/**
 * Opens what the address names, or else what the page holds, in the view that the address keeps.
 * Returns whether there was anything to open.
 */
export async function openAddress(workspace: Workspace, own: Embedded = {}): Promise<boolean> {
  const [hosted, hostedBaseline] = await Promise.all([
    hostedBundle("bundle"),
    // A baseline that cannot be fetched is told of once the bundle is on show.
    hostedBundle("baseline").catch((error: unknown) => error as Error),
  ]);
  const { bundle, baseline, place, isWritten }: Embedded = hosted ? { bundle: hosted } : own;
  if (!bundle) return false;
  const state = stateIn(location.hash ? undefined : place);
  const earlier = hostedBaseline instanceof Error ? undefined : (hostedBaseline ?? baseline);
  await workspace.open(bundle, { baseline: earlier, place: state, isWritten });
  if (hostedBaseline instanceof Error) throw hostedBaseline;
  await workspace.restore(state);
  return true;
}
