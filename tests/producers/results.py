"""How a producer's script writes its results.

Each network has a folder with `float.onnx`, `samples.npz`, and a model for each mode.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

SAMPLES = 48


def images():
    return np.float16(np.random.default_rng(0).normal(size=(SAMPLES, 1, 3, 12, 12))).astype("f")


def features():
    return np.float16(np.random.default_rng(0).normal(size=(SAMPLES, 1, 6, 32))).astype("f")


def tokens():
    return np.random.default_rng(0).integers(3, 64, size=(SAMPLES, 1, 8))


class Results:
    def __init__(self, network, **data):
        self.folder = Path(sys.argv[1], network)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.float = self.path("float")
        self.samples = [{name: data[name][i] for name in data} for i in range(SAMPLES)]
        np.savez(self.folder / "samples.npz", **data)

    def path(self, mode):
        return str(self.folder / f"{mode}.onnx")

    def save(self, mode, model):
        """Without the exporter's stack traces, which hold the paths of the machine."""
        model = model if isinstance(model, onnx.ModelProto) else onnx.load(model)
        for each in (model.graph, *model.graph.node, *model.graph.value_info):
            each.ClearField("doc_string")
            each.ClearField("metadata_props")
        onnx.save(model, self.path(mode))


class Reader:
    """The calibration data, as ONNX Runtime's quantizer and its descendants read it."""

    def __init__(self, samples):
        self.samples = samples
        self.rewind()

    def rewind(self):
        self.open = iter(self.samples)

    def get_next(self):
        return next(self.open, None)

    def __iter__(self):
        return iter(self.samples)

    def __len__(self):
        return len(self.samples)
