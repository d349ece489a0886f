"""Writes timm's pretrained ResNet as ONNX, straight from its weights and so without PyTorch.

usage: resnet.py resnet18|resnet50|resnet50_unfolded OUT.onnx
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

BLOCKS_PER_STAGE = {"resnet18": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}
BATCH_NORM_EPSILON = 1e-5


class Builder:
    """Each method appends nodes and returns the name of their result."""

    def __init__(self, state: dict[str, NDArray[np.float32]], folds_norms: bool) -> None:
        self.state = state
        self.folds_norms = folds_norms
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def node(self, op_type: str, inputs: list[str], name: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op_type, inputs, [name], f"{name}/node", **attributes))
        return name

    def weight(self, name: str, values: NDArray[np.floating]) -> str:
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def conv(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        """With the BatchNorm that follows it."""
        kernel = self.state[f"{name}.weight"]
        size = kernel.shape[-1]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        keys = [f"{norm}.{key}" for key in ("weight", "bias", "running_mean", "running_var")]
        if not self.folds_norms:
            y = self.node("Conv", [x, self.weight(f"{name}.weight", kernel)], name, **window)
            parameters = [self.weight(key, self.state[key]) for key in keys]
            return self.node("BatchNormalization", [y, *parameters], norm)
        gamma, beta, mean, variance = (self.state[key] for key in keys)
        gain = gamma / np.sqrt(variance + BATCH_NORM_EPSILON)
        weights = [
            self.weight(f"{name}.weight", kernel * gain.reshape(-1, 1, 1, 1)),
            self.weight(f"{name}.bias", beta - mean * gain),
        ]
        return self.node("Conv", [x, *weights], name, **window)

    def relu(self, x: str) -> str:
        return self.node("Relu", [x], f"{x}.relu")

    def block(self, x: str, name: str, stride: int) -> str:
        is_bottleneck = f"{name}.conv3.weight" in self.state
        y = x
        for i, own_stride in enumerate((1, stride, 1) if is_bottleneck else (stride, 1), 1):
            y = self.conv(
                self.relu(y) if i > 1 else y, f"{name}.conv{i}", f"{name}.bn{i}", own_stride
            )
        if f"{name}.downsample.0.weight" in self.state:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.relu(self.node("Add", [y, x], f"{name}.add"))

    def resnet(self, x: str, blocks_per_stage: tuple[int, ...]) -> str:
        x = self.relu(self.conv(x, "conv1", "bn1", stride=2))
        x = self.node("MaxPool", [x], "maxpool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage, blocks in enumerate(blocks_per_stage, 1):
            for block in range(blocks):
                stride = 2 if stage > 1 and block == 0 else 1
                x = self.block(x, f"layer{stage}.{block}", stride)
        x = self.node("Flatten", [self.node("GlobalAveragePool", [x], "pool")], "features")
        head = [self.weight(name, self.state[name]) for name in ("fc.weight", "fc.bias")]
        return self.node("Gemm", [x, *head], "logits", transB=1)


def main(variant: str, out: Path) -> None:
    name = variant.removesuffix("_unfolded")
    state = load_file(hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors"))
    builder = Builder(state, folds_norms=name == variant)
    image = helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, [1, 3, 224, 224])
    logits = helper.make_tensor_value_info(
        builder.resnet("input", BLOCKS_PER_STAGE[name]), onnx.TensorProto.FLOAT, [1, 1000]
    )
    graph = helper.make_graph(builder.nodes, name, [image], [logits], builder.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model)
    onnx.save(model, out)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
