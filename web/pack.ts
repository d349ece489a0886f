// Packs everything into two files that work from file://:
//   index.html   the whole page, with the engine, ONNX Runtime Web and the demo
//   viewer.html  the viewer alone, whose markers the CLI replaces to make report.html
//
// Usage: node pack.ts MODULES_FOLDER FONTS_FOLDER OPTIONS_JSON OUTPUT_FOLDER

import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";

import { buildSync } from "esbuild";
import { gzip } from "libdeflate";
import subsetFont from "subset-font";

import manifest from "../package.json" with { type: "json" };
import { toBase85 } from "./common/base85.ts";
import type { PayloadName } from "./common/payloads.ts";
import type { DemoIndex } from "./page/demo.ts";

type Payloads = Partial<Record<PayloadName, Buffer | string>>;

/** Its output is 4% smaller than the best of zlib. */
const SMALLEST = 12;

const [modules, fonts, options, output] = process.argv.slice(2);
if (!modules || !fonts || !options || !output)
  throw new Error("usage: node pack.ts MODULES FONTS OPTIONS OUTPUT");

const source = (path: string) => join(import.meta.dirname, path);
const sourceText = (path: string) => readFileSync(source(path), "utf8");
const packageFile = (name: string) => readFileSync(new URL(import.meta.resolve(name)));
const wasmAliases = {
  "wasm:engine": join(modules, "engine.cjs"),
  "wasm:viewer": join(modules, "viewer.cjs"),
};

const optionTable = (JSON.parse(readFileSync(options, "utf8")) as { page: object }).page;

function bundle(entry: string): string {
  const { outputFiles } = buildSync({
    entryPoints: [source(entry)],
    bundle: true,
    minify: true,
    write: false,
    target: ["chrome123", "firefox122", "safari17.5"],
    alias: wasmAliases,
    define: {
      ONNX_RUNTIME_VERSION: JSON.stringify(manifest.dependencies["onnxruntime-web"]),
      OPTION_TABLE: JSON.stringify(optionTable),
    },
  });
  return outputFiles.map((file) => file.text).join("");
}

/** Latin letters, punctuation and signs. The page takes other characters from the system's fonts. */
function latinPartOf(font: string): Promise<Buffer> {
  const from = (first: number, last: number) =>
    Array.from({ length: last - first + 1 }, (_, i) => first + i);
  const characters = String.fromCodePoint(...from(0x20, 0x17f), ...from(0x2010, 0x2265), 0xfffd);
  return subsetFont(readFileSync(font), characters, { noHinting: true, noLayoutClosure: true });
}

function demoPayloads(folder: string): Payloads {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /\.(onnx|png|txt)$/.test(entry.name))
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)).replaceAll(sep, "/"))
    .sort();
  const files = paths.map((path) => ({ path, bytes: readFileSync(join(folder, path)) }));
  let end = 0;
  const index: DemoIndex = files.map(({ path, bytes }) => ({
    path,
    start: end,
    end: (end += bytes.length),
  }));
  return {
    "demo-index": JSON.stringify(index),
    "demo-content": Buffer.concat(files.map(({ bytes }) => bytes)),
  };
}

function dataElement(id: string, content: string): string {
  return `<script id="${id}" type="application/octet-stream">${content}</script>\n`;
}

function embed(payloads: Payloads): string {
  return Object.entries(payloads)
    .map(([name, content]) =>
      dataElement(`payload-${name}`, toBase85(gzip(Buffer.from(content), SMALLEST))),
    )
    .join("");
}

/** It names no host, so the browser itself refuses every request to another server. */
function securityPolicy(script: string): string {
  const hash = createHash("sha256").update(script).digest("base64");
  return [
    "default-src 'none'",
    `script-src 'sha256-${hash}' 'wasm-unsafe-eval' blob:`,
    "worker-src blob:",
    "style-src 'unsafe-inline'",
    "img-src data:",
    "connect-src data: 'self'", // for ?bundle=
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
}

interface Parts {
  script: string;
  style: string;
  setup: string;
  report: string;
  payloads: string;
}

function assemble({ script, style, ...parts }: Parts): string {
  const logo = sourceText("logo.svg");
  const slots: Record<string, string> = {
    ...parts,
    policy: `<meta http-equiv="Content-Security-Policy" content="${securityPolicy(script)}" />`,
    icon: `<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(logo)}" />`,
    logo,
    actions: sourceText("viewer/actions.html"),
    workspace: sourceText("viewer/workspace.html"),
    style: `<style>${style}</style>`,
    script: `<script>${script}</script>`,
  };
  return sourceText("shell.html").replace(/<!--slot:(\w+)-->/g, (slot, name: string) => {
    if (slots[name] === undefined) throw new Error(`shell.html: nothing fills ${slot}`);
    return slots[name];
  });
}

const PAYLOADS_PLACE = "\0";
const viewerHalves = assemble({
  script: bundle("viewer/main.ts"),
  style: bundle("styles/viewer.css"),
  setup: "",
  report: "<!--quantscope:report-->",
  payloads:
    PAYLOADS_PLACE +
    ["bundle", "baseline", "place"]
      .map((id) => dataElement(id, `<!--quantscope:${id}-->`))
      .join(""),
}).split(PAYLOADS_PLACE);

const viewerPayloads = embed({
  "viewer-wasm": readFileSync(join(modules, "viewer.wasm")),
  "viewer-page": JSON.stringify(viewerHalves),
  "font-regular": await latinPartOf(join(fonts, "Roboto-Regular.ttf")),
  "font-medium": await latinPartOf(join(fonts, "Roboto-Medium.ttf")),
});
const enginePayloads = embed({
  "worker-script": bundle("engine/worker.ts"),
  "engine-wasm": readFileSync(join(modules, "engine.wasm")),
  "runtime-script": packageFile("onnxruntime-web/ort-wasm-simd-threaded.mjs"),
  "runtime-wasm": packageFile("onnxruntime-web/ort-wasm-simd-threaded.wasm"),
  ...demoPayloads(source("../assets/demo")),
});

mkdirSync(output, { recursive: true });
writeFileSync(
  join(output, "index.html"),
  assemble({
    script: bundle("page/main.ts"),
    style: bundle("styles/page.css"),
    setup: sourceText("page/setup.html"),
    report: "",
    payloads: viewerPayloads + enginePayloads,
  }),
);
writeFileSync(join(output, "viewer.html"), viewerHalves.join(viewerPayloads));
