"""The archive for Arm boards, under an emulator."""

import json
import os
import shlex
import shutil

import pytest

from conftest import DATA, DIST, PAIR, output_of


@pytest.fixture
def program(tmp_path):
    shutil.unpack_archive(
        next(DIST.glob("*-linux-aarch64.tar.gz")), tmp_path / "unpacked", filter="data"
    )
    emulator, *flags = shlex.split(os.environ["QUANTSCOPE_TEST_EMULATOR"])
    return shutil.which(emulator), *flags, next(tmp_path.glob("unpacked/*/bin/quantscope"))


# A Cortex-A53 has NEON alone, and the other has SVE, for which there are kernels of their own.
@pytest.mark.parametrize("processor", ["cortex-a53", "max,sve256=on"])
def test_the_demo_has_the_same_verdict(works, program, processor):
    works(program[0], "-cpu", processor, *program[1:])


def test_it_quantizes(program, tmp_path):
    flags = *DATA, "--samples", 40, "--json", "-o", tmp_path / "q.onnx"
    printed = output_of(program[0], "-cpu", "cortex-a53", *program[1:], "quantize", PAIR[0], *flags)
    assert json.loads(printed)["verdict"]["status"] == "fine"
