"""The two checks of `./dev lint` that are our own code."""

from dataclasses import replace
from pathlib import Path

import pytest

import includes
import tidy


def violations(path: str, text: str) -> list[str]:
    return list(includes.violations(path, text, includes.core_folders()))


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("core/report/a.cpp", "core/base/b.h"),
        ("core/report/a.cpp", "core/report/b.h"),
        ("native/cli/a.cpp", "core/jobs/b.h"),
        ("native/cli/a.cpp", "native/platform/b.h"),
        ("wasm/engine/a.cpp", "core/jobs/b.h"),
        ("wasm/viewer/a.cpp", "core/report/b.h"),
    ],
)
def test_a_folder_may_include_itself_and_those_below(path, header):
    assert violations(path, f'#include "{header}"\n#include <vector>') == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("core/report/a.cpp", "core/graph/b.h"),
        ("core/base/a.h", "../io/b.h"),
        ("core/base/a.h", "core/base/../io/b.h"),
        ("core/jobs/a.cpp", "native/b.h"),
        ("native/cli/a.cpp", "tests/support/b.h"),
        ("native/platform/a.cpp", "native/cli/b.h"),
        ("wasm/engine/a.cpp", "native/b.h"),
        ("wasm/viewer/a.cpp", "core/graph/b.h"),
        ("wasm/viewer/a.cpp", "wasm/engine/b.h"),
    ],
)
def test_a_folder_may_not_reach_up_or_sideways(path, header):
    [found] = violations(path, f'#pragma once\n#include "{header}"')
    assert found.startswith(path)
    assert found.endswith(header)


def test_every_folder_has_a_place():
    assert "no place" in violations("core/misc/a.cpp", "")[0]
    assert "no place" in violations("native/a.cpp", "")[0]


@pytest.mark.parametrize("path", ["core/io/a.h", "native/ort/a.h", "wasm/viewer/a.h"])
def test_every_folder_has_its_namespace(path):
    assert "its namespace must be" in violations(path, "namespace quantscope {")[0]


def test_only_the_shells_know_their_platform():
    assert "__EMSCRIPTEN__" in violations("core/io/a.cpp", "#ifdef __EMSCRIPTEN__")[0]
    assert violations("native/platform/a.cpp", "#ifdef __APPLE__") == []


def checkout(root: Path) -> tidy.Unit:
    (root / "core").mkdir(parents=True)
    (root / ".clang-tidy").write_text("Checks: '*'")
    (root / "core/a.cpp").write_text('#include "core/b.h"')
    (root / "core/b.h").write_text('#include "core/c.h"')
    (root / "core/c.h").write_text('#include "core/b.h"')
    (root / "core/unrelated.h").write_text("")
    return tidy.Unit("core/a.cpp", f"g++ -I{root} -c {root}/core/a.cpp", root / "build", [])


@pytest.mark.parametrize(
    ("edited", "checked_again"),
    [("core/a.cpp", True), ("core/c.h", True), (".clang-tidy", True), ("core/unrelated.h", False)],
)
def test_tidy_checks_a_file_again_when_what_it_depends_on_changes(tmp_path, edited, checked_again):
    unit, tool = checkout(tmp_path), Path("clang-tidy")
    before = tidy.fingerprint(unit, tool, tmp_path)
    with (tmp_path / edited).open("a") as file:
        file.write("\n")
    assert (tidy.fingerprint(unit, tool, tmp_path) != before) == checked_again


def test_a_pass_holds_for_another_clone_but_not_for_other_flags_or_tools(tmp_path):
    first, second, tool = tmp_path / "first", tmp_path / "second", Path("clang-tidy")
    unit = checkout(first)
    passed = tidy.fingerprint(unit, tool, first)
    assert tidy.fingerprint(checkout(second), tool, second) == passed
    assert tidy.fingerprint(replace(unit, command=f"{unit.command} -DX"), tool, first) != passed
    assert tidy.fingerprint(unit, Path("newer/clang-tidy"), first) != passed


def test_two_headers_may_not_define_one_type():
    headers = {"a.h": "struct Match {\n};", "b.h": "class Match;\nstruct Other {\n  struct Match {"}
    assert list(includes.repeated_types(headers)) == []
    headers["c.h"] = "class Match final : public Base {"
    assert list(includes.repeated_types(headers)) == ["c.h: a.h defines a type Match too"]


def test_tidy_checks_each_source_of_a_unity_build_alone(tmp_path):
    unit = tmp_path / "Unity" / "unity_io_cxx.cxx"
    unit.parent.mkdir()
    unit.write_text('/* generated */\n#include "/src/a.cpp"\n\n#include "/my src/b.cpp"\n')
    entry = {"directory": "/build", "file": str(unit), "command": f"g++ -O2 -c {unit}"}
    assert tidy.for_each_source(entry) == [
        {"directory": "/build", "file": "/src/a.cpp", "command": "g++ -O2 -c /src/a.cpp"},
        {"directory": "/build", "file": "/my src/b.cpp", "command": "g++ -O2 -c '/my src/b.cpp'"},
    ]
    plain = {"directory": "/build", "file": "/src/c.cpp", "command": "g++ -c /src/c.cpp"}
    assert tidy.for_each_source(plain) == [plain]
