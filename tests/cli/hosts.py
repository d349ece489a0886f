"""Real models to plant faults in, with photos for them, and the cuts that planting needs."""

import logging
from functools import cached_property

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter
from PIL import Image

import models
import oracle

IMAGENET = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


def _pixels(photo, side):
    return np.asarray(Image.open(photo).convert("RGB").resize((side, side)), np.float32)


def _planes(pixels):
    return np.float32(pixels).transpose(2, 0, 1)[None].copy()


def _normalized(photo, side):
    return _planes((_pixels(photo, side) - IMAGENET[0]) / IMAGENET[1])


FEEDS = {
    "float/mlperf_resnet8": lambda photo: {"input_1": _pixels(photo, 32)[None]},
    "derived/squeezenet_fp32": lambda photo: {
        "data_0": _planes(_pixels(photo, 224)[..., ::-1] - (104, 117, 123))
    },
    "float/vittrack": lambda photo: {
        "template": _normalized(photo, 128),
        "search": _normalized(photo, 256),
    },
    "float/yunet": lambda photo: {"input": _planes(_pixels(photo, 160)[..., ::-1])},
}


class Host:
    """A float model, calibrated on some photos and compared on others."""

    def __init__(self, path, photos, feed):
        logging.disable(logging.WARNING)  # the quantizer's advice to optimize the graph first
        self.name = path.stem
        model = onnx.load(path)
        if model.opset_import[0].version < 13:
            model = version_converter.convert_version(model, 13)
        self.calibration = [feed(photo) for photo in photos[::6]]
        self.samples = [feed(photo) for photo in photos[1 :: len(photos) // 32][:32]]
        self.model = _sized_for(model, self.samples[0])

    @classmethod
    def of_corpus(cls, corpus, name):
        photos = sorted((corpus / "imagenet300").glob("*.jpg"))
        return cls(corpus / f"{name}.onnx", photos, FEEDS[name])

    @classmethod
    def of_demo(cls, demo):
        name = onnx.load(demo / "float.onnx").graph.input[0].name
        return cls(
            demo / "float.onnx",
            sorted((demo / "images").iterdir()),
            lambda photo: {name: np.asarray(Image.open(photo), np.float32)[None, None]},
        )

    @cached_property
    def values(self):
        """Each tensor of numbers, over a few samples."""
        names = [node.output[0] for node in self.model.graph.node if node.op_type != "Constant"]
        found = oracle.run(self.model, self.samples[:4], names)
        return {name: each for name, each in found.items() if each.dtype == np.float32}

    def outputs_of(self, op_type):
        return [node.output[0] for node in self.model.graph.node if node.op_type == op_type]

    def readers(self, tensor):
        return [node for node in self.model.graph.node if tensor in node.input]

    def writer(self, tensor):
        return next(node for node in self.model.graph.node if tensor in node.output)

    def feature_maps(self):
        """Those that a convolution makes with its Relu."""
        return [name for name in self.outputs_of("Relu") if self.conv_behind(name)]

    def conv_behind(self, tensor):
        node = self.writer(self.writer(tensor).input[0])
        return node if node.op_type == "Conv" and len(node.input) == 3 else None

    def between_convolutions(self):
        return [
            name
            for name in self.feature_maps()
            if all(node.op_type == "Conv" for node in self.readers(name))
        ]

    def with_gains(self, tensor, gains):
        """The same function, with the channels of one of `between_convolutions` multiplied."""
        constants, conv = models.constants(self.model), self.conv_behind(tensor)
        changed = {
            conv.input[1]: constants[conv.input[1]] * gains[:, None, None, None],
            conv.input[2]: constants[conv.input[2]] * gains,
        }
        for reader in self.readers(tensor):
            weight = constants[reader.input[1]]
            is_depthwise = weight.shape[1] == 1
            changed[reader.input[1]] = weight / (
                gains[:, None, None, None] if is_depthwise else gains[None, :, None, None]
            )
        return models.with_constants(self.model, **changed)

    def with_detour(self, tensor, steps, **constants):
        """The tensor's readers get "planted_out", which the steps make of "planted_in"."""
        model = models.with_constants(self.model)
        nodes = list(model.graph.node)
        for node in nodes:
            node.input[:] = ["planted_out" if name == tensor else name for name in node.input]
        at = next(i for i, node in enumerate(nodes) if tensor in node.output) + 1
        for op_type, inputs, outputs, attributes in reversed(steps):
            inputs = [tensor if name == "in" else f"planted_{name}" for name in inputs.split()]
            outputs = [f"planted_{name}" for name in outputs.split()]
            nodes.insert(at, helper.make_node(op_type, inputs, outputs, outputs[0], **attributes))
        copies = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
        del model.graph.node[:]
        model.graph.node.extend(copies)
        for name, value in constants.items():
            value = value if np.asarray(value).dtype == np.int64 else np.float32(value)
            model.graph.initializer.append(numpy_helper.from_array(value, f"planted_{name}"))
        return model


def _sized_for(model, sample):
    """YuNet is declared for one size of image, and runs on any."""
    del model.graph.value_info[:]
    for value in model.graph.input:
        for dim, size in zip(
            value.type.tensor_type.shape.dim, sample[value.name].shape, strict=True
        ):
            dim.dim_value = size
    for value, (result,) in zip(
        model.graph.output, oracle.run(model, [sample]).values(), strict=True
    ):
        for dim, size in zip(value.type.tensor_type.shape.dim, result.shape, strict=True):
            dim.dim_value = size
    return model
