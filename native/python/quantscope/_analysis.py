from __future__ import annotations

import html
import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ._errors import InputError
from ._flags import flag_words
from ._inputs import PathLike, Scratch
from ._run import Transcript, run

if TYPE_CHECKING:
    from onnx import ModelProto

Row: TypeAlias = dict[str, Any]

_TABLES = "layers outputs weights findings gaps worst_samples ladder unmatched audit passes".split()


def without_folder(text: str, folder: Path) -> str:
    """The temporary files of protos and arrays are gone by the time that anyone reads of them."""
    return text.replace(f"{folder}/", "<memory>/")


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

    def __init__(self, transcript: Transcript, inputs: Path, scratch: Scratch | None) -> None:
        self._json, self._bundle = without_folder(transcript.printed, inputs), transcript.bundle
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

    @property
    def status(self) -> str:
        """One of identical, fine, inconclusive, degraded, broken and unmeasured."""
        return str(self.to_dict()["verdict"]["status"])

    @property
    def headline(self) -> str:
        return str(self.to_dict()["verdict"]["headline"])

    @property
    def summary(self) -> str:
        """The headline, and a line each for the figures, what is missing, the cause and remedy."""
        return str(self.to_dict()["verdict"]["summary"])

    @property
    def warnings(self) -> list[str]:
        return list(self.to_dict()["warnings"])

    def rows(self, table: str = "layers") -> list[Row]:
        """Flat rows for `pandas.DataFrame`: `isolated.sqnr_db` is the column `isolated_sqnr_db`."""
        if table not in _TABLES:
            raise InputError(f"{table}: there is no such table. Use one of {', '.join(_TABLES)}.")
        return _table(self.to_dict()[table])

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

    def _report(self, flags: Mapping[str, object]) -> str:
        with Scratch() as scratch:
            self._write_bundle(scratch.path / "analysis.qscope")
            return run(["report", str(scratch.path), *flag_words(flags)]).printed

    def _write_bundle(self, path: Path) -> None:
        with zipfile.ZipFile(io.BytesIO(self._bundle)) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                content = old.read(name)
                if name.endswith(".json"):
                    content = without_folder(content.decode(), self._inputs).encode()
                new.writestr(name, content)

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
