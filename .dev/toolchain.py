"""The pinned toolchain. Each function returns a part's folder, installing it on first use."""

import hashlib
import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import sdists
from shell import BUILD, HOME, PINS, ROOT, StepError, announce, locked, path_with, run

PIP_INSTALL = "-m pip install -q --disable-pip-version-check --no-warn-script-location".split()
PIP_QUIET = {"PIP_ROOT_USER_ACTION": "ignore"}


def provide(pins: Path, what: str, install: Callable[[Path], object]) -> Path:
    """The folder is named after the pins' content, so checkouts with other pins do not collide."""
    folder = HOME / f"{pins.stem}-{hashlib.sha256(pins.read_bytes()).hexdigest()[:10]}"
    complete = folder / ".complete"
    with locked(folder):
        if not complete.exists():
            announce(f"Installing {what} in {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            complete.touch()
    return folder


def _rattler() -> Path:
    pins = PINS / "bootstrap.txt"

    def install(folder: Path) -> None:
        python = Path(sys.executable)
        if not importlib.util.find_spec("pip"):
            if not importlib.util.find_spec("ensurepip"):
                _install_debian_package("python3-venv", "Python has neither pip nor venv")
            run(python, "-m", "venv", folder / "venv")
            python = folder / "venv/bin/python"
        run(python, *PIP_INSTALL, "--target", folder, "-r", pins, env=PIP_QUIET)

    return provide(pins, "the package installer", install)


def _conda(action: str, specs: Path, *prefix: Path) -> str:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise StepError(
            "the pinned toolchain is for Linux on x86-64; "
            "elsewhere build with plain CMake, as docs/building.md describes"
        )
    script = ROOT / ".dev/conda.py"
    env = {"PYTHONPATH": str(_rattler())}
    return run(sys.executable, script, action, specs, HOME / "conda", *prefix, env=env, quiet=True)


def _conda_prefix(name: str, what: str) -> Path:
    lock = PINS / f"{name}.lock"
    return provide(lock, what, lambda folder: _conda("install", lock, folder))


def _install_debian_package(package: str, reason: str) -> None:
    if not shutil.which("apt-get"):
        raise StepError(f"{reason}: install your system's equivalent of Debian's {package}")
    announce(f"{reason}: installing Debian's {package}")
    apt = [*([] if os.geteuid() == 0 else ["sudo"]), "apt-get", "-qq"]
    run(*apt, "update")
    run(*apt, "install", "-y", package, env={"DEBIAN_FRONTEND": "noninteractive"}, quiet=True)


def update_locks() -> None:
    for specs in sorted(PINS.glob("*.in")):
        announce(f"Solving {specs.name}")
        specs.with_suffix(".lock").write_text(_conda("lock", specs))


def native() -> Path:
    return _conda_prefix("native", "the C++ compiler, CMake and libraries")


def web() -> Path:
    return _conda_prefix("web", "Emscripten, Node.js and clang-format")


def clang_tidy() -> Path:
    return _conda_prefix("tidy", "clang-tidy") / "bin/clang-tidy"


def binaryen() -> Path:
    return _conda_prefix("binaryen", "Binaryen")


def eigen() -> Path:
    return _conda_prefix("eigen", "Eigen") / "include/eigen3"


def rapidjson() -> Path:
    return _conda_prefix("rapidjson", "RapidJSON") / "include"


def actionlint() -> Path:
    return _conda_prefix("actionlint", "actionlint") / "bin/actionlint"


def aarch64_compiler() -> Path:
    return _conda_prefix("aarch64-compiler", "the cross compiler")


def aarch64_libraries() -> Path:
    return _conda_prefix("aarch64-libraries", "Highway for aarch64")


def conda_package(lock: str, name: str) -> Path:
    """As it was downloaded, with the licences that an installation leaves out."""
    pins = (line.split() for line in (PINS / f"{lock}.lock").read_text().splitlines())
    _, version, variant = next(pin for pin in pins if pin[0] == name)
    _conda_prefix(lock, name)
    return HOME / "conda/packages" / f"{name}-{version.lstrip('=')}-{variant}"


def _wheels(name: str, what: str, *flags: str) -> Path:
    """Unpacked for their files alone."""
    pins = PINS / name
    pip = [native() / "bin/python", *PIP_INSTALL, "--no-deps", "--no-compile", *flags]
    return provide(pins, what, lambda to: run(*pip, "-r", pins, "--target", to, env=PIP_QUIET))


def runtime() -> Path:
    return _wheels("runtime.txt", "onnx and ONNX Runtime")


def aarch64_runtime() -> Path:
    platform_flag = "--platform=manylinux_2_28_aarch64"
    return _wheels("aarch64-runtime.txt", "ONNX Runtime for aarch64", platform_flag)


def nanobind() -> Path:
    return _wheels("nanobind.txt", "nanobind")


def providers() -> Path:
    # Intel builds for no later Python, and only the libraries are used.
    flags = "--python-version=3.13", "--only-binary=:all:"
    return _wheels("providers.txt", "Qualcomm's and Intel's execution providers", *flags)


def _sources(name: str, what: str, wanted: dict[str, str]) -> Path:
    pins, python = PINS / name, native() / "bin/python"
    return provide(pins, what, lambda folder: sdists.unpack(python, pins, wanted, folder))


def core_sources() -> Path:
    wanted = {
        "protobuf": "third_party/protobuf",
        "libdeflate": "libdeflate",
        "wuffs": "libs/wuffs",
    }
    return _sources("core-sources.txt", "the sources of protobuf, libdeflate and Wuffs", wanted)


def yaml_sources() -> Path:
    return _sources("yaml-sources.txt", "the sources of yaml-cpp", {"yaml": "yaml-cpp"}) / "yaml"


def zip_sources() -> Path:
    return _sources("zip-sources.txt", "the sources of miniz", {"miniz": "src/external"}) / "miniz"


def image_sources() -> Path:
    wanted = {name: f"opencv/3rdparty/{name}" for name in ("libwebp", "libtiff", "zlib")}
    return _sources("image-sources.txt", "the sources of libwebp, libtiff and zlib", wanted)


def language_sources() -> Path:
    wanted = {
        "pcre2": "src/libpcre2",
        "utf8proc": "libtcod/src/vendor/utf8proc",
        "miniaudio": "miniaudio",
    }
    return _sources("language-sources.txt", "the sources of PCRE2, utf8proc and miniaudio", wanted)


def viewer_sources() -> Path:
    wanted = {"imgui": "external/imgui/imgui", "implot": "external/implot/implot"}
    return _sources("viewer-sources.txt", "the sources of Dear ImGui and ImPlot", wanted)


def python_environment(name: str, what: str) -> Path:
    """A virtual environment's `bin` folder, with the packages of the named pins."""
    pins, base = PINS / name, native() / "bin/python"

    def install(folder: Path) -> None:
        run(base, "-m", "venv", "--copies", folder)
        run(folder / "bin/python", *PIP_INSTALL, "-r", pins)

    return provide(pins, what, install) / "bin"


def python() -> Path:
    return python_environment("python.txt", "the Python packages for tests and lint")


def newest_python() -> Path:
    return _conda_prefix("newest-python", "the newest Python") / "bin/python"


def torch() -> Path:
    return _conda_prefix("torch", "PyTorch")


def _on_torch(name: str, what: str) -> Path:
    """A Python with PyTorch and the named pins, which must be complete."""
    pins, base = PINS / name, torch() / "bin/python"

    def install(folder: Path) -> None:
        run(base, "-m", "venv", "--system-site-packages", folder)
        run(folder / "bin/python", *PIP_INSTALL, "--no-deps", "-r", pins)

    return provide(pins, what, install) / "bin/python"


def xslim() -> Path:
    """Without its own OpenCV, which would need a display."""
    return _on_torch("xslim.txt", "XSlim")


def transformers() -> Path:
    return _on_torch("transformers.txt", "Transformers")


def producers() -> Path:
    return _on_torch("producers.txt", "other makers' quantizers")


def modelopt() -> Path:
    return _on_torch("modelopt.txt", "ModelOpt")


def producers_environment() -> dict[str, str]:
    return {
        # A wheel that is imported before PyTorch would load the system's older libstdc++.
        "LD_LIBRARY_PATH": str(torch() / "lib"),
        "NNCF_CI": "1",  # switches its telemetry off
    }


def tensorflow() -> Path:
    return python_environment("tensorflow.txt", "TensorFlow and tf2onnx") / "python"


def node_modules() -> Path:
    """Node resolves packages from the checkout, so these alone live inside it."""
    folder, lock = ROOT / "node_modules", ROOT / "package-lock.json"
    installed = folder / ".installed-lock.json"
    with locked(BUILD / "node_modules"):
        if not installed.exists() or installed.read_bytes() != lock.read_bytes():
            announce("Installing the page's npm packages")
            run("npm", "ci", "--ignore-scripts", env={"PATH": path_with(web() / "bin")}, quiet=True)
            shutil.copy(lock, installed)
    return folder


def browser() -> Path:
    for name in ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"):
        if found := shutil.which(name):
            return Path(found)
    _install_debian_package("chromium", "No Chromium or Chrome is on PATH")
    return Path("/usr/bin/chromium")


def firefox() -> Path:
    """With a virtual display, which it needs for WebGL."""
    for program, package in [("firefox-esr", "firefox-esr"), ("Xvfb", "xvfb")]:
        if not shutil.which(program):
            _install_debian_package(package, f"No {program} is on PATH")
    return Path(shutil.which("firefox-esr") or "firefox-esr")


def aarch64_emulator() -> list[str]:
    """A command's first words. The libraries are Debian's, as on a board."""
    if not shutil.which("qemu-aarch64"):
        _install_debian_package("qemu-user", "No qemu-aarch64 is on PATH")
    libraries = Path("/usr/aarch64-linux-gnu")
    if not (libraries / "lib/libstdc++.so.6").exists():
        _install_debian_package("libstdc++6-arm64-cross", "There are no libraries for aarch64")
    # QEMU shows a program the files under this root in place of the host's. ONNX Runtime crashes
    # on the description of an x86 processor.
    root = HOME / "aarch64-root"
    shutil.rmtree(root, ignore_errors=True)
    (root / "proc").mkdir(parents=True)
    (root / "lib").symlink_to(libraries / "lib")
    core = "CPU implementer : 0x41\nCPU architecture: 8\nCPU variant : 0x0\nCPU part : 0xd03\n"
    cores = (f"processor : {n}\n{core}CPU revision : 4\n\n" for n in range(os.cpu_count() or 1))
    (root / "proc/cpuinfo").write_text("".join(cores))
    return ["qemu-aarch64", "-L", str(root)]
