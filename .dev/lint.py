"""`./dev lint` and `./dev format`."""

import sys
from collections.abc import Callable, Sequence

import build
import includes
import tidy
import toolchain
from shell import StepError, announce, run, sources


def _clang_format(*flags: str) -> None:
    run(toolchain.web() / "bin/clang-format", *flags, *sources("*.h", "*.cpp"))


def _ruff(*arguments: str) -> None:
    run(toolchain.python() / "ruff", *arguments)


def _npm_script(name: str) -> None:
    toolchain.node_modules()
    run("npm", "run", "--silent", name, env=build.web_environment())


def _shellcheck() -> None:
    run(toolchain.web() / "bin/shellcheck", *sources(".ci/run", "*.sh"))


# Quickest first.
CHECKS: dict[str, Callable[[], object]] = {
    "includes": includes.check,
    "clang-format": lambda: _clang_format("--dry-run", "--Werror"),
    "shellcheck": _shellcheck,
    "actionlint": lambda: run(toolchain.actionlint(), *sources("*.yml")),
    "ruff": lambda: _ruff("check"),
    "ruff-format": lambda: _ruff("format", "--check"),
    "mypy": lambda: run(toolchain.python() / "mypy"),
    "typescript": lambda: _npm_script("lint"),
    "clang-tidy": tidy.check,
}


def check(names: Sequence[str]) -> None:
    """Carries on after a failure, so that one run shows all there is to fix."""
    if unknown := [name for name in names if name not in CHECKS]:
        raise StepError(f"there is no check {unknown[0]}; choose from {', '.join(CHECKS)}")
    failed = []
    for name in names or CHECKS:
        announce(f"Checking {name}")
        try:
            CHECKS[name]()
        except StepError as error:
            print(error, file=sys.stderr)
            failed.append(name)
    if failed:
        raise StepError(f"lint failed: {', '.join(failed)}. ./dev format mends the layout")
    announce("Lint is clean")


def reformat() -> None:
    announce("Formatting C++, Python and TypeScript")
    _clang_format("-i")
    _ruff("check", "--select", "I", "--fix")
    _ruff("format")
    _npm_script("format")
