"""Trains the demo's classifier on Fashion-MNIST, quantizes it, and writes assets/demo.

usage: python assets/make_demo.py [--dataset DIR] [--out DIR]
needs: torch onnx onnxruntime sympy pillow, and Debian's dataset-fashion-mnist
"""

import argparse
import gzip
import math
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime import quantization
from PIL import Image
from torch import nn

SIDE, CLASSES = 28, 10
STEM_CHANNELS = 16
BLOCKS = ((32, 1), (48, 2), (48, 1), (64, 1), (96, 1))  # output channels and stride
EPOCHS, BATCH = 3, 64
CALIBRATION_IMAGES, DEMO_IMAGES = 500, 200

Pixels = NDArray[np.uint8]
Labels = NDArray[np.int64]


def read_split(dataset: Path, split: str) -> tuple[Pixels, Labels]:
    def payload(name: str, header: int) -> Pixels:
        return np.frombuffer(gzip.decompress((dataset / name).read_bytes()), np.uint8)[header:]

    images = payload(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 1, SIDE, SIDE)
    return images, payload(f"{split}-labels-idx1-ubyte.gz", 8).astype(np.int64)


def network() -> nn.Sequential:
    """A MobileNet in small. Its first BatchNorm lets it take raw grey levels."""
    net = nn.Sequential()

    def add_unit(name: str, conv: nn.Conv2d) -> None:
        net.add_module(name, nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU()))

    width = STEM_CHANNELS
    add_unit("stem", nn.Conv2d(1, width, 3, stride=2, padding=1, bias=False))
    for number, (wider, stride) in enumerate(BLOCKS, 1):
        depthwise = nn.Conv2d(width, width, 3, stride, padding=1, groups=width, bias=False)
        add_unit(f"block{number}_depthwise", depthwise)
        add_unit(f"block{number}_pointwise", nn.Conv2d(width, wider, 1, bias=False))
        width = wider
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, CLASSES))
    net.add_module("head", head)
    return net


def train(images: Pixels, labels: Labels) -> nn.Sequential:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    net = network().to(memory_format=torch.channels_last)
    inputs, targets = torch.from_numpy(images.astype(np.float32)), torch.from_numpy(labels)
    optimizer = torch.optim.SGD(net.parameters(), momentum=0.9, weight_decay=5e-4)
    steps = EPOCHS * math.ceil(len(inputs) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.4, total_steps=steps)
    for epoch in range(1, EPOCHS + 1):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            loss = nn.functional.cross_entropy(net(inputs[batch]), targets[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}", flush=True)
    return net.eval()


def export(net: nn.Sequential) -> onnx.ModelProto:
    """Folds each BatchNorm into its convolution, as exporters do, under readable names."""
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def parameters(name: str, module: nn.Module) -> list[str]:
        for kind, values in module.named_parameters():
            weights.append(numpy_helper.from_array(values.detach().numpy(), f"{name}.{kind}"))
        return [f"{name}.weight", f"{name}.bias"]

    *units, (_, (_, _, linear)) = net.named_children()
    tensor = "image"
    for name, (conv, norm, _) in units:
        folded = nn.utils.fuse_conv_bn_eval(conv, norm)
        window = {
            "kernel_shape": conv.kernel_size,
            "strides": conv.stride,
            "pads": conv.padding * 2,
        }
        inputs, before = [tensor, *parameters(name, folded)], f"{name}_conv"
        nodes += [
            helper.make_node("Conv", inputs, [before], f"{name}/Conv", group=conv.groups, **window),
            helper.make_node("Relu", [before], [name], f"{name}/Relu"),
        ]
        tensor = name
    inputs = ["features", *parameters("classifier", linear)]
    nodes += [
        helper.make_node("GlobalAveragePool", [tensor], ["pooled"], "pool"),
        helper.make_node("Flatten", ["pooled"], ["features"], "flatten"),
        helper.make_node("Gemm", inputs, ["logits"], "classifier", transB=1),
    ]
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 1, SIDE, SIDE])
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, CLASSES])
    graph = helper.make_graph(nodes, "fashion", [image], [logits], weights)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="make_demo")


class Calibration:
    def __init__(self, images: Pixels) -> None:
        self.feeds = ({"image": image[None].astype(np.float32)} for image in images)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.feeds, None)


def accuracy(model: Path, images: Pixels, labels: Labels) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = onnxruntime.InferenceSession(model, options)
    logits = [session.run(None, feed)[0] for feed in Calibration(images).feeds]
    return float(np.mean(np.concatenate(logits).argmax(axis=1) == labels))


def write_samples(out: Path, images: Pixels, labels: Labels) -> None:
    (out / "images").mkdir(parents=True, exist_ok=True)
    names = [f"{index:03}.png" for index in range(len(images))]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image[0]).save(out / "images" / name, optimize=True)
    lines = (f"{name} {label}\n" for name, label in zip(names, labels, strict=True))
    (out / "labels.txt").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes the demo's models and images.")
    parser.add_argument("--dataset", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "demo")
    arguments = parser.parse_args()
    train_images, train_labels = read_split(arguments.dataset, "train")
    test_images, test_labels = read_split(arguments.dataset, "t10k")

    write_samples(arguments.out, test_images[:DEMO_IMAGES], test_labels[:DEMO_IMAGES])
    reference, candidate = arguments.out / "float.onnx", arguments.out / "quantized.onnx"
    onnx.save(export(train(train_images, train_labels)), reference)
    # Every setting is the quantizer's default, which includes one scale per weight tensor.
    calibration = Calibration(train_images[:CALIBRATION_IMAGES])
    quantization.quantize_static(reference, candidate, calibration)
    for model in (reference, candidate):
        print(f"{model.name}: {accuracy(model, test_images, test_labels):.2%} on the test set")


if __name__ == "__main__":
    main()
