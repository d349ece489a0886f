import type { Fonts, Glyph } from "wasm:viewer";

import { payloadBytes } from "../common/payloads.ts";

let loaded: Promise<Fonts> | undefined;

/** Names may be in any script: the browser knows which of the system's fonts has the character. */
function drawGlyph(codePoint: number, size: number): Glyph {
  const character = String.fromCodePoint(codePoint);
  const cell = Math.ceil(size * 3);
  const context = new OffscreenCanvas(cell, cell).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("the browser has no 2D canvas");
  context.font = `${size}px sans-serif`;
  context.fillStyle = "white";

  const metrics = context.measureText(character);
  const left = Math.ceil(metrics.actualBoundingBoxLeft) + 1;
  const ascent = Math.ceil(metrics.actualBoundingBoxAscent) + 1;
  const width = Math.max(1, left + Math.ceil(metrics.actualBoundingBoxRight) + 1);
  const height = Math.max(1, ascent + Math.ceil(metrics.actualBoundingBoxDescent) + 1);
  context.fillText(character, left, ascent);
  const rgba = new Uint8Array(context.getImageData(0, 0, width, height).data.buffer);
  return { x: -left, y: -ascent, width, height, advance: metrics.width, rgba };
}

async function load(): Promise<Fonts> {
  const [regular, medium] = await Promise.all([
    payloadBytes("font-regular"),
    payloadBytes("font-medium"),
  ]);
  document.fonts.add(new FontFace("Roboto", regular, { weight: "400" }));
  document.fonts.add(new FontFace("Roboto", medium, { weight: "500 700" }));
  return { regular, medium, fallback: drawGlyph };
}

/** Roboto for the canvas. The first call also gives it to the HTML. */
export function loadFonts(): Promise<Fonts> {
  return (loaded ??= load());
}
