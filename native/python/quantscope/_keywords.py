"""A function's keywords as the values of the options table, which the native module checks."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from typing import Protocol, runtime_checkable

from ._errors import Error, InputError, nearest
from ._table import Option, read_table

#: Texts by the options' names, as options::Values.
type Values = dict[str, list[str]]

TABLE = read_table(Path(__file__).with_name("options.json"))

_FUNCTIONS = ("compare", "quantize", "tune", "audit", "transform")
_INSTEAD = {
    "list": "Run 'quantscope transform --list'",
    "shard": "Give executor= and shards=",
    "shape-range": "Call it for each input_shape=",
}
#: In Python, a result is always a value and nothing is printed.
ALWAYS: Values = {"json": ["true"], "quiet": ["true"]}


@runtime_checkable
class _NumPyValue(Protocol):
    def tolist(self) -> object: ...


def text_of(keyword: str, value: object) -> str:
    """Of several values, with commas between them."""
    if isinstance(value, _NumPyValue):
        value = value.tolist()
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable):
        return ",".join(text_of(keyword, each) for each in value)
    if value is None and keyword == "input_shape":
        return "?"
    if not isinstance(value, Number):
        raise InputError(
            f"{keyword}: it holds a value of type {type(value).__name__}. "
            "Give text, a path or a number."
        )
    return str(value)


def _texts(option: Option, value: object) -> list[str]:
    keyword = option.keyword
    if isinstance(value, _NumPyValue):
        value = value.tolist()
    if isinstance(value, Mapping):
        if keyword == "input_shape":
            return [";".join(f"{key}:{text_of(keyword, each)}" for key, each in value.items())]
        return [f"{key}={text_of(keyword, each)}" for key, each in value.items()]
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        return [text_of(keyword, value)]
    items = list(value)
    if option.has_commas and items and all(isinstance(item, Number) for item in items):
        return [text_of(keyword, items)]
    return [text_of(keyword, item) for item in items]


def _option_for(command: str, keyword: str) -> Option:
    option = TABLE[command].find(keyword)
    if option is None:
        if others := [f"{name}()" for name in _FUNCTIONS if TABLE[name].find(keyword)]:
            raise InputError(
                f"{keyword}: there is no such keyword here. It belongs to {', '.join(others)}."
            )
        known = [each.keyword for each in TABLE[command].keywords()]
        raise InputError(f"{keyword}: there is no such keyword. {nearest(keyword, known)}")
    if not option.in_python and option.name not in ALWAYS:
        instead = _INSTEAD.get(option.name, "See help() for the keyword that does the same")
        raise InputError(f"{keyword}: it is for the command line. {instead}.")
    return option


def values_of(command: str, keywords: Mapping[str, object], **positional: str | None) -> Values:
    """None stands for an option that is not given."""
    values = {name: [path] for name, path in positional.items() if path is not None}
    for keyword, value in keywords.items():
        option = _option_for(command, keyword)
        for text in () if value is None else _texts(option, value):
            values.setdefault(option.name, []).append(text)
    for name, texts in values.items():
        if not all(texts):
            raise InputError(f"{name.replace('-', '_')}: it is empty. Give a value, or None.")
        if any("\0" in text for text in texts):
            raise InputError(f"{name.replace('-', '_')}: it holds a null character. Take it out.")
    return values


def anchored(command: str, values: Values) -> Values:
    """With absolute paths to read, for a worker or a later call that has another current folder."""

    def absolute(text: str) -> str:
        if os.path.lexists(text):
            return str(Path(text).absolute())
        name, equals, path = text.partition("=")
        return f"{name}={Path(path).absolute()}" if equals and os.path.lexists(path) else text

    options = TABLE[command].options
    return {
        name: list(map(absolute, texts)) if options[name].path == "read" else texts
        for name, texts in values.items()
    }


@contextmanager
def errors_in_keywords(command: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (TABLE[command].in_keywords(str(error)),)
        raise


def takes_options_of[**Parameters, Result](
    command: str,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Shows the command's options in a function's signature, its help and its errors."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @functools.wraps(function)
        def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
            with errors_in_keywords(command):
                return function(*arguments, **keywords)

        signature = inspect.signature(function)
        own = {name: p for name, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
        options = [
            inspect.Parameter(
                option.keyword,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=option.annotation,
            )
            for option in TABLE[command].keywords(own)
        ]
        vars(call)["__signature__"] = signature.replace(parameters=[*own.values(), *options])
        call.__doc__ = TABLE[command].docstring(inspect.getdoc(function) or "", own)
        return call

    return decorate
