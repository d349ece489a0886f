"""Times onnx_simplify beside onnxslim, in memory and as commands, and counts the nodes left.

usage: simplify.py QUANTSCOPE PASSES_BENCH RUNS MODEL...
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import onnx
import onnxslim

from costs import measure

GOAL = 1 / 3


def count(graph: onnx.GraphProto, op_type: str | None = None) -> int:
    """Without Constant nodes, which only say what an initializer would."""
    own = sum(node.op_type == (op_type or node.op_type) != "Constant" for node in graph.node)
    return own + sum(count(each.g, op_type) for node in graph.node for each in node.attribute)


def slim_in_memory(path: Path) -> float:
    model = onnx.load(path)
    began = time.perf_counter()
    onnxslim.slim(model)
    return time.perf_counter() - began


def time_once(cli: str, bench: str, model: Path, ours: Path, theirs: Path) -> list[float]:
    """Ours and theirs in memory, and then as commands."""
    return [
        float(measure(bench, model)[1]),
        slim_in_memory(model),
        measure(cli, "transform", model, "--pass", "simplify", "-o", ours, "--quiet")[0].seconds,
        measure(Path(sys.executable).with_name("onnxslim"), model, theirs)[0].seconds,
    ]


def cells(seconds: list[float]) -> str:
    pairs = zip(seconds[::2], seconds[1::2], strict=True)
    return "".join(f"{ours:8.3f}{theirs:8.3f}{ours / theirs:7.2f}" for ours, theirs in pairs)


def main(cli: str, bench: str, runs: int, models: list[Path], folder: Path) -> None:
    ours, theirs = folder / "ours.onnx", folder / "theirs.onnx"
    print(f"{'':22}{'nodes':^18}{'BatchNorm':^12}{'seconds in memory':^23}{'as a command':^23}")
    print(f"{'':22} given  ours  slim given  ours" + "    ours    slim  ratio" * 2)
    totals = [0.0] * 4
    for model in models:
        times = [time_once(cli, bench, model, ours, theirs) for _ in range(runs)]
        seconds = [statistics.median(each) for each in zip(*times, strict=True)]
        totals = [a + b for a, b in zip(totals, seconds, strict=True)]
        graphs = [onnx.load(each).graph for each in (model, ours, theirs)]
        counts = [*map(count, graphs), *(count(each, "BatchNormalization") for each in graphs[:2])]
        print(f"{model.stem:22}" + "".join(f"{n:6}" for n in counts) + cells(seconds), flush=True)
    print(f"{'all':52}{cells(totals)}")
    if totals[0] > GOAL * totals[1] or totals[2] > GOAL * totals[3]:
        sys.exit("That is over a third of onnxslim's time.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], int(sys.argv[3]), [*map(Path, sys.argv[4:])], Path(scratch))
