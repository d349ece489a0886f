import html
import json
import operator
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import InputError, nearest
from ._inputs import PathLike
from ._keywords import Values, errors_in_keywords, values_of
from ._memory import Memory
from ._run import Transcript, encodings, layer_tensors, run
from ._scratch import Scratch
from ._tensors import Encoding, LayerTensors

if TYPE_CHECKING:
    from onnx import ModelProto

type Row = dict[str, Any]

_TABLES = "layers outputs weights findings gaps worst_samples ladder unmatched audit passes".split()


@dataclass(frozen=True)
class Inputs:
    """What a result needs to read its models and samples again."""

    memory: Memory = field(default_factory=Memory)
    #: The options of `compare` that give its layers, with no candidate if it made a model.
    comparison: Values | None = None
    #: The quantized model that it was given.
    quantized: str | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """A pickled result stays small: protos and arrays are left behind."""
        return Inputs, (Memory(), self.comparison, self.quantized)


def _cells(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        # XSlim's settings are a config to paste, and no columns.
        if isinstance(value, dict) and key != "xslim":
            yield from _cells(value, f"{prefix}{key}_")
        else:
            yield prefix + key, value


def _table(records: list[Row]) -> list[Row]:
    """All rows get the same columns, though an object may be null in some."""
    rows = [dict(_cells(record)) for record in records]
    objects = {key for record in records for key in record if isinstance(record[key], dict)}
    columns = dict.fromkeys(key for row in rows for key in row if key not in objects)
    return [{key: row.get(key) for key in columns} for row in rows]


class Analysis:
    """What a command found. In Jupyter, it shows as the interactive report."""

    def __init__(self, transcript: Transcript, inputs: Inputs, scratch: Scratch | None) -> None:
        self._json, self._bundle = transcript.printed, transcript.bundle
        self._inputs = inputs
        self._scratch = scratch  # which may hold the model
        #: Whether `fail_if`, `baseline`, `goal` and the verification of passes were all met.
        self.passed: bool = transcript.passed
        #: Sentences on those that were not.
        self.failures: list[str] = [] if transcript.passed else transcript.told
        self._model = transcript.model

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        whole: dict[str, Any] = json.loads(self._json)
        return whole

    @cached_property
    def _parsed(self) -> dict[str, Any]:
        """Never handed out, as a caller may change it."""
        return self.to_dict()

    @property
    def status(self) -> str:
        """One of identical, fine, inconclusive, degraded, broken and unmeasured."""
        return str(self._parsed["verdict"]["status"])

    @property
    def headline(self) -> str:
        return str(self._parsed["verdict"]["headline"])

    @property
    def summary(self) -> str:
        """The headline, and a line each for the figures, what is missing, the cause and remedy."""
        return str(self._parsed["verdict"]["summary"])

    @property
    def warnings(self) -> list[str]:
        return list(self._parsed["warnings"])

    def rows(self, table: str = "layers") -> list[Row]:
        """Flat rows for `pandas.DataFrame`: `isolated.sqnr_db` is the column `isolated_sqnr_db`."""
        if table not in _TABLES:
            raise InputError(f"{table}: there is no such table. Use one of {', '.join(_TABLES)}.")
        return _table(self.to_dict()[table])

    def tensors(self, layer: str, sample: int = 0) -> LayerTensors:
        """Runs one sample again, and gives the values at a layer, named by its tensor or its node.

        `sample` counts from 0, in the order in which the data was given.
        """
        values = self._inputs.comparison
        if values is None:
            raise InputError(
                "tensors: this result does not know its models and data. "
                "Call compare() on them, without `run`, and ask that result."
            )
        layers = self._parsed["layers"]
        names = {node: row["tensor"] for row in layers for node in row["nodes"]}
        names |= {row["tensor"]: row["tensor"] for row in layers}
        if layer not in names:
            for weight in self._parsed["weights"]:
                if weight["tensor"] == layer:
                    raise InputError(f"{layer}: it is a weight. Its layer is '{weight['layer']}'.")
            raise InputError(f"{layer}: there is no such layer. {nearest(layer, names)}")
        if operator.index(sample) < 0:
            raise InputError(f"sample {sample}: there is no such sample. Count the samples from 0.")
        if self.model_path:
            values = {**values, "candidate": [str(self.model_path)]}
        with errors_in_keywords("compare"):
            return layer_tensors(values, self._inputs.memory, names[layer], int(sample))

    def encodings(self) -> dict[str, Encoding]:
        """Of the model that was made, or else of the quantized model that was given.

        A tensor goes by the `tensor` of its row in `layers` or `weights`, if it has one.
        """
        model = self.model_path or self._inputs.quantized
        if model is None:
            raise InputError(
                "encodings: this result does not know a quantized model. "
                "Call compare() or audit() on one, and ask that result."
            )
        rows = self._parsed["layers"] + self._parsed["weights"]
        names = {row["candidate_tensor"]: row["tensor"] for row in rows}
        found = encodings(str(model), self._inputs.memory)
        unpaired = {name: each for name, each in found.items() if name not in names}
        return unpaired | {names[name]: each for name, each in found.items() if name in names}

    @property
    def model_path(self) -> Path | None:
        """The model that was written. Without `output`, it lasts as long as this object."""
        if self._model and self._scratch:
            return self._scratch.path / self._model.name
        return self._model

    @property
    def model(self) -> ModelProto:
        """The model that was written, read anew. It needs the package onnx."""
        if self.model_path is None:
            raise InputError(" ".join(["No model was written.", *self.failures]))
        import onnx

        return onnx.load(self.model_path)

    def report(self, format: str = "text", *, redact: bool = False) -> str:
        """As `quantscope report --format`: text, html, md, csv, json, xslim, msprobe or map."""
        return self._report({"format": format, "redact": redact})

    def save(self, path: PathLike, *, redact: bool = False) -> None:
        """In the format of its extension. `load` opens a .qscope file."""
        self._report({"output": os.fspath(path), "redact": redact})

    def _report(self, keywords: Mapping[str, object]) -> str:
        memory = Memory()
        values = values_of("report", keywords, bundle=add_bundle(self, "analysis", memory))
        with errors_in_keywords("report"):
            return run("report", values, memory).printed

    def __repr__(self) -> str:
        return f"<Analysis, {self.status}: {self.summary}>"

    def __str__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        # In a frame, the report's styles and scripts stay out of the notebook's.
        return (
            '<iframe title="Quantscope" style="width: 100%; height: 800px; border: 0" '
            f'srcdoc="{html.escape(self.report("html"))}"></iframe>'
        )


def add_bundle(analysis: Analysis, role: str, memory: Memory) -> str:
    """Returns its path."""
    return memory.add(f"{role}.qscope", analysis._bundle)
