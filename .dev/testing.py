"""`./dev test`: the core's unit tests, the CLI's tests, the page's, and the packages'."""

import os
import shlex
from collections.abc import Callable

import build
import package
import producers
import toolchain
from shell import BUILD, announce, run


def native() -> None:
    build.native("quantscope", "core_tests")
    build.python_package()
    announce("Testing the core")
    run("ctest", "--preset", "native", "--parallel", os.cpu_count(), env=build.native_environment())
    python = toolchain.python() / "python"
    env = {}
    if os.environ.get("QUANTSCOPE_TEST_DATA"):  # the whole suite is wanted, so 150 MB more are too
        env["QUANTSCOPE_TEST_PROVIDERS"] = str(toolchain.providers())
    announce("Testing the CLI and the scripts")
    run(python, "-m", "pytest", env=env)


def web() -> None:
    build.native("quantscope")  # the page's figures are checked against the CLI's
    build.web("page")
    build.python_package()  # for the report in a notebook
    env = {
        "QUANTSCOPE_TEST_PYTHON": str(toolchain.python() / "python"),
        **build.web_environment(),
        "QUANTSCOPE_BROWSER": str(toolchain.browser()),
        "QUANTSCOPE_FIREFOX": str(toolchain.firefox()),
    }
    announce("Testing the page")
    run("npm", "test", env=env)


def _test_installing(name: str, **env: str) -> None:
    env["QUANTSCOPE_TEST_PYTHON"] = str(toolchain.newest_python())
    run(toolchain.python() / "python", "-m", "pytest", f"tests/install/test_{name}.py", env=env)


def packages() -> None:
    package.make("x86_64")
    announce("Testing the wheel and the archive")
    _test_installing("packages")


def source() -> None:
    build.native("quantscope")
    announce("Installing the last commit with pip, twice")
    _test_installing("from_source")


def aarch64() -> None:
    build.native("quantscope")
    package.make("aarch64")
    emulator = shlex.join(toolchain.aarch64_emulator())
    announce("Testing the archive for aarch64 under QEMU")
    _test_installing("aarch64", QUANTSCOPE_TEST_EMULATOR=emulator)


def sanitized(preset: str) -> None:
    build.native("custom_ops")  # which Python loads too
    build.sanitized(preset, "quantscope", "core_tests")
    env = {**build.sanitizer_environment(), "QUANTSCOPE_TEST_BUILD": preset}
    announce(f"Testing the core and the CLI under {preset}")
    flags = "--output-on-failure", "--no-tests=error", "--parallel", os.cpu_count()
    run("ctest", "--test-dir", BUILD / preset, *flags, env=env)
    # These cap the memory far below a sanitizer's shadow, or load the module into Python.
    left_out = "--ignore=tests/cli/test_limits.py", "--ignore-glob=tests/cli/test_python*"
    run(toolchain.python() / "python", "-m", "pytest", "tests/cli", *left_out, env=env)


USUAL = {"native": native, "web": web, "packages": packages}
# Each of these needs a build or tools of its own.
ON_REQUEST: dict[str, Callable[[], None]] = {
    "source": source,
    "aarch64": aarch64,
    "producers": producers.test,
    "asan": lambda: sanitized("asan"),
    "tsan": lambda: sanitized("tsan"),
}
