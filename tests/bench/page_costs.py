"""Measures the page's files, and the reports of ResNet-50 and of a model of 5,000 layers.

usage: page_costs.py QUANTSCOPE WORKLOAD

Fails if a figure misses its goal.
"""

import json
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from costs import measure

PREPARATION = "--preprocess crop --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375"

HERE = Path(__file__).parent
LAYERS = 5000


@dataclass
class Figure:
    what: str
    value: float
    unit: str
    limit: float | None = None

    @property
    def misses(self) -> bool:
        return self.limit is not None and self.value >= self.limit

    def __str__(self) -> str:
        goal = f"goal: under {self.limit:g}" if self.limit else ""
        return f"{self.what:52}{self.value:8.2f} {self.unit:3} {goal}{' MISSED' * self.misses}"


def megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6


def opening_and_drawing(name: str, folder: Path) -> tuple[list[Figure], list[Figure]]:
    page, bundle = folder / "report.html", folder / "analysis.qscope"
    times = json.loads(measure("node", HERE.parent / "browser/measure_report.ts", page, bundle)[1])
    opening = [
        Figure(f"{name}: bundle", megabytes(bundle), "MB", 3),
        Figure(f"{name}: report less its bundle", megabytes(page) - megabytes(bundle), "MB", 2),
        Figure(f"{name}: interactive", times["interactiveMs"] / 1000, "s", 1),
        Figure(
            f"{name}: against loading it without scripts",
            times["interactiveMs"] / times["floorMs"],
            "x",
        ),
    ]
    drawing = [
        Figure(f"{name}: a frame of {view}", ms, "ms", 8) for view, ms in times["frames"].items()
    ]
    return opening, [*drawing, Figure(f"{name}: frames while idle", times["idleFrames"], "", 1)]


def main(cli: Path, workload: Path) -> None:
    def compare(models: Path, output: Path, *flags: object) -> int:
        pair = models / "float.onnx", models / "quantized.onnx"
        printed = measure(cli, "compare", *pair, *flags, "-o", output, "--json", "--quiet")[1]
        return len(json.loads(printed)["layers"])

    figures = [Figure("the whole page", megabytes(cli.parents[1] / "web/index.html"), "MB", 9)]
    with tempfile.TemporaryDirectory() as scratch:
        resnet, deep = Path(scratch, "resnet"), Path(scratch, "deep")
        compare(workload, resnet, "--data", workload / "photos", *PREPARATION.split())
        opening, drawing = opening_and_drawing("ResNet-50", resnet)
        figures += opening + drawing
        measure(sys.executable, HERE / "deep_model.py", scratch, LAYERS)
        if compare(Path(scratch), deep) < LAYERS:
            sys.exit("Quantscope did less than the work that it is measured for")
        opening, drawing = opening_and_drawing(f"{LAYERS} layers", deep)
        # The goals for opening are those of an ordinary model.
        figures += [replace(figure, limit=None) for figure in opening] + drawing
    print("", *figures, sep="\n")
    if any(figure.misses for figure in figures):
        sys.exit("A goal was missed")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
