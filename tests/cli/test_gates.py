"""Equalization through SiLU, HardSwish and GELU, whose gates do not commute with a gain."""

import numpy as np
import onnx
import onnxruntime
import pytest

import models
import oracle
from conftest import Workbench

GRAPH = """g (float[1, 4, 8, 8] x) => (float[1, 4, 8, 8] y) {{
    a = Conv(x, w1, b1)
    {}
    pooled = AveragePool<kernel_shape = [2, 2], pads = [0, 0, 1, 1]>(gated)
    summed = Add(gated, pooled)
    y = Conv({}, w2)
}}"""
# Each with the number of Muls that it gets.
ACTIVATIONS = {
    "silu": ("gate = Sigmoid(a) gated = Mul(a, gate)", 1),
    "hardswish": ("gated = HardSwish(a)", 2),
    "gelu": ('gated = Gelu<approximate = "tanh">(a)', 2),
    "spelled-out gelu": (
        """root = Constant<value = float {1.4142135}>()
        one = Constant<value = float {1}>()
        half = Constant<value = float {0.5}>()
        scaled = Div(a, root) erf = Erf(scaled) gate = Add(erf, one)
        twice = Mul(a, gate) gated = Mul(twice, half)""",
        2,
    ),
}


@pytest.fixture(
    params=[
        *((name, "gated") for name in ACTIVATIONS),
        ("hardswish", "pooled"),
        ("hardswish", "summed"),
    ],
    ids=str,
)
def uneven(request, tmp_path, rng):
    """Two of the 16 channels are 30 times as wide, and count as little."""
    widths = np.where(np.arange(16) < 2, 30.0, 1.0)[:, None, None, None]
    w1, w2 = rng.normal(size=(16, 4, 1, 1)) / 2, rng.normal(size=(16, 4, 1, 1))
    w2 = (w2 / widths).transpose(1, 0, 2, 3)
    nodes, factors = ACTIVATIONS[request.param[0]]
    text = GRAPH.format(nodes, request.param[1])
    if request.param[1] != "summed":
        text = text.replace("summed = Add(gated, pooled)", "")
    model = models.parse(text, 20, w1=w1 * widths, b1=rng.normal(size=16) / 4, w2=w2)
    for number, node in enumerate(model.graph.node):
        node.name = f"node_{number}"
    work = Workbench(tmp_path, model, "x", np.float32(rng.normal(size=(64, 1, 4, 8, 8))))
    work.products = count_of("Mul", work.path) + factors
    return work


def true_db(work, path, rng):
    """In ONNX Runtime alone, on samples that Quantscope never saw."""
    samples = [{"x": x} for x in np.float32(rng.normal(size=(16, 1, 4, 8, 8)))]
    sessions = map(onnxruntime.InferenceSession, (work.path, path))
    return oracle.sqnr_db(*(np.stack([s.run(None, x)[0] for x in samples]) for s in sessions))


def count_of(op_type, path):
    return sum(node.op_type == op_type for node in onnx.load(path).graph.node)


def test_factors_at_the_gate_win_back_the_narrow_channels(quantize, uneven, rng):
    plain = quantize(uneven.path, *uneven.data, "--coverage", "all").path
    plain_db = true_db(uneven, plain, rng)
    gated = quantize(uneven.path, *uneven.data).path
    assert count_of("Mul", gated) == uneven.products
    assert true_db(uneven, gated, rng) > plain_db + 10


def test_a_chip_keeps_its_activation_whole(quantize, uneven):
    result = quantize(uneven.path, *uneven.data, "--target", "tflite")
    assert count_of("Mul", result.path) == count_of("Mul", uneven.path)


@pytest.mark.parametrize("remedy", ["equalize-gates", "equalize-gates=a"])
def test_the_remedy_repairs_another_tools_model(quantize, uneven, rng, remedy):
    given = uneven.quantize("given", per_channel=True)
    repaired = quantize(uneven.path, *uneven.data, "--amend", given, "--remedy", remedy).path
    assert count_of("Mul", repaired) == uneven.products
    assert true_db(uneven, repaired, rng) > true_db(uneven, given, rng) + 10


def test_the_diagnosis_offers_it(compare, uneven):
    findings = compare(uneven.path, uneven.quantize("given", per_channel=True), *uneven.data)[
        "findings"
    ]
    assert "equalize-gates" in str(findings[0]["remedy"]["args"])


def test_compare_finds_the_gains_and_undoes_them(quantize, compare, uneven):
    analysis = compare(uneven.path, quantize(uneven.path, *uneven.data).path, *uneven.data)
    assert models.by_tensor(analysis["layers"])["a"]["storage"]["type"] == "uint8"
    assert models.by_tensor(analysis["layers"])["gated"]["accumulated"]["sqnr_db"] > 25
    assert min(weight["sqnr_db"] for weight in analysis["weights"] if "w" in weight["tensor"]) > 25
    [prepared] = [stage for stage in analysis["ladder"] if stage["stage"] == "prepared"]
    assert prepared["sqnr_db"] > 60
