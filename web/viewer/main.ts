// The script of viewer.html, in which the CLI puts a written report and its bundle.

import { inBackground } from "../common/background.ts";
import { byId } from "../common/dom.ts";
import { Explained } from "../common/errors.ts";
import { fromBase64 } from "../common/payloads.ts";
import { offerThemes } from "../common/theme.ts";
import type { NamedBundle } from "./address.ts";
import { openAddress } from "./hosted.ts";
import { Workspace } from "./workspace.ts";

/** Empty while the element still holds its marker. */
function embedded(id: string): string {
  const { text } = byId(id, HTMLScriptElement);
  return text.startsWith("<") ? "" : text;
}

async function bundleIn(id: "bundle" | "baseline", name: string): Promise<NamedBundle | undefined> {
  const base64 = embedded(id);
  return base64 ? { name, content: await fromBase64(base64), addressedAs: id } : undefined;
}

async function start(workspace: Workspace): Promise<void> {
  // It has to outlast the written report, which Swap replaces.
  const index = document.querySelector(".qs-index");
  if (index) document.querySelector(".masthead h1")?.after(index);
  const own = {
    bundle: await bundleIn("bundle", "This report's data"),
    baseline: await bundleIn("baseline", "This report's earlier analysis"),
    place: embedded("place"),
    isWritten: byId("report", HTMLElement).childElementCount > 0,
  };
  if (await openAddress(workspace, own)) return;
  throw new Explained("This viewer holds no analysis. Name a hosted one with ?bundle=PATH.");
}

const workspace = new Workspace();
Object.assign(window, { quantscope: workspace.hooks() });
offerThemes();
inBackground(start(workspace));
