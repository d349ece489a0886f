// The ways in which files reach the page: the two pickers, and dropping.

import { inBackground } from "../common/background.ts";
import { byId } from "../common/dom.ts";
import { Explained } from "../common/errors.ts";
import type { DroppedFile } from "../engine/messages.ts";

export interface Intake {
  isOpen(): boolean;
  receive(files: DroppedFile[]): void;
}

async function* entriesOf(folder: FileSystemDirectoryEntry): AsyncGenerator<FileSystemEntry> {
  const reader = folder.createReader();
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>(reader.readEntries.bind(reader));
    if (batch.length === 0) return;
    yield* batch;
  }
}

async function filesUnderEntry(entry: FileSystemEntry): Promise<DroppedFile[]> {
  if (entry.isFile) {
    const file = entry as FileSystemFileEntry;
    return [{ path: entry.fullPath.slice(1), content: await new Promise(file.file.bind(file)) }];
  }
  const found: Promise<DroppedFile[]>[] = [];
  for await (const child of entriesOf(entry as FileSystemDirectoryEntry)) {
    found.push(filesUnderEntry(child));
  }
  return (await Promise.all(found)).flat();
}

async function filesUnderHandle(handle: FileSystemHandle, path: string): Promise<DroppedFile[]> {
  if (handle instanceof FileSystemFileHandle) return [{ path, content: await handle.getFile() }];
  const found: Promise<DroppedFile[]>[] = [];
  for await (const child of (handle as FileSystemDirectoryHandle).values()) {
    found.push(filesUnderHandle(child, `${path}/${child.name}`));
  }
  return (await Promise.all(found)).flat();
}

/** Only Chromium has handles, and on file:// it reads a folder through them alone. */
interface Item extends DataTransferItem {
  getAsFileSystemHandle?(): Promise<FileSystemHandle | null>;
}

async function filesIn(item: Item): Promise<DroppedFile[]> {
  // An item is emptied when its event ends, so nothing may be awaited before its last use.
  const entry = item.webkitGetAsEntry();
  const file = item.getAsFile();
  if (!entry?.isDirectory) return file ? [{ path: file.name, content: file }] : [];
  try {
    const handle = await item.getAsFileSystemHandle?.();
    return await (handle ? filesUnderHandle(handle, handle.name) : filesUnderEntry(entry));
  } catch {
    throw new Explained(
      `${entry.name}: the browser does not let this page read a dropped folder. ` +
        "Use “Choose a folder” instead.",
    );
  }
}

function acceptPicks(id: string, intake: Intake): void {
  const input = byId(id, HTMLInputElement);
  input.addEventListener("change", () => {
    const files = Array.from(input.files ?? []);
    input.value = ""; // so that picking the same files again is a change
    intake.receive(
      files.map((file) => ({ path: file.webkitRelativePath || file.name, content: file })),
    );
  });
}

function acceptDrops(intake: Intake): void {
  const highlight = (on: boolean) => document.body.classList.toggle("dragging", on);
  window.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = intake.isOpen() ? "copy" : "none";
    highlight(intake.isOpen());
  });
  window.addEventListener("dragleave", () => highlight(false));
  window.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    highlight(false);
    inBackground(
      Promise.all(Array.from(event.dataTransfer.items, filesIn)).then((found) => {
        intake.receive(found.flat());
      }),
    );
  });
}

export function acceptFiles(intake: Intake): void {
  acceptPicks("files", intake);
  acceptPicks("folder", intake);
  acceptDrops(intake);
}
