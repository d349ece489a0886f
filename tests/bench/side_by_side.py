"""Times Quantscope beside bare inference and its peers, on the folders that speed_case.py fills.

usage: side_by_side.py QUANTSCOPE RUNS XSLIM_PYTHON|none FOLDER...
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from costs import CORES, SAMPLES, Cost, measure

PEER_SAMPLES = 16  # the peers keep every activation, which comes to 0.4 GB a sample
XSLIM_GOAL = 20  # it is stopped at so many times Quantscope's time, as it may take an hour


@dataclass(frozen=True)
class Row:
    run: Callable[[], Cost]
    samples: int = SAMPLES
    against: str = ""  # the row that its time for a sample is a ratio of
    is_slow: bool = False  # and therefore runs once


def yardstick(name: str, folder: Path, samples: int) -> Cost:
    script = Path(__file__).with_name("contenders.py")
    cost, seconds = measure(sys.executable, script, name, folder, samples, CORES)
    return Cost(float(seconds.split()[-1]), cost.gigabytes)


def compare(cli: Path, folder: Path, *flags: object) -> Cost:
    models = (folder / "float.onnx", folder / "quantized.onnx")
    data = ("--data", folder / "samples")
    cost, output = measure(cli, "compare", *models, *data, *flags, "--json", "--quiet")
    analysis = json.loads(output)
    if analysis["samples"] != SAMPLES or not any(layer["isolated"] for layer in analysis["layers"]):
        sys.exit("Quantscope did less than the work that it is timed for")
    return cost


def xslim_command(python: str, folder: Path, scratch: Path) -> list[object]:
    _, lists = measure(sys.executable, Path(__file__).with_name("input_lists.py"), folder, scratch)
    inputs = [{"file_type": "npy", "data_list_path": path} for path in lists.decode().splitlines()]
    parameters = {"calibration_step": SAMPLES, "input_parameters": inputs}
    (scratch / "xslim.json").write_text(json.dumps({"calibration_parameters": parameters}))
    flags = ["-c", scratch / "xslim.json", "-i", folder / "float.onnx", "-o", scratch / "x.onnx"]
    return [python, "-m", "xslim", *flags]


def rows_for(cli: Path, folder: Path, scratch: Path) -> dict[str, Row]:
    def comparing(*flags: object) -> Callable[[], Cost]:
        return partial(compare, cli, folder, *flags)

    def quantizing(*flags: object) -> Callable[[], Cost]:
        inputs = (folder / "float.onnx", "--data", folder / "samples")
        return lambda: measure(cli, "quantize", *inputs, *flags, "--quiet")[0]

    def peer(name: str, against: str) -> Row:
        run = partial(yardstick, name, folder, PEER_SAMPLES)
        return Row(run, PEER_SAMPLES, against, is_slow=True)

    plain, output = "--no-diagnosis", ("-o", scratch / "q.onnx")
    return {
        "both models": Row(partial(yardstick, "both", folder, SAMPLES)),
        "compare": Row(comparing(plain), against="both models"),
        "compare, one thread": Row(comparing(plain, "--threads", 1), against="compare"),
        "compare, diagnosed": Row(comparing(), against="both models", is_slow=True),
        "qdq_loss_debug": peer("qdq_loss_debug", "both models"),
        "float model": Row(partial(yardstick, "float", folder, SAMPLES)),
        "calibration": Row(quantizing("--shard", "1/1", "-o", scratch), against="float model"),
        "ONNX Runtime's": peer("percentile", "float model"),
        "quantize": Row(quantizing(plain, *output), against="float model"),
        "quantize, diagnosed": Row(quantizing(*output), against="float model", is_slow=True),
    }


def run_case(rows: dict[str, Row], runs: int) -> dict[str, float]:
    """Returns each row's seconds."""
    costs: dict[str, list[Cost]] = {name: [] for name in rows}
    # In turns, so that a slow spell of the machine falls on all alike.
    for turn in range(runs):
        for name, row in rows.items():
            if turn == 0 or not row.is_slow:
                costs[name].append(row.run())
    seconds = {name: statistics.median(cost.seconds for cost in costs[name]) for name in rows}
    each = {name: seconds[name] / row.samples for name, row in rows.items()}
    print(f"{'':22}samples  ms each  peak GB")
    for name, row in rows.items():
        peak = max(cost.gigabytes for cost in costs[name])
        ratio = f"{each[name] / each[row.against]:7.2f} x {row.against}" if row.against else ""
        print(f"{name:22}{row.samples:7}{1000 * each[name]:9.1f}{peak:9.2f}{ratio}", flush=True)
    return seconds


def run_xslim(command: list[object], ours: float) -> None:
    cost, _ = measure(*command, most_seconds=XSLIM_GOAL * ours)
    figures = f"{SAMPLES:7}{1000 * cost.seconds / SAMPLES:9.1f}{cost.gigabytes:9.2f}"
    end = ", and was stopped" if cost.was_stopped else ""
    print(f"{'XSlim':22}{figures}{cost.seconds / ours:7.2f} x quantize, diagnosed{end}", flush=True)


def main(cli: Path, runs: int, xslim: str | None, folders: list[Path]) -> None:
    for folder in folders:
        print(f"\n{folder.name} on {CORES} cores; the median time of {runs}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            seconds = run_case(rows_for(cli, folder, Path(scratch)), runs)
            if xslim:
                command = xslim_command(xslim, folder, Path(scratch))
                run_xslim(command, seconds["quantize, diagnosed"])


if __name__ == "__main__":
    python = None if sys.argv[3] == "none" else sys.argv[3]
    main(Path(sys.argv[1]), int(sys.argv[2]), python, [*map(Path, sys.argv[4:])])
