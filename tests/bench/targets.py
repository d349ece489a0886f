"""Audits and fixes a Q/DQ EfficientNet-Lite0 for several targets, and times their simulation.

usage: targets.py QUANTSCOPE TARGETS_BENCH CORPUS
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import accuracy_steps
from costs import measure

TARGETS = (
    "tidl-symmetric",
    "tidl-pow2",
    "tidl-asymmetric",
    "dpu",
    "spacemit",
    "tflite",
    "x86-avx2",
)


def main(cli: Path, stopwatch: Path, corpus: Path) -> None:
    original = corpus / "derived/efficientnet_lite0.onnx"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        given, fixed, unseen = (
            folder / name for name in ("quantized.onnx", "fixed.onnx", "unseen.npy")
        )
        print("Top-1 in float: ", end="")
        accuracy_steps.prepare(original, folder, str(corpus / "imagenet300"), "efficientnet")
        accuracy_steps.quantize_in_onnxruntime(original, folder, "MinMax")
        np.save(unseen, np.concatenate(np.load(folder / "scoring.npz")["inputs"]))

        def sqnr_db(model: Path, target: str) -> float:
            flags = ("--data", unseen, "--target", target, "--json", "--quiet")
            analysis = json.loads(measure(cli, "compare", original, model, *flags)[1])
            return float(analysis["outputs"][0]["sqnr_db"])

        standard = sqnr_db(given, "onnx")
        print(f"Against the float model on unseen photos; as ONNX defines it, {standard:.1f} dB")
        print(f"{'':18}changes  imported dB  fixed dB  seconds to fix")
        for target in TARGETS:
            flags = ("--target", target, "--data", folder / "calibration.txt", "--fix", fixed)
            cost, analysis = measure(cli, "audit", given, *flags, "--json", "--quiet")
            print(
                f"{target:18}{len(json.loads(analysis)['audit']):7}{sqnr_db(given, target):13.1f}"
                f"{sqnr_db(fixed, target):10.1f}{cost.seconds:16.0f}",
                flush=True,
            )
        subprocess.run([stopwatch, original, given], check=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
