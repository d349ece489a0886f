"""`./dev test producers`: runs other makers' quantizers, and tests Quantscope on their results."""

import shutil
import tempfile
from pathlib import Path

import build
import toolchain
from shell import BUILD, ROOT, announce, path_with, run

OWN_PYTHONS = {
    "modelopt": toolchain.modelopt,
    # The builder needs a newer Transformers than Optimum takes.
    "onnxruntime_genai": toolchain.transformers,
    "tf2onnx": toolchain.tensorflow,
}


def _produce(script: Path, results: Path) -> None:
    name = script.stem.removeprefix("make_")
    python = OWN_PYTHONS.get(name, toolchain.producers)()
    env = {
        "PATH": path_with(python.parent),
        "HF_HUB_OFFLINE": "1",
        **toolchain.producers_environment(),
    }
    announce(f"Quantizing with {name}")
    with tempfile.TemporaryDirectory() as scratch:
        run(python, script, results / name, env=env, quiet=True, folder=Path(scratch))


def test() -> None:
    results = BUILD / "produced"
    shutil.rmtree(results, ignore_errors=True)
    for script in sorted((ROOT / "tests/producers").glob("make_*.py")):
        _produce(script, results)
    env = {
        "QUANTSCOPE_TEST_PRODUCED": shutil.make_archive(str(results), "xztar", results),
        "QUANTSCOPE_TEST_NEWEST_RUNTIME": str(toolchain.producers()),
    }
    build.native("quantscope")
    announce("Testing the CLI on their results")
    run(toolchain.python() / "python", "-m", "pytest", "tests/cli/test_producers.py", env=env)
