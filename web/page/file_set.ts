import type { DroppedFile } from "../engine/messages.ts";

/** A file's name, without its folder and its extension. */
export function stemOf(path: string): string {
  return path.replace(/^.*\/|\.[^./]*$/g, "");
}

export function sizeText(bytes: number): string {
  const megabytes = bytes / 1e6;
  return megabytes < 1 ? `${Math.ceil(megabytes * 1000)} kB` : `${megabytes.toFixed(1)} MB`;
}

function isSameFile(a: Blob, b: Blob): boolean {
  return (
    a instanceof File && b instanceof File && a.size === b.size && a.lastModified === b.lastModified
  );
}

/**
 * The files so far, and then a new batch. Two models are often both called model.onnx, so a batch
 * with a path that is taken goes into a numbered folder, whole, to keep weights by their model.
 */
export function withBatch(files: DroppedFile[], batch: DroppedFile[]): DroppedFile[] {
  const all = new Map(files.map(({ path, content }) => [path, content]));
  const fits = (folder: string, { path, content }: DroppedFile) => {
    const holder = all.get(folder + path);
    return !holder || isSameFile(holder, content);
  };
  const firstFolderFor = (group: DroppedFile[]) => {
    for (let number = 1; ; number += 1) {
      const folder = number === 1 ? "" : `(${number})/`;
      if (group.every((file) => fits(folder, file))) return folder;
    }
  };

  const folder = firstFolderFor(batch);
  for (const file of batch) {
    // Paths may also clash within a batch, when it was gathered from several folders.
    all.set((fits(folder, file) ? folder : firstFolderFor([file])) + file.path, file.content);
  }
  return Array.from(all, ([path, content]) => ({ path, content }));
}
