import { fromBase64 } from "../common/payloads.ts";
import type { DroppedFile } from "../engine/messages.ts";
import { inMemory, type NamedBundle } from "../viewer/address.ts";

/** Where a zip archive has the name of its first entry. */
const NAME_OFFSET = 30;
const FIRST_ENTRY = "manifest.json";

/** Those of a report.html: its baseline, if it has one, and then its own. */
async function bundlesInReport({ path, content }: DroppedFile): Promise<NamedBundle[]> {
  const html = await content.text().catch(() => "");
  const names = { baseline: `${path}, its earlier analysis`, bundle: path };
  const bundles: NamedBundle[] = [];
  for (const [id, name] of Object.entries(names)) {
    const base64 = new RegExp(`<script id="${id}" [^>]*>([A-Za-z0-9+/=]+)<`).exec(html)?.[1];
    if (base64) bundles.push({ name, content: await fromBase64(base64) });
  }
  return bundles;
}

async function bundlesIn(file: DroppedFile): Promise<NamedBundle[]> {
  const { path, content } = file;
  if (/\.html?$/i.test(path)) return bundlesInReport(file);
  // Some sites take a bundle only when it is called .zip.
  const name = content.slice(NAME_OFFSET, NAME_OFFSET + FIRST_ENTRY.length);
  const isBundle =
    /\.qscope$/i.test(path) ||
    (/\.zip$/i.test(path) && (await name.text().catch(() => "")) === FIRST_ENTRY);
  return isBundle ? [await inMemory({ name: path, content })] : [];
}

/** The bundles, oldest first, and the other files. A report beside a bundle is taken for its copy. */
export async function separateBundles(
  files: DroppedFile[],
): Promise<[NamedBundle[], DroppedFile[]]> {
  const found = await Promise.all(
    files.map(async (file) => ({ ...file, bundles: await bundlesIn(file) })),
  );
  const age = ({ content }: DroppedFile) => (content instanceof File ? content.lastModified : 0);
  const holders = found.filter(({ bundles }) => bundles.length > 0).sort((a, b) => age(a) - age(b));
  const paths = new Set(holders.map(({ path }) => path));
  const isCopy = (path: string) =>
    /\.html$/.test(path) &&
    paths.has(path.replace(/report\.html$/, "analysis.qscope").replace(/\.html$/, ".qscope"));
  return [
    holders.flatMap(({ path, bundles }) => (isCopy(path) ? [] : bundles)),
    files.filter(({ path }) => !paths.has(path)),
  ];
}
