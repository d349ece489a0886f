// Joins the viewer to its canvas. Emscripten's GLFW would take the whole page's keys and draw
// without pause; this takes the canvas's input alone, and draws only when something has changed.

import type { Frame, Rectangle, Viewer } from "wasm:viewer";

import { inBackground } from "../common/background.ts";
import { Explained, showError } from "../common/errors.ts";
import { onThemeChange, themeColour } from "../common/theme.ts";
import { Touches } from "./touch.ts";

/** Dear ImGui lays a frame out from the sizes in the one before, so a change takes a few. */
const FRAMES_TO_SETTLE = 3;
const WHEEL_LINE_PIXELS = 32;
const SCROLL_PAUSE_MS = 400;
const WHEEL_PIXELS_TO_DOUBLE = 240;
/** A pinch comes as the wheel with Ctrl, in far smaller steps. */
const PINCH_PIXELS_TO_DOUBLE = 80;
/** So that a saved picture is sharp in print and on any screen. */
const LEAST_PICTURE_RATIO = 2;

/**
 * Dear ImGui reads WebGL's state before each frame, to restore it after. So the answers never change,
 * yet asking makes the page wait until the graphics card has finished the frame before.
 */
function rememberState(gl: WebGL2RenderingContext): void {
  const ask = gl.getParameter.bind(gl);
  const answers = new Map<GLenum, unknown>();
  gl.getParameter = (name): unknown => {
    if (!answers.has(name)) answers.set(name, ask(name));
    return answers.get(name);
  };
}

export class Canvas {
  readonly #element: HTMLCanvasElement;
  readonly #viewer: Viewer;
  readonly #onSettled: () => void;
  #framesLeft = 0;
  #lastFrame: Frame | undefined;
  #isStale = false;
  #framesDrawn = 0;
  #drawingMs = 0;
  #scrolledAt = -Infinity;

  constructor(element: HTMLCanvasElement, viewer: Viewer, onSettled: () => void) {
    this.#element = element;
    this.#viewer = viewer;
    this.#onSettled = onSettled;
    const gl = element.getContext("webgl2");
    if (gl) rememberState(gl);
    this.#followColourScheme();
    this.#followSize();
    this.#followPixelRatio();
    this.#followPointer();
    this.#followWheel();
    element.addEventListener("webglcontextlost", () => {
      showError(
        new Explained("The browser took WebGL away from the charts. Reload the page to see them."),
      );
    });
  }

  /** How many frames were drawn so far, and how long that took. */
  get effort(): { frames: number; drawingMs: number } {
    return { frames: this.#framesDrawn, drawingMs: this.#drawingMs };
  }

  redraw(): void {
    const drawing = this.#framesLeft > 0;
    this.#framesLeft = FRAMES_TO_SETTLE;
    if (!drawing) inBackground(this.#drawUntilSettled());
  }

  /** Scrolls the page no further than it takes to show that part of the canvas. */
  scrollIntoView({ y, height }: Rectangle): void {
    const covered = parseFloat(getComputedStyle(this.#element).scrollMarginTop);
    const top = this.#element.getBoundingClientRect().top + y;
    scrollBy(0, Math.min(top - covered, Math.max(top + height - innerHeight, 0)));
  }

  /** Part of the canvas as a PNG file. */
  picture({ x, y, width, height }: Rectangle): Promise<Blob> {
    const ratio = Math.max(devicePixelRatio, LEAST_PICTURE_RATIO);
    const copy = new OffscreenCanvas(width * ratio, height * ratio);
    this.#viewer.removePointer();
    // The drawing is only there to be read until the browser next paints.
    for (let frame = 0; frame < FRAMES_TO_SETTLE; frame += 1) this.#draw(ratio);
    this.#viewer.paint();
    copy.getContext("2d")?.drawImage(this.#element, -x * ratio, -y * ratio);
    this.redraw();
    return copy.convertToBlob();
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

  #draw(ratio = devicePixelRatio): Frame | undefined {
    const element = this.#element;
    // The pixels that it covers: with one more or less, the browser would stretch and blur it.
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const across = Math.round(right * ratio) - Math.round(left * ratio);
    const down = Math.round(bottom * ratio) - Math.round(top * ratio);
    if (across === 0 || down === 0) return undefined;
    // Setting a canvas's size reallocates it, even to the size that it has.
    if (element.width !== across) element.width = across;
    if (element.height !== down) element.height = down;

    const start = performance.now();
    this.#lastFrame = this.#viewer.draw(across / ratio, down / ratio, ratio, start / 1000);
    this.#isStale ||= this.#lastFrame.hasChanged;
    // The first frames of all are laid out from sizes that are not known yet.
    if (this.#isStale && this.#framesDrawn >= FRAMES_TO_SETTLE - 1) {
      this.#viewer.paint();
      this.#isStale = false;
    }
    this.#drawingMs += performance.now() - start;
    this.#framesDrawn += 1;
    element.style.cursor = this.#lastFrame.cursor;
    return this.#lastFrame;
  }

  #followColourScheme(): void {
    const apply = () => {
      this.#viewer.setPalette(themeColour);
      this.redraw();
    };
    onThemeChange(apply);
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
    const letGo = () => {
      this.#viewer.removePointer();
      this.#viewer.pressPointer(false);
    };
    const touches = new Touches(this.#element, this.#viewer, letGo);
    this.#on("touchstart", (event) => touches.start(event));
    this.#on("touchmove", (event) => touches.move(event, this.#lastFrame));
    this.#on("touchend", (event) => touches.end(event));
    this.#on("pointermove", (event) => {
      if (event.isPrimary && !touches.holdsPointer)
        this.#viewer.movePointer(event.offsetX, event.offsetY);
    });
    this.#on("pointerleave", () => {
      this.#viewer.removePointer();
    });
    this.#on("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      this.#element.setPointerCapture(event.pointerId);
      // Dear ImGui takes a press only on what it has seen hovered, and a touch never hovers.
      this.#viewer.movePointer(event.offsetX, event.offsetY);
      this.#draw();
      this.#viewer.pressPointer(true);
    });
    this.#on("pointerup", () => {
      this.#viewer.pressPointer(false);
    });
    // The browser has taken a touch for scrolling the page.
    this.#on("pointercancel", letGo);
  }

  /** The wheel scrolls the page, unless what is under the pointer can zoom or scroll that way. */
  #followWheel(): void {
    addEventListener("scroll", ({ timeStamp }) => (this.#scrolledAt = timeStamp));
    this.#on("wheel", (event) => {
      const frame = this.#lastFrame;
      const pixels =
        event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS);
      const scrolls = pixels < 0 ? frame?.scrollsUp : frame?.scrollsDown;
      // A plot that passes under the pointer must not catch a panel that is being scrolled.
      const goesOn = event.timeStamp - this.#scrolledAt < SCROLL_PAUSE_MS;
      const zooms = (pixels < 0 ? frame?.zoomsIn : frame?.zoomsOut) && !goesOn;
      if (zooms || (event.ctrlKey && frame?.zoomsIn)) {
        event.preventDefault();
        const toDouble = event.ctrlKey ? PINCH_PIXELS_TO_DOUBLE : WHEEL_PIXELS_TO_DOUBLE;
        this.#viewer.magnify(2 ** (-pixels / toDouble));
        return;
      }
      this.#scrolledAt = event.timeStamp;
      if (!scrolls || event.ctrlKey) return;
      event.preventDefault();
      this.#viewer.scroll(pixels);
    });
  }
}
