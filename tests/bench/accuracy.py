"""Quantizes three classifiers with Quantscope and its peers, and scores them on unseen photos.

usage: accuracy.py QUANTSCOPE CORPUS RESNET18.onnx [XSLIM_PYTHON]

Imports nothing large: on Linux, a child's peak memory starts out at its parent's.
"""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from costs import CORES, Cost, measure

HELPER = Path(__file__).with_name("accuracy_steps.py")
XSLIM, OURS, OURS_TUNED = "XSlim", "Quantscope", "Quantscope, level 3"


@dataclass(frozen=True)
class Case:
    title: str
    model: Path
    preparation: str  # a key of accuracy_steps.PREPARATIONS
    flags: tuple[str, ...] = ()  # XSlim has neither of them


def contenders(case: Case, cli: Path, xslim: Path | None, folder: Path) -> dict[str, list[object]]:
    """Each command writes the folder's quantized.onnx."""
    out, samples = folder / "quantized.onnx", folder / "calibration.txt"
    peer = [sys.executable, HELPER, "onnxruntime", case.model, folder]
    commands: dict[str, list[object]] = {"ONNX Runtime, min/max": [*peer, "MinMax", *case.flags]}
    if not case.flags:
        commands["ONNX Runtime, percentile"] = [*peer, "Percentile"]
    if xslim and not case.flags:
        inputs = [{"file_type": "npy", "data_list_path": str(samples)}]
        config = {"calibration_parameters": {"input_parameters": inputs}}
        (folder / "xslim.json").write_text(json.dumps(config))
        flags = ["-c", folder / "xslim.json", "-i", case.model, "-o", out]
        commands[XSLIM] = [xslim, "-m", "xslim", *flags]
    flags = [*case.flags, "--no-diagnosis", "--quiet"]
    ours = [cli, "quantize", case.model, "--data", samples, *flags, "-o", out]
    return commands | {OURS: ours, OURS_TUNED: [*ours, "--finetune-level", 3]}


def run_case(case: Case, cli: Path, corpus: Path, xslim: Path | None) -> None:
    costs: dict[str, Cost] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        photos = corpus / "imagenet300"
        _, top1 = measure(
            sys.executable, HELPER, "prepare", case.model, folder, photos, case.preparation
        )
        print(f"\n{case.title}: top-1 in float {float(top1):.1%}")
        print(f"{'':26}SQNR dB  agreement   top-1  seconds  CPU seconds  peak GB")
        for name, command in contenders(case, cli, xslim, folder).items():
            cost = costs[name] = measure(*command)[0]
            _, scores = measure(sys.executable, HELPER, "score", folder / "quantized.onnx", folder)
            (folder / "quantized.onnx").unlink()
            sqnr_db, agreement, accuracy = json.loads(scores)
            print(
                f"{name:26}{sqnr_db:7.1f}{agreement:11.3f}{accuracy:8.1%}"
                f"{cost.seconds:9.1f}{cost.cpu_seconds:13.1f}{cost.gigabytes:9.2f}",
                flush=True,
            )
    for name in (OURS, OURS_TUNED) if XSLIM in costs else ():
        ours, theirs = costs[name], costs[XSLIM]
        print(
            f"{name} against XSlim: time {ours.seconds / theirs.seconds:.3f}, "
            f"CPU time {ours.cpu_seconds / theirs.cpu_seconds:.3f}, "
            f"memory {ours.gigabytes / theirs.gigabytes:.2f}"
        )


def main(cli: Path, corpus: Path, resnet18: Path, xslim: Path | None = None) -> None:
    efficientnet = corpus / "derived/efficientnet_lite0.onnx"
    print(f"Calibrated on every third photo and scored on the others, on {CORES} cores")
    for case in (
        Case("EfficientNet-Lite0", efficientnet, "efficientnet"),
        Case("ResNet-18", resnet18, "imagenet"),
        Case("SqueezeNet", corpus / "derived/squeezenet_fp32.onnx", "caffe"),
        Case("EfficientNet-Lite0, per tensor", efficientnet, "efficientnet", ("--per-tensor",)),
        Case("ResNet-18, 4-bit weights", resnet18, "imagenet", ("--weights", "int4")),
    ):
        run_case(case, cli, corpus, xslim)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
