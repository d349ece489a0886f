"""Saves an `onnx.ModelProto`, and leaves it as it is."""

from pathlib import Path
from typing import Any, BinaryIO

import onnx
from google.protobuf.message import EncodeError
from onnx.external_data_helper import uses_external_data

from ._errors import InputError

#: Smaller tensors may be shapes, which shape inference must find in the graph.
_LEAST_EXTERNAL_BYTES = 1024


def _fields(message: Any, but: str) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields() if field.name != but}


def _moved(tensor: onnx.TensorProto, file: BinaryIO) -> onnx.TensorProto:
    if len(content := tensor.raw_data) < _LEAST_EXTERNAL_BYTES:
        return tensor
    place = {"location": Path(file.name).name, "offset": file.tell(), "length": len(content)}
    file.write(content)
    return onnx.TensorProto(
        name=tensor.name,
        data_type=tensor.data_type,
        dims=tensor.dims,
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
    )


def _with_external_data(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    """One weight at a time: `onnx.save` empties the model, so it would need a copy of them all."""
    with path.open("wb") as file:
        weights = [_moved(tensor, file) for tensor in model.graph.initializer]
    graph = onnx.GraphProto(initializer=weights, **_fields(model.graph, but="initializer"))
    return onnx.ModelProto(graph=graph, **_fields(model, but="graph"))


def save_model(model: onnx.ModelProto, path: Path, role: str) -> None:
    weights = model.graph.initializer
    if any(map(uses_external_data, weights)):
        raise InputError(f"{role}: its external data is not loaded. Give the model's path.")
    # Not ByteSize(), which serializes the whole model to tell.
    if sum(len(tensor.raw_data) for tensor in weights) > onnx.checker.MAXIMUM_PROTOBUF // 2:
        model = _with_external_data(model, path.with_suffix(".onnx.data"))
    try:
        path.write_bytes(model.SerializeToString())
    except (EncodeError, ValueError):
        raise InputError(
            f"{role}: it is too large for one file, even without its graph's weights. "
            "Save it with external data, and give its path."
        ) from None
