import { byId } from "../common/dom.ts";
import type { Attempt, Progress } from "../engine/messages.ts";
import { drawCurve } from "./tuning_curve.ts";

/** A rate over less time than this says little. */
const SECONDS_BEFORE_ESTIMATE = 1;

function duration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return `${Math.round(seconds / 60)} min`;
}

export class ProgressBar {
  readonly #box = byId("progress", HTMLElement);
  readonly #bar = byId("progress-bar", HTMLProgressElement);
  readonly #stage = byId("progress-stage", HTMLElement);
  readonly #count = byId("progress-count", HTMLElement);
  readonly #curve = byId("progress-curve", HTMLElement);
  #attempts: Attempt[] = [];
  #stageStart: (Progress & { time: number }) | undefined;

  show(progress: Progress): void {
    const { stage, done, total, attempt } = progress;
    if (attempt) {
      this.#attempts.push(attempt);
      this.#curve.replaceChildren(drawCurve(this.#attempts));
    }
    if (this.#stageStart?.stage !== stage) {
      this.#stageStart = { ...progress, time: performance.now() };
      this.#stage.textContent = stage;
    }
    if (total === 0) {
      this.#bar.removeAttribute("value");
      this.#count.textContent = "";
    } else {
      const seconds = (performance.now() - this.#stageStart.time) / 1000;
      const rate = (done - this.#stageStart.done) / seconds;
      const known = seconds >= SECONDS_BEFORE_ESTIMATE && rate > 0;
      const left = known ? `, about ${duration((total - done) / rate)} left` : "";
      this.#bar.value = done / total;
      this.#count.textContent = `${done} of ${total}${left}`;
    }
    this.#box.hidden = false;
  }

  hide(): void {
    this.#stageStart = undefined;
    this.#attempts = [];
    this.#curve.replaceChildren();
    this.#box.hidden = true;
  }
}
