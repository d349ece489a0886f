"""Fixtures for the tests that use the built program as its users do."""

import json
import os
import subprocess
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / "build" / "bin" / "quantscope"


def _run(*arguments, **options):
    command = [str(CLI), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="session")
def quantscope():
    """Runs the program, and returns the finished process."""
    return _run


@pytest.fixture(scope="session")
def compare():
    """Runs a comparison that must succeed, and returns its JSON."""

    def run(*arguments):
        result = _run("compare", *arguments, "--json", "--quiet")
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
