"""Checks that hold for the program however it was installed."""

import json
import os
import subprocess
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "assets" / "demo"
DIST = ROOT / "build" / "dist"
PAIR = DEMO / "float.onnx", DEMO / "quantized.onnx"
DATA = "--data", DEMO / "images", "--labels", DEMO / "labels.txt"


def output_of(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="session")
def expected():
    """The demo's analysis, by the program in the checkout."""
    return json.loads(output_of(ROOT / "build/bin/quantscope", "compare", *PAIR, *DATA, "--json"))


@pytest.fixture
def works(expected, tmp_path):
    """Runs the demo and writes the page with a program, given as its first words, and no PATH."""

    def check(*program):
        def run(*arguments):
            return output_of(*program, *arguments, cwd=tmp_path, env={"PATH": "/nowhere"})

        analysis = json.loads(run("compare", *PAIR, *DATA, "--json", "-o", "report"))
        assert analysis["verdict"]["status"] == expected["verdict"]["status"]
        assert analysis["first_divergence"] == expected["first_divergence"]
        assert analysis["findings"][0]["cause"] == expected["findings"][0]["cause"]
        assert analysis["accuracy"] == pytest.approx(expected["accuracy"], abs=0.02)
        [ours], [theirs] = analysis["outputs"], expected["outputs"]
        assert ours["sqnr_db"] == pytest.approx(theirs["sqnr_db"], abs=1)
        assert "<canvas" in (tmp_path / "report/report.html").read_text()
        run("page", "-o", "page.html")
        assert 'data-testid="demo"' in (tmp_path / "page.html").read_text()
        assert "ONNX Runtime 1." in run("--version")

    return check


@pytest.fixture
def installs(works, tmp_path):
    """Has pip install a requirement in a new environment, and tries the command and the API."""

    def check(requirement, python=None, **options):
        home = tmp_path / "an environment"
        if python:
            output_of(python, "-m", "venv", home)
        else:
            venv.create(home, with_pip=True)
        command = home / "bin/python", "-m", "pip", "install", "-v", requirement
        log = subprocess.run(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
            **options,
        )
        assert log.returncode == 0, log.stdout[-5000:]
        works(home / "bin/quantscope")
        script = "import sys, quantscope; print(quantscope.compare(*sys.argv[1:]).status)"
        same = PAIR[0], PAIR[0], DEMO / "images"
        assert output_of(home / "bin/python", "-c", script, *same, cwd=tmp_path) == "identical\n"
        return log.stdout

    return check


@pytest.fixture
def other_python():
    """A later one than the toolchain's, with which the module was built."""
    return os.environ.get("QUANTSCOPE_TEST_PYTHON")
