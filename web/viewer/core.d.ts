// What the bindings in wasm/viewer export and expect. Lengths are in CSS pixels.

declare module "wasm:viewer" {
  export interface Rectangle {
    x: number;
    y: number;
    width: number;
    height: number;
  }

  /** What the controls around the canvas need to know of an analysis. */
  export interface Outline {
    subject: string;
    /** In the order of the written report's cards. */
    findings: { tensors: string[]; args: string[] }[];
    views: string[];
    /** Their titles, by key. */
    metrics: Record<string, string>;
    operators: string[];
    unmatched: number;
    /** Whether it is of one model by itself. */
    isSurvey: boolean;
    isAudit: boolean;
    isRedacted: boolean;
    hasBlocks: boolean;
    /** Whether its nodes are named by their PyTorch modules. */
    hasModules: boolean;
    hasMap: boolean;
  }

  export type Format = "qscope" | "html" | "md" | "csv" | "json" | "map";

  /** A character's picture in device pixels, placed relative to the pen on the baseline. */
  export interface Glyph extends Rectangle {
    advance: number;
    rgba: Uint8Array;
  }

  export interface Fonts {
    regular: Uint8Array;
    medium: Uint8Array;
    /** Draws a character that these two lack. */
    fallback(codePoint: number, size: number): Glyph;
  }

  export interface Frame {
    /** Whether input is still waiting for another frame. */
    unsettled: boolean;
    /** Whether it looks other than the frame before it. */
    hasChanged: boolean;
    /** Whether what lies under the pointer can zoom. */
    zoomsIn: boolean;
    zoomsOut: boolean;
    pansVertically: boolean;
    /** Whether what lies under the pointer has more to show above it, or below it. */
    scrollsUp: boolean;
    scrollsDown: boolean;
    cursor: string;
  }

  export interface Viewer {
    /** These two return why the bundle does not serve, or "". `name` is what they call it. */
    open(bundle: Uint8Array, name: string): string;
    setBaseline(bundle: Uint8Array, name: string): string;
    describe(): Outline;
    /** The selection and the settings, as texts. `set` returns whether the text fits the key. */
    state(): Record<string, string>;
    set(key: string, text: string): boolean;
    /** How many layers pass the search and the filters. */
    matches(): number;

    json(): string;
    /** An HTML fragment, in which the core has escaped every name. */
    writtenReport(): string;
    /** Only "html" needs `viewerPage`, which is the content of viewer.html. */
    export(format: Format, redact: boolean, viewerPage: string): Uint8Array<ArrayBuffer>;

    /** From then on, the viewer may want planes. Each request that is taken must get an answer. */
    allowRecomputing(): void;
    takeRequest(): import("../engine/messages.ts").PlaneRequest | null;
    answer(bundle: Uint8Array): void;
    answerWithFailure(reason: string): void;

    /** What the last frame had in sight: widgets by name, and plots and panels by title. */
    widgets(): Record<string, Rectangle>;
    figures(): Record<string, Rectangle>;

    /** False without WebGL 2. The functions below need it to have succeeded. */
    attach(canvasSelector: string, fonts: Fonts): boolean;
    /** `colour` gives the 0xRRGGBB of a custom property in styles/theme.css. */
    setPalette(colour: (name: string) => number): void;
    /** Works a frame out, which `paint` then puts on the canvas. */
    draw(width: number, height: number, pixelRatio: number, seconds: number): Frame;
    paint(): void;
    movePointer(x: number, y: number): void;
    removePointer(): void;
    pressPointer(down: boolean): void;
    scroll(pixels: number): void;
    magnify(factor: number): void;
    /** Takes a KeyboardEvent's `key`, and returns the panel that shows its effect, or "". */
    pressKey(key: string): string;
  }

  export default function load(settings: { wasmBinary: Uint8Array }): Promise<Viewer>;
}
