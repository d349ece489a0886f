// The form: the files with their roles, what the user wants done, and its options.

import { byId } from "../common/dom.ts";
import { performOnce } from "../engine/client.ts";
import { MOST_MODEL_BYTES } from "../engine/memory.ts";
import type { DroppedFile, SortedFiles, Values } from "../engine/messages.ts";
import { FileList, isDump } from "./file_list.ts";
import { withBatch } from "./file_set.ts";
import { Fields } from "./option_fields.ts";
import { type Command, COMMANDS } from "./option_table.ts";
import { PreviewBox } from "./preview.ts";
import { likelyCommand, requestFor, requireFiles } from "./requests.ts";
import type { Setup } from "./run.ts";

const PURPOSES: Record<Command, string> = {
  compare: "Find the layer where the candidate leaves the reference, why, and what fixes it.",
  quantize: "Make a quantized model from the reference, calibrated on the inputs.",
  tune: "Try remedies on the candidate, or on a new quantized model, until a goal is met.",
  audit: "See what a chip's importer makes of the quantized model.",
};

export interface FormEvents {
  /** A field has changed, or the files have been sorted. */
  changed(): void;
  /** The user has removed files or changed their roles. */
  needsSorting(): void;
}

export class SetupForm {
  readonly #fieldset = byId("setup", HTMLFieldSetElement);
  readonly #fields = new Fields();
  readonly #preview = new PreviewBox(this.#fields);
  readonly #events: FormEvents;
  readonly #list: FileList;
  /** It is replaced, never changed, as runs keep it. */
  #files: DroppedFile[] = [];
  #filesAreDemo = false;
  #sorted: SortedFiles | undefined;
  /** Until the user chooses, the files do. */
  #chosenCommand: Command | undefined;
  #command: Command = "compare";

  constructor(events: FormEvents) {
    this.#events = events;
    this.#list = new FileList({
      remove: (paths) => {
        const removed = new Set(paths);
        this.#setFiles(this.#files.filter((file) => !removed.has(file.path)));
        events.needsSorting();
      },
      rolesChanged: () => {
        this.#setFiles(this.#files);
        events.needsSorting();
      },
    });
    byId("form", HTMLFormElement).addEventListener("input", ({ target }) => {
      if (target instanceof HTMLInputElement && target.type === "file") return;
      if (target instanceof HTMLInputElement && target.name === "command")
        this.#chosenCommand = COMMANDS.find((command) => command === target.value);
      this.#update();
    });
    this.#fields.offerFiles(undefined);
    this.#showCommand("compare");
  }

  get files(): DroppedFile[] {
    return this.#files;
  }

  get needsSorting(): boolean {
    return !this.#sorted && this.#files.length > 0;
  }

  get isLocked(): boolean {
    return this.#fieldset.disabled;
  }

  set isLocked(isLocked: boolean) {
    this.#fieldset.disabled = isLocked;
  }

  add(files: DroppedFile[]): void {
    if (files.length === 0) return;
    if (this.#filesAreDemo) this.#forgetFiles();
    this.#setFiles(withBatch(this.#files, files));
  }

  /** In place of the files and the options so far. The next files replace them in turn. */
  useDemo(files: DroppedFile[]): void {
    this.#forgetFiles();
    this.#fields.reset();
    this.#chosenCommand = undefined;
    this.#filesAreDemo = true;
    this.#setFiles(files);
  }

  async sort(signal: AbortSignal): Promise<SortedFiles> {
    if (this.#sorted) return this.#sorted;
    if (this.#files.length === 0) this.#forgetFiles();
    const job = { kind: "sort", roles: this.#list.chosenRoles } as const;
    const sorted = (this.#sorted = await performOnce(this.#files, job, signal));
    if (this.#files.length > 0) this.#list.show(sorted);
    this.#fields.offerFiles(sorted);
    this.#update();
    return sorted;
  }

  scrollIntoView(): void {
    this.#list.scrollIntoView();
  }

  request(command: Command, sorted: SortedFiles): Values {
    return requestFor(command, sorted, this.#list.roles(sorted), this.#fields);
  }

  /** Throws if a file is missing. */
  setup(sorted: SortedFiles): Setup {
    const command = this.#command;
    requireFiles(command, sorted);
    return { files: this.#files, command, request: this.request(command, sorted) };
  }

  /** Whether it would start the same job. Without a setup: whether it has no files. */
  matches(setup: Setup | undefined): boolean {
    if (!setup || !this.#sorted) return !setup && this.#files.length === 0;
    const request = this.request(setup.command, this.#sorted);
    return setup.files === this.#files && JSON.stringify(request) === JSON.stringify(setup.request);
  }

  #setFiles(files: DroppedFile[]): void {
    this.#files = files;
    this.#sorted = undefined;
    this.#events.changed();
  }

  #forgetFiles(): void {
    this.#files = [];
    this.#filesAreDemo = false;
    this.#list.clear();
  }

  #showCommand(command: Command): void {
    this.#command = command;
    this.#fields.show(command);
    byId(`command-${command}`, HTMLInputElement).checked = true;
    byId("purpose", HTMLElement).textContent = PURPOSES[command];
    const button = byId("start", HTMLElement);
    button.textContent = command.replace(/^./, (letter) => letter.toUpperCase());
    button.dataset.testid = command === "compare" ? "run" : command;
  }

  #update(): void {
    const sorted = this.#sorted;
    this.#showCommand(this.#chosenCommand ?? likelyCommand(sorted));
    const model = sorted?.reference;
    if (model && !isDump(model) && model.bytes <= MOST_MODEL_BYTES && sorted.data.length > 0) {
      this.#preview.update(this.#files, this.request("compare", sorted));
    } else {
      this.#preview.clear();
    }
    this.#events.changed();
  }
}
