"""Fixtures for the tests that use the built program as its users do."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads it as it is imported

import device
import models
from quantized import Quantized
from transforming import Transformer

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / "build" / os.environ.get("QUANTSCOPE_TEST_BUILD", "") / "bin" / "quantscope"


def _run(*arguments, **options):
    command = [str(CLI), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="session")
def quantscope():
    """Runs the program, and returns the finished process."""
    return _run


@pytest.fixture(scope="session")
def compare():
    """Runs a comparison that must succeed, and returns its JSON without the times."""

    def run(*arguments):
        result = _run("compare", *arguments, "--json", "--quiet")
        assert result.returncode == 0, result.stderr
        return models.untimed(json.loads(result.stdout))

    return run


@pytest.fixture(scope="session")
def audit():
    """Runs an audit that must succeed, and returns its JSON."""

    def run(*arguments):
        result = _run("audit", *arguments, "--json", "--quiet")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def refusal():
    """Runs a comparison that must be refused as bad input, and returns the message."""

    def run(*arguments):
        result = _run("compare", *arguments, "--quiet")
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        return result.stderr

    return run


@pytest.fixture
def quantize(tmp_path):
    """Runs a quantization that must succeed, and returns what it wrote."""

    def run(*arguments):
        out = tmp_path / "quantized" / "out.onnx"
        result = _run("quantize", *arguments, "-o", out, "--json", "--quiet")
        assert result.returncode == 0, result.stderr
        return Quantized(out, result.stdout)

    return run


@pytest.fixture
def quantize_refusal(tmp_path):
    """Runs a quantization that must be refused and write nothing, and returns the message."""

    def run(*arguments):
        result = _run("quantize", *arguments, "-o", tmp_path / "refused" / "out.onnx", "--quiet")
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        assert not (tmp_path / "refused").exists()
        return result.stderr

    return run


@pytest.fixture
def transform(tmp_path):
    return Transformer(_run, tmp_path)


@pytest.fixture(scope="session")
def demo():
    return ROOT / "assets" / "demo"


@pytest.fixture(scope="session")
def test_data():
    """The folder with third parties' models, which are not part of the project."""
    folder = os.environ.get("QUANTSCOPE_TEST_DATA")
    if not folder:
        pytest.skip("QUANTSCOPE_TEST_DATA is not set")
    return Path(folder).resolve()


class Workbench:
    """A float model on disk with some samples, to make twins of."""

    def __init__(self, folder, model, name, batch):
        self.folder, self.model = folder, model
        self.path = models.save(model, folder / "float.onnx")
        self.samples = [{name: sample} for sample in batch]
        np.save(folder / "samples.npy", batch)
        self.data = ("--data", folder / "samples.npy")

    def quantize(self, name, source=None, calibration=None, **options):
        target = self.folder / f"{name}.onnx"
        return models.quantize(source or self.path, target, self.samples[:calibration], **options)

    def save(self, name, model):
        return models.save(model, self.folder / f"{name}.onnx")


@pytest.fixture
def bench(tmp_path):
    """Makes a Workbench for a model whose one input is "x"."""
    return lambda model, batch: Workbench(tmp_path, model, "x", np.float32(batch))


@pytest.fixture(scope="session")
def cnn(tmp_path_factory):
    rng = np.random.default_rng(2)
    images = rng.normal(size=(24, 1, 3, 16, 16)) + 2 * rng.normal(size=(24, 1, 3, 1, 1))
    return Workbench(tmp_path_factory.mktemp("cnn"), models.cnn(), "image", np.float32(images))


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    ids = np.random.default_rng(3).integers(50, size=(8, 1, 12))
    return Workbench(tmp_path_factory.mktemp("encoder"), models.encoder(), "ids", ids)


@pytest.fixture(scope="session")
def custom_ops():
    return ROOT / "build" / "native" / "tests" / "libcustom_ops.so"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


class Npu:
    """The CNN in int8 on a make-believe device, and one sample for it."""

    def __init__(self, cnn):
        self.model, self.float, self.sample = cnn.model, cnn.path, cnn.samples[0]
        stored = device.store_every_tensor(cnn.model, cnn.samples, fuse=["Relu"])
        self.int8 = cnn.save("npu", stored)
        self.device = device.Device(self.int8)
        np.save(cnn.folder / "npu_input.npy", self.sample["image"])
        self.data = ("--data", cnn.folder / "npu_input.npy")

    def run(self, **options):
        return self.device.run(self.sample, **options)


@pytest.fixture(scope="session")
def npu(cnn):
    return Npu(cnn)
