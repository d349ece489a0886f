"""Gains that a residual stream shares, in a model with dead channels, as trained ones have."""

import numpy as np
import pytest

import models
from models import by_tensor

GRAPH = """g (float[1, 3, 8, 8] x) => (float[1, 10] y) {
    stem_raw = Conv<pads = [1, 1, 1, 1]>(x, stem_w, stem_b)
    stem = Relu(stem_raw)
    pool = MaxPool<kernel_shape = [2, 2]>(stem)
    down1_raw = Conv(pool, down1_w, down1_b)
    down1 = Relu(down1_raw)
    up1 = Conv(down1, up1_w, up1_b)
    sum1_raw = Add(pool, up1)
    sum1 = Relu(sum1_raw)
    down2_raw = Conv(sum1, down2_w, down2_b)
    down2 = Relu(down2_raw)
    spread = Conv<group = 24, pads = [1, 1, 1, 1]>(down2, spread_w, spread_b)
    up2 = Conv(spread, up2_w, up2_b)
    sum2 = Add(sum1, up2)
    side = Conv(sum2, side_w, side_b)
    joined = Concat<axis = 1>(sum2, side)
    mean = GlobalAveragePool(joined)
    flat = Flatten(mean)
    y = Gemm<transB = 1>(flat, y_w, y_b)
}"""
SHAPES = {"stem": (32, 3, 3, 3), "spread": (24, 1, 3, 3), "side": (16, 32, 1, 1), "y": (10, 48)}
SHAPES |= dict.fromkeys(("down1", "down2"), (24, 32, 1, 1))
SHAPES |= dict.fromkeys(("up1", "up2"), (32, 24, 1, 1))


def rescaled(weights, rng, spread):
    """The same function, with other gains on every tensor. Returns the stream's gains too."""
    stream, down1, down2, depth, side = (
        np.exp(rng.uniform(-spread, spread, size)) for size in (32, 24, 24, 24, 16)
    )
    gains = {
        "stem": (stream, np.ones(3)),
        "down1": (down1, stream),
        "up1": (stream, down1),
        "down2": (down2, stream),
        "up2": (stream, depth),
        "side": (side, stream),
        "y": (np.ones(10), np.concatenate([stream, side])),
    }
    factors = {name: (out, np.outer(out, 1 / into)) for name, (out, into) in gains.items()}
    factors["spread"] = depth, (depth / down2)[:, None]
    result = {}
    for name, (of_bias, of_weight) in factors.items():
        weight = weights[f"{name}_w"]
        result[f"{name}_w"] = weight * of_weight.reshape(of_weight.shape + (1,) * (weight.ndim - 2))
        result[f"{name}_b"] = weights[f"{name}_b"] * of_bias
    return result, stream


@pytest.fixture
def weights(rng):
    weights = {}
    for name, shape in SHAPES.items():
        weights[f"{name}_w"] = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        weights[f"{name}_b"] = rng.uniform(0.1, 0.4, shape[0])
    # Dead rows and columns, which any quantizer rounds to zeros.
    weights["stem_w"][:3] *= 1e-12
    weights["up1_w"][2:5] *= 1e-12
    weights["down1_w"][:, 1] *= 1e-12
    return weights


@pytest.fixture
def bench_of(bench, rng):
    return lambda weights: bench(models.parse(GRAPH, **weights), rng.normal(size=(20, 1, 3, 8, 8)))


def test_dead_channels_whose_biases_were_corrected(compare, bench_of, weights, rng):
    case = bench_of(weights)
    twin, stream = rescaled(weights, rng, 1)
    twin["stem_w"][:3] = twin["up1_w"][2:5] = twin["down1_w"][:, 1] = 0
    twin["stem_b"][:3] *= 1.3
    analysis = compare(case.path, case.save("twin", models.parse(GRAPH, **twin)), *case.data)
    rows = by_tensor(analysis["layers"])
    for name in ("stem", "pool", "up1", "sum1", "up2", "sum2"):
        assert rows[name]["rescaled"] == pytest.approx([stream.min(), stream.max()], rel=1e-3)
    assert [name for name, row in rows.items() if row["isolated"]["sqnr_db"] < 80] == ["stem"]


def test_our_own_model_gets_the_figures_of_its_known_gains(
    compare, quantize, bench_of, weights, rng
):
    case = bench_of(rescaled(weights, rng, 2)[0])
    made = quantize(case.path, *case.data, "--no-diagnosis")
    assert made.steps["equalize"]["kept"]
    analysis = compare(case.path, made.path, *case.data, "--no-diagnosis")
    known = by_tensor(made.analysis["layers"])
    assert known["sum1"]["rescaled"]
    for row in analysis["layers"]:
        expected = known[row["tensor"]]["isolated"]["sqnr_db"]
        assert row["isolated"]["sqnr_db"] == pytest.approx(expected, abs=1.5), row["tensor"]
    assert analysis["faulty_layers"] == made.analysis["faulty_layers"]


@pytest.mark.parametrize("layer", ["stem", "up1", "up2"])
@pytest.mark.parametrize("channels", [slice(7, 8), slice(8, 16)])
def test_a_wrong_gain_shows_in_its_layer_alone(compare, bench_of, weights, rng, layer, channels):
    case = bench_of(weights)
    twin, _ = rescaled(weights, rng, 1)
    twin[f"{layer}_w"][channels] *= 1.6
    twin[f"{layer}_b"][channels] *= 1.6
    path = case.save("twin", models.parse(GRAPH, **twin))
    rows = compare(case.path, path, *case.data, "--no-diagnosis")["layers"]
    assert [row["tensor"] for row in rows if row["isolated"]["sqnr_db"] < 30] == [layer]


def test_a_reader_that_does_not_undo_the_gains(compare, bench_of, weights, rng):
    case = bench_of(weights)
    twin, stream = rescaled(weights, rng, 1)
    twin["down2_w"] *= stream[:, None, None]
    path = case.save("twin", models.parse(GRAPH, **twin))
    rows = compare(case.path, path, *case.data, "--no-diagnosis")["layers"]
    assert [row["tensor"] for row in rows if row["isolated"]["sqnr_db"] < 30] == ["down2"]


def test_one_rescaled_channel_in_coarsely_rounded_layers(compare, bench, rng):
    graph = """g (float[1, 24, 4, 4] x) => (float[1, 16, 4, 4] y) {
        a = Conv(x, w1) r = Relu(a) y = Conv(r, w2) }"""
    w1, w2 = rng.uniform(-1, 1, (96, 24, 1, 1)), rng.uniform(-1, 1, (16, 96, 1, 1))
    case = bench(models.parse(graph, w1=w1, w2=w2), rng.normal(size=(4, 1, 24, 4, 4)))
    gains = np.where(np.arange(96) == 5, 1.2, 1)[:, None, None]
    w1, w2 = (np.round(each * 10) / 10 for each in (w1 * gains[:, None], w2 / gains))
    twin = case.save("twin", models.parse(graph, w1=w1, w2=w2))
    rows = by_tensor(compare(case.path, twin, *case.data, "--no-diagnosis")["layers"])
    assert rows["r"]["rescaled"] == pytest.approx([1, 1.2], abs=0.04)
