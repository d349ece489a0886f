"""Writes a float model with external data, and its int8 twin. Prints its bytes.

usage: wide_model.py FOLDER [LAYERS]     a layer has 67 MB, and there are 36 by default
"""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

LAYERS, WIDTH = 36, 4096


def external(name: str, values: NDArray[Any], file: BinaryIO) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = TensorProto(
        name=name, data_type=kind, dims=values.shape, data_location=TensorProto.EXTERNAL
    )
    place = {"location": Path(file.name).name, "offset": file.tell(), "length": values.nbytes}
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))
    values.tofile(file)
    return tensor


def write(path: Path, layers: int, *, quantized: bool) -> None:
    random = np.random.default_rng(0)
    step = np.float32(4 / 127 / WIDTH**0.5)
    scalars = {"zero": np.int8(0), "weight_scale": step, "scale": np.float32(4 / 127)}
    constants = [
        numpy_helper.from_array(np.array(v), name) for name, v in scalars.items() if quantized
    ]
    nodes, last = [], "input"
    with path.with_suffix(".data").open("wb") as file:
        for index in range(layers):
            weight = random.standard_normal((WIDTH, WIDTH), np.float32) / np.float32(WIDTH**0.5)
            w, y = f"w{index}", f"y{index}"
            if quantized:
                codes = np.clip(np.round(weight / step), -127, 127).astype(np.int8)
                constants.append(external(f"{w}.q", codes, file))
                nodes += [
                    helper.make_node("DequantizeLinear", [f"{w}.q", "weight_scale", "zero"], [w]),
                    helper.make_node("MatMul", [last, w], [f"{y}.raw"]),
                    helper.make_node("QuantizeLinear", [f"{y}.raw", "scale", "zero"], [f"{y}.q"]),
                    helper.make_node("DequantizeLinear", [f"{y}.q", "scale", "zero"], [y]),
                ]
            else:
                constants.append(external(w, weight, file))
                nodes.append(helper.make_node("MatMul", [last, w], [y]))
            last = y
    first, final = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 16, WIDTH])
        for name in ("input", last)
    )
    graph = helper.make_graph(nodes, "wide", [first], [final], constants)
    onnx.save(
        helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]), path
    )


if __name__ == "__main__":
    count = int(sys.argv[2]) if len(sys.argv) > 2 else LAYERS
    write(Path(sys.argv[1], "float.onnx"), count, quantized=False)
    write(Path(sys.argv[1], "quantized.onnx"), count, quantized=True)
    print(4 * count * WIDTH**2)
