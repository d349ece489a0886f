import { byId } from "../common/dom.ts";
import type { Progress } from "../engine/messages.ts";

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
  #stageStart: (Progress & { time: number }) | undefined;

  show(progress: Progress): void {
    const { stage, done, total } = progress;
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

  scrollIntoView(): void {
    this.#box.scrollIntoView({ block: "nearest" });
  }

  hide(): void {
    this.#stageStart = undefined;
    this.#box.hidden = true;
  }
}
