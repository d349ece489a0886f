from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor

from ._analysis import Analysis
from ._flags import flag_words
from ._inputs import Data, Model, PathLike, Scratch
from ._run import Metric, Progress, run
from ._shards import HOST_FLAGS, RESULT_FLAGS, run_shards


def _analyse(
    words: Sequence[str],
    flags: Mapping[str, object],
    metric: Metric | None = None,
    progress: Progress | None = None,
    writes_model_to: str | None = None,
) -> Analysis:
    """If the flag `writes_model_to` is not given, the model goes to a folder of the result's."""
    scratch = None
    if writes_model_to and flags.get(writes_model_to) is None:
        scratch = Scratch()
        flags = {**flags, writes_model_to: scratch.path / "model.onnx"}
    transcript = run(
        [*words, *flag_words({**flags, "json": True, "quiet": True})], metric, progress
    )
    for line in transcript.told if transcript.passed else ():
        warnings.warn(line, stacklevel=3)
    return Analysis(transcript, scratch)


def _with_files(
    flags: dict[str, object], data: Data | None, output: PathLike | None, scratch: Scratch
) -> dict[str, object]:
    return flags | {"data": scratch.data(data, flags.get("samples")), "output": output}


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
    with Scratch() as scratch:
        sides = [scratch.model(reference, "reference")]
        sides += [] if candidate is None else [scratch.model(candidate, "candidate")]
        flags = _with_files(flags, data, output, scratch)
        if executor is None and shards is None:
            return _analyse(["compare", *sides], flags, metric, progress)
        folder = scratch.path / "shards"
        run_shards("compare", sides, flags, executor, shards, metric, progress, folder)
        flags = _only(flags, RESULT_FLAGS | HOST_FLAGS)
        return _analyse(["merge", str(folder)], flags, metric, progress)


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
    with Scratch() as scratch:
        models = [] if model is None else [scratch.model(model, "float")]
        flags = _with_files(flags, data, output, scratch)
        if executor is not None or shards is not None:
            folder, statistics = scratch.path / "shards", scratch.path / "shards.qstats"
            run_shards("quantize", models, flags, executor, shards, None, progress, folder)
            run(["merge", str(folder), f"--output={statistics}"])
            flags["statistics"] = statistics
        # A config says itself where the model goes.
        destination = "output" if flags.get("config") is None else None
        return _analyse(["quantize", *models], flags, metric, progress, destination)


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
    with Scratch() as scratch:
        models = [scratch.model(model, "float")]
        models += [] if quantized is None else [scratch.model(quantized, "quantized")]
        flags = _with_files(flags, data, output, scratch)
        return _analyse(["tune", *models], flags, metric, progress, "output")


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
    with Scratch() as scratch:
        flags = _with_files(flags, data, output, scratch)
        flags |= {"target": target, "fix": None if isinstance(fix, bool) else fix}
        words = ["audit", scratch.model(model, "quantized")]
        return _analyse(words, flags, None, progress, "fix" if fix else None)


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
    with Scratch() as scratch:
        flags = _with_files(flags, data, output, scratch)
        words = ["transform", scratch.model(source, "source"), *flag_words({"pass": passes})]
        return _analyse(words, flags, None, progress, None if passes is None else "output")


def load(bundle: PathLike, **flags: object) -> Analysis:
    """Opens a .qscope file, or the folder that holds analysis.qscope."""
    with Scratch() as scratch:
        return _analyse(["report", scratch.model(bundle, "bundle")], flags)
