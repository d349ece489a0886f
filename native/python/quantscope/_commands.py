from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from ._analysis import Analysis, without_folder
from ._errors import AnalysisWarning, Error
from ._flags import flag_words
from ._inputs import Data, Model, PathLike, Scratch, is_path
from ._run import Metric, Progress, run
from ._shards import HOST_FLAGS, RESULT_FLAGS, run_shards


@contextmanager
def _inputs() -> Iterator[Scratch]:
    """A folder for the arguments that are no files yet."""
    with Scratch() as scratch:
        try:
            yield scratch
        except Error as error:
            error.args = (without_folder(str(error), scratch.path),)
            raise


def _analyse(
    inputs: Scratch,
    words: Sequence[str],
    flags: Mapping[str, object],
    metric: Metric | None = None,
    progress: Progress | None = None,
    writes_model_to: str | None = None,
) -> Analysis:
    """If the flag `writes_model_to` is not given, the model goes to a folder of the result's."""
    scratch = None
    if isinstance(baseline := flags.get("baseline"), Analysis):
        baseline.save(inputs.path / "baseline.qscope")
        flags = {**flags, "baseline": inputs.path / "baseline.qscope"}
    if writes_model_to and flags.get(writes_model_to) is None:
        scratch = Scratch()
        flags = {**flags, writes_model_to: scratch.path / "model.onnx"}
    transcript = run(
        [*words, *flag_words({**flags, "json": True, "quiet": True})], metric, progress
    )
    analysis = Analysis(transcript, inputs.path, scratch)
    # A terminal shows these with every result. A script would go on with a misspelt input.
    for line in analysis.warnings + (transcript.told if transcript.passed else []):
        warnings.warn(line, AnalysisWarning, stacklevel=3)
    return analysis


def _with_files(
    flags: dict[str, Any], data: Data | None, output: PathLike | None, scratch: Scratch
) -> dict[str, object]:
    labels, amend = flags.get("labels"), flags.get("amend")
    # Labels must be as many as all of the samples, whichever of those are used.
    needs_all = labels is not None and isinstance(data, Sized)
    return flags | {
        "data": scratch.data(data, None if needs_all else flags.get("samples")),
        "labels": labels if labels is None or is_path(labels) else scratch.labels(labels),
        "amend": None if amend is None else scratch.model(amend, "amend"),
        "output": output,
    }


def _only(flags: Mapping[str, object], names: frozenset[str]) -> dict[str, object]:
    return {name: value for name, value in flags.items() if name in names}


def compare(
    reference: Model,
    candidate: Model | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    metric: Metric | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    shards: int | None = None,
    **flags: object,
) -> Analysis:
    """Compares a model or a dump with another, layer by layer. `output` is a folder for reports."""
    with _inputs() as scratch:
        sides = [scratch.model(reference, "reference")]
        sides += [] if candidate is None else [scratch.model(candidate, "candidate")]
        flags = _with_files(flags, data, output, scratch)
        if executor is None and shards is None:
            return _analyse(scratch, ["compare", *sides], flags, metric, progress)
        folder = scratch.path / "shards"
        run_shards("compare", sides, flags, executor, shards, metric, progress, folder)
        flags = _only(flags, RESULT_FLAGS | HOST_FLAGS)
        return _analyse(scratch, ["merge", str(folder)], flags, metric, progress)


def quantize(
    model: Model | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    metric: Metric | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    shards: int | None = None,
    **flags: object,
) -> Analysis:
    """Quantizes a model, or that of `config=`, and compares the result with it."""
    with _inputs() as scratch:
        models = [] if model is None else [scratch.model(model, "float")]
        flags = _with_files(flags, data, output, scratch)
        if executor is not None or shards is not None:
            folder, statistics = scratch.path / "shards", scratch.path / "shards.qstats"
            run_shards("quantize", models, flags, executor, shards, None, progress, folder)
            run(["merge", str(folder), f"--output={statistics}"])
            flags["statistics"] = statistics
        # A config says itself where the model goes.
        destination = "output" if flags.get("config") is None else None
        return _analyse(scratch, ["quantize", *models], flags, metric, progress, destination)


def tune(
    model: Model,
    quantized: Model | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    metric: Metric | None = None,
    progress: Progress | None = None,
    **flags: object,
) -> Analysis:
    """Tries remedies until `goal=` is met. Ctrl-C ends the search with the best model so far."""
    with _inputs() as scratch:
        models = [scratch.model(model, "float")]
        models += [] if quantized is None else [scratch.model(quantized, "quantized")]
        flags = _with_files(flags, data, output, scratch)
        return _analyse(scratch, ["tune", *models], flags, metric, progress, "output")


def audit(
    model: Model,
    target: PathLike | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    fix: PathLike | bool = False,
    progress: Progress | None = None,
    **flags: object,
) -> Analysis:
    """Shows what a chip's importer makes of a model. `fix` gives a model that the chip keeps."""
    with _inputs() as scratch:
        flags = _with_files(flags, data, output, scratch)
        flags |= {"target": target, "fix": None if isinstance(fix, bool) else fix}
        words = ["audit", scratch.model(model, "quantized")]
        return _analyse(scratch, words, flags, None, progress, "fix" if fix else None)


def transform(
    source: Model,
    passes: str | Iterable[str] | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    progress: Progress | None = None,
    **flags: object,
) -> Analysis:
    """Runs and verifies graph passes on a model. Without `passes`, `source` is a config."""
    with _inputs() as scratch:
        flags = _with_files(flags, data, output, scratch)
        words = ["transform", scratch.model(source, "source"), *flag_words({"pass": passes})]
        return _analyse(scratch, words, flags, None, progress, None if passes is None else "output")


def load(bundle: PathLike, **flags: object) -> Analysis:
    """Opens a .qscope file, or the folder that holds analysis.qscope."""
    with _inputs() as scratch:
        return _analyse(scratch, ["report", scratch.model(bundle, "bundle")], flags)
