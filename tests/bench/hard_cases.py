"""Diagnoses and tunes models that ONNX Runtime's quantizer spoils, and scores them on other photos.

usage: hard_cases.py QUANTSCOPE CORPUS VIT.onnx RESNETS [NAME...]
"""

import json
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import version_converter
from onnxruntime import quantization

from accuracy_steps import outputs_of
from workload import MEAN, STD, Reader, cropped, letterboxed

Outputs = NDArray[np.float64]


def anchors_kept(expected: Outputs, actual: Outputs) -> float:
    rows = (each.reshape(-1, 85) for each in (expected, actual))
    wanted, found = (each[:, 4] * each[:, 5:].max(1) > 0.3 for each in rows)
    return float(found[wanted].mean())


def agreement(expected: Outputs, actual: Outputs) -> float:
    return float(np.mean(expected.argmax(1) == actual.argmax(1)))


@dataclass(frozen=True)
class Case:
    model: Path
    prepare: Callable[[Path], NDArray[np.floating]]
    score: Callable[[Outputs, Outputs], float]
    goal: str | None  # none for a sound twin, which must get no finding
    per_channel: bool = True


def timed(*command: object) -> tuple[Any, float]:
    """The analysis, whether or not a goal is met, and the minutes that it took."""
    began = time.perf_counter()
    words = [*map(str, command), "--json", "--quiet"]
    printed = subprocess.run(words, stdout=subprocess.PIPE, check=False).stdout
    return json.loads(printed), (time.perf_counter() - began) / 60


def run_case(case: Case, cli: str, photos: list[Path], folder: Path) -> None:
    inputs = np.stack([case.prepare(photo).transpose(2, 0, 1)[None] for photo in photos])
    inputs = np.ascontiguousarray(inputs, np.float32)
    seen, unseen = inputs[::3], np.delete(inputs, np.s_[::3], axis=0)
    source, twin, tuned = (folder / f"{name}.onnx" for name in ("source", "twin", "tuned"))
    model = onnx.load(case.model)
    # Older opsets have no scale for each channel.
    is_old = model.opset_import[0].version < 13
    onnx.save(version_converter.convert_version(model, 13) if is_old else model, source)
    feeds = Reader({model.graph.input[0].name: each} for each in seen)
    quantization.quantize_static(source, twin, feeds, per_channel=case.per_channel)
    np.save(folder / "seen.npy", seen)
    sides = case.model, twin, "--data", folder / "seen.npy"

    analysis, minutes = timed(cli, "compare", *sides)
    print(f"  compare, {minutes:.1f} min:")
    for finding in analysis["findings"]:
        proof = finding["proof"]
        print(f"    {finding['cause']}: {proof['before_db']:.1f} to {proof['after_db']:.1f} dB")
    if not case.goal:
        print(f"    {analysis['verdict']['summary']}")
        return
    analysis, minutes = timed(cli, "tune", *sides, "--goal", case.goal, "-o", tuned)
    [cost] = [each["cost"] for each in analysis["tuning"]["curve"] if each["chosen"]]
    print(f"  tune, {minutes:.1f} min: {cost['wide_share']:.1%} of the multiply-adds over 8 bits")
    print(f"    {analysis['verdict']['summary']}")
    expected = outputs_of(case.model, unseen)
    before, after = (case.score(expected, outputs_of(each, unseen)) for each in (twin, tuned))
    print(f"  {case.score.__name__} on {len(unseen)} other photos: {before:.3f} to {after:.3f}")


def main(cli: str, corpus: Path, vit: Path, resnets: Path, names: list[str]) -> None:
    logging.disable(logging.WARNING)  # advice to optimize the graph first
    cases = {
        "efficientnet": Case(
            corpus / "derived/efficientnet_lite0.onnx",
            lambda photo: (cropped(photo) - 127) / 128,
            agreement,
            "top1_agreement>=0.98",
            per_channel=False,
        ),
        "yolox": Case(
            corpus / "float/yolox_nano.onnx", letterboxed, anchors_kept, "agreement>=0.9"
        ),
        "vit": Case(
            vit, lambda photo: cropped(photo) / 127.5 - 1, agreement, "top1_agreement>=0.95"
        ),
    }
    for name in ("resnet18", "resnet50"):
        model = resnets / f"{name}.onnx"
        cases[name] = Case(model, lambda photo: (cropped(photo) - MEAN) / STD, agreement, None)
    for name in names or cases:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            run_case(cases[name], cli, sorted(corpus.glob("imagenet300/*.jpg")), Path(folder))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), Path(sys.argv[4]), sys.argv[5:])
