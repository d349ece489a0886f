// Makes the written report's cards lead to their layers, and to a trial of their remedies.

import type { Outline } from "wasm:viewer";

import { inBackground } from "../common/background.ts";
import { element } from "../common/dom.ts";

const MOST_LAYERS = 2;

export interface FindingActions {
  select: (tensor: string) => void;
  /** Takes the values of --remedy, and the layer to show. Only while the models and the data are at hand. */
  tryFix: ((remedies: string[], layer?: string) => void) | undefined;
}

function button(label: string, className: string, testId: string, act: () => void): HTMLElement {
  const created = element("button", { type: "button", className }, label);
  created.dataset.testid = testId;
  created.addEventListener("click", (event) => {
    event.stopPropagation();
    act();
  });
  return created;
}

/** Flags and configs are for pasting, so they take no room until they are asked for. */
function foldCode(card: HTMLElement): void {
  for (const code of card.querySelectorAll<HTMLElement>("dd.qs-code")) {
    const label = code.previousElementSibling;
    const text = code.textContent;
    const summary = element("summary", {}, label?.textContent ?? "");
    // A page that is served without TLS has no clipboard.
    if (isSecureContext) {
      const copy = button("Copy", "link", "copy", () =>
        inBackground(navigator.clipboard.writeText(text).then(() => (copy.textContent = "Copied"))),
      );
      summary.append(" ", copy);
    }
    const onclick = (event: Event) => event.stopPropagation();
    card.append(
      element("details", { onclick }, summary, element("div", { className: "qs-code" }, text)),
    );
    label?.remove();
    code.remove();
  }
}

export function enlivenFindings(
  report: HTMLElement,
  findings: Outline["findings"],
  { select, tryFix }: FindingActions,
): void {
  const cards = report.querySelectorAll<HTMLElement>("[data-testid=finding]");
  for (const [index, card] of cards.entries()) {
    const { tensors = [], args = [] } = findings[index] ?? {};
    const actions = element("div", { className: "actions" });
    const remedies = args.filter((_, at) => args[at - 1] === "--remedy");
    if (tryFix && remedies.length > 0) {
      const trial = button("Try this fix", "primary", "try-fix", () =>
        tryFix(remedies, tensors[0]),
      );
      if (index === 0) trial.ariaKeyShortcuts = "t";
      actions.append(trial);
    }
    for (const tensor of tensors.slice(0, MOST_LAYERS))
      actions.append(
        Object.assign(
          button(tensor, "layer", "finding-layer", () => select(tensor)),
          { title: tensor },
        ),
      );
    if (tensors.length > MOST_LAYERS) actions.append(`and ${tensors.length - MOST_LAYERS} more`);
    foldCode(card);
    card.querySelector("h4")?.after(actions);

    const [first] = tensors;
    card.addEventListener("click", () => {
      // Whoever has just marked some text wants to copy it.
      if (first !== undefined && getSelection()?.isCollapsed) select(first);
    });
  }
}
