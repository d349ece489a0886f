"""The options table, as the build prints it to options.json. It imports nothing of the package,
so that the build can use it too."""

import json
import re
import textwrap
from collections.abc import Container, Iterator
from keyword import iskeyword
from pathlib import Path
from typing import Any

_ANNOTATIONS = {
    "flag": "bool",
    "on_off": "bool | str",
    "integer": "int",
    "number": "float",
    "size": "int | str",
    "pairs": "Mapping[str, object] | str | Iterable[str]",
}
#: For these, Python also takes the value in place of a file or a text that holds it.
_ANNOTATIONS_BY_NAME = {
    "amend": "Model",
    "baseline": "PathLike | Analysis",
    "input-shape": "str | Mapping[str, Iterable[int | None]]",
    "labels": "PathLike | Iterable[int]",
    "model": "Model",
}

#: Another command line, quoted or given in full, keeps its flags.
_QUOTED = r"`[^`]*`|(?<!\w)'[^']*'(?!\w)|by hand: .*"
_FLAG = r"(?<![\w/.=-])(?:--?[a-z][\w-]*|[A-Z]{5,})(?![\w/-]|\.\w)"


def _keyword(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")


class Option:
    def __init__(self, row: dict[str, Any]) -> None:
        self.name: str = row["name"]
        self.type: str = row["type"]
        self.help: str = row["help"]
        self.value_name: str = row["value_name"]
        self.path: str = row["path"]
        self.is_positional: bool = row["is_positional"]
        self.in_python: bool = row["in_python"]
        self.in_shards: bool = row["in_shards"]
        self.has_choices = bool(row["choices"])
        self.keyword = _keyword(self.name)
        first = self.value_name if self.is_positional else f"--{self.name}"
        #: All that the command line calls it.
        self.flags: list[str] = [first, *filter(None, row["aliases"].split(","))]

    @property
    def has_commas(self) -> bool:
        """Whether one value is several numbers or names, as in R,G,B."""
        return "," in self.value_name

    @property
    def annotation(self) -> str:
        if known := _ANNOTATIONS_BY_NAME.get(self.name, _ANNOTATIONS.get(self.type)):
            return f"{known} | None"
        one = "PathLike" if self.path != "none" else "str | float" if self.has_commas else "str"
        forms = [one]
        if self.type == "list" or self.has_commas:
            forms.append(f"Iterable[{one}]")
        if self.type == "list" and (self.has_commas or self.has_choices or "=" in self.value_name):
            forms.append("Mapping[str, object]")
        return " | ".join([*forms, "None"])


class Command:
    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.options = {row["name"]: Option(row) for row in rows}
        self._by_flag = {flag: each for each in self.options.values() for flag in each.flags}

    def find(self, keyword: str) -> Option | None:
        """By its name or a long alias. A positional argument is no keyword."""
        named = (each for each in self._by_flag.items() if each[0].startswith("--"))
        return next((option for flag, option in named if _keyword(flag) == keyword), None)

    def keywords(self, own: Container[str] = ()) -> Iterator[Option]:
        """The options that a function takes besides its `own` parameters."""
        for option in self.options.values():
            is_free = option.keyword not in own and not iskeyword(option.keyword)
            if option.in_python and is_free and not option.is_positional:
                yield option

    def docstring(self, summary: str, own: Container[str]) -> str:
        lines = [summary, "", "Keyword Args:"]
        for option in self.keywords(own):
            text = f"{option.keyword}: {self.in_keywords(option.help)}."
            lines += textwrap.wrap(text, 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
        return "\n".join(lines)

    def in_keywords(self, message: str) -> str:
        """With keywords in place of flags: "--threads 0: ..." becomes "threads=0: ..."."""

        def keyword_for(flag: str) -> str | None:
            if (option := self._by_flag.get(flag)) is None:
                return None
            return "passes" if option.name == "pass" else option.keyword

        def replace(found: re.Match[str]) -> str:
            keyword = keyword_for(found[0])
            return f"`{keyword}`" if keyword else found[0]

        subject = ""
        start = re.match(rf"({_FLAG})(:| [^\s(][^:]*:)", message)
        if start and (keyword := keyword_for(start[1])):
            subject = keyword + start[2].replace(" ", "=", 1)
            message = message[start.end() :]
        message = re.sub(r"'quantscope (\w+) --help'", r"help(quantscope.\1)", message)
        return subject + re.sub(f"{_QUOTED}|{_FLAG}", replace, message)


def read_table(path: Path) -> dict[str, Command]:
    commands = json.loads(path.read_bytes())["commands"]
    return {name: Command(rows) for name, rows in commands.items()}
