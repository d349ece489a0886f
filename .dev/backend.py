"""What `pip install .` calls: the set-up of `./dev`, and then scikit-build-core."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scikit_build_core import build as scikit_build

import build
import notices
from shell import BUILD, HOME, StepError, announce

build_sdist = scikit_build.build_sdist

SET_UP = (
    f"Building Quantscope from source. This sets up a toolchain of about 4 GB in {HOME}, and takes "
    "up to an hour on two cores the first time. A wheel needs neither."
)


def _say_what_follows() -> None:
    announce(SET_UP)
    if not sys.stderr.isatty():  # pip shows a build's output only with -v
        with suppress(OSError), Path("/dev/tty").open("w") as terminal:
            print(f"\n{SET_UP}", file=terminal)


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    _say_what_follows()
    # pip's isolation would reach into the toolchain's own Python.
    os.environ.pop("PYTHONPATH", None)
    try:
        build.web("page")
        notices.gather()
        defines = {**build.native_settings(), "QUANTSCOPE_PAGE_DIR": BUILD / "web"}
    except StepError as error:
        sys.exit(f"Quantscope cannot be built: {error}")
    os.environ.update(build.native_environment())
    # Highway needs GCC 12's libgcc_s. All else would do with manylinux_2_28.
    settings = {"wheel.tags": "cp314-abi3-manylinux_2_35_x86_64"}
    settings |= {f"cmake.define.{name}": str(value) for name, value in defines.items()}
    return str(
        scikit_build.build_wheel(
            wheel_directory, {**settings, **(config_settings or {})}, metadata_directory
        )
    )
