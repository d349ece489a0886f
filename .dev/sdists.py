"""Unpacks library sources from pinned source archives, running none of the archives' code."""

import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from shell import StepError, run

# pip asks an archive's build backend for its metadata, which would run setup.py. Without build
# isolation it finds this module under the backend's name, which only copies PKG-INFO.
INERT_BACKEND = """
import email, pathlib, sys

def prepare_metadata_for_build_wheel(directory, config_settings=None):
    info = pathlib.Path("PKG-INFO").read_bytes()
    fields = email.message_from_bytes(info)
    name = f"{fields['Name'].replace('-', '_')}-{fields['Version']}.dist-info"
    pathlib.Path(directory, name).mkdir()
    pathlib.Path(directory, name, "METADATA").write_bytes(info)
    return name

__legacy__ = sys.modules[__name__]
"""
BACKEND_MODULES = ("setuptools/build_meta.py", "scikit_build_core/build.py", "cmeel/__init__.py")
# OpenCV's archive brings its own backend, which pip prefers to any on the path. A module that is
# already imported comes before both.
SITE_CUSTOMIZATION = """
import sys, setuptools.build_meta
sys.modules["backend"] = setuptools.build_meta
"""


def unpack(python: Path, pins: Path, wanted: Mapping[str, str], into: Path) -> None:
    """`wanted` maps a folder to create in `into` to the folder inside one of the archives."""
    with tempfile.TemporaryDirectory() as scratch:
        for module in (Path(scratch, name) for name in BACKEND_MODULES):
            module.parent.mkdir()
            module.with_name("__init__.py").touch()
            module.write_text(INERT_BACKEND)
        Path(scratch, "sitecustomize.py").write_text(SITE_CUSTOMIZATION)
        download = "-m pip download -q --no-deps --no-binary :all: --no-build-isolation".split()
        run(python, *download, "-r", pins, "-d", scratch, env={"PYTHONPATH": scratch})
        for archive in Path(scratch).glob("*.tar.gz"):
            _extract(archive, wanted, into)
    for name, inside in wanted.items():
        if not (into / name).is_dir():
            raise StepError(f"no archive of {pins.name} holds {inside}")


def _extract(archive: Path, wanted: Mapping[str, str], into: Path) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            path = PurePosixPath(*PurePosixPath(member.name).parts[1:])
            for name, inside in wanted.items():
                if PurePosixPath(inside) in path.parents and (source := tar.extractfile(member)):
                    target = into / name / path.relative_to(inside)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(source.read())
