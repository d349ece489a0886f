"""Each target's integer kernels, bit for bit against what that target stands for."""

import itertools
import json

import numpy as np
import onnx
import pytest

import litert
import models
import oracle
from coded_layers import Coded, Layer, evaluate, product, random_codes, result


@pytest.fixture
def on_target(quantscope, tmp_path):
    """The codes of a layer's result. The target must keep its encodings and have a kernel."""
    numbers = itertools.count()

    def run(target, layer):
        out = tmp_path / f"dump{next(numbers)}"
        if isinstance(target, dict):
            (tmp_path / "chip.json").write_text(json.dumps(target))
            target = tmp_path / "chip.json"
        path = models.save(layer.model(), tmp_path / "layer.onnx")
        np.savez(tmp_path / "feeds.npz", **layer.feeds())
        done = quantscope(
            "dump", path, "--target", target, "--data", tmp_path / "feeds.npz", "-o", out, "--json"
        )
        assert done.returncode == 0, done.stderr
        assert "changes the encodings" not in done.stdout
        assert "Computed by the runtime" not in done.stdout
        return np.rint(np.load(out / "y.npy") / layer.output.scale) + layer.output.zero_point

    return run


def assert_same(actual, expected):
    # Codes that all saturate would agree whatever the arithmetic.
    assert len(np.unique(expected)) > min(expected.size / 4, 20)
    np.testing.assert_array_equal(actual, expected)


def activation(rng, shape, dtype=np.int8):
    zero_point = random_codes(rng, (), dtype) // 2 if np.dtype(dtype).itemsize == 1 else 0
    return Coded(random_codes(rng, shape, dtype), rng.uniform(0.01, 0.05), zero_point)


def weights(rng, shape, axis=0):
    codes = np.maximum(random_codes(rng, shape), -127)
    return Coded(codes, rng.uniform(0.002, 0.01, shape[axis]), 0, True, axis)


def fitted(rng, layer, dtype=np.int8):
    """Gives the result a scale at which few of its codes saturate."""
    values = evaluate(layer.op, [each.values for each in layer.operands], **layer.attributes)
    scale = np.abs(values).max() / np.iinfo(dtype).max * rng.uniform(0.7, 1.3)
    layer.output = result(scale, rng.integers(-20, 20) if dtype == np.int8 else 0, dtype)
    return layer


CONVOLUTIONS = [
    ((1, 5, 9, 11), (7, 5, 3, 3), {"pads": [1, 2, 0, 1]}),
    ((2, 8, 12, 10), (6, 4, 3, 2), {"group": 2, "strides": [2, 3], "dilations": [2, 1]}),
    ((2, 11, 13, 9), (11, 1, 5, 3), {"group": 11, "strides": [2, 1], "pads": [2, 1, 2, 1]}),
    ((1, 4, 7, 7), (8, 1, 3, 3), {"group": 4}),
    ((1, 3, 10, 10), (4, 3, 3, 3), {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
    ((1, 6, 30), (5, 6, 4), {"pads": [3, 0], "strides": [2]}),
    ((1, 2, 5, 6, 7), (3, 2, 2, 3, 2), {"pads": [1, 0, 1, 0, 1, 0]}),
    ((1, 300, 20, 21), (9, 300, 3, 3), {"pads": [1, 1, 1, 1]}),
    ((1, 16, 90, 90), (24, 16, 1, 1), {}),
]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize(("shape", "kernel", "attributes"), CONVOLUTIONS)
def test_onnx_is_qlinearconv(on_target, rng, shape, kernel, attributes, dtype):
    x, w = activation(rng, shape, dtype), weights(rng, kernel)
    if len(shape) != 4:  # the reference has scales by channel in two dimensions only
        w = Coded(w.codes, w.scale[0], 3, True)
    bias = rng.integers(-9000, 9000, kernel[0], np.int32)
    layer = fitted(rng, product("Conv", x, w, bias, None, **attributes))
    y = layer.output
    inputs = [
        x.codes,
        x.scale,
        x.zero_point,
        w.codes,
        w.scale,
        w.zero_point,
        y.scale,
        y.zero_point,
        bias,
    ]
    if "auto_pad" in attributes:  # the reference would pad by the sizes of the wrong axes
        attributes = {"strides": [2, 2], "pads": [0, 0, 1, 1]}
    assert_same(on_target("onnx", layer), evaluate("QLinearConv", inputs, **attributes))


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((9, 40), (40, 13)),
        ((2, 3, 5, 33), (33, 7)),
        ((2, 1, 6, 17), (3, 17, 4)),
        ((5, 2000), (2000, 30)),
    ],
)
def test_onnx_is_qlinearmatmul(on_target, rng, left, right, is_constant):
    a, b = activation(rng, left, np.uint8), activation(rng, right)
    b.is_constant = is_constant
    layer = fitted(rng, Layer("MatMul", [a, b], None))
    y = layer.output
    inputs = [a.codes, a.scale, a.zero_point, b.codes, b.scale, b.zero_point, y.scale, y.zero_point]
    assert_same(on_target("onnx", layer), evaluate("QLinearMatMul", inputs))


