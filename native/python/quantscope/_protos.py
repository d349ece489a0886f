"""Saves an `onnx.ModelProto`, and leaves it as it is."""

from pathlib import Path

import onnx
from google.protobuf.message import EncodeError
from onnx.external_data_helper import uses_external_data

from ._errors import InputError


def save_model(model: onnx.ModelProto, path: Path, role: str) -> None:
    if any(map(uses_external_data, model.graph.initializer)):
        raise InputError(f"{role}: its external data is not loaded. Give the model's path.")
    try:
        if model.ByteSize() <= onnx.checker.MAXIMUM_PROTOBUF:
            path.write_bytes(model.SerializeToString())
            return
    except EncodeError:
        pass  # some builds of protobuf cannot even tell the size of so large a message
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    onnx.save(copy, path, save_as_external_data=True, location=f"{path.name}.data")
