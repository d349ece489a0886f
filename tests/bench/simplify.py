"""Times `transform --pass simplify` beside onnxslim, from file to file, and counts what is left.

usage: simplify.py QUANTSCOPE RUNS MODEL...
"""

import contextlib
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
import onnxslim

GOAL = 1 / 3


def count(graph: onnx.GraphProto, op_type: str | None = None) -> int:
    """Without Constant nodes, which only say what an initializer would."""
    own = sum(node.op_type == (op_type or node.op_type) != "Constant" for node in graph.node)
    return own + sum(count(each.g, op_type) for node in graph.node for each in node.attribute)


def run(*command: object) -> None:
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)


def slim_in_process(model: Path, out: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        onnxslim.slim(str(model), str(out))


def median_seconds(contenders: list[Callable[[], None]], runs: int) -> list[float]:
    """They take turns."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(runs):
        for contender, own in zip(contenders, times, strict=True):
            began = time.perf_counter()
            contender()
            own.append(time.perf_counter() - began)
    return [statistics.median(each) for each in times]


def main(cli: str, runs: int, models: list[Path], folder: Path) -> None:
    ours, theirs = folder / "ours.onnx", folder / "theirs.onnx"
    print(f"{'':22}{'nodes':^20}{'norms':^10}{'seconds':^30}")
    print(f"{'':22} given  ours  slim  given ours    ours  command  library   ratio")
    totals = [0.0] * 3
    for model in models:
        seconds = median_seconds(
            [
                partial(run, cli, "transform", model, "--pass", "simplify", "-o", ours, "--quiet"),
                partial(run, Path(sys.executable).with_name("onnxslim"), model, theirs),
                partial(slim_in_process, model, theirs),
            ],
            runs,
        )
        totals = [a + b for a, b in zip(totals, seconds, strict=True)]
        graphs = [onnx.load(each).graph for each in (model, ours, theirs)]
        counts = [*map(count, graphs), *(count(each, "BatchNormalization") for each in graphs[:2])]
        figures = "".join(f"{each:6}" for each in counts) + "".join(
            f"{each:9.2f}" for each in seconds
        )
        print(f"{model.stem:22}{figures}{seconds[0] / seconds[1]:8.2f}", flush=True)
    print(
        f"{'all':52}" + "".join(f"{each:9.2f}" for each in totals) + f"{totals[0] / totals[1]:8.2f}"
    )
    if totals[0] > GOAL * totals[1]:
        sys.exit("That is over a third of onnxslim's time.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], int(sys.argv[2]), [*map(Path, sys.argv[3:])], Path(scratch))
