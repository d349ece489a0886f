"""Runs one of Quantscope's yardsticks on a workload, and prints the seconds that it took.

usage: contenders.py both|float|qdq_loss_debug|percentile FOLDER SAMPLES CORES

The clock starts once Python is up and the samples are read. Quantscope gets no such head start.
"""

import math
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import onnxruntime
from onnxruntime.quantization import CalibrationMethod, create_calibrator, qdq_loss_debug

from speed_case import feeds_in
from workload import Feed, Reader


def bare_inference(models: list[Path], feeds: list[Feed], cores: int) -> None:
    """Loads the models and runs them for their outputs alone, a sample on each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    with ThreadPoolExecutor(cores) as pool:
        for session in pool.map(lambda model: onnxruntime.InferenceSession(model, options), models):
            list(pool.map(partial(session.run, None), feeds))


def loss_debug(models: list[Path], feeds: list[Feed], cores: int) -> None:
    """Activations only, with the tool's own session options. It has no isolated error."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    activations = []
    with tempfile.TemporaryDirectory() as scratch:
        for model in models:
            augmented = str(Path(scratch, model.name))
            qdq_loss_debug.modify_model_output_intermediate_tensors(model, augmented)
            activations.append(qdq_loss_debug.collect_activations(augmented, feeds, options))
    reference, candidate = activations
    pairs = qdq_loss_debug.create_activation_matching(candidate, reference)
    errors = qdq_loss_debug.compute_activation_error(pairs)
    if not any("xmodel_err" in error for error in errors.values()):
        sys.exit("qdq_loss_debug paired no tensors")


def percentile(model: Path, feeds: list[Feed]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        calibrator = create_calibrator(
            model,
            augmented_model_path=f"{scratch}/a.onnx",
            calibrate_method=CalibrationMethod.Percentile,
        )
        calibrator.collect_data(Reader(feeds))
        calibrator.compute_data()


def main(name: str, folder: Path, samples: int, cores: int) -> None:
    models = [folder / "float.onnx", folder / "quantized.onnx"]
    feeds = feeds_in(folder, samples)
    start = time.perf_counter()
    if name == "qdq_loss_debug":
        loss_debug(models, feeds, cores)
    elif name == "percentile":
        try:
            percentile(models[0], feeds)
        except ValueError as error:  # it cannot bin an attention mask's one huge value
            print(f"ONNX Runtime's calibrator failed: {error}", file=sys.stderr)
            start = math.nan
    else:
        bare_inference(models if name == "both" else models[:1], feeds, cores)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