def litert_layers(rng):
    def linear(op, shape, kernel, axis=0, **attributes):
        bias = rng.integers(-9000, 9000, kernel[axis])
        x, w = activation(rng, shape), weights(rng, kernel, axis)
        return fitted(rng, product(op, x, w, bias, None, **attributes))

    def pair(op, other):
        return fitted(
            rng, Layer(op, [activation(rng, (1, 6, 14, 15)), activation(rng, other)], None)
        )

    def pool(op, **attributes):
        x = activation(rng, (1, 10, 15, 14))
        return Layer(op, [x], result(x.scale, x.zero_point), attributes)

    same = {"auto_pad": "SAME_UPPER"}
    clamped = linear("Conv", (1, 8, 14, 14), (16, 8, 1, 1))
    clamped.clamp, clamped.output = (0, 6), result(0.03, -100)
    dense = linear("Gemm", (30, 70), (50, 70), transB=1)
    x, w, bias = dense.operands
    one_scale = Coded(w.codes, w.scale.mean(), 0, True)
    return {
        "conv": linear("Conv", (1, 7, 17, 16), (12, 7, 3, 3), strides=[2, 1], **same),
        "dilated": linear("Conv", (2, 4, 15, 15), (8, 4, 3, 2), dilations=[2, 3]),
        "relu6": clamped,
        "depthwise": linear("Conv", (1, 12, 19, 18), (12, 1, 5, 5), group=12, **same),
        "transposed": linear("ConvTranspose", (1, 6, 8, 7), (6, 5, 3, 3), 1, strides=[2, 2]),
        "dense": dense,
        "dense, one scale": product("Gemm", x, one_scale, bias.codes, dense.output, transB=1),
        "add": pair("Add", (1, 6, 14, 15)),
        "sub": pair("Sub", (1, 6, 1, 1)),
        "mul": pair("Mul", (1, 6, 14, 15)),
        "gate": pair("Mul", (1, 6, 1, 1)),
        "max": pool("MaxPool", kernel_shape=[3, 3], strides=[2, 2], **same),
        "average": pool("AveragePool", kernel_shape=[2, 3], strides=[2, 1], **same),
        "mean": fitted(rng, Layer("GlobalAveragePool", [activation(rng, (1, 500, 7, 7))], None)),
    }


@pytest.mark.parametrize("seed", range(5))
def test_tflite_is_the_reference_kernels_of_litert(on_target, subtests, seed):
    for name, layer in litert_layers(np.random.default_rng(seed)).items():
        with subtests.test(name):
            ours = on_target("tflite", layer)
            assert_same(ours, litert.run(layer, ours.shape))


