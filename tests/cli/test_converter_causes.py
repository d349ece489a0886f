"""Losses that no quantizer's range explains: other weights, float16's digits, noise and lengths."""

import numpy as np
import onnx
import pytest

import exports
import models
import oracle
from test_editable_forms import amend, apply, outputs_of, sqnr_db


def causes_in(analysis):
    return [finding["cause"] for finding in analysis["findings"]]


@pytest.fixture
def fine_tuned(bench, rng):
    """The workbench of a float model, that model after more training, and its int8 twin."""
    work = exports.convolutions(bench, rng)
    weights = models.constants(work.model).items()
    moved = {name: value + rng.normal(size=value.shape) / 12 for name, value in weights}
    tuned = work.save("tuned", models.with_constants(work.model, **moved))
    return work, tuned, work.quantize("int8", source=tuned, per_channel=True)


def test_fine_tuned_weights_are_named(compare, quantize, fine_tuned):
    work, tuned, given = fine_tuned
    [finding] = compare(work.path, given, *work.data)["findings"]
    assert (finding["cause"], finding["proof"]) == ("different-weights", None)
    own = apply(quantize, work, finding)
    assert sqnr_db(tuned, own, work.samples) > 38
    assert compare(own, given, *work.data)["verdict"]["status"] == "fine"


@pytest.mark.parametrize("remedy", ["weights", "biases", "round", "equalize"])
def test_no_remedy_undoes_the_training(quantize, fine_tuned, remedy):
    work, tuned, given = fine_tuned
    assert sqnr_db(tuned, amend(quantize, work, given, remedy), work.samples) > 28


def test_compensated_weights_are_not_other_weights(compare, quantize, bench, rng):
    work = exports.convolutions(bench, rng)
    made = quantize(work.path, *work.data, "--weights", "int4", "--finetune-level", 3)
    assert "different-weights" not in causes_in(compare(work.path, made.path, *work.data))


