"""Gathers the licences of all that the program and the page are built from."""

import shutil
from pathlib import Path

import toolchain
from shell import BUILD, StepError

FOLDER = BUILD / "licenses"

# For those that come without a file of their own.
STATEMENTS = {
    "gcc-runtime": "The program holds GCC's C++ library, and for aarch64 comes with its libgcc_s. "
    "Both are under the GNU GPL 3 with the GCC Runtime Library Exception 3.1. Their source is at "
    "https://gcc.gnu.org.",
    "miniaudio": "Copyright David Reid. Used under the MIT No Attribution licence.",
    "wuffs": "Copyright 2017 The Wuffs Authors. Used under the Apache License 2.0, as in "
    "../../LICENSE.",
}


def _patterns() -> dict[str, tuple[Path, list[str]]]:
    def of_package(lock: str, name: str) -> tuple[Path, list[str]]:
        return toolchain.conda_package(lock, name), ["info/licenses/*"]

    wheels, viewer = toolchain.runtime(), toolchain.viewer_sources()
    return {
        "cli11": of_package("native", "cli11"),
        "eigen": of_package("eigen", "eigen"),
        "emscripten": of_package("web", "emscripten"),
        "highway": of_package("native", "libhwy"),
        "imgui": (viewer, ["imgui/LICENSE.txt"]),
        "implot": (viewer, ["implot/LICENSE"]),
        "libdeflate": (toolchain.core_sources(), ["libdeflate/COPYING"]),
        "libtiff": (toolchain.image_sources(), ["libtiff/LICENSE.md"]),
        "libwebp": (toolchain.image_sources(), ["libwebp/COPYING"]),
        "miniz": (toolchain.zip_sources(), ["LICENSE.miniz"]),
        "nanobind": (toolchain.nanobind(), ["*.dist-info/licenses/*"]),
        "nlohmann-json": of_package("native", "nlohmann_json"),
        "onnx": (wheels, ["onnx-*.dist-info/licenses/*"]),
        "onnxruntime": (wheels, ["onnxruntime/LICENSE", "onnxruntime/ThirdPartyNotices.txt"]),
        "pcre2": (toolchain.language_sources(), ["pcre2/LICENCE.md"]),
        "protobuf": of_package("native", "libprotobuf"),
        "rapidjson": of_package("rapidjson", "rapidjson"),
        # conda-forge's package of the font lacks it.
        "roboto": (toolchain.node_modules(), ["@fontsource/roboto/LICENSE"]),
        "utf8proc": of_package("utf8proc", "libutf8proc"),
        "yaml-cpp": (toolchain.yaml_sources(), ["LICENSE"]),
        "zlib": (toolchain.image_sources(), ["zlib/LICENSE"]),
    }


def gather() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    for library, (home, patterns) in _patterns().items():
        (FOLDER / library).mkdir(parents=True)
        for pattern in patterns:
            if not (files := list(home.glob(pattern))):
                raise StepError(f"the licence of {library} is not at {home / pattern}")
            for file in files:
                shutil.copyfile(file, FOLDER / library / file.name)
    for library, statement in STATEMENTS.items():
        (FOLDER / library).mkdir()
        (FOLDER / library / "NOTICE").write_text(statement + "\n")
