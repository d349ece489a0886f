"""The public functions. Their other keywords come from the options table."""

import warnings
from collections.abc import Iterable, Mapping, Sized
from concurrent.futures import Executor
from typing import Any

from ._analysis import Analysis, Inputs, add_bundle
from ._errors import AnalysisWarning
from ._inputs import Data, Model, PathLike, add_data, add_labels, add_model
from ._keywords import ALWAYS, TABLE, Values, anchored, takes_options_of, values_of
from ._memory import Memory
from ._run import Metric, Progress, Transcript, run
from ._scratch import Scratch
from ._shards import merged_statistics, run_shards


class _Call:
    """A command with its options, and the files for those that are given as values."""

    def __init__(self, command: str, keywords: Mapping[str, Any], **models: Model | None) -> None:
        """`models` are the positional arguments."""
        self.command = command
        self.memory = memory = Memory()
        self._scratch: Scratch | None = None
        # The files' names show in reports.
        roles = {"model": "quantized" if command == "audit" else "float"}
        paths = {
            name: add_model(model, roles.get(name, name), memory) for name, model in models.items()
        }
        given = dict(keywords)
        if "data" in given:
            # Labels must be as many as all of the samples, whichever of those are used.
            needs_all = given.get("labels") is not None and isinstance(given["data"], Sized)
            given["data"] = add_data(
                given["data"], None if needs_all else given.get("samples"), memory
            )
        if "labels" in given:
            given["labels"] = add_labels(given["labels"], memory)
        for name in given.keys() & {"amend", "model"}:
            given[name] = add_model(given[name], name, memory)
        if isinstance(given.get("baseline"), Analysis):
            given["baseline"] = add_bundle(given["baseline"], "baseline", memory)
        self.values = values_of(command, given, **paths) | ALWAYS

    def keep_model(self, option: str) -> None:
        """If the option names no file, the model goes to a folder of the result's."""
        if option not in self.values:
            self._scratch = Scratch()
            self.values[option] = [str(self._scratch.path / "model.onnx")]

    def path(self, option: str) -> str | None:
        return next(iter(anchored(self.command, self.values).get(option, [])), None)

    def comparison(self, reference: str) -> Values | None:
        """The options with which `compare` runs the same samples. `reference` names an option."""
        values = anchored(self.command, self.values)
        if values.keys() & {"run", "config"}:
            return None
        values["reference"] = values.pop(reference)
        values.pop("reproducer", None)
        known = TABLE["compare"].options
        return {name: values[name] for name in values if name in known and known[name].in_shards}

    def run(self, metric: Metric | None, progress: Progress | None) -> Transcript:
        return run(self.command, self.values, self.memory, metric, progress)

    def result(
        self,
        transcript: Transcript,
        comparison: Values | None = None,
        quantized: str | None = None,
    ) -> Analysis:
        transcript.told = list(map(TABLE[self.command].in_keywords, transcript.told))
        analysis = Analysis(transcript, Inputs(self.memory, comparison, quantized), self._scratch)
        # A terminal shows these with every result. A script would go on with a misspelt input.
        for line in analysis.warnings + (transcript.told if transcript.passed else []):
            warnings.warn(line, AnalysisWarning, stacklevel=4)
        return analysis


@takes_options_of("compare")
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
    **keywords: object,
) -> Analysis:
    """Compares a model or a dump with another, layer by layer. `output` is a folder for reports."""
    keywords |= {"data": data, "output": output}
    call = _Call("compare", keywords, reference=reference, candidate=candidate)
    if executor is None and shards is None:
        transcript = call.run(metric, progress)
    else:
        values, memory = run_shards(
            "compare", call.values, call.memory, executor, shards, metric, progress
        )
        values |= {
            name: call.values[name] for name in call.values if name in TABLE["merge"].options
        }
        transcript = run("merge", values, memory, metric, progress)
    return call.result(transcript, call.comparison("reference"), call.path("candidate"))


@takes_options_of("quantize")
def quantize(
    model: Model | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    metric: Metric | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    shards: int | None = None,
    **keywords: object,
) -> Analysis:
    """Quantizes a model, or that of `config=`, and compares the result with it."""
    call = _Call("quantize", keywords | {"data": data, "output": output}, model=model)
    if executor is not None or shards is not None:
        parts = run_shards("quantize", call.values, call.memory, executor, shards, None, progress)
        call.values["statistics"] = [call.memory.add("shards.qstats", merged_statistics(*parts))]
    if "config" not in call.values:  # which says itself where the model goes
        call.keep_model("output")
    return call.result(call.run(metric, progress), call.comparison("model"))


@takes_options_of("tune")
def tune(
    model: Model,
    quantized: Model | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    metric: Metric | None = None,
    progress: Progress | None = None,
    **keywords: object,
) -> Analysis:
    """Tries remedies until `goal=` is met. Ctrl-C ends the search with the best model so far."""
    keywords |= {"data": data, "output": output}
    call = _Call("tune", keywords, model=model, quantized=quantized)
    call.keep_model("output")
    return call.result(call.run(metric, progress), call.comparison("model"))


@takes_options_of("audit")
def audit(
    model: Model,
    target: PathLike | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    fix: PathLike | bool = False,
    progress: Progress | None = None,
    **keywords: object,
) -> Analysis:
    """Shows what a chip's importer makes of a model. `fix` gives a model that the chip keeps."""
    keywords |= {"data": data, "output": output, "target": target}
    call = _Call("audit", keywords | {"fix": None if isinstance(fix, bool) else fix}, model=model)
    if fix:
        call.keep_model("fix")
    return call.result(call.run(None, progress), quantized=call.path("model"))


@takes_options_of("transform")
def transform(
    source: Model,
    passes: str | Iterable[str] | None = None,
    data: Data | None = None,
    *,
    output: PathLike | None = None,
    progress: Progress | None = None,
    **keywords: object,
) -> Analysis:
    """Runs and verifies graph passes on a model. Without `passes`, `source` is a config."""
    keywords |= {"data": data, "output": output, "pass": passes}
    call = _Call("transform", keywords, source=source)
    if "pass" in call.values:
        call.keep_model("output")
    return call.result(call.run(None, progress))


@takes_options_of("report")
def load(bundle: PathLike, **keywords: object) -> Analysis:
    """Opens a .qscope file, or the folder that holds analysis.qscope."""
    call = _Call("report", keywords, bundle=bundle)
    return call.result(call.run(None, None))
