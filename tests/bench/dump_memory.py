"""Measures the peak memory of comparing a large dump, in the CLI and in the page.

usage: dump_memory.py QUANTSCOPE GIGABYTES

Fails if a comparison takes 500 MB or more. Imports nothing large, as costs.py explains.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from costs import Cost, measure

LIMIT_GB = 0.5
HERE = Path(__file__).parent

Outcome = tuple[Cost, dict[str, Any]]


def in_cli(cli: Path, reference: Path, candidate: Path) -> Outcome:
    cost, output = measure(cli, "compare", reference, candidate, "--json", "--quiet")
    return cost, json.loads(output)


def in_page(reference: Path, candidate: Path) -> Outcome:
    _, output = measure("node", HERE.parent / "browser/measure_page.ts", reference, candidate)
    result = json.loads(output)
    return Cost(result["seconds"], result["peakBytes"] / 1e9), result["analysis"]


def check(analysis: dict[str, Any], layers: int, faulty: str | None) -> None:
    close = [row for row in analysis["layers"] if row["accumulated"]["sqnr_db"] > 10]
    if len(close) < layers or (faulty and analysis["first_divergence"] != faulty):
        sys.exit("Quantscope did less than the work that it is measured for")


def main(cli: Path, gigabytes: float) -> None:
    if shutil.disk_usage(tempfile.gettempdir()).free < 2.2e9 * gigabytes:
        sys.exit(
            f"{tempfile.gettempdir()} lacks room for two dumps of {gigabytes:g} GB; set TMPDIR"
        )
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        _, written = measure(sys.executable, HERE / "large_dump.py", scratch, gigabytes)
        layers, faulty = written.decode().split()
        for reference in ("model.onnx", "golden"):
            sides = (Path(scratch, reference), Path(scratch, "board"))
            for shell in ("CLI", "page"):
                row = f"{shell}: board against {reference}"
                print(row, file=sys.stderr, flush=True)
                costs[row], analysis = in_cli(cli, *sides) if shell == "CLI" else in_page(*sides)
                # Only a model can be replayed.
                check(analysis, int(layers), faulty if reference == "model.onnx" else None)

    print(f"\nDumps of {gigabytes:g} GB each: one inference of {layers} layers\n")
    for row, cost in costs.items():
        print(f"{row:32}{cost.seconds:6.0f} s{cost.gigabytes * 1000:6.0f} MB")
    if any(cost.gigabytes >= LIMIT_GB for cost in costs.values()):
        sys.exit(f"A comparison took {LIMIT_GB * 1000:.0f} MB or more")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
