"""Calls the native module, with the GIL released and Ctrl-C heard."""

import io
import os
import reprlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat

from ._errors import Error, InputError, VerificationError
from ._keywords import Values
from ._memory import Memory
from ._tensors import Encoding, LayerTensors

if TYPE_CHECKING:
    from numpy.typing import NDArray

type Arrays = dict[str, NDArray[Any]]
#: Given the reference's and the candidate's outputs for a sample: how far they agree, from 0 to 1.
type Metric = Callable[[Arrays, Arrays], SupportsFloat]
#: Given a stage, how much of it is done, and its total, which is 0 if it is not known.
type Progress = Callable[[str, int, int], object]

_ERRORS: dict[int, type[Error]] = {1: VerificationError, 2: InputError}


@dataclass
class Transcript:
    """All that a command gave its caller."""

    passed: bool = True
    printed: str = ""
    told: list[str] = field(default_factory=list)
    bundle: bytes = b""
    model: Path | None = None


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _arrays(files: Mapping[bytes, bytes]) -> Arrays:
    import numpy as np  # the command line starts sooner without it

    return {_text(name): np.load(io.BytesIO(file)) for name, file in files.items()}


def _agreement(value: Any) -> float:
    try:
        # Comparing a batch of one gives an array of one, which float() refuses.
        return float(value.item() if hasattr(value, "item") else value)
    except TypeError, ValueError:
        raise InputError(
            f"metric: it returned {reprlib.repr(value)}. Return one number, from 0 to 1."
        ) from None


def _return_memory() -> None:
    """glibc would keep most of what a job has freed, for as long as a notebook is open."""
    import ctypes  # the command line starts sooner without it

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class _Listener:
    """What the module calls, from any thread. A method that would raise keeps the exception."""

    def __init__(
        self, memory: Memory, metric: Metric | None = None, progress: Progress | None = None
    ) -> None:
        self._memory, self._metric, self._progress = memory, metric, progress
        self.installation = os.fsencode(Path(__file__).parent)
        self.sizes = {path.encode(): size for path, size in memory.sizes().items()}
        self.transcript = Transcript()
        self.failure: BaseException | None = None
        self.is_to_cancel = False

    def report(self, stage: bytes, done: int, total: int) -> bool:
        """Whether to go on. An interrupt is passed on once, as `tune` then has work to finish."""
        try:
            if self._progress and self.failure is None:
                self._progress(_text(stage), done, total)
        except BaseException as failure:
            self.failure = failure
        if self.is_to_cancel:
            self.is_to_cancel = False
            return False
        return self.failure is None

    def score(self, reference: dict[bytes, bytes], candidate: dict[bytes, bytes]) -> float | None:
        try:
            if self._metric and self.failure is None:
                return _agreement(self._metric(_arrays(reference), _arrays(candidate)))
        except BaseException as failure:
            self.failure = failure
        return None

    def read(self, path: bytes, offset: int, count: int) -> bytes:
        try:
            return self._memory.read(path.decode(), offset, count)
        except BaseException as failure:
            self.failure = failure
        return b""

    def print(self, text: bytes) -> None:
        self.transcript.printed += _text(text)

    def tell(self, line: bytes) -> None:
        self.transcript.told.append(_text(line).removeprefix("quantscope: "))

    def receive(self, bundle: bytes, model: bytes) -> None:
        self.transcript.bundle = bundle
        self.transcript.model = Path(os.fsdecode(model)).absolute() if model else None


def _call[Result](
    listener: _Listener,
    function: Callable[[], tuple[int, bytes, Result]],
    survives_interrupt: bool = False,
) -> Result:
    """With `survives_interrupt`, Ctrl-C is not raised if the job still ends with a result."""
    outcome: list[tuple[int, bytes, Result]] = []
    ended = threading.Event()

    def work() -> None:
        try:
            outcome.append(function())
            _return_memory()
        except BaseException as failure:
            listener.failure = failure
        ended.set()

    # Python hears signals only in its main thread, and only while that is not in native code.
    # This is no daemon, since a job that calls back into an exiting Python aborts the process.
    threading.Thread(target=work, name="quantscope").start()
    try:
        ended.wait()
    except BaseException as interrupt:
        listener.is_to_cancel = True
        if not isinstance(interrupt, KeyboardInterrupt):
            listener.failure = interrupt
        try:
            ended.wait()
        except BaseException as second_interrupt:
            listener.failure = second_interrupt  # now `tune` gives up its result too
            raise
        if not survives_interrupt or not listener.transcript.bundle:
            raise

    if listener.failure is not None:
        raise listener.failure
    status, error, result = outcome[0]
    if error:
        raise _ERRORS.get(status, Error)(_text(error))
    listener.transcript.passed = status == 0
    return result


def _encoded(values: Values) -> dict[bytes, list[bytes]]:
    return {name.encode(): list(map(os.fsencode, texts)) for name, texts in values.items()}


# Each of these imports the module itself, so that the command line starts without it.


def run(
    command: str,
    values: Values,
    memory: Memory,
    metric: Metric | None = None,
    progress: Progress | None = None,
) -> Transcript:
    from . import _native

    for name, callback in ("metric", metric), ("progress", progress):
        if callback is not None and not callable(callback):
            raise InputError(f"{name}: it is of type {type(callback).__name__}. Give a function.")
    listener = _Listener(memory, metric, progress)
    _call(
        listener,
        lambda: _native.run(listener, command.encode(), _encoded(values), metric is not None),
        survives_interrupt=command == "tune",
    )
    return listener.transcript


def layer_tensors(values: Values, memory: Memory, layer: str, sample: int) -> LayerTensors:
    """`values` are those of a comparison."""
    from . import _native

    listener = _Listener(memory)
    name, files = _call(
        listener, lambda: _native.layer_tensors(listener, _encoded(values), layer.encode(), sample)
    )
    arrays = _arrays(files)
    return LayerTensors(
        _text(name), arrays["reference"], arrays["candidate"], arrays.get("isolated")
    )


def encodings(model: str, memory: Memory) -> dict[str, Encoding]:
    """By the model's own names."""
    import numpy as np

    from . import _native

    listener = _Listener(memory)
    rows = _call(listener, lambda: _native.encodings(listener, os.fsencode(model)))
    found = {}
    for name, code_type, raw_scales, raw_zero_points, axis, block_size in rows:
        scales = np.frombuffer(raw_scales, np.float32).copy()
        zero_points = np.frombuffer(raw_zero_points, np.float32).astype(np.int64)
        along = axis if len(scales) > 1 else None
        found[_text(name)] = Encoding(_text(code_type), scales, zero_points, along, block_size)
    return found


def version() -> str:
    from . import _native

    return _text(_native.version())
