"""What `./dev package` makes, and the page's command."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest

from conftest import DIST, PAIR, ROOT, output_of


@pytest.fixture
def unpacked(tmp_path):
    shutil.unpack_archive(
        next(DIST.glob("*-linux-x86_64.tar.gz")), tmp_path / "unpacked", filter="data"
    )
    return next((tmp_path / "unpacked").iterdir()).rename(tmp_path / "moved 目录")


def test_the_wheel_needs_no_toolchain(installs, other_python, tmp_path):
    home = tmp_path / "toolchain"
    installs(
        next(DIST.glob("*.whl")), other_python, env={**os.environ, "QUANTSCOPE_HOME": str(home)}
    )
    assert not home.exists()


def test_the_archive_runs_from_anywhere_and_through_a_link(works, unpacked, tmp_path):
    (tmp_path / "link").symlink_to(unpacked / "bin/quantscope")
    works(tmp_path / "link")


def test_the_archive_loads_only_its_own_libraries_and_the_systems(unpacked):
    command = [unpacked / "bin/quantscope", "compare", *PAIR]
    log = subprocess.run(
        command, env={"LD_DEBUG": "libs"}, capture_output=True, text=True, check=True
    )
    tried = re.findall(r"trying file=(.+)", log.stderr)
    assert tried
    assert [
        path for path in tried if not path.startswith((str(unpacked), "/lib", "/usr/lib"))
    ] == []


def test_both_hold_the_notices(unpacked):
    in_wheel = zipfile.ZipFile(next(DIST.glob("*.whl"))).namelist()
    notices = [path.relative_to(unpacked) for path in unpacked.glob("licenses/*/*")]
    assert {f"quantscope/{path}" for path in notices} <= set(in_wheel)
    libraries = "onnx onnxruntime protobuf eigen highway imgui implot wuffs yaml-cpp nanobind"
    assert set(libraries.split()) <= {path.parent.name for path in notices}
    assert (unpacked / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert "quantscope/py.typed" in in_wheel


def test_the_page_is_opened_in_the_users_browser(unpacked, tmp_path):
    program, page = unpacked / "bin/quantscope", unpacked / "web/index.html"
    browser = f"sh -c 'cp \"$0\" {tmp_path}/opened'"
    printed = output_of(program, "page", "--json", env={**os.environ, "BROWSER": browser})
    assert json.loads(printed)["path"] == str(page)
    assert (tmp_path / "opened").read_bytes() == page.read_bytes()
    alone = subprocess.run([program, "page"], env={}, capture_output=True, text=True, check=True)
    assert (alone.stdout, "yourself" in alone.stderr) == (f"{page}\n", True)


def test_the_page_replaces_only_a_page_of_ours(unpacked, tmp_path):
    command = [unpacked / "bin/quantscope", "page", "-o", tmp_path / "site"]
    for _ in range(2):
        assert output_of(*command) == f"{tmp_path}/site/index.html\n"
    (tmp_path / "site/index.html").write_text("mine")
    assert subprocess.run(command, capture_output=True, check=False).returncode == 2
    assert (tmp_path / "site/index.html").read_text() == "mine"
