"""Times `quantscope compare` beside bare inference and ONNX Runtime's qdq_loss_debug.

usage: side_by_side.py QUANTSCOPE WORKLOAD RUNS

Imports nothing large: on Linux, a child's peak memory starts out at its parent's.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
PHOTOS = 64
PEER_PHOTOS = 16  # it keeps every activation, which comes to 0.4 GB a photo
PREPARATION = "--preprocess crop --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375"

LEGEND = """
floor           loads both models and runs them for their outputs alone, a photo on each core. The
                int8 model runs as the ONNX standard defines it, as it does in Quantscope.
floor, fused    the same with Q/DQ nodes fused into integer kernels, as a deployed model runs.
quantscope      the whole process: decoding, accumulated and isolated error, weights, channels,
                histograms and JSON.
with diagnosis  also the ladder and impact, as by default.
qdq_loss_debug  accumulated error and each quantizer's own, on all cores; not its weight comparison.

Ratios are to the floor on the same photos. All rows but Quantscope's leave Python's start and the
decoding of photos out of their time, and include Python and the decoded photos in their memory."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    cpu_seconds: float = 0


def measure(*command: object) -> tuple[Cost, bytes]:
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if code := os.waitstatus_to_exitcode(status):
        sys.exit(f"{' '.join(words)} exited with {code}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e9, usage.ru_utime + usage.ru_stime), output


def yardstick(name: str, workload: Path, photos: int) -> Cost:
    script = Path(__file__).with_name("contenders.py")
    cost, seconds = measure(sys.executable, script, name, workload, photos, CORES)
    return Cost(float(seconds), cost.gigabytes)


def quantscope(cli: Path, flags: list[str], workload: Path, photos: int) -> Cost:
    models = (workload / "float.onnx", workload / "quantized.onnx")
    data = ("--data", workload / "photos", "--samples", photos, *PREPARATION.split(), *flags)
    cost, output = measure(cli, "compare", *models, *data, "--threads", CORES, "--json", "--quiet")
    analysis = json.loads(output)
    if analysis["samples"] != photos or not any(layer["isolated"] for layer in analysis["layers"]):
        sys.exit("Quantscope did less than the work that it is timed for")
    return cost


def print_table(costs: dict[tuple[str, int], list[Cost]]) -> None:
    seconds = {row: statistics.median(c.seconds for c in runs) for row, runs in costs.items()}
    peak = {row: max(c.gigabytes for c in runs) for row, runs in costs.items()}
    print(f"{'':16}photos  seconds   (min-max)   ms/photo  x floor  peak GB  x floor")
    for row, runs in costs.items():
        name, photos = row
        floor = ("floor", photos)
        spread = f"({min(c.seconds for c in runs):.1f}-{max(c.seconds for c in runs):.1f})"
        print(
            f"{name:16}{photos:6}{seconds[row]:9.2f}{spread:^15}"
            f"{1000 * seconds[row] / photos:8.0f}{seconds[row] / seconds[floor]:9.2f}"
            f"{peak[row]:9.2f}{peak[row] / peak[floor]:9.2f}"
        )


def main(cli: Path, workload: Path, runs: int) -> None:
    rows: dict[tuple[str, int], Callable[[Path, int], Cost]] = {
        ("floor", PHOTOS): partial(yardstick, "floor"),
        ("floor, fused", PHOTOS): partial(yardstick, "fused"),
        ("quantscope", PHOTOS): partial(quantscope, cli, ["--no-diagnosis"]),
        ("with diagnosis", PHOTOS): partial(quantscope, cli, []),
        ("floor", PEER_PHOTOS): partial(yardstick, "floor"),
        ("quantscope", PEER_PHOTOS): partial(quantscope, cli, ["--no-diagnosis"]),
        ("qdq_loss_debug", PEER_PHOTOS): partial(yardstick, "qdq_loss_debug"),
    }
    costs: dict[tuple[str, int], list[Cost]] = {row: [] for row in rows}
    # In turns, so that a slow spell of the machine falls on all alike.
    for run in range(1, runs + 1):
        for (name, photos), contender in rows.items():
            print(f"run {run} of {runs}: {name}, {photos} photos", file=sys.stderr, flush=True)
            costs[name, photos].append(contender(workload, photos))
    print(f"\nResNet-50 and its int8 Q/DQ twin on {CORES} cores; the median time of {runs}\n")
    print_table(costs)
    print(LEGEND)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
