"""Models, samples and labels, in all the forms that Python has for them, as paths."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from numbers import Integral
from typing import IO, TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from ._errors import InputError
from ._keywords import text_of
from ._memory import FOLDER, Memory

if TYPE_CHECKING:
    from onnx import ModelProto


@runtime_checkable
class DataReader(Protocol):
    """As ONNX Runtime's `CalibrationDataReader`."""

    def get_next(self) -> Mapping[str, Any] | None: ...


class Array(Protocol):
    """An array of NumPy, or one that NumPy can read, such as a tensor of PyTorch."""

    def __array__(self) -> Any: ...


type PathLike = str | os.PathLike[str]
type Model = PathLike | ModelProto
#: Paths; or arrays, bare or by the name of their input, for all samples or for each of many.
type Data = (
    PathLike
    | Iterable[PathLike]
    | Array
    | Mapping[str, Any]
    | Iterable[Array | Mapping[str, Any]]
    | DataReader
)

type _Bytes = bytes | memoryview


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_array(value: object) -> bool:
    """An array of paths or of dicts is an iterable like any other."""
    kind = getattr(getattr(value, "dtype", None), "kind", "f")
    return hasattr(value, "__array__") and kind not in "OSU"


def _holds_paths(value: object) -> bool:
    return is_path(value) or (isinstance(value, list | tuple) and any(map(is_path, value)))


def _items(data: Any) -> Iterator[Any]:
    if isinstance(data, DataReader):
        while (sample := data.get_next()) is not None:
            yield sample
    elif isinstance(data, Mapping) and any(map(_holds_paths, data.values())):
        for name, value in data.items():
            several = _holds_paths(value) and not is_path(value)
            yield from (
                f"{name}={text_of('data', each)}" for each in (value if several else [value])
            )
    elif is_path(data) or isinstance(data, Mapping) or not isinstance(data, Iterable):
        yield data
    else:
        yield from data


def _npy(value: object, title: str) -> list[_Bytes]:
    """A header, and a view of the elements."""
    import numpy as np  # the command line starts sooner without it

    array = np.asarray(value, order="C")
    if array.dtype.kind not in "biufc":
        raise InputError(f"data: {title} holds {array.dtype}. Give numbers.")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return [header.getvalue(), array.reshape(-1).view(np.uint8).data]


class _Recorder(list[_Bytes]):
    """A stream that keeps what it is given, without a copy."""

    def write(self, content: _Bytes) -> int:
        self.append(content)
        return len(content)

    def flush(self) -> None:
        """It buffers nothing."""


def _npz(sample: Mapping[str, Any], index: int) -> list[_Bytes]:
    parts = _Recorder()
    with zipfile.ZipFile(cast("IO[bytes]", parts), "w") as archive:
        for name, value in sample.items():
            content = _npy(value, f"'{name}' of sample {index}")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                for part in content:
                    member.write(part)
    return parts


def _file_of(sample: Any, index: int) -> tuple[str, list[_Bytes]]:
    if isinstance(sample, Mapping):
        return f"{index:07}.npz", _npz(sample, index)
    if _is_array(sample):
        return f"{index:07}.npy", _npy(sample, f"sample {index}")
    raise InputError(
        f"data: sample {index} is of type {type(sample).__name__}. "
        "Give each as an array, or as a dict of arrays by the names of the inputs."
    )


def add_data(data: Data | None, most_samples: object, memory: Memory) -> list[str]:
    """Returns the option's values. An iterator may be endless if `most_samples` is a number."""
    if data is None:
        return []
    if _is_array(data):
        return [memory.add("samples.npy", *_npy(data, "it"))]
    items = _items(data)
    if not (first := list(islice(items, 1))):
        raise InputError("data: it is empty. If it is an iterator or a reader, rewind it.")
    if is_path(first[0]):
        return [os.fspath(path) for path in chain(first, items)]
    most = max(int(most_samples), 1) if isinstance(most_samples, Integral) else None
    # Any other source may fill the same array again for its next sample.
    is_stable = isinstance(data, list | tuple | Mapping)
    for index, sample in enumerate(islice(chain(first, items), most)):
        name, parts = _file_of(sample, index)
        memory.add(f"data/{name}", *parts, copy=not is_stable)
    return [f"{FOLDER}/data"]


def add_model(model: Model | None, role: str, memory: Memory) -> str | None:
    if model is None or isinstance(model, str | os.PathLike):
        return None if model is None else os.fspath(model)
    if not hasattr(model, "graph") or not hasattr(model, "SerializeToString"):
        raise InputError(
            f"{role}: it is of type {type(model).__name__}. Give a path or an onnx.ModelProto."
        )
    from ._protos import add_proto  # whoever has such a model has onnx

    return add_proto(model, role, memory)


def add_labels(labels: object, memory: Memory) -> object:
    if labels is None or is_path(labels):
        return labels
    return memory.add("labels.txt", (text_of("labels", labels).replace(",", "\n") + "\n").encode())
