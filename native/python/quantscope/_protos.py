"""Presents an `onnx.ModelProto` as files in memory, and leaves it as it is."""

import functools
from collections.abc import Callable
from typing import Any

import onnx
from google.protobuf.message import EncodeError
from onnx.external_data_helper import uses_external_data

from ._errors import InputError
from ._memory import LazyPart, Memory, Part

#: Smaller tensors may be shapes, which shape inference must find in the graph.
_LEAST_EXTERNAL_BYTES = 1024


def _fields(message: Any, but: str) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields() if field.name != but}


def _slice(content_of: Callable[[int], bytes], index: int, start: int, stop: int) -> bytes:
    return content_of(index)[start:stop]


def _with_external_data(model: onnx.ModelProto, name: str, memory: Memory) -> onnx.ModelProto:
    """Protobuf copies a weight whenever it is read, so only the latest one is held."""
    content_of = functools.lru_cache(1)(lambda index: model.graph.initializer[index].raw_data)
    weights: list[onnx.TensorProto] = []
    parts: list[Part] = []
    offset = 0
    for index, tensor in enumerate(model.graph.initializer):
        if (length := len(tensor.raw_data)) < _LEAST_EXTERNAL_BYTES:
            weights.append(tensor)
            continue
        place = {"location": name, "offset": offset, "length": length}
        weights.append(
            onnx.TensorProto(
                name=tensor.name,
                data_type=tensor.data_type,
                dims=tensor.dims,
                data_location=onnx.TensorProto.EXTERNAL,
                external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
            )
        )
        parts.append(LazyPart(length, functools.partial(_slice, content_of, index)))
        offset += length
    memory.add(name, *parts)
    graph = onnx.GraphProto(initializer=weights, **_fields(model.graph, but="initializer"))
    return onnx.ModelProto(graph=graph, **_fields(model, but="graph"))


def add_proto(model: onnx.ModelProto, role: str, memory: Memory) -> str:
    """Returns its path."""
    weights = model.graph.initializer
    if any(map(uses_external_data, weights)):
        raise InputError(f"{role}: its external data is not loaded. Give the model's path.")
    # Not ByteSize(), which serializes the whole model to tell.
    if sum(len(tensor.raw_data) for tensor in weights) > onnx.checker.MAXIMUM_PROTOBUF // 2:
        model = _with_external_data(model, f"{role}.onnx.data", memory)
    try:
        return memory.add(f"{role}.onnx", model.SerializeToString())
    except EncodeError, ValueError:
        raise InputError(
            f"{role}: it is too large for one file, even without its graph's weights. "
            "Save it with external data, and give its path."
        ) from None
