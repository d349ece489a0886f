// The page's address: its query may name hosted bundles, and its fragment keeps the view.

import { Explained } from "../common/errors.ts";

export type State = Record<string, string>;

export interface NamedBundle {
  name: string;
  content: Blob;
  /** What the address, or the report that it opens, has it as. */
  addressedAs?: "bundle" | "baseline";
}

export function stateIn(fragment = location.hash.slice(1)): State {
  return Object.fromEntries(new URLSearchParams(fragment));
}

/** What differs from the defaults, as the address's fragment has it. */
export function fragmentOf(state: State, defaults: State): string {
  return String(
    new URLSearchParams(Object.entries(state).filter(([key, text]) => text !== defaults[key])),
  );
}

/** Keeps what differs from the defaults, and adds nothing to the browser's history. */
export function keepInAddress(state: State, defaults: State): void {
  const address = new URL(location.href);
  address.hash = fragmentOf(state, defaults);
  if (address.href !== location.href) history.replaceState(null, "", address);
}

/** A reload should not bring back a hosted bundle that is no longer among those on show. */
export function forgetOtherBundles(...shown: (NamedBundle | undefined)[]): void {
  const address = new URL(location.href);
  for (const parameter of ["bundle", "baseline"]) {
    if (!shown.some((bundle) => bundle?.addressedAs === parameter))
      address.searchParams.delete(parameter);
  }
  if (address.href !== location.href) history.replaceState(null, "", address);
}

/** A copy that outlasts changes to its file. */
export async function inMemory({ name, content }: NamedBundle): Promise<NamedBundle> {
  try {
    return { name, content: new Blob([await content.arrayBuffer()]) };
  } catch {
    throw new Explained(
      `${name}: the browser cannot read it; it may have changed or moved. Add it again.`,
    );
  }
}

/** Nothing if the query does not have the parameter. */
export async function hostedBundle(
  parameter: "bundle" | "baseline",
): Promise<NamedBundle | undefined> {
  const name = new URLSearchParams(location.search).get(parameter);
  if (name === null) return undefined;
  const refuse = (cause: string) => new Explained(`?${parameter}=${name}: ${cause}`);
  if (location.protocol === "file:") {
    throw refuse(
      "a page that is opened from disk may not read other files. Choose the bundle by hand, or serve the folder, as with `python3 -m http.server`.",
    );
  }
  if (
    !URL.canParse(name, location.href) ||
    new URL(name, location.href).origin !== location.origin
  ) {
    throw refuse("this page talks to no server but its own. Give a path relative to the page.");
  }
  try {
    const response = await fetch(name);
    if (!response.ok)
      throw refuse(
        `the server answers ${response.status}. Check the path, which is relative to this page.`,
      );
    return { name, content: await response.blob(), addressedAs: parameter };
  } catch (error) {
    throw error instanceof TypeError
      ? refuse("it could not be fetched. Check the connection.")
      : error;
  }
}
