"""Runs `transform` on models in ONNX's text syntax, and checks results with ONNX's own tools."""

import json
import re
from collections import Counter

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def parse(text, opset=21, ir=10, **constants):
    """`name = ?[2, 3]` among the nodes stands for random weights, and `+[2]` for positive ones."""
    rng = np.random.default_rng(1)

    def take(found):
        values = rng.normal(size=json.loads(found[3])).astype(np.float32)
        constants[found[1]] = values if found[2] == "?" else np.abs(values) + 0.1
        return ""

    text = re.sub(r"(\w+) = ([?+])(\[[\d, ]*\])", take, text)
    domains = "".join(
        f', "{name}": 1' for name in ("com.amd.quark", "custom") if f"{name}." in text
    )
    model = onnx.parser.parse_model(
        f'<ir_version: {ir}, opset_import: ["": {opset}{domains}]>{text}'
    )
    for name, value in constants.items():
        typed = np.float32(value) if isinstance(value, float) else np.asarray(value)
        model.graph.initializer.append(numpy_helper.from_array(typed, name))
    return model


def feed_for(model, size=2):
    rng = np.random.default_rng(5)
    constants = {each.name for each in model.graph.initializer}
    feed = {}
    for each in model.graph.input:
        tensor = each.type.tensor_type
        shape = [dim.dim_value or size for dim in tensor.shape.dim]
        if each.name not in constants:
            values = 3 * rng.normal(size=shape)
            feed[each.name] = np.asarray(values, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return feed


def outputs(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def worst_db(expected, actual):
    figures = []
    for wanted, got in zip(expected, actual, strict=True):
        assert wanted.shape == got.shape
        error = np.sum((np.float64(wanted) - got) ** 2)
        figures.append(10 * np.log10(np.sum(np.float64(wanted) ** 2) / error) if error else 200)
    return min(figures)


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


class Transformed:
    def __init__(self, original, path, printed):
        self.original, self.model, self.report = original, onnx.load(path), json.loads(printed)
        onnx.checker.check_model(self.model, full_check=True)
        self.ops = [node.op_type for node in all_nodes(self.model.graph)]
        self.counts = Counter(self.ops)
        self.constants = {
            each.name: numpy_helper.to_array(each) for each in self.model.graph.initializer
        }
        self.warnings = " ".join(self.report["warnings"])
        self.last = self.report["passes"][-1] if self.report["passes"] else None

    def nodes(self, op_type):
        return [node for node in all_nodes(self.model.graph) if node.op_type == op_type]

    def attributes(self, op_type, index=0):
        node = self.nodes(op_type)[index]
        return {each.name: helper.get_attribute_value(each) for each in node.attribute}

    def operand(self, op_type, position, index=0):
        return self.constants[self.nodes(op_type)[index].input[position]]

    def quantizer(self, op_type, position=None, index=0):
        """The scale and zero point of an operand or, without a position, of the result."""
        node = self.nodes(op_type)[index]
        if position is None:
            [found] = [n for n in self.nodes("QuantizeLinear") if n.input[0] == node.output[0]]
        else:
            name = node.input[position]
            [found] = [n for n in self.nodes("DequantizeLinear") if n.output[0] == name]
        return [
            self.constants.get(name) for name in (found.input[1], found.input[2], found.input[0])
        ]

    def decibels(self, feed=None, against=None):
        feed = feed or feed_for(self.original)
        return worst_db(outputs(against or self.original, feed), outputs(self.model, feed))

    def assert_same(self, changed):
        assert self.last["changed"] == changed, self.last["summary"]
        assert self.last["sqnr_db"] > 100
        assert self.decibels() > 100

    def assert_left(self, reason):
        assert self.last["changed"] == 0
        assert reason in self.last["summary"]
        given = [node.op_type for node in all_nodes(self.original.graph)]
        assert self.counts == Counter(op for op in given if op != "Constant")


class Transformer:
    def __init__(self, quantscope, folder):
        self.quantscope, self.source, self.target = (
            quantscope,
            folder / "in.onnx",
            folder / "out.onnx",
        )

    def start(self, model, passes, flags):
        self.target.unlink(missing_ok=True)
        onnx.save(model, self.source)
        words = [word for each in passes for word in ("--pass", each)]
        return self.quantscope(
            "transform", self.source, *words, *flags, "-o", self.target, "--json", "--quiet"
        )

    def __call__(self, model, *passes, flags=()):
        result = self.start(model, passes, flags)
        assert result.returncode == 0, result.stderr
        return Transformed(model, self.target, result.stdout)

    def refusal(self, model, *passes, flags=()):
        result = self.start(model, passes, flags)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        assert not self.target.exists()
        return result.stderr
