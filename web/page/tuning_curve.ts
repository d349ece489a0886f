// Accuracy against cost, with a point for each model that `tune` has tried.

import { element } from "../common/dom.ts";
import type { Attempt } from "../engine/messages.ts";
import { sizeText } from "./file_set.ts";
import type { Curve } from "./run.ts";

function percent(share: number): string {
  return `${Number((100 * share).toPrecision(2))}%`;
}

function describe({ summary, sqnrDb, figure, wideShare, bytes }: Attempt, place: number): string {
  const ofGoal = figure === null ? "" : `, the goal's figure ${Number(figure.toPrecision(3))}`;
  return `Attempt ${place + 1}: ${summary}. ${sqnrDb.toFixed(1)} dB${ofGoal}; ${percent(wideShare)} over 8 bits, ${sizeText(bytes)}`;
}

/** Without `choice` the search is still going on, and the points cannot be clicked. */
export function drawCurve(
  attempts: readonly Attempt[],
  choice?: Omit<Curve, "attempts">,
): HTMLElement {
  const heights = attempts.map(({ sqnrDb }) => sqnrDb);
  const [low, high] = [Math.floor(Math.min(...heights)), Math.floor(Math.max(...heights)) + 1];
  const widest = Math.max(0.01, ...attempts.map(({ wideShare }) => wideShare));
  const points = attempts.map((attempt, place) => {
    const title = describe(attempt, place);
    const point = element("button", {
      type: "button",
      className: "link point",
      title,
      ariaLabel: title,
      ariaCurrent: String(place === choice?.chosen),
      disabled: !choice || place === choice.chosen,
      onclick: () => choice?.make(place),
    });
    point.style.left = percent(attempt.wideShare / widest);
    point.style.bottom = percent((attempt.sqnrDb - low) / (high - low));
    return point;
  });
  const ends = (className: string, ...labels: string[]) =>
    element("div", { className }, ...labels.map((label) => element("span", {}, label)));
  const caption = choice
    ? "The models that were tried, on the search's samples. Click one to make and measure it."
    : "The models tried so far.";
  const curve = element(
    "figure",
    { className: "curve" },
    ends("heights", `${high} dB`, `${low} dB`),
    element("div", { className: "points" }, ...points),
    ends("widths", "0%", "Multiply-adds over 8 bits", percent(widest)),
    element("figcaption", { className: "hint" }, caption),
  );
  curve.dataset.testid = choice ? "curve" : "live-curve";
  return curve;
}
