// Gives a finger to what lies under it, if that can follow, and otherwise leaves it to the page.

import type { Frame, Viewer } from "wasm:viewer";

/** A finger that moves less than this is tapping. */
const LEAST_TRAVEL = 5;

/** A drag is the viewer's own, as with a mouse. A scroll is of a panel. */
type Gesture = "drag" | "scroll" | "pinch" | "page";

function gestureFor(frame: Frame, right: number, down: number): Gesture {
  const isSideways = Math.abs(right) > Math.abs(down);
  if (frame.pansVertically || frame.cursor.endsWith("resize") || (isSideways && frame.zoomsIn))
    return "drag";
  return !isSideways && (down > 0 ? frame.scrollsUp : frame.scrollsDown) ? "scroll" : "page";
}

/** The middle between the fingers, and how far apart they are. */
function spreadOf({ touches }: TouchEvent): { x: number; y: number; distance: number } {
  const [first, second = first] = touches;
  if (!first || !second) return { x: 0, y: 0, distance: 0 };
  return {
    x: (first.clientX + second.clientX) / 2,
    y: (first.clientY + second.clientY) / 2,
    distance: Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY),
  };
}

export class Touches {
  readonly #element: HTMLElement;
  readonly #viewer: Viewer;
  /** Lets go of the pointer away from any widget, so that none is clicked. */
  readonly #letGo: () => void;
  #gesture: Gesture | undefined;
  #last = { x: 0, y: 0, distance: 0 };

  constructor(element: HTMLElement, viewer: Viewer, letGo: () => void) {
    this.#element = element;
    this.#viewer = viewer;
    this.#letGo = letGo;
  }

  /** Whether the fingers' pointer events are not meant for the viewer. */
  get holdsPointer(): boolean {
    return this.#gesture === "scroll" || this.#gesture === "pinch";
  }

  /** When a finger comes down. */
  start(event: TouchEvent): void {
    this.#last = spreadOf(event);
    this.#gesture = undefined;
  }

  move(event: TouchEvent, frame: Frame | undefined): void {
    const now = spreadOf(event);
    const [right, down] = [now.x - this.#last.x, now.y - this.#last.y];
    if (!this.#gesture && event.touches.length > 1) this.#begin(frame?.zoomsIn ? "pinch" : "page");
    if (!this.#gesture) {
      if (!frame || Math.hypot(right, down) < LEAST_TRAVEL) return;
      this.#begin(gestureFor(frame, right, down));
    }
    if (this.#gesture === "page") return;
    if (event.cancelable) event.preventDefault();
    if (this.#gesture === "scroll") this.#viewer.scroll(-down);
    if (this.#gesture === "pinch" && now.distance > 0 && this.#last.distance > 0)
      this.#viewer.magnify(now.distance / this.#last.distance);
    this.#last = now;
  }

  /** When a finger is lifted. */
  end(event: TouchEvent): void {
    if (event.touches.length === 0) this.#gesture = undefined;
  }

  #begin(gesture: Gesture): void {
    this.#gesture = gesture;
    if (!this.holdsPointer) return;
    this.#letGo();
    const { left, top } = this.#element.getBoundingClientRect();
    this.#viewer.movePointer(this.#last.x - left, this.#last.y - top);
  }
}
