// Joins the viewer to its canvas. Emscripten's GLFW would take the whole page's keys and draw
// without pause; this takes the canvas's input alone, and draws only when something has changed.

import type { Frame, Viewer } from "wasm:viewer";

import { inBackground } from "../common/background.ts";
import { Explained, showError } from "../common/errors.ts";

/** Dear ImGui lays a frame out from the sizes in the one before, so a change takes a few. */
const FRAMES_TO_SETTLE = 3;
const WHEEL_LINE_PIXELS = 32;

export class Canvas {
  readonly #element: HTMLCanvasElement;
  readonly #viewer: Viewer;
  readonly #onSettled: () => void;
  #framesLeft = 0;
  #lastFrame: Frame | undefined;
  #framesDrawn = 0;

  constructor(element: HTMLCanvasElement, viewer: Viewer, onSettled: () => void) {
    this.#element = element;
    this.#viewer = viewer;
    this.#onSettled = onSettled;
    this.#followColourScheme();
    this.#followSize();
    this.#followPixelRatio();
    this.#followPointer();
    this.#followWheel();
    this.#followKeys();
    element.addEventListener("webglcontextlost", () => {
      showError(
        new Explained("The browser took WebGL away from the charts. Reload the page to see them."),
      );
    });
  }

  get framesDrawn(): number {
    return this.#framesDrawn;
  }

  redraw(): void {
    const drawing = this.#framesLeft > 0;
    this.#framesLeft = FRAMES_TO_SETTLE;
    if (!drawing) inBackground(this.#drawUntilSettled());
  }

  async #drawUntilSettled(): Promise<void> {
    try {
      while (this.#framesLeft > 0) {
        await new Promise(requestAnimationFrame);
        this.#framesLeft = this.#draw()?.unsettled ? FRAMES_TO_SETTLE : this.#framesLeft - 1;
      }
    } finally {
      this.#framesLeft = 0;
    }
    this.#onSettled();
  }

  #draw(): Frame | undefined {
    const element = this.#element;
    const { width, height } = element.getBoundingClientRect();
    if (width === 0 || height === 0) return undefined;
    // Setting a canvas's size reallocates it, even to the size that it has.
    const across = Math.round(width * devicePixelRatio);
    const down = Math.round(height * devicePixelRatio);
    if (element.width !== across) element.width = across;
    if (element.height !== down) element.height = down;

    this.#lastFrame = this.#viewer.draw(width, height, devicePixelRatio, performance.now() / 1000);
    this.#framesDrawn += 1;
    element.style.cursor = this.#lastFrame.cursor;
    return this.#lastFrame;
  }

  #followColourScheme(): void {
    const apply = () => {
      const style = getComputedStyle(document.documentElement);
      this.#viewer.setPalette((name) =>
        parseInt(style.getPropertyValue(`--${name}`).trim().slice(1), 16),
      );
      this.redraw();
    };
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", apply);
    apply();
  }

  #followSize(): void {
    new ResizeObserver(() => {
      this.redraw();
    }).observe(this.#element);
  }

  #followPixelRatio(): void {
    const onChange = () => {
      this.#followPixelRatio();
      this.redraw();
    };
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", onChange, {
      once: true,
    });
  }

  #on<Type extends keyof HTMLElementEventMap>(
    type: Type,
    handle: (event: HTMLElementEventMap[Type]) => void,
  ): void {
    const listener = (event: HTMLElementEventMap[Type]) => {
      handle(event);
      this.redraw();
    };
    this.#element.addEventListener(type, listener, { passive: false });
  }

  #followPointer(): void {
    this.#on("pointermove", (event) => {
      this.#viewer.movePointer(event.offsetX, event.offsetY);
    });
    this.#on("pointerleave", () => {
      this.#viewer.removePointer();
    });
    this.#on("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.#element.setPointerCapture(event.pointerId);
      // Dear ImGui takes a press only on what it has seen hovered, and a touch never hovers.
      this.#viewer.movePointer(event.offsetX, event.offsetY);
      this.#draw();
      this.#viewer.pressPointer(true);
    });
    this.#on("pointerup", () => {
      this.#viewer.pressPointer(false);
    });
    // The browser has taken a touch for scrolling: let go away from any widget, so none is clicked.
    this.#on("pointercancel", () => {
      this.#viewer.removePointer();
      this.#viewer.pressPointer(false);
    });
  }

  /** The wheel scrolls the page, unless what is under the pointer can scroll that way. */
  #followWheel(): void {
    this.#on("wheel", (event) => {
      const frame = this.#lastFrame;
      const scrolls = event.deltaY < 0 ? frame?.scrollsUp : frame?.scrollsDown;
      if (!scrolls || event.ctrlKey) return;
      event.preventDefault();
      const inLines = event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL;
      this.#viewer.scroll(event.deltaY * (inLines ? WHEEL_LINE_PIXELS : 1));
    });
  }

  #followKeys(): void {
    this.#on("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (this.#viewer.pressKey(event.key)) event.preventDefault();
    });
  }
}
