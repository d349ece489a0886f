"""Checks that a folder includes only those below it, and that it has its own namespace."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from shell import ROOT, StepError, sources

OUR_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]((?:core|native|wasm|tests|\.\.)/[^">]+)', re.M)
PLATFORM_MACRO = re.compile(r"\b(?:__EMSCRIPTEN__|__APPLE__|__linux__|_WIN32)\b")
TYPE = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: : [^;{]*)? \{", re.M)
NAMESPACE = re.compile(r"^namespace quantscope(?:::(?:inline )?(\w+))?", re.M)

# Each shell, and the highest folder of the core that it may reach.
SHELLS = {"native": "core/jobs", "wasm/engine": "core/jobs", "wasm/viewer": "core/report"}
# Lowest first, like the core's.
NATIVE = [f"native/{name}" for name in ("platform", "ort", "vendor", "cli", "python")]


def core_folders() -> list[str]:
    """Lowest first, as the build lists them."""
    listed = re.search(r"foreach\(folder\s+([^)]+)\)", (ROOT / "core/CMakeLists.txt").read_text())
    if not listed:
        raise StepError("core/CMakeLists.txt no longer lists the core's folders")
    return [f"core/{name}" for name in listed[1].split()]


def _folder_of(path: str, folders: Sequence[str]) -> str | None:
    return next((folder for folder in folders if path.startswith(f"{folder}/")), None)


def violations(path: str, text: str, core: Sequence[str]) -> Iterator[str]:
    home = _folder_of(path, [*core, *SHELLS])
    part = _folder_of(path, NATIVE)
    if not home or (home == "native" and not part):
        yield f"{path}: its folder has no place in the order of folders"
        return
    own_folders = NATIVE[: NATIVE.index(part) + 1] if part else [home]
    allowed = [*own_folders, *core[: core.index(SHELLS.get(home, home)) + 1]]
    for header in OUR_INCLUDE.findall(text):
        if ".." in PurePosixPath(header).parts or not _folder_of(header, allowed):
            yield f"{path}: {part or home} may not include {header}"
    if home in core and (macro := PLATFORM_MACRO.search(text)):
        yield f"{path}: the core knows no platform, yet this tests {macro[0]}"
    own = PurePosixPath(home).name
    if any(name != own for name in NAMESPACE.findall(text)):
        yield f"{path}: its namespace must be quantscope::{own}"


def repeated_types(headers: Mapping[str, str]) -> Iterator[str]:
    """Within one namespace, the linker would give both the inline members of one, with no error."""
    homes: dict[tuple[str, str], str] = {}
    for path, text in headers.items():
        namespace = "".join(NAMESPACE.findall(text)[:1])
        for name in TYPE.findall(text):
            if (first := homes.setdefault((namespace, name), path)) != path:
                yield f"{path}: {first} defines a type {name} too"


def check() -> None:
    core = core_folders()
    paths = sources(
        *(f"{top}/*.{kind}" for top in ("core", "native", "wasm") for kind in ("h", "cpp"))
    )
    found = [line for path in paths for line in violations(path, (ROOT / path).read_text(), core)]
    headers = (path for path in paths if path.endswith(".h"))
    found += repeated_types({path: (ROOT / path).read_text() for path in headers})
    if found:
        raise StepError("\n".join(found))
