"""Builds the CLI and the page: CMake's presets, pointed at the pinned toolchain."""

import hashlib
import shutil
from pathlib import Path

import notices
import toolchain
from shell import BUILD, HOME, ROOT, announce, locked, path_with, run


def _environment(*prefixes: Path) -> dict[str, str]:
    return {
        "PATH": path_with(*(prefix / "bin" for prefix in prefixes)),
        # Paths relative to the checkout let every clone share one cache.
        "CCACHE_DIR": str(HOME / "ccache"),
        "CCACHE_BASEDIR": str(ROOT),
        "CCACHE_NOHASHDIR": "1",
    }


def native_environment() -> dict[str, str]:
    return _environment(toolchain.native())


def web_environment() -> dict[str, str]:
    return {
        **_environment(toolchain.web(), toolchain.native()),
        "EM_BINARYEN_ROOT": str(toolchain.binaryen()),
    }


def _shared_settings() -> dict[str, object]:
    sources, images = toolchain.core_sources(), toolchain.image_sources()
    language = toolchain.language_sources()
    return {
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "QUANTSCOPE_WARNINGS_AS_ERRORS": "ON",
        "QUANTSCOPE_PROTOC": toolchain.native() / "bin/protoc",
        "QUANTSCOPE_ONNX_DIR": toolchain.runtime(),
        "QUANTSCOPE_PROTOBUF_DIR": sources / "protobuf",
        "QUANTSCOPE_LIBDEFLATE_DIR": sources / "libdeflate",
        "QUANTSCOPE_WUFFS_DIR": sources / "wuffs",
        "QUANTSCOPE_WEBP_DIR": images / "libwebp",
        "QUANTSCOPE_TIFF_DIR": images / "libtiff",
        "QUANTSCOPE_ZLIB_DIR": images / "zlib",
        "QUANTSCOPE_PCRE2_DIR": language / "pcre2",
        "QUANTSCOPE_UTF8PROC_DIR": language / "utf8proc",
        "QUANTSCOPE_MINIAUDIO_DIR": language / "miniaudio",
        "QUANTSCOPE_MINIZ_DIR": toolchain.zip_sources(),
        "QUANTSCOPE_RAPIDJSON_DIR": toolchain.rapidjson(),
        "QUANTSCOPE_YAML_DIR": toolchain.yaml_sources(),
        "QUANTSCOPE_EIGEN_DIR": toolchain.eigen(),
        "QUANTSCOPE_HEADERS_DIR": toolchain.native() / "include",
    }


def _configure(preset: str, settings: dict[str, object], env: dict[str, str]) -> None:
    """Starts afresh when a setting changed: CMake keeps stale results of a replaced toolchain."""
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    stamp = BUILD / preset / f"settings-{hashlib.sha256(str(flags).encode()).hexdigest()[:10]}"
    with locked(BUILD / preset):
        if not stamp.exists():
            run("cmake", "--fresh", "--preset", preset, *flags, env=env, quiet=True)
            for stale in stamp.parent.glob("settings-*"):
                stale.unlink()
            stamp.touch()


def make(preset: str, *targets: str, env: dict[str, str], quiet: bool = False) -> None:
    with locked(BUILD / preset):
        run("cmake", "--build", "--preset", preset, "--target", *targets, env=env, quiet=quiet)


def native_settings() -> dict[str, object]:
    prefix = toolchain.native()
    return {
        **_shared_settings(),
        "CMAKE_C_COMPILER": prefix / "bin/x86_64-conda-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": prefix / "bin/x86_64-conda-linux-gnu-g++",
        "CMAKE_PREFIX_PATH": prefix,
        "Python_EXECUTABLE": prefix / "bin/python",
        "nanobind_DIR": toolchain.nanobind() / "nanobind/cmake",
        "QUANTSCOPE_NOTICES_DIR": notices.FOLDER,
        "QUANTSCOPE_ONNXRUNTIME_LIBRARY": next(toolchain.runtime().rglob("libonnxruntime.so*")),
        "QUANTSCOPE_PYTHON": "ON",
    }


def configure_native() -> None:
    _configure("native", native_settings(), native_environment())


def configure_aarch64() -> None:
    tools, host = toolchain.aarch64_compiler() / "bin", toolchain.native()
    runtime = toolchain.aarch64_runtime()
    settings = {
        **_shared_settings(),
        "CMAKE_C_COMPILER": tools / "aarch64-conda-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": tools / "aarch64-conda-linux-gnu-g++",
        # The host's prefix gives the libraries that are headers alone.
        "CMAKE_PREFIX_PATH": f"{toolchain.aarch64_libraries()};{host}",
        "QUANTSCOPE_NOTICES_DIR": notices.FOLDER,
        "QUANTSCOPE_ONNXRUNTIME_LIBRARY": next(runtime.rglob("libonnxruntime.so*")),
    }
    _configure("aarch64", settings, native_environment())


def configure_web() -> None:
    prefix, sources = toolchain.web(), toolchain.viewer_sources()
    toolchain.node_modules()
    settings = {
        **_shared_settings(),
        "CMAKE_TOOLCHAIN_FILE": next(prefix.glob("lib/emscripten*/cmake/*/*/Emscripten.cmake")),
        "QUANTSCOPE_IMGUI_DIR": sources / "imgui",
        "QUANTSCOPE_IMPLOT_DIR": sources / "implot",
        "QUANTSCOPE_FONT": prefix / "fonts/Roboto-Regular.ttf",
    }
    _configure("wasm", settings, web_environment())


def native(*targets: str) -> None:
    configure_native()
    announce("Building the native code (the first build takes 10 to 15 minutes on two cores)")
    make("native", *targets, env=native_environment())


def aarch64(*targets: str) -> None:
    configure_aarch64()
    announce("Cross-building for aarch64 (the first build takes up to half an hour on two cores)")
    make("aarch64", *targets, env=native_environment())
    # This Highway needs GCC 13's support library, which boards with Debian 12 or older lack.
    shutil.copy(toolchain.aarch64_libraries() / "lib/libgcc_s.so.1", BUILD / "aarch64/lib")


def sanitizer_environment() -> dict[str, str]:
    return {
        **_environment(toolchain.native(), toolchain.web()),
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "TSAN_OPTIONS": f"suppressions='{ROOT}/tests/support/tsan.supp'",
    }


def sanitized(preset: str, *targets: str) -> None:
    """With Emscripten's Clang, which brings libFuzzer."""
    settings = {
        **native_settings(),
        "CMAKE_C_COMPILER": toolchain.web() / "bin/x86_64-conda-linux-gnu-clang",
        "CMAKE_CXX_COMPILER": toolchain.web() / "bin/x86_64-conda-linux-gnu-clang++",
        "QUANTSCOPE_PYTHON": "OFF",
        "QUANTSCOPE_WARNINGS_AS_ERRORS": "OFF",
    }
    _configure(preset, settings, sanitizer_environment())
    announce(f"Building for {preset} (the first build takes up to half an hour on two cores)")
    make(preset, *targets, env=sanitizer_environment())


def install(preset: str, folder: Path, *flags: str) -> None:
    command = "cmake", "--install", BUILD / preset, "--prefix", folder
    run(*command, *flags, env=native_environment(), quiet=True)


def python_package() -> None:
    """As the wheel has it, for the tests."""
    native("quantscope", "python_module")
    shutil.rmtree(BUILD / "python", ignore_errors=True)
    install("native", BUILD / "python/quantscope")


def web(*targets: str) -> None:
    configure_web()
    announce("Building the page (the first build takes 10 to 15 minutes on two cores)")
    make("wasm", *targets, env=web_environment())
