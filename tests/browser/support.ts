import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";

export interface Figures {
  sqnr_db: number;
}

export interface Layer {
  tensor: string;
  candidate_tensor: string;
  op_type: string;
  inputs: string[];
  shape: number[];
  accumulated: Figures & { mismatches: number };
  isolated: Figures;
  impact: Figures | null;
}

/** The part of `--json` that these tests read. */
export interface Analysis {
  verdict: { status: string; summary: string };
  gaps: { kind: string }[];
  samples: number;
  outputs: (Figures & { name: string; top1_agreement: number; kl: number; wer: number })[];
  accuracy: { reference: number; candidate: number } | null;
  layers: Layer[];
  unmatched: { side: string; name: string; reason: string }[];
  weights: (Figures & { tensor: string })[];
  first_divergence: string | null;
  worst_samples: { index: number; name: string }[];
  warnings: string[];
  findings: { cause: string; tensors: string[]; proof: { before_db: number; after_db: number } }[];
  audit: { tensor: string; rule: string }[];
  target: { name: string } | null;
}

const root = join(import.meta.dirname, "../..");
export const BUILD = join(root, "build");
export const PAGE = join(BUILD, "web/index.html");
export const VIEWER = join(BUILD, "web/viewer.html");

const folder = join(root, "assets/demo");
export const demo = {
  folder,
  float: join(folder, "float.onnx"),
  quantized: join(folder, "quantized.onnx"),
  images: join(folder, "images"),
  labels: join(folder, "labels.txt"),
  firstImages: (count: number) =>
    readdirSync(join(folder, "images"))
      .sort()
      .slice(0, count)
      .map((name) => join(folder, "images", name)),
};

/** For `Driver.pick`: a file that is not on disk. */
export function fileOf(name: string, buffer: Buffer) {
  return { name, buffer, mimeType: "application/octet-stream" };
}

/** What it prints. */
export function runCli(...flags: string[]): string {
  return execFileSync(join(BUILD, "bin/quantscope"), [...flags, "--quiet"], {
    encoding: "utf8",
    maxBuffer: 1e9,
  });
}

export function compareInCli(...flags: string[]): Analysis {
  return JSON.parse(runCli("compare", ...flags, "--json")) as Analysis;
}
