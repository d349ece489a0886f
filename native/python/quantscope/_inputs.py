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
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union, runtime_checkable

from ._errors import InputError
from ._flags import flag_values

if TYPE_CHECKING:
    from onnx import ModelProto


@runtime_checkable
class DataReader(Protocol):
    """As ONNX Runtime's `CalibrationDataReader`."""

    def get_next(self) -> Mapping[str, Any] | None: ...


PathLike: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = Union[PathLike, "ModelProto"]
#: Values of `--data`; or arrays by the name of their input, for one sample or for each of many.
Data: TypeAlias = (
    PathLike | Iterable[PathLike] | Mapping[str, Any] | Iterable[Mapping[str, Any]] | DataReader
)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _holds_paths(value: object) -> bool:
    return is_path(value) or (isinstance(value, list | tuple) and any(map(is_path, value)))


def _items(data: Any) -> Iterator[Any]:
    if isinstance(data, DataReader):
        while (sample := data.get_next()) is not None:
            yield sample
    elif isinstance(data, Mapping) and any(map(_holds_paths, data.values())):
        for name, value in data.items():
            yield from (f"{name}={word}" for word in flag_values("data", value))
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


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child inherits the finalizer, and not the folder
        shutil.rmtree(folder, ignore_errors=True)


class Scratch:
    """A temporary folder, which lasts until it is closed or no longer referred to."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="quantscope-"))
        self.close = weakref.finalize(self, _remove, self.path, os.getpid())

    def __enter__(self) -> Scratch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        """A copy, which may be in another process, gets a folder of its own."""
        return Scratch, (), {path.name: path.read_bytes() for path in self.path.iterdir()}

    def __setstate__(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self.path / name).write_bytes(content)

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

    def labels(self, labels: Iterable[object]) -> Path:
        classes = flag_values("labels", labels)
        (self.path / "labels.txt").write_text("\n".join(classes).replace(",", "\n") + "\n")
        return self.path / "labels.txt"

    def data(self, data: Data | None, most_samples: object) -> list[str]:
        """The values of `--data`. An iterator may be endless if `most_samples` is a number."""
        if data is None:
            return []
        items = _items(data)
        if not (first := list(islice(items, 1))):
            raise InputError("data: it is empty. If it is an iterator or a reader, rewind it.")
        if is_path(first[0]):
            return [os.fspath(path) for path in chain(first, items)]
        most = max(int(most_samples), 1) if isinstance(most_samples, Integral) else None
        (self.path / "data").mkdir()
        for index, sample in enumerate(islice(chain(first, items), most)):
            _save_sample(sample, index, self.path / "data" / f"{index:07}.npz")
        return [str(self.path / "data")]
