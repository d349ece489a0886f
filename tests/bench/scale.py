"""Times each command on ten times the samples and ten times the layers, and runs a model of 2.4 GB.

usage: scale.py QUANTSCOPE FOLDER     FOLDER is one that speed_case.py has filled
"""

import sys
import tempfile
from pathlib import Path

from costs import measure

SCRIPTS = Path(__file__).parent
FEW_SAMPLES, FEW_LAYERS = 25, 2_000


def commands(folder: Path, out: Path, *data: object) -> dict[str, list[object]]:
    source, twin = folder / "float.onnx", folder / "quantized.onnx"
    return {
        "compare": ["compare", source, twin, *data, "--no-diagnosis"],
        "calibration": ["quantize", source, *data, "--shard", "1/1", "-o", out],
        "quantize": ["quantize", source, *data, "--no-diagnosis", "-o", out / "q.onnx"],
    }


def graph_commands(folder: Path) -> dict[str, list[object]]:
    source, twin, out = folder / "float.onnx", folder / "quantized.onnx", folder / "out"
    return commands(folder, out, "--samples", 4) | {
        "report": ["report", out / "q.qscope", "-o", out / "report.html"],
        "audit": ["audit", twin, "--target", "tflite"],
        "inspect": ["inspect", twin],
        "dump": ["dump", source, "-o", folder / "dump"],
        "compare with a dump": ["compare", source, folder / "dump"],
        "transform": ["transform", source, "--pass", "simplify", "-o", out / "t.onnx"],
    }


def print_ratios(cli: Path, title: str, *sizes: dict[str, list[object]]) -> None:
    print(f"\n{title:24}{'seconds':^24}{'peak GB':^24}", flush=True)
    for name in sizes[0]:
        small, large = (measure(cli, *size[name], "--quiet")[0] for size in sizes)
        figures = [(small.seconds, large.seconds), (small.gigabytes, large.gigabytes)]
        cells = "".join(f"{a:8.2f}{b:8.2f}{b / a:7.2f}x" for a, b in figures)
        print(f"{name:24}{cells}", flush=True)


def main(cli: Path, case: Path, scratch: Path) -> None:
    data = ("--data", case / "samples", "--samples")
    sizes = [commands(case, scratch, *data, count) for count in (FEW_SAMPLES, 10 * FEW_SAMPLES)]
    print_ratios(cli, f"{FEW_SAMPLES} and {10 * FEW_SAMPLES} samples", *sizes)

    folders = [scratch / str(layers) for layers in (FEW_LAYERS, 10 * FEW_LAYERS)]
    for folder in folders:
        folder.mkdir()
        measure(sys.executable, SCRIPTS / "deep_model.py", folder, folder.name)
    print_ratios(
        cli, " and ".join(each.name for each in folders) + " nodes", *map(graph_commands, folders)
    )

    _, printed = measure(sys.executable, SCRIPTS / "wide_model.py", scratch)
    both = 2 * int(printed) / 1e9
    print(f"\nA model of {both / 2:.1f} GB   seconds  peak GB  against both models in float32")
    for name, command in commands(scratch, scratch / "out", "--samples", 4).items():
        cost, _ = measure(cli, *command, "--quiet")
        print(
            f"{name:20}{cost.seconds:8.1f}{cost.gigabytes:9.2f}{cost.gigabytes / both:7.2f}x",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
