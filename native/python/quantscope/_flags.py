"""Keywords as the words of a command line, so that one parser checks both."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from typing import Protocol, runtime_checkable

from ._errors import InputError

_NOT_IN_PYTHON = {
    "help": "Use help() on the function",
    "list": "Run 'quantscope transform --list'",
    "shard": "Give executor= and shards=",
    "shape_range": "Call it for each input_shape=",
}


@runtime_checkable
class _NumPyValue(Protocol):
    def tolist(self) -> object: ...


def _word(name: str, value: object) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable):
        return ",".join(_word(name, each) for each in value)
    if value is None and name == "input_shape":
        return "?"
    if not isinstance(value, Number):
        raise InputError(
            f"{name}: it holds a value of type {type(value).__name__}. "
            "Give text, a path or a number."
        )
    return str(value)


def flag_values(name: str, value: object) -> list[str]:
    """One for each time that the flag is given."""
    if isinstance(value, _NumPyValue):
        value = value.tolist()
    if isinstance(value, bool):
        return [("off", "on")[value] if name == "fusion" else str(value).lower()]
    if isinstance(value, Mapping):
        if name == "input_shape":
            return [";".join(f"{key}:{_word(name, each)}" for key, each in value.items())]
        return [f"{key}={_word(name, each)}" for key, each in value.items()]
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        return [_word(name, value)]
    items = list(value)
    are_numbers = items and all(isinstance(item, Number) for item in items)
    return [_word(name, items)] if are_numbers else [_word(name, item) for item in items]


def flag_words(flags: Mapping[str, object]) -> Iterator[str]:
    for name, value in flags.items():
        if name in _NOT_IN_PYTHON:
            raise InputError(f"{name}: it is for the command line. {_NOT_IN_PYTHON[name]}.")
        for word in () if value is None else flag_values(name, value):
            if not word:
                raise InputError(f"{name}: it is empty. Give a value, or None.")
            yield f"--{name.replace('_', '-')}={word}"
