"""Small rebuilds of failures that people reported to the makers of quantizers and runtimes."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationMethod, QuantType
from onnxruntime.transformers.float16 import convert_float_to_float16

import device
import models

UNSIGNED = {"activation_type": QuantType.QUInt8}


def first_finding(analysis, cause, tensor=None, gain_db=6):
    finding = analysis["findings"][0]
    assert finding["cause"] == cause
    assert tensor in (None, finding["tensors"][0])
    assert finding["proof"]["after_db"] > max(finding["proof"]["before_db"], 0) + gain_db
    return finding


def pixels(rng, count=32):
    return rng.integers(256, size=(count, 1, 3, 8, 8))


def two_convolutions(rng, first="Identity(x)", **constants):
    return models.parse(
        f"""net (float[1, 3, 8, 8] x) => (float[1, 4, 4, 4] y) {{
            prepared = {first}
            sums = Conv(prepared, w1, b1)
            features = Relu(sums)
            y = Conv(features, w2)
        }}""",
        w1=rng.normal(size=(8, 3, 3, 3)) / 5,
        b1=rng.normal(size=8) / 4,
        w2=rng.normal(size=(4, 8, 3, 3)) / 8,
        **constants,
    )


def write_dump(codes, folder):
    folder.mkdir()
    for name, values in codes.items():
        np.save(folder / f"{name}.npy", values)
    return folder


@pytest.fixture
def detector(bench, rng):
    model = models.parse(
        """head (float[1, 8, 10, 10] x) => (float[1, 7, 10, 10] y) {
            a = Conv(x, box_w)
            b = Conv(x, score_w)
            unit = Sigmoid(a)
            boxes = Mul(unit, size)
            scores = Sigmoid(b)
            y = Concat<axis = 1>(boxes, scores)
        }""",
        box_w=rng.normal(size=(4, 8, 1, 1)) / 3,
        score_w=rng.normal(size=(3, 8, 1, 1)) / 3,
        size=640.0,
    )
    return bench(model, rng.normal(size=(32, 1, 8, 10, 10)))


def test_every_confidence_is_zero(compare, detector):
    analysis = compare(detector.path, detector.quantize("u8", **UNSIGNED), *detector.data)
    finding = first_finding(analysis, "shared-scale", "y", gain_db=25)
    assert finding["proof"]["of_slice"]
    assert "one step of 2." in finding["summary"]
    assert not finding["global"]


def test_the_whole_output_still_looks_fine(compare, detector):
    analysis = compare(detector.path, detector.quantize("s8"), *detector.data)
    assert analysis["outputs"][0]["cosine"] > 0.9997
    assert analysis["verdict"]["status"] == "broken"
    first_finding(analysis, "shared-scale", "y")


def test_the_application_normalizes_once_too_often(compare, bench, rng, tmp_path):
    net = bench(two_convolutions(rng), pixels(rng) / 255)
    stored = net.save("stored", device.store_every_tensor(net.model, net.samples))
    twice = {"x": net.samples[0]["x"] / np.float32(255)}
    codes = device.Device(stored).run(twice) | twice
    analysis = compare(stored, write_dump(codes, tmp_path / "dump"), *net.data, "--samples", 1)
    finding = analysis["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("input-mismatch", ["x"])
    assert "normalized twice" in finding["summary"]
    assert finding["proof"] is None
    assert "device" in finding["proof_missing"]


def test_normalized_inside_and_outside_the_graph(compare, bench, rng):
    model = two_convolutions(rng, "Sub(x, mean) scaled = Div(prepared, mean)", mean=127.5)
    model.graph.node[2].input[0] = "scaled"
    net = bench(model, pixels(rng))
    normalized = [{"x": each["x"] / np.float32(127.5) - 1} for each in net.samples]
    quantized = models.quantize(net.path, net.folder / "q.onnx", normalized)
    finding = first_finding(compare(net.path, quantized, *net.data), "input-mismatch", "x", 20)
    assert "normalized twice" in finding["summary"]


def test_the_application_omits_the_inputs_scale(compare, bench, rng, tmp_path):
    net = bench(two_convolutions(rng), pixels(rng))
    stored = net.save("stored", device.store_every_tensor(net.model, net.samples, symmetric=True))
    scale = models.constants(onnx.load(stored))["x_scale"]
    assert scale == pytest.approx(2, abs=0.01)
    raw = net.samples[0]["x"].astype(np.uint8).view(np.int8)
    codes = device.Device(stored).run({"x": raw * scale})
    analysis = compare(stored, write_dump(codes, tmp_path / "dump"), *net.data, "--samples", 1)
    assert analysis["findings"][0]["cause"] == "input-mismatch"
    assert "int8 against uint8" in analysis["findings"][0]["summary"]


def peaky(bench, rng):
    model = models.parse(
        """peaks (float[1, 4, 64, 64] x) => (float[1, 4, 1, 1] y) {
            sums = Conv(x, w)
            map = Relu(sums)
            y = GlobalMaxPool(map)
        }""",
        w=np.eye(4)[..., None, None],
    )
    noise = rng.normal(size=(32, 1, 4, 64, 64))
    return bench(model, noise * np.where(rng.random(noise.shape) < 0.001, 20, 1))


def test_rare_peaks_that_decide_the_output_are_clipped(compare, bench, rng):
    net = peaky(bench, rng)
    clipping = {"calibrate_method": CalibrationMethod.Percentile}
    quantized = net.quantize("q", extra_options={"CalibPercentile": 99.8}, **clipping)
    first_finding(compare(net.path, quantized, *net.data), "clipping", gain_db=12)


def test_a_remedy_depends_neither_on_order_nor_on_batches(quantize, bench, rng, tmp_path):
    model = two_convolutions(rng)
    for end in (model.graph.input[0], model.graph.output[0]):
        end.type.tensor_type.shape.dim[0].dim_param = "batch"
    images = np.float32(rng.normal(size=(32, 1, 3, 8, 8)))
    net = bench(model, images)
    remedy = "--amend", net.quantize("q", calibration=1), "--remedy", "ranges"
    np.save(tmp_path / "batches.npy", images[::-1].reshape(4, 8, 3, 8, 8))
    one_by_one = quantize(net.path, *net.data, *remedy).constants
    in_batches = quantize(net.path, "--data", tmp_path / "batches.npy", *remedy).constants
    assert one_by_one["features_scale"] == in_batches["features_scale"]
    assert one_by_one["features_scale"] > models.constants(onnx.load(remedy[1]))["features_scale"]


def test_depthwise_weights_under_one_scale(compare, bench, rng):
    gains = np.logspace(-2, 1, 16)
    model = models.parse(
        """mobile (float[1, 16, 8, 8] x) => (float[1, 8, 6, 6] y) {
            sums = Conv<group = 16>(x, depthwise)
            features = Relu(sums)
            y = Conv(features, pointwise)
        }""",
        depthwise=rng.normal(size=(16, 1, 3, 3)) * gains[:, None, None, None],
        pointwise=rng.normal(size=(8, 16, 1, 1)) / gains[None, :, None, None],
    )
    net = bench(model, rng.normal(size=(32, 1, 16, 8, 8)))
    first_finding(compare(net.path, net.quantize("q"), *net.data), "uneven-weights", "features", 20)


def test_merged_branches_leave_a_large_centre_tap(compare, bench, rng):
    weight = rng.normal(size=(16, 16, 3, 3))
    weight[..., 1, 1] = 50 * np.sign(weight[..., 1, 1])
    # The next layer takes out what the centre adds, as a trained network may.
    model = models.parse(
        """merged (float[1, 16, 8, 8] x) => (float[1, 16, 8, 8] y) {
            block = Conv<pads = [1, 1, 1, 1]>(x, weight)
            centre = Conv(x, tap)
            y = Sub(block, centre)
        }""",
        weight=weight,
        tap=weight[..., 1:2, 1:2],
    )
    net = bench(model, rng.normal(size=(32, 1, 16, 8, 8)))
    wide = {"activation_type": QuantType.QInt16, "per_channel": True}
    analysis = compare(net.path, net.quantize("q", **wide), *net.data)
    assert "One tap" in first_finding(analysis, "uneven-weights", "block")["summary"]


def test_two_channels_of_a_residual_stream_are_a_hundred_times_larger(compare, bench, rng):
    is_outlier = np.arange(64) < 2
    model = models.parse(
        """block (float[1, 16, 64] x) => (float[1, 16, 32] y) {
            stream = Add(x, position)
            normed = LayerNormalization(stream, gamma)
            y = MatMul(normed, weight)
        }""",
        position=np.where(is_outlier, [300.0, -300.0] * 32, 0),
        gamma=np.where(is_outlier, 0.01, 50),
        weight=rng.normal(size=(64, 32)),
    )
    net = bench(model, rng.normal(size=(32, 1, 16, 64)))
    analysis = compare(net.path, net.quantize("q", per_channel=True), *net.data)
    assert "2 of 64 channels" in first_finding(analysis, "outlier-channels", "stream")["summary"]


@pytest.mark.parametrize("sentinel", [-3.4e38, -1e4])
def test_a_mask_is_in_the_scores_range(compare, bench, rng, sentinel):
    model = models.parse(
        """attention (float[1, 12, 16] x) => (float[1, 12, 16] y) {
            scores = MatMul(x, keys)
            masked = Add(scores, mask)
            attention = Softmax(masked)
            y = MatMul(attention, values)
        }""",
        keys=rng.normal(size=(16, 12)) / 2,
        mask=np.where(np.arange(12) < 9, 0, sentinel),
        values=rng.normal(size=(12, 16)),
    )
    net = bench(model, rng.normal(size=(32, 1, 12, 16)))
    first_finding(compare(net.path, net.quantize("q"), *net.data), "mask-in-range", "masked", 20)


def test_a_spelled_out_normalization_overflows_in_float16(compare, bench, rng):
    model = models.parse(
        """norm (float[1, 8, 64] x) => (float[1, 8, 64] y) {
            mean = ReduceMean<axes = [-1]>(x)
            deviation = Sub(x, mean)
            square = Pow(deviation, two)
            variance = ReduceMean<axes = [-1]>(square)
            floored = Add(variance, epsilon)
            spread = Sqrt(floored)
            y = Div(deviation, spread)
        }""",
        opset=17,
        two=2.0,
        epsilon=1e-5,
    )
    net = bench(model, 300 * rng.normal(size=(16, 1, 8, 64)))
    half = net.save("half", convert_float_to_float16(onnx.load(net.path), keep_io_types=True))
    first_finding(compare(net.path, half, *net.data), "fp16-overflow", "square", gain_db=50)


@pytest.fixture
def bright(bench, rng):
    model = models.parse(
        "product (float[1, 4, 32] x) => (float[1, 4, 8] y) { y = MatMul(x, weight) }",
        weight=rng.uniform(0.8, 1, size=(32, 8)),
    )
    return bench(model, rng.uniform(0.5, 1, size=(32, 1, 4, 32)))


def test_right_on_one_xeon_and_wrong_on_another(compare, bright):
    quantized = bright.quantize("q", **UNSIGNED)
    assert compare(bright.path, quantized, *bright.data)["findings"] == []
    analysis = compare(bright.path, quantized, *bright.data, "--target", "x86-avx2")
    finding = first_finding(analysis, "accumulator-saturation", "y", gain_db=20)
    assert finding["remedy"]["args"][-1] == "7-bit=y"


def test_weights_within_7_bits_do_not_saturate(compare, bright):
    quantized = bright.quantize("q", reduce_range=True, **UNSIGNED)
    analysis = compare(bright.path, quantized, *bright.data, "--target", "x86-avx2")
    assert (analysis["verdict"]["status"], analysis["findings"]) == ("fine", [])


def test_tiny_weights_overflow_the_bias(compare, bench, rng):
    model = models.parse(
        "tiny (float[1, 4, 4, 4] x) => (float[1, 4, 4, 4] y) { y = Conv(x, weight, bias) }",
        weight=1e-7 * rng.uniform(-1, 1, size=(4, 4, 1, 1)),
        bias=[5.0, 4.0, 3.0, 2.0],
    )
    net = bench(model, rng.uniform(0, 127.5, size=(16, 1, 4, 4, 4)))
    quantized = net.quantize("q", extra_options={"QDQDisableWeightAdjustForInt32Bias": True})
    first_finding(compare(net.path, quantized, *net.data), "bias-overflow", "y", gain_db=30)


def test_a_row_of_nan_that_is_discarded_spoils_the_scale(compare, bench, rng):
    model = models.parse(
        """padded (float[1, 4, 8] x) => (float[1, 8] y) {
            masked = Add(x, mask)
            attention = Softmax(masked)
            context = MatMul(attention, values)
            y = Gather<axis = 1>(context, first)
        }""",
        mask=np.where(np.arange(4)[:, None] < 3, 0, -np.inf),
        values=rng.normal(size=(8, 8)),
        first=np.int64(0),
    )
    net = bench(model, 3 * rng.normal(size=(16, 1, 4, 8)))
    # ONNX Runtime now leaves NaN out of its ranges, so the scale is put there as it used to be.
    sound = models.save(models.with_constants(model, mask=np.zeros((4, 1))), net.folder / "s.onnx")
    quantized = onnx.load(net.quantize("q", sound, op_types_to_quantize=["MatMul"]))
    mask = models.constants(model)["mask"]
    spoiled = net.save("nan", models.with_constants(quantized, context_scale=np.nan, mask=mask))
    first_finding(compare(net.path, spoiled, *net.data), "degenerate-range", "context", gain_db=20)


def test_a_backend_assumes_the_scale_of_a_hard_sigmoid(compare, bench, rng):
    model = models.parse(
        """gate (float[1, 16] x) => (float[1, 16] y) { gate = HardSigmoid(x) y = Mul(x, gate) }"""
    )
    net = bench(model, rng.uniform(-2, 0.5, size=(32, 1, 16)))
    quantized = onnx.load(net.quantize("q", **UNSIGNED))
    quantized.graph.initializer.append(numpy_helper.from_array(np.float32(1 / 256), "fixed"))
    next(node for node in quantized.graph.node if node.input[0] == "gate").input[1] = "fixed"
    analysis = compare(net.path, net.save("assumed", quantized), *net.data)
    finding = first_finding(analysis, "backend-fault", "gate", gain_db=20)
    assert "written with the scale 0.003906" in finding["summary"]


def test_the_simulator_is_right_and_the_board_wrong(compare, npu, rng, tmp_path):
    dump = write_dump(npu.run(faults={"left": device.noise(rng)}), tmp_path / "dump")
    [finding] = compare(npu.int8, dump, *npu.data)["findings"]
    assert (finding["cause"], finding["proof"]) == ("backend-fault", None)
    assert finding["tensors"][0].startswith("left")
    assert "--reproducer" in finding["remedy"]["summary"]


def test_other_rounding_that_adds_up_is_no_fault_of_a_kernel(compare, bench, rng, tmp_path):
    blocks = range(30)
    steps = " ".join(f"c{i} = Conv(s{i}, w{i}) s{i + 1} = Add(s{i}, c{i})" for i in blocks)
    model = models.parse(
        f"deep (float[1, 8, 8, 8] x) => (float[1, 8, 8, 8] s30) {{ s0 = Conv(x, w) {steps} }}",
        w=np.eye(8)[..., None, None],
        **{f"w{i}": rng.normal(size=(8, 8, 1, 1)) / 8 for i in blocks},
    )
    net = bench(model, rng.normal(size=(8, 1, 8, 8, 8)))
    stored = net.save("stored", device.store_every_tensor(model, net.samples))
    codes = device.Device(stored).run(net.samples[0], rounding="down")
    analysis = compare(stored, write_dump(codes, tmp_path / "dump"), *net.data, "--samples", 1)
    assert (
        analysis["layers"][-1]["accumulated"]["sqnr_db"]
        < analysis["layers"][2]["accumulated"]["sqnr_db"] - 10
    )
    assert analysis["findings"] == []


def test_an_importer_finds_its_own_scales(compare, bench, rng):
    gains = np.logspace(-1.5, 0, 8)
    model = two_convolutions(rng)
    weights = models.constants(model)
    model = models.with_constants(
        model,
        w1=weights["w1"] * gains[:, None, None, None],
        b1=weights["b1"] * gains,
        w2=weights["w2"] / np.sqrt(gains)[None, :, None, None],
    )
    net = bench(model, rng.normal(size=(32, 1, 3, 8, 8)))
    quantized = net.quantize("q", per_channel=True)
    analysis = compare(net.path, quantized, *net.data, "--target", "tidl-pow2")
    finding = first_finding(analysis, "target-requantized", gain_db=3)
    assert "settle" in finding["remedy"]["args"]


def test_noisy_features_with_wide_margins_are_fine(compare, bench, rng):
    model = models.parse(
        """margins (float[1, 4, 32, 32] x) => (float[1, 4] y) {
            raised = Add(x, level)
            features = Sub(raised, level)
            pooled = GlobalAveragePool(features)
            y = Flatten(pooled)
        }""",
        level=400.0,
    )
    classes = np.eye(4)[rng.integers(4, size=40)][:, None, :, None, None]
    net = bench(model, classes + rng.normal(size=(40, 1, 4, 32, 32)))
    analysis = compare(net.path, net.quantize("q", op_types_to_quantize=["Add"]), *net.data)
    assert models.by_tensor(analysis["layers"])["features"]["accumulated"]["noise_to_signal"] > 0.1
    assert (analysis["verdict"]["status"], analysis["findings"]) == ("fine", [])


@pytest.mark.parametrize("task", [[], ["--task", "detection"]])
def test_scores_beside_boxes_that_came_through_one_channel(compare, tmp_path, task):
    """YOLOv8 sums its box bins with a convolution that has one output channel."""
    rng = np.random.default_rng(0)
    model = models.parse(
        """net (float[1, 3, 8, 8] x) => (float[1, 12, 64] y) {
            bins = Conv(x, to_bins)
            stacked = Reshape(bins, by_side)
            sums = Conv(stacked, weigh)
            boxes = Reshape(sums, as_boxes)
            logits = Conv(x, to_classes)
            rows = Reshape(logits, as_scores)
            scores = Sigmoid(rows)
            y = Concat<axis = 1>(boxes, scores)
        }""",
        to_bins=rng.uniform(size=(16, 3, 1, 1)),
        by_side=[1, 4, 4, 64],
        weigh=np.full((1, 4, 1, 1), 100.0),
        as_boxes=[1, 4, 64],
        to_classes=rng.normal(size=(8, 3, 1, 1)),
        as_scores=[1, 8, 64],
    )
    batch = np.float32(rng.uniform(size=(48, 1, 3, 8, 8)))
    np.save(tmp_path / "x.npy", batch)
    path = models.save(model, tmp_path / "float.onnx")
    twin = models.quantize(path, tmp_path / "twin.onnx", [{"x": x} for x in batch])
    analysis = compare(path, twin, "--data", tmp_path / "x.npy", *task)
    assert analysis["verdict"]["status"] == "broken"
    assert analysis["outputs"][0]["worst_slice"]["axis"] == 1
    assert analysis["findings"][0]["cause"] == "shared-scale"


@pytest.mark.parametrize("seed", range(3))
def test_an_overflow_in_few_samples_is_named(compare, tmp_path, seed):
    rng = np.random.default_rng(seed)
    model = models.parse(
        """net (float[1, 8] x) => (float[1, 8] y) {
            large = MatMul(x, w)
            y = MatMul(large, back)
        }""",
        w=np.eye(8) * 1000,
        back=rng.normal(size=(8, 8)) / 1000,
    )
    batch = np.float32(rng.uniform(1, 2, size=(100, 1, 8)))
    batch[rng.choice(100, 10, replace=False)] *= 80
    np.save(tmp_path / "x.npy", batch)
    path = models.save(model, tmp_path / "float.onnx")
    twin = models.save(convert_float_to_float16(model, keep_io_types=True), tmp_path / "half.onnx")
    finding = compare(path, twin, "--data", tmp_path / "x.npy")["findings"][0]
    assert (finding["cause"], finding["tensors"][0]) == ("fp16-overflow", "large")
