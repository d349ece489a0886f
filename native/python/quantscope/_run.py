"""Runs a command line in the native module, with the GIL released and Ctrl-C heard."""

from __future__ import annotations

import io
import os
import reprlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeAlias

from ._errors import Error, InputError, VerificationError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, "NDArray[Any]"]
#: Given the reference's and the candidate's outputs for a sample: how far they agree, from 0 to 1.
Metric: TypeAlias = Callable[[Arrays, Arrays], SupportsFloat]
#: Given a stage, how much of it is done, and its total, which is 0 if it is not known.
Progress: TypeAlias = Callable[[str, int, int], object]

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
    except (TypeError, ValueError):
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

    def __init__(self, metric: Metric | None, progress: Progress | None) -> None:
        self._metric, self._progress = metric, progress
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

    def print(self, text: bytes) -> None:
        self.transcript.printed += _text(text)

    def tell(self, line: bytes) -> None:
        self.transcript.told.append(_text(line).removeprefix("quantscope: "))

    def receive(self, bundle: bytes, model: bytes) -> None:
        self.transcript.bundle = bundle
        self.transcript.model = Path(os.fsdecode(model)).absolute() if model else None


def run(
    words: Sequence[str], metric: Metric | None = None, progress: Progress | None = None
) -> Transcript:
    from . import _native  # the command line does without it too

    for name, callback in ("metric", metric), ("progress", progress):
        if callback is not None and not callable(callback):
            raise InputError(f"{name}: it is of type {type(callback).__name__}. Give a function.")
    listener = _Listener(metric, progress)
    arguments = os.fsencode(Path(__file__).parent), [os.fsencode(word) for word in words]
    if any(b"\0" in word for word in arguments[1]):
        raise InputError("a path or a flag holds a null character. Take it out.")
    outcome: list[tuple[int, bytes]] = []
    ended = threading.Event()

    def work() -> None:
        try:
            outcome.append(_native.run(*arguments, listener, metric is not None))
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
        if words[0] != "tune" or not listener.transcript.bundle:
            raise

    if listener.failure is not None:
        raise listener.failure
    status, error = outcome[0]
    if error:
        raise _ERRORS.get(status, Error)(_text(error))
    listener.transcript.passed = status == 0
    return listener.transcript


def version() -> str:
    return run(["--version"]).printed.split()[1]
