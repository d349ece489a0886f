"""Runs clang-tidy on each source file that has not already passed in its present state."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import build
import toolchain
from includes import OUR_INCLUDE
from shell import BUILD, HOME, ROOT, StepError, run, sources

# One empty file for each state that passed. Outside the checkout, so that a new clone gains too.
PASSED = HOME / "tidy"


@dataclass(frozen=True)
class Unit:
    """A source file and how one of the builds compiles it."""

    path: str
    command: str
    build_folder: Path
    extra_flags: Sequence[str]


def with_headers(path: str, root: Path) -> list[str]:
    """The file and every header of ours that it includes, however indirectly."""
    found = [path]
    for current in found:
        for header in OUR_INCLUDE.findall((root / current).read_text()):
            if header not in found and (root / header).is_file():
                found.append(header)
    return found


def fingerprint(unit: Unit, tool: Path, root: Path) -> str:
    """Covers libraries and the tool through their folders' names, which hold their pins' hashes."""
    files = [".clang-tidy", *with_headers(unit.path, root)]
    state = [
        [str(tool), unit.command.replace(str(root), ""), *unit.extra_flags],
        [(root / file).read_text() for file in files],
    ]
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()


def for_each_source(entry: dict[str, str]) -> list[dict[str, str]]:
    """Splits a unity build's compile command, so that a source which lacks an include fails."""
    unit = Path(entry["file"])
    if unit.parent.name != "Unity":
        return [entry]
    flags = entry["command"].removesuffix(entry["file"])
    paths = re.findall(r'^#include "(.+)"', unit.read_text(), re.MULTILINE)
    return [{**entry, "file": path, "command": flags + shlex.quote(path)} for path in paths]


def _units_of(preset: str, env: dict[str, str], *extra_flags: str) -> dict[str, Unit]:
    # Brings the list of files up to date too.
    build.make(preset, "onnx_headers", "ascend_schema", env=env, quiet=True)
    built = json.loads((BUILD / preset / "compile_commands.json").read_text())
    entries = [each for entry in built for each in for_each_source(entry)]
    folder = BUILD / preset / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    units = {}
    for entry in entries:
        path = os.path.relpath(entry["file"], ROOT)
        units[path] = Unit(path, entry["command"], folder, extra_flags)
    return units


def _units(paths: Sequence[str]) -> list[Unit]:
    """As the native build has them, or else as the page's has."""
    build.configure_native()
    # Both compilers are set up to add flags that the commands do not show.
    units = _units_of(
        "native", build.native_environment(), f"-idirafter{toolchain.native()}/include"
    )
    if not units.keys() >= set(paths):
        build.configure_web()
        env = build.web_environment()
        flags = shlex.split(run("em++", "-fwasm-exceptions", "--cflags", env=env, quiet=True))
        units = {**_units_of("wasm", env, *flags), **units}
    if unbuilt := [path for path in paths if path not in units]:
        raise StepError(f"no build compiles {', '.join(unbuilt)}")
    return [units[path] for path in paths]


def check() -> None:
    tool = toolchain.clang_tidy()
    units = _units(sources("*.cpp"))
    stamps = {unit.path: PASSED / fingerprint(unit, tool, ROOT) for unit in units}
    pending = [unit for unit in units if not stamps[unit.path].exists()]
    print(f"{len(pending)} of {len(units)} files have changed since they passed", flush=True)
    PASSED.mkdir(parents=True, exist_ok=True)

    def passes(unit: Unit) -> bool:
        # Warnings are the business of the compiler that the flags were meant for.
        flags = [f"--extra-arg={flag}" for flag in (*unit.extra_flags, "-w")]
        try:
            run(tool, "--quiet", "-p", unit.build_folder, *flags, unit.path, quiet=True)
        except StepError as findings:
            print(f"{unit.path}: {findings}", flush=True)
            return False
        stamps[unit.path].touch()
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, pending)).count(False)
    if failures:
        raise StepError(f"clang-tidy has findings in {failures} of {len(units)} files")
