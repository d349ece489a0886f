"""Models and samples as files. Jobs read samples several times and on several threads, which an
iterator cannot serve, and on disk they take no memory."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

from ._errors import InputError

if TYPE_CHECKING:
    from onnx import ModelProto


@runtime_checkable
class DataReader(Protocol):
    """As ONNX Runtime's `CalibrationDataReader`."""

    def get_next(self) -> Mapping[str, Any] | None: ...


PathLike: TypeAlias = "str | os.PathLike[str]"
Model: TypeAlias = "PathLike | ModelProto"
#: Values of `--data`; or arrays by the name of their input, for one sample or for each of many.
Data: TypeAlias = (
    "PathLike | Iterable[PathLike] | Mapping[str, Any] | Iterable[Mapping[str, Any]] | DataReader"
)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _items(data: Any) -> Iterator[Any]:
    if isinstance(data, DataReader):
        while (sample := data.get_next()) is not None:
            yield sample
    elif isinstance(data, Mapping) and data and all(map(is_path, data.values())):
        yield from (f"{name}={os.fspath(path)}" for name, path in data.items())
    elif is_path(data) or isinstance(data, Mapping) or not isinstance(data, Iterable):
        yield data
    else:
        yield from data


def _save_sample(sample: object, index: int, path: Path) -> None:
    import numpy as np  # the command line starts sooner without it

    if not isinstance(sample, Mapping):
        raise InputError(
            f"data: sample {index} is of type {type(sample).__name__}. "
            "Give each as a dict of arrays, by the names of the inputs."
        )
    # numpy.savez would take an input that is called "file" for its own parameter.
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in sample.items():
            array = np.asarray(value)
            if array.dtype.kind not in "biufc":
                raise InputError(
                    f"data: '{name}' of sample {index} holds {array.dtype}. Give numbers."
                )
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


class Scratch:
    """A temporary folder, which lasts until it is closed or no longer referred to."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="quantscope-"))
        self.close = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def __enter__(self) -> Scratch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def model(self, model: Model, role: str) -> str:
        if isinstance(model, str | os.PathLike):
            path = os.fspath(model)
            return f"./{path}" if path.startswith("-") else path
        if not hasattr(model, "graph") or not hasattr(model, "SerializeToString"):
            raise InputError(
                f"{role}: it is of type {type(model).__name__}. Give a path or an onnx.ModelProto."
            )
        from ._protos import save_model  # whoever has such a model has onnx

        save_model(model, self.path / f"{role}.onnx", role)
        return str(self.path / f"{role}.onnx")

    def data(self, data: Data | None, most_samples: object) -> list[str]:
        """The values of `--data`. An iterator may be endless if `most_samples` is a number."""
        if data is None:
            return []
        items = _items(data)
        if not (first := list(islice(items, 1))):
            raise InputError("data: it is empty. If it is an iterator or a reader, rewind it.")
        if is_path(first[0]):
            return [os.fspath(path) for path in chain(first, items)]
        most = max(most_samples, 1) if isinstance(most_samples, int) else None
        (self.path / "data").mkdir()
        for index, sample in enumerate(islice(chain(first, items), most)):
            _save_sample(sample, index, self.path / "data" / f"{index:07}.npz")
        return [str(self.path / "data")]
