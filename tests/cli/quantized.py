"""Reads what `quantscope quantize` wrote, with ONNX's own package."""

import json

import numpy as np
import onnx

import models
import oracle

# ONNX Runtime defines these in ONNX's own domain, so the checker refuses any model that has one.
UNKNOWN_TO_THE_CHECKER = {"SimplifiedLayerNormalization"}


class Quantized:
    def __init__(self, path, stdout):
        self.path, self.model, self.analysis = path, onnx.load(path), json.loads(stdout)
        if UNKNOWN_TO_THE_CHECKER.isdisjoint(node.op_type for node in self.model.graph.node):
            onnx.checker.check_model(path, full_check=True)
        self.constants = models.constants(self.model)
        self.steps = {step["name"]: step for step in self.analysis["passes"]}
        self.warnings = "\n".join(self.analysis["warnings"])

    def is_encoded(self, tensor):
        return f"{tensor}_scale" in self.constants

    def encoding(self, tensor):
        return self.constants[f"{tensor}_scale"], self.constants[f"{tensor}_zero_point"]

    def reach(self, tensor):
        scale, zero_point = self.encoding(tensor)
        codes = np.iinfo(zero_point.dtype)
        return (codes.min - int(zero_point)) * scale, (codes.max - int(zero_point)) * scale

    def sqnr_db(self, reference, samples):
        """Of the first output."""
        expected, actual = (oracle.run(each, samples) for each in (reference, self.model))
        name = reference.graph.output[0].name
        return oracle.sqnr_db(expected[name], actual[name])
