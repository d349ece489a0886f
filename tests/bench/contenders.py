"""Runs one of Quantscope's yardsticks on a workload, and prints the seconds that it took.

usage: contenders.py floor|fused|qdq_loss_debug FOLDER PHOTOS CORES

The clock starts once Python is up and the photos are decoded. Quantscope gets no such head start.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import onnxruntime
from onnxruntime.quantization import qdq_loss_debug

from workload import Feed, feeds_of


def bare_inference(models: list[Path], feeds: list[Feed], cores: int, *, fused: bool) -> None:
    """Loads both models and runs them for their outputs alone, a photo on each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_quant_qdq", "0" if fused else "1")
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


def main(name: str, folder: Path, photos: int, cores: int) -> None:
    models = [folder / "float.onnx", folder / "quantized.onnx"]
    feeds = feeds_of(folder, photos)
    start = time.perf_counter()
    if name == "qdq_loss_debug":
        loss_debug(models, feeds, cores)
    else:
        bare_inference(models, feeds, cores, fused=name == "fused")
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
