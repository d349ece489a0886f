"""`./dev package`: the wheel, and the archive for hosts without Python."""

import re
import shutil
import tempfile
from pathlib import Path

import build
import notices
import toolchain
from shell import BUILD, ROOT, announce, run

DIST = BUILD / "dist"


def _version() -> str:
    return str(re.findall(r"Quantscope VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0])


def wheel() -> Path:
    announce("Building the wheel")
    for stale in DIST.glob("*.whl"):
        stale.unlink()
    pip = "-m pip wheel -q --disable-pip-version-check --no-deps".split()
    run(toolchain.python() / "python", *pip, "--wheel-dir", DIST, ROOT)
    return next(DIST.glob("*.whl"))


def archive(machine: str) -> Path:
    preset = "native" if machine == "x86_64" else machine
    (build.native if preset == "native" else build.aarch64)("quantscope")
    build.web("page")
    notices.gather()
    announce(f"Packing the archive for {machine}")
    name = f"quantscope-{_version()}-linux-{machine}"
    with tempfile.TemporaryDirectory() as scratch:
        build.install(preset, Path(scratch, name), "--strip", "--component", "program")
        packed = shutil.make_archive(
            str(DIST / name), "gztar", scratch, name, owner="root", group="root"
        )
    return Path(packed)


def make(machine: str) -> None:
    made = [archive(machine), *([wheel()] if machine == "x86_64" else [])]
    print(*made, sep="\n")
