// Makes the written report's cards lead to their layers, and to a trial of their remedies.

import type { Outline } from "wasm:viewer";

import { element } from "../common/dom.ts";

const MOST_LAYERS = 8;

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
    if (tryFix && remedies.length > 0)
      actions.append(
        button("Try this fix", "primary", "try-fix", () => tryFix(remedies, tensors[0])),
      );
    for (const tensor of tensors.slice(0, MOST_LAYERS))
      actions.append(button(tensor, "layer", "finding-layer", () => select(tensor)));
    if (tensors.length > MOST_LAYERS) actions.append(`and ${tensors.length - MOST_LAYERS} more`);
    card.append(actions);

    const [first] = tensors;
    card.addEventListener("click", () => {
      // Whoever has just marked some text wants to copy it.
      if (first !== undefined && getSelection()?.isCollapsed) select(first);
    });
  }
}
