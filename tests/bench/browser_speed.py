"""Times the page beside the CLI, and bare ONNX Runtime Web beside the native library.

usage: browser_speed.py QUANTSCOPE RUNS SAMPLES FOLDER...     folders that speed_case.py has filled

Fails if a goal is missed. Imports nothing large, as costs.py explains.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from costs import Cost, measure

GOAL = 1.3  # the page against the CLI, as a multiple of the web runtime against the native one
WIDE_LAYERS = 8
HERE = Path(__file__).parent
BROWSER = HERE.parent / "browser"


def check(analysis: dict[str, Any], samples: int | None = None) -> None:
    is_whole = not any("out of memory" in warning for warning in analysis["warnings"])
    is_isolated = any(layer["isolated"] for layer in analysis["layers"])
    if not is_whole or not is_isolated or samples not in (None, analysis["samples"]):
        sys.exit("Quantscope did less than the work that it is timed for")


def models_in(folder: Path) -> tuple[Path, Path]:
    return folder / "float.onnx", folder / "quantized.onnx"


def in_cli(cli: Path, *arguments: object, samples: int | None = None) -> Cost:
    cost, output = measure(cli, "compare", *arguments, "--threads", 1, "--json", "--quiet")
    check(json.loads(output), samples)
    return cost


def in_page(*arguments: object, samples: int | None = None) -> tuple[Cost, int]:
    """And the number of workers that it took."""
    result = json.loads(measure("node", BROWSER / "measure_page.ts", *arguments)[1])
    check(result["analysis"], samples)
    return Cost(result["runSeconds"], result["peakBytes"] / 1e9), result["workers"]


def printed_seconds(*command: object) -> float:
    return float(measure(*command)[1].split()[-1])


def run_case(cli: Path, case: Path, runs: int, samples: int, feeds: Path) -> float:
    """Returns the figure that GOAL is for."""
    measure(sys.executable, HERE / "raw_feeds.py", case, samples, feeds)
    models, data = models_in(case), case / "samples"
    flags = ("--samples", samples, "--no-diagnosis")
    turns = []
    # In turns, so that a slow spell of the machine falls on all alike.
    for _ in range(runs):
        native = printed_seconds(sys.executable, HERE / "contenders.py", "both", case, samples, 1)
        web = printed_seconds("node", BROWSER / "measure_runtime.ts", feeds, *models)
        command = in_cli(cli, *models, "--data", data, *flags, samples=samples)
        alone, _ = in_page(*models, data, *flags, "--cores", 1, samples=samples)
        shared, workers = in_page(*models, data, *flags, "--cores", 2, samples=samples)
        turns.append((Cost(native, 0), Cost(web, 0), command, alone, shared))

    names = ["bare, native", "bare, web", "CLI", "page", "page on two cores"]
    costs: dict[str, tuple[Cost, ...]] = dict(zip(names, zip(*turns, strict=True), strict=True))
    seconds = {name: statistics.median(cost.seconds for cost in costs[name]) for name in names}
    runtimes = seconds["bare, web"] / seconds["bare, native"]
    shells = seconds["page"] / seconds["CLI"]
    remarks = {
        "bare, web": f"{runtimes:.2f} x native",
        "page": f"{shells:.2f} x CLI, which is {shells / runtimes:.2f} x the runtimes' ratio",
        "page on two cores": f"{seconds['page on two cores'] / seconds['page']:.2f} x page, "
        f"with {workers} of 2 workers",
    }
    print(f"\n{case.name:20}seconds  peak GB   ({samples} samples; the median time of {runs})")
    for name in names:
        peak = max(cost.gigabytes for cost in costs[name])
        memory = f"{peak:9.2f}" if peak else " " * 9
        print(f"{name:20}{seconds[name]:7.1f}{memory}   {remarks.get(name, '')}", flush=True)
    return shells / runtimes


def run_wide_model(cli: Path, folder: Path) -> None:
    _, size = measure(sys.executable, HERE / "wide_model.py", folder, WIDE_LAYERS)
    print(f"\n{f'A model of {int(size) / 1e6:.0f} MB':24}seconds  peak GB", flush=True)
    for flags in (["--no-diagnosis"], []):
        costs = {"CLI": in_cli(cli, *models_in(folder), *flags), "page": in_page(folder, *flags)[0]}
        for shell, cost in costs.items():
            name = " ".join([shell, *flags])
            print(f"{name:24}{cost.seconds:7.1f}{cost.gigabytes:9.2f}", flush=True)


def main(cli: Path, runs: int, samples: int, cases: list[Path]) -> None:
    missed = []
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch:
            if run_case(cli, case, runs, samples, Path(scratch)) > GOAL:
                missed.append(case.name)
    with tempfile.TemporaryDirectory() as scratch:
        run_wide_model(cli, Path(scratch))
    if missed:
        sys.exit(f"The page is over {GOAL} x the runtimes' ratio on {', '.join(missed)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), [*map(Path, sys.argv[4:])])