def test_a_constant_that_the_converter_clamped(compare, quantize, bench, rng):
    graph = """g (float[1, 4, 64] x) => (float[1, 4, 16] y) {
        a = MatMul(x, w)
        y = Mul(a, gain)
    }"""
    model = models.parse(graph, w=rng.normal(size=(64, 16)) / 100, gain=np.float32(40000))
    work = bench(model, rng.normal(size=(48, 1, 4, 64)))
    given = exports.in_float16(work, max_finite_val=1e4)  # as onnxconverter-common has it
    finding = compare(work.path, given, *work.data)["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("different-weights", ["y"])
    assert "it is 1e+04, and there it is 4e+04" in finding["summary"]
    assert sqnr_db(work.path, apply(quantize, work, finding), work.samples) > 55


def test_angles_lose_their_digits_in_float16(compare, quantize, bench, rng):
    graph = """g (float[1, 8] x) => (float[1, 8, 4] y) {
        column = Unsqueeze(x, last)
        angle = MatMul(column, rates)
        cos = Cos(angle)
        sin = Sin(angle)
        both = Concat<axis = 2>(cos, sin)
        y = MatMul(both, w)
    }"""
    rates = np.geomspace(1, 0.1, 8)[None]
    model = models.parse(graph, last=np.array([2]), rates=rates, w=rng.normal(size=(16, 4)))
    work = bench(model, rng.integers(4100, 8000, size=(48, 1, 8)))
    finding = compare(work.path, exports.in_float16(work), *work.data)["findings"][0]
    assert finding["cause"] == "fp16-precision"
    assert "steps of 4" in finding["summary"]
    repaired = apply(quantize, work, finding)
    assert sqnr_db(work.path, repaired, work.samples) > 55
    assert np.float16 in [each.dtype for each in models.constants(onnx.load(repaired)).values()]


def test_a_small_part_in_float16_is_diagnosed(compare, bench, rng):
    work = exports.mlp_bench(bench, rng)
    weights = models.constants(work.model)
    large = {"w1": weights["w1"] * 3000, "w2": weights["w2"] * 100}
    work = bench(models.with_constants(work.model, **large), rng.normal(size=(48, 1, 4, 64)))
    given = exports.in_float16(work, node_block_list=["a_node", "biased_node", "r_node"])
    assert causes_in(compare(work.path, given, *work.data)) == ["fp16-overflow"]


def test_a_runtime_operator_in_float16_needs_no_declared_type(compare, bench, rng):
    graph = """g (float[1, 4, 16] x) => (float[1, 4, 4] y) {
        up = MatMul(x, w1)
        gated = com.microsoft.FastGelu(up)
        sum = Add(x, gated)
        y = MatMul(sum, w2)
    }"""
    model = models.parse(graph, w1=rng.normal(size=(16, 16)), w2=rng.normal(size=(16, 4)))
    work = bench(model, rng.normal(size=(16, 1, 4, 16)))
    given = exports.in_float16(work)
    # The runtime by itself keeps the inner tensors in float32, and so rounds less often.
    measured = compare(work.path, given, *work.data)["outputs"][0]["sqnr_db"]
    assert 55 < measured < sqnr_db(work.path, given, work.samples)


def test_a_float16_reference_is_diagnosed(compare, bench, rng):
    work = exports.mlp_bench(bench, rng)
    analysis = compare(exports.in_float16(work), exports.PAIRS["cast"](work, 0.5), *work.data)
    assert causes_in(analysis) == ["clipping"]


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        ("RandomNormalLike<mean = 1.0, scale = 2.0>(x)", 1, 2),
        ("RandomUniform<shape = [1, 64, 64], low = -3.0, high = 9.0>()", 3, 12**0.5),
        ("Bernoulli(chance)", 0.25, 3**0.5 / 4),
    ],
)
def test_both_sides_draw_the_same_noise(compare, bench, draw, mean, deviation):
    graph = f"""g (float[1, 64, 64] x) => (float[1, 64, 64] y) {{
        chance = Add(x, quarter)  noise = {draw}  y = Add(x, noise)
    }}"""
    work = bench(models.parse(graph, quarter=np.float32(0.25)), np.zeros((4, 1, 64, 64)))
    assert compare(work.path, work.path, *work.data)["verdict"]["status"] == "identical"

    quiet = models.parse("g (float[1, 64, 64] x) => (float[1, 64, 64] y) { y = Relu(x) }")
    error = compare(work.save("quiet", quiet), work.path, *work.data)["outputs"][0]
    assert error["mean_shift"] == pytest.approx(mean, abs=deviation / 10)
    assert error["mse"] == pytest.approx(mean**2 + deviation**2, rel=0.1)


def test_the_layer_where_the_lengths_part_is_named(compare, bench, rng):
    graph = """g (float[16, 32] x) => (float[length] y) {
        durations = MatMul(x, w)
        positive = Exp(durations)
        frames = Ceil(positive)
        length = ReduceSum<keepdims = 0>(frames)
        steps = Range(zero, length, one)
        y = Sin(steps)
    }"""
    constants = {"w": rng.normal(size=(32, 1)) / 5, "zero": np.float32(0), "one": np.float32(1)}
    work = bench(models.parse(graph, **constants), rng.normal(size=(48, 16, 32)))
    given = exports.dynamic(work, **exports.UNSIGNED)
    lengths = [[outputs_of(p, [each]).size for each in work.samples] for p in (work.path, given)]
    unlike = np.not_equal(*lengths)
    # The first sample is the one on which the layers are paired.
    np.save(work.data[1], [work.samples[i]["x"] for i in np.argsort(~unlike)])
    analysis = compare(work.path, given, *work.data)
    warnings = " ".join(analysis["warnings"])
    assert "The lengths part at 'frames' (Ceil)" in warnings
    assert f"different shapes on the two sides in {unlike.sum()} samples" in warnings
    assert analysis["verdict"]["status"] != "fine"
    expected, actual = (
        oracle.run(onnx.load(p), work.samples, ["frames"]) for p in (work.path, given)
    )
    assert models.by_tensor(analysis["layers"])["frames"]["accumulated"][
        "sqnr_db"
    ] == pytest.approx(oracle.sqnr_db(expected["frames"], actual["frames"]), abs=0.01)