def test_rounding_once_is_the_nearest_code(on_target, rng):
    # A ratio of 3/16 has an exact multiplier, and many sums whose second rounding is a tie.
    x, w = Coded(random_codes(rng, (200, 2)), 0.25), Coded(random_codes(rng, (2, 20)) // 32, 0.75)
    layer = product("MatMul", x, w, None, result(1))
    nearest = layer.saturated((layer.sums() * 3 + 8) >> 4)
    assert_same(on_target("tflite-single", layer), nearest)
    assert (on_target("tflite", layer) != nearest).any()


def test_dpu_gives_the_convolutions_of_a_real_dump(on_target, test_data):
    folder = test_data / "samples/dpu/no-licence/conv1d/deploy_check_data_int/StreetFigherCNN"

    def read(name, *shape):
        (path,) = folder.glob(f"*_{name}_fix.bin")
        return np.fromfile(path, np.int8).reshape(shape)

    compared = 0
    # The fix positions of the input, the weight, the bias and the result are quant_info.json's.
    for index, source, inputs, outputs, positions in [
        (0, "input_0", 6, 32, (5, 7, 12, 5)),
        (5, "ret_9", 32, 128, (-2, 8, 12, -1)),
        (10, "ret_17", 128, 96, (-1, 9, 12, -2)),
    ]:
        x, w, b, y = (2.0**-position for position in positions)
        operands = [
            Coded(read(source, 1, -1, inputs).transpose(0, 2, 1), x),
            Coded(read(f"model_{index}_weight", outputs, 3, inputs).transpose(0, 2, 1), w, 0, True),
            Coded(read(f"model_{index}_bias", outputs), b, 0, True),
        ]
        expected = read(f"Conv1d_{index}__ret_*", 1, -1, outputs).transpose(0, 2, 1)
        # Vitis AI's PyTorch quantizer leaves biases finer than its ONNX quantizer would.
        chip = {"extends": "dpu", "shifts": {"bias": None}}
        assert_same(on_target(chip, Layer("Conv", operands, result(y), {"pads": [1, 1]})), expected)
        compared += expected.size
    assert compared == 10_688


def shifted(sums, bits):
    return (sums + (1 << bits >> 1)) >> bits


def test_dpu_adds_joins_and_pools(on_target, rng):
    a, b = (Coded(random_codes(rng, (1, 9, 14, 14)), scale) for scale in (1 / 8, 1 / 32))
    add = Layer("Add", [a, b], result(1 / 4))
    assert_same(on_target("dpu", add), add.saturated(shifted(4 * a.centered + b.centered, 3)))
    mul = Layer("Mul", [a, b], result(1 / 2))
    assert_same(on_target("dpu", mul), mul.saturated(shifted(mul.sums(), 7)))

    loose = {"extends": "dpu", "tied": []}
    joined = Layer("Concat", [a, b], result(1 / 8), {"axis": 2})
    assert_same(on_target(loose, joined), np.concatenate([a.centered, shifted(b.centered, 2)], 2))

    # AMD's table has 7/64 for a ninth.
    pool = Layer("AveragePool", [a], result(1 / 8), {"kernel_shape": [3, 3]})
    windows = np.lib.stride_tricks.sliding_window_view(a.centered, (3, 3), (2, 3))
    assert_same(on_target("dpu", pool), shifted(7 * windows.sum((4, 5)), 6))


POWERS = {"symmetric": True, "power_of_two": True}
SHIFTER = {
    "activations": POWERS,
    "weights": POWERS,
    "arithmetic": {"multiplier_bits": 1, "rounding": "half-up"},
}


@pytest.mark.parametrize(
    "attributes",
    [
        {"strides": [2, 2], "pads": [1, 0, 1, 2]},
        {"strides": [3, 2], "output_padding": [2, 1], "dilations": [1, 2]},
        {"strides": [2, 2], "auto_pad": "SAME_UPPER"},
    ],
)
def test_transposed_convolutions_are_exact(on_target, rng, attributes):
    x, w = Coded(random_codes(rng, (2, 6, 5, 7)), 1), Coded(random_codes(rng, (6, 4, 3, 4)), 1)
    layer = product("ConvTranspose", x, w, [500, -90, 0, 7000], result(512), **attributes)
    assert_same(on_target(SHIFTER, layer), layer.saturated(shifted(layer.sums(), 9)))


@pytest.mark.parametrize(
    "attributes",
    [
        {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "dilations": [2, 1], "pads": [1, 1, 0, 1]},
    ],
)
def test_pools_place_their_windows_as_onnx_does(on_target, rng, attributes):
    x = Coded(random_codes(rng, (2, 11, 10, 12)), 1)
    largest = Layer("MaxPool", [x], result(1), attributes)
    assert_same(on_target("onnx", largest), largest.sums())
    for count_include_pad in (0, 1):
        given = attributes | {"count_include_pad": count_include_pad}
        # ONNX's reference counts the part of a window beyond the pads. Its runtime does not.
        node = onnx.helper.make_node("AveragePool", ["x"], ["y"], **given)
        model = models.parse("g (float[n, c, h, w] x) => (float[] y) { y = Identity(x) }")
        model.graph.node[0].CopyFrom(node)
        mean = oracle.run(model, [{"x": np.float32(x.values)}])["y"][0]
        assert (
            np.abs(on_target("onnx", Layer("AveragePool", [x], result(1), given)) - mean).max()
            < 0.501
        )


@pytest.mark.parametrize(("side", "weight"), [(28, 5 / 4096), (128, 1 / 128**2)])
def test_tidl_averages_with_12_bits_where_it_averages_at_all(on_target, side, weight):
    x = Coded(np.full((1, 2, side, side), 100, np.int8), 1)
    pool = Layer("AveragePool", [x], result(1), {"kernel_shape": [side, side]})
    mean = on_target("tidl-symmetric", pool)
    assert mean.ravel().tolist() == [round(100 * side**2 * weight)] * 2


def test_sums_of_16_bit_codes_are_exact(on_target, rng):
    x = Coded(random_codes(rng, (8, 3000), np.int16), 1)
    w = Coded(random_codes(rng, (3000, 20), np.int16), 1)
    layer = product("MatMul", x, w, None, result(2.0**21, 0, np.int16))
    assert_same(on_target(SHIFTER, layer), layer.saturated(shifted(x.centered @ w.centered, 21)))


def test_a_narrow_accumulator_wraps_round(on_target, rng):
    x, w = Coded(random_codes(rng, (20, 64)), 1), Coded(random_codes(rng, (64, 20)), 1)
    layer = product("MatMul", x, w, None, result(256))
    narrow = SHIFTER | {"arithmetic": SHIFTER["arithmetic"] | {"accumulator_bits": 16}}
    wrapped = layer.sums().astype(np.int16).astype(np.int64)
    assert (wrapped != layer.sums()).any()
    assert_same(on_target(narrow, layer), layer.saturated(shifted(wrapped, 8)))


@pytest.mark.parametrize(("ratio", "multiplier", "shift"), [(0.0123, 101, 13), (0.1, 205, 11)])
def test_tidl_asymmetric_has_multipliers_of_8_bits(on_target, rng, ratio, multiplier, shift):
    x = Coded(random_codes(rng, (1, 1, 16, 16)), 1)
    w = Coded(np.full((1, 1, 1, 1), 127, np.int8), 1)
    layer = product("Conv", x, w, None, result(1 / ratio, 0))
    layer.operands[0] = x = Coded(x.codes // round(ratio * 100 + 0.5), 1)
    expected = layer.saturated(shifted(layer.sums() * multiplier, shift))
    np.testing.assert_array_equal(on_target("tidl-asymmetric", layer), expected)
