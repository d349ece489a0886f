"""Equalization through SiLU, whose gate does not commute with a gain."""

import numpy as np
import onnx
import onnxruntime
import pytest

import models
import oracle
from conftest import Workbench

GRAPH = """g (float[1, 4, 8, 8] x) => (float[1, 4, 8, 8] y) {
    a = Conv(x, w1, b1)
    gate = Sigmoid(a)
    silu = Mul(a, gate)
    y = Conv(silu, w2)
}"""


@pytest.fixture
def uneven(tmp_path, rng):
    """Two of the 16 channels are 30 times as wide, and count as little."""
    widths = np.where(np.arange(16) < 2, 30.0, 1.0)[:, None, None, None]
    w1, w2 = rng.normal(size=(16, 4, 1, 1)) / 2, rng.normal(size=(16, 4, 1, 1))
    w2 = (w2 / widths).transpose(1, 0, 2, 3)
    model = models.parse(GRAPH, 17, w1=w1 * widths, b1=rng.normal(size=16) / 4, w2=w2)
    return Workbench(tmp_path, model, "x", np.float32(rng.normal(size=(64, 1, 4, 8, 8))))


def true_db(work, path, rng):
    """In ONNX Runtime alone, on samples that Quantscope never saw."""
    samples = [{"x": x} for x in np.float32(rng.normal(size=(16, 1, 4, 8, 8)))]
    sessions = map(onnxruntime.InferenceSession, (work.path, path))
    return oracle.sqnr_db(*(np.stack([s.run(None, x)[0] for x in samples]) for s in sessions))


def count_of(op_type, path):
    return sum(node.op_type == op_type for node in onnx.load(path).graph.node)


def test_a_factor_before_the_gate_wins_back_the_narrow_channels(quantize, uneven, rng):
    plain = quantize(uneven.path, *uneven.data, "--coverage", "all").path
    plain_db, plain_products = true_db(uneven, plain, rng), count_of("Mul", plain)
    gated = quantize(uneven.path, *uneven.data).path
    assert (plain_products, count_of("Mul", gated)) == (1, 2)
    assert true_db(uneven, gated, rng) > plain_db + 10


def test_a_chip_keeps_its_silu_whole(quantize, uneven):
    assert count_of("Mul", quantize(uneven.path, *uneven.data, "--target", "tflite").path) == 1


def test_compare_finds_the_gains_and_undoes_them(quantize, compare, uneven):
    analysis = compare(uneven.path, quantize(uneven.path, *uneven.data).path, *uneven.data)
    assert models.by_tensor(analysis["layers"])["silu"]["accumulated"]["sqnr_db"] > 25
    assert min(weight["sqnr_db"] for weight in analysis["weights"] if "w" in weight["tensor"]) > 25
    [prepared] = [stage for stage in analysis["ladder"] if stage["stage"] == "prepared"]
    assert prepared["sqnr_db"] > 60
