"""What `./dev package` makes, and the page's command."""

import json
import os
import re
import shlex
import shutil
import subprocess
import zipfile

import pytest

from conftest import DEMO, DIST, ROOT, output_of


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


def test_the_archive_runs_on_a_host_with_nothing_but_the_c_and_cpp_libraries(
    works, unpacked, tmp_path
):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode:
        pytest.skip("a bare host is made with user namespaces, which are off here")
    host = tmp_path / "host"
    linked = output_of("ldd", unpacked / "lib/libonnxruntime.so")
    for library in re.findall(r"(/\S+) \(0x", linked):
        assert re.search(r"/(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so)", library)
        copy = host / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    # A newer compiler's libraries may lie where only the loader's cache finds them.
    (host / "etc").mkdir()
    shutil.copy("/etc/ld.so.cache", host / "etc")
    shared = shlex.join(map(str, ["/proc", "/sys", "/dev", DEMO, tmp_path]))
    enter = f"""set -e; PATH=/usr/sbin:/usr/bin:/sbin:/bin
        for each in {shared}; do mount --mkdir --rbind "$each" "$0$each"; done
        exec unshare --root="$0" --wd="$PWD" "$@" """
    isolated = shutil.which("unshare"), "--map-root-user", "--mount", "/bin/sh", "-c", enter, host
    works(*isolated, unpacked / "bin/quantscope")


def test_both_hold_the_notices(unpacked):
    in_wheel = zipfile.ZipFile(next(DIST.glob("*.whl"))).namelist()
    notices = [path.relative_to(unpacked) for path in unpacked.glob("licenses/*/*")]
    assert {f"quantscope/{path}" for path in notices} <= set(in_wheel)
    libraries = "onnx onnxruntime protobuf eigen highway imgui implot wuffs yaml-cpp nanobind"
    libraries += " libwebp libtiff zlib rapidjson"
    assert set(libraries.split()) <= {path.parent.name for path in notices}
    assert (unpacked / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert "PERMISSION & CONDITIONS" in (unpacked / "licenses/roboto/LICENSE").read_text()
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
