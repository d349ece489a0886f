"""`quantscope quantize`: ranges, schemes and steps, against NumPy and ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest

import models
import oracle

PLAIN = "--finetune-level", 0


def samples_of(name, batch):
    return [{name: sample} for sample in batch]


@pytest.fixture
def case(tmp_path):
    """Saves a model and its samples, and gives the arguments that name them."""

    def save(model, batch):
        np.save(tmp_path / "data.npy", np.float32(batch))
        return models.save(model, tmp_path / "float.onnx"), "--data", tmp_path / "data.npy"

    return save


def dense(weight, bias=None, batch=1):
    weight = np.asarray(weight, np.float32)
    inputs, outputs = weight.shape
    graph = (
        f"g (float[{batch}, {inputs}] x) => (float[{batch}, {outputs}] y) {{ y = Gemm(x, w, b) }}"
    )
    return models.parse(graph, w=weight, b=np.zeros(outputs) if bias is None else bias)


def test_the_result_is_standard_and_its_analysis_true(quantize, cnn):
    result = quantize(cnn.path, *cnn.data, "--samples", 9)
    graph = result.model.graph
    assert {node.domain for node in graph.node} == {""}
    assert (graph.input, graph.output) == (cnn.model.graph.input, cnn.model.graph.output)
    decoded = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    for node in graph.node:
        assert node.op_type not in ("Conv", "Gemm", "Add") or set(node.input) <= decoded
    assert result.constants["stem_w_quantized"].dtype == np.int8
    assert result.constants["stem_b_quantized"].dtype == np.int32
    assert result.encoding("stem_b")[0] == pytest.approx(
        result.encoding("stem_w")[0] * result.encoding("image")[0]
    )

    expected = result.sqnr_db(cnn.model, cnn.samples[:9])
    assert expected > 35
    assert result.analysis["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert min(row["isolated"]["sqnr_db"] for row in result.analysis["layers"]) > 25
    written = {path.name for path in result.path.parent.iterdir()}
    assert written == {"out.onnx", "out.qstats", "out.qscope", "out_report.html"}


def test_min_max_spans_all_samples(quantize, cnn):
    result = quantize(cnn.path, *cnn.data, "--method", "minmax", *PLAIN)
    for name, values in oracle.run(cnn.model, cnn.samples, ["stem", "mixed", "logits"]).items():
        scale, _ = result.encoding(name)
        assert scale == pytest.approx((values.max() - min(values.min(), 0)) / 255, rel=1e-5)
        assert result.reach(name)[1] == pytest.approx(values.max(), abs=float(scale) / 2)
    weight = models.constants(cnn.model)["mixed_w"]
    assert result.encoding("mixed_w")[0] == pytest.approx(np.abs(weight).max((1, 2, 3)) / 127)


def test_the_percentile_is_numpys(quantize, cnn):
    flags = "--method", "percentile", "--max-percentile", 0.995
    result = quantize(cnn.path, *cnn.data, *flags, *PLAIN)
    values = oracle.run(cnn.model, cnn.samples, ["mixed"])["mixed"]
    assert result.reach("mixed") == pytest.approx(np.quantile(values, [0.005, 0.995]), rel=0.02)


@pytest.mark.parametrize("method", ["kl", "mse"])
def test_searches_give_up_a_thin_tail(quantize, case, rng, method):
    batch = rng.laplace(size=(4, 1, 200_000))
    arguments = case(dense(np.full((200_000, 1), 0.01)), batch)
    result = quantize(*arguments, "--method", method, "--symmetric", "--no-analysis", *PLAIN)

    def error(limit):
        step = limit / 127
        return np.mean((np.clip(np.round(batch / step), -128, 127) * step - batch) ** 2)

    largest, limit = np.abs(batch).max(), result.reach("x")[1]
    assert 6 < limit < 0.95 * largest
    if method == "mse":
        assert error(limit) < 1.02 * min(map(error, np.linspace(6, largest, 30)))


def test_order_batch_size_and_threads_change_nothing(quantize, tmp_path, rng):
    path = models.save(dense(rng.normal(size=(16, 8)), batch="batch"), tmp_path / "float.onnx")
    rows = np.float32(rng.normal(size=(50, 16)))
    results = set()
    for batch, flags in [
        (rows, ["--threads", 1]),
        (rng.permutation(rows), ["--threads", 3]),
        (rows, ["--input-shape", "x:8,16"]),
        (rows.reshape(10, 5, 16), []),
    ]:
        np.save(tmp_path / "data.npy", batch)
        result = quantize(path, "--data", tmp_path / "data.npy", "--finetune-level", 3, *flags)
        results.add(result.path.read_bytes())
    assert len(results) == 1


def test_saved_statistics_serve_another_method(quantize, quantize_refusal, cnn, encoder, tmp_path):
    saved = quantize(cnn.path, *cnn.data).path.with_suffix(".qstats").rename(tmp_path / "s.qstats")
    flags = "--method", "kl", "--target", "onnx", *PLAIN  # saturation is measured only with data
    expected = quantize(cnn.path, *cnn.data, *flags).path.read_bytes()
    result = quantize(cnn.path, "--statistics", saved, *flags)
    assert result.path.read_bytes() == expected
    assert "not measured" in result.warnings

    assert "another model" in quantize_refusal(encoder.path, "--statistics", saved)
    assert "Add --data" in quantize_refusal(cnn.path, "--statistics", saved, "--finetune-level", 2)
    assert "no calibration statistics" in quantize_refusal(cnn.path, "--statistics", cnn.path)


@pytest.mark.parametrize(
    ("flags", "activations", "weights", "least_db"),
    [
        ("--activations uint8 --weights uint8", "uint8", "uint8", 35),
        ("--activations int16", "int16", "int8", 42),
        ("--activations uint16 --symmetric", "uint16", "int8", 42),
        ("--weights int4 --finetune-level 3", "uint8", "int4", 25),
        ("--weights uint4 --per-tensor --finetune-level 2", "uint8", "uint4", 15),
        ("--per-tensor --symmetric --power-of-two --finetune-level 3", "int8", "int8", 27),
    ],
)
def test_schemes(quantize, cnn, flags, activations, weights, least_db):
    result = quantize(cnn.path, *cnn.data, *flags.split())
    scale, zero_point = result.encoding("mixed")
    weight_scales, weight_zero_points = result.encoding("mixed_w")
    assert (zero_point.dtype.name, weight_zero_points.dtype.name) == (activations, weights)
    assert weight_scales.size == (1 if "--per-tensor" in flags else 24)
    assert (zero_point in (0, 2**15)) == ("--symmetric" in flags)
    assert (np.frexp([scale, *weight_scales.flat])[0] == 0.5).all() == ("--power-of-two" in flags)
    assert result.sqnr_db(cnn.model, cnn.samples) > least_db
    onnxruntime.InferenceSession(result.path).run(None, cnn.samples[0])


@pytest.mark.parametrize("target", ["tidl-symmetric", "tidl-pow2", "tidl-asymmetric", "dpu"])
def test_a_positive_constant_keeps_its_value_on_a_target(quantize, case, rng, target):
    model = models.parse(
        """g (float[1,8] x) => (float[1,8] y) {
            product = MatMul(x, w)
            gate = Sigmoid(product)
            y = Mul(gate, factor)
        }""",
        w=rng.standard_normal((8, 8), np.float32),
        factor=np.float32([0.3]),
    )
    result = quantize(*case(model, rng.standard_normal((40, 8), np.float32)), "--target", target)
    codes, (scale, zero_point) = result.constants["factor_quantized"], result.encoding("factor")
    assert (int(codes[0]) - int(zero_point)) * scale == pytest.approx(0.3, rel=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_corrected_bias_costs_tidl_no_further_bit(quantize, case, rng, sign):
    weight, bias = rng.normal(0, 0.1, (64, 4)), np.float32([sign * 8, 0, 0, 0])
    arguments = case(dense(weight, bias), rng.uniform(0.5, 1, (40, 64)))
    result = quantize(*arguments, "--target", "tidl-symmetric")
    assert result.steps["correct_biases"]["kept"]
    finest_for_the_bias = 8 / (2**15 * result.encoding("x")[0])
    assert 1 <= result.encoding("w")[0] / finest_for_the_bias < 1.5


def test_bias_correction_removes_the_shift_of_rounded_weights(quantize, case, rng):
    model, batch = dense(rng.normal(size=(64, 8))), np.float32(rng.normal(3, 1, (200, 1, 64)))
    expected = oracle.run(model, samples_of("x", batch))["y"]

    def shift(level):
        result = quantize(*case(model, batch), "--weights", "int4", "--finetune-level", level)
        actual = oracle.run(result.model, samples_of("x", batch))["y"]
        return np.abs((actual - expected).mean(0)).mean()

    assert shift(1) < shift(0) / 10


def test_a_kernels_rounding_errors_cancel(quantize, case, rng):
    weight = np.float32(rng.normal(size=(8, 3, 3, 3)))
    model = models.parse(
        "g (float[1, 3, 6, 6] x) => (float[1, 8, 4, 4] y) { y = Conv(x, w) }", w=weight
    )
    flat_images = np.broadcast_to(rng.normal(size=(40, 1, 1, 1, 1)), (40, 1, 3, 6, 6))
    result = quantize(*case(model, flat_images), "--method", "minmax", "--activations", "int16")
    scales = result.encoding("w")[0].reshape(8, 1, 1, 1)
    errors = result.constants["w_quantized"] - weight / scales
    assert np.abs(errors).max() < 1
    assert np.abs(errors.sum((1, 2, 3))).max() < 0.501
    assert np.abs((np.round(weight / scales) - weight / scales).sum((1, 2, 3))).max() > 1


def test_equalization_undoes_uneven_channels(quantize, cnn, rng):
    gains, old = np.exp(rng.uniform(-2.5, 2.5, 16)), models.constants(cnn.model)
    uneven = models.with_constants(
        cnn.model,
        spread_w=old["spread_w"] * gains.reshape(16, 1, 1, 1),
        spread_b=old["spread_b"] * gains,
        mixed_w=old["mixed_w"] / gains.reshape(1, 16, 1, 1),
    )
    flags = "--per-tensor", "--target", "onnx"  # no weights are coarsened against saturation
    arguments = cnn.save("uneven-for-quantize", uneven), *cnn.data, *flags
    result = quantize(*arguments)
    steps = result.steps
    assert steps["equalize"]["sqnr_db"] > steps["correct_biases"]["sqnr_db"] + 6
    assert result.sqnr_db(uneven, cnn.samples) > 35
    assert models.by_tensor(result.analysis["layers"])["spread"]["rescaled"]


def test_equalization_keeps_the_function_through_a_cap(quantize, case, rng):
    model = models.parse(
        """g (float[1, 4, 8, 8] x) => (float[1, 4, 8, 8] y) {
            a = Conv(x, w1)
            b = Clip(a, zero, six)
            y = Conv(b, w2)
        }""",
        w1=rng.normal(size=(6, 4, 1, 1)) * np.reshape([9, 3, 1, 0.1, 0.02, 0.01], (6, 1, 1, 1)),
        w2=rng.normal(size=(4, 6, 1, 1)) * np.reshape([1, 1, 1, 10, 50, 100], (1, 6, 1, 1)),
        zero=0.0,
        six=6.0,
    )
    batch = np.float32(rng.normal(size=(60, 1, 4, 8, 8)))
    result = quantize(*case(model, batch), "--activations", "int16")
    assert result.steps["equalize"]["kept"]
    assert result.sqnr_db(model, samples_of("x", batch)) > 42


def test_tuned_rounding_helps_on_unseen_samples(quantize, case, rng):
    model = dense(rng.normal(size=(32, 16)))
    batch = np.float32(np.cumsum(rng.normal(size=(400, 1, 32)), axis=2))
    flags = *case(model, batch[:300]), "--weights", "int4", "--finetune-level"
    nearest, tuned = (
        quantize(*flags, level).sqnr_db(model, samples_of("x", batch[300:])) for level in (1, 3)
    )
    assert tuned > nearest + 4


def test_a_step_that_does_not_help_is_undone(quantize, case, rng):
    """Independent inputs leave nothing to learn from eight samples, so chance decides."""
    outcomes = set()
    for _ in range(6):
        arguments = case(dense(rng.normal(size=(64, 8))), rng.normal(size=(10, 1, 64)))
        plain = quantize(*arguments, "--weights", "int4", *PLAIN).path.read_bytes()
        result = quantize(*arguments, "--weights", "int4")
        before, step = result.steps["calibrate"], result.steps["correct_biases"]
        assert step["kept"] == (step["sqnr_db"] >= before["sqnr_db"])
        assert step["kept"] == (result.path.read_bytes() != plain)
        outcomes.add(step["kept"])
    assert False in outcomes


def test_precision_levels_find_the_layer_that_matters(quantize, case, rng):
    """One channel of `b` is a thousand times the others, and is thrown away."""
    loud, deaf = np.eye(8), np.eye(8)
    loud[0, 0], deaf[0, 0] = 1000, 0
    model = models.parse(
        """g (float[1, 8] x) => (float[1, 8] y) {
            a = MatMul(x, w1)  b = MatMul(a, loud)  c = MatMul(b, deaf)  y = MatMul(c, w2)
        }""",
        w1=rng.normal(size=(8, 8)),
        loud=loud,
        deaf=deaf,
        w2=rng.normal(size=(8, 8)),
    )
    batch = np.float32(rng.normal(size=(40, 1, 8)))
    arguments = *case(model, batch), *PLAIN, "--set-aside", 0, "--precision-level"
    assert quantize(*arguments, 0).sqnr_db(model, samples_of("x", batch)) < 10
    result = quantize(*arguments, 1)
    assert [name for name in "xabcy" if not result.is_encoded(name)] == ["b"]
    assert result.sqnr_db(model, samples_of("x", batch)) > 28


def test_keeping_nodes_in_float(quantize, quantize_refusal, cnn):
    flags = "--keep-float", "Gemm", "--keep-float", "stem_node", "--keep-float", "Softmax"
    result = quantize(cnn.path, *cnn.data, *flags)
    weights = "stem_w", "spread_w", "logits_w"
    assert [result.is_encoded(name) for name in weights] == [False, True, False]
    assert "Keeping 'Softmax' in float has no effect" in result.warnings
    assert "nearest is 'mixed_node'" in quantize_refusal(cnn.path, "--keep-float", "mixd_node")


def test_keeping_a_sum_between_quantized_layers_is_said_to_be_idle(quantize, cnn):
    result = quantize(cnn.path, *cnn.data, "--keep-float", "Add")
    assert result.is_encoded("sum")
    assert "gains nothing" in result.warnings
    assert "gains nothing" not in quantize(cnn.path, *cnn.data, "--keep-float", "Conv").warnings


def test_boxes_and_scores_share_no_scale(quantize, case, rng):
    model = models.parse(
        """g (float[1, 8] x) => (float[1, 16] y) {
            boxes = MatMul(x, wide)  logits = MatMul(x, w)  scores = Sigmoid(logits)
            y = Concat<axis = 1>(boxes, scores)
        }""",
        wide=300 * rng.normal(size=(8, 8)),
        w=rng.normal(size=(8, 8)),
    )
    batch = np.float32(rng.normal(size=(40, 1, 8)))
    result = quantize(*case(model, batch), "--set-aside", 0)
    expected, actual = (oracle.run(m, samples_of("x", batch))["y"] for m in (model, result.model))
    assert oracle.sqnr_db(expected[..., 8:], actual[..., 8:]) > 30


def test_dynamic_quantization(quantize, encoder):
    result = quantize(encoder.path, *encoder.data, "--dynq")
    operators = [node.op_type for node in result.model.graph.node]
    assert (operators.count("MatMulInteger"), operators.count("DynamicQuantizeLinear")) == (4, 3)
    assert result.analysis["outputs"][0]["sqnr_db"] > 30
    assert result.analysis["provenance"]["candidate"]["form"] == "dynamic"


def test_float16_keeps_in_float32_what_would_overflow(quantize, case, rng):
    model = models.parse(
        """g (float[1, 8] x) => (float[1, 8] y) {
            a = MatMul(x, w)  square = Mul(a, a)  size = Sqrt(square)  y = Add(size, a)
        }""",
        w=200 * rng.normal(size=(8, 8)),
    )
    result = quantize(*case(model, rng.normal(size=(12, 1, 8))), "--precision-level", 4)
    inferred = onnx.shape_inference.infer_shapes(result.model).graph.value_info
    types = {each.name: each.type.tensor_type.elem_type for each in inferred}
    assert (types["a"], types["square"]) == (onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT)
    assert "square_node, size_node" in result.warnings
    assert 50 < result.analysis["outputs"][0]["sqnr_db"] < 90


@pytest.mark.parametrize("as_constant", [True, False])
def test_a_mask_stays_out_of_the_ranges(quantize, tmp_path, rng, as_constant):
    mask = np.triu(np.full((1, 8, 8), -1e9, np.float32), 1)
    square = "float[1, 8, 8]"
    model = models.parse(
        f"""g ({square} x {"" if as_constant else f", {square} mask"}) => ({square} y) {{
            scores = MatMul(x, w)  masked = Add(scores, mask)  y = Softmax(masked)
        }}""",
        w=rng.normal(size=(8, 8)) / 3,
        **({"mask": mask} if as_constant else {}),
    )
    np.savez(tmp_path / "data.npz", x=np.float32(rng.normal(size=(40, 1, 8, 8))), mask=mask)
    result = quantize(models.save(model, tmp_path / "m.onnx"), "--data", tmp_path / "data.npz")
    assert "mask constant" in result.warnings
    assert (result.is_encoded("scores"), result.is_encoded("masked")) == (True, False)
    assert result.analysis["outputs"][0]["sqnr_db"] > 30


def test_non_finite_values_stay_out_of_the_ranges(quantize, case, rng):
    batch = rng.uniform(-1, 1, (40, 1, 8))
    batch[3, 0, 0], batch[9, 0, 1] = np.nan, np.inf
    flags = "--finetune-level", 3, "--set-aside", 0
    result = quantize(*case(dense(rng.normal(size=(8, 4))), batch), *flags)
    assert "Non-finite values" in result.warnings
    assert result.reach("x") == pytest.approx((-1, 1), abs=0.05)
    assert all(np.isfinite(value).all() for value in result.constants.values())


@pytest.mark.parametrize("flags", [[], ["--per-tensor"]])
def test_dead_channels_and_a_bias_that_would_overflow(quantize, case, rng, flags):
    weight = rng.normal(size=(8, 3)) * [0, 1e-9, 1e-9 if flags else 1]
    model, batch = dense(weight, [2.0, 3.0, 0.0]), np.float32(rng.normal(size=(40, 1, 8)))
    result = quantize(*case(model, batch), *flags)
    assert "Dead channels" in result.warnings
    assert "overflow 32 bits" in result.warnings
    outputs = oracle.run(result.model, samples_of("x", batch))["y"]
    assert outputs[..., :2] == pytest.approx(np.broadcast_to([2, 3], (40, 1, 2)), abs=0.05)


def test_weak_data_is_pointed_out(quantize, case, rng):
    model = dense(rng.normal(size=(8, 4)))
    assert quantize(*case(model, rng.uniform(-1, 1, (200, 1, 8)))).warnings == ""
    assert "5 samples, which is too few" in quantize(*case(model, np.ones((5, 1, 8)))).warnings
    assert "random inputs" in quantize(case(model, [])[0], "--random-inputs").warnings

    # The outlier is held out in about one run in five.
    def warnings_with_an_outlier():
        batch = rng.uniform(-1, 1, (40, 1, 8))
        batch[0] *= 20
        return quantize(*case(model, batch), "--no-analysis").warnings

    assert any("have not settled" in warnings_with_an_outlier() for _ in range(40))


def test_a_network_inside_a_branch_is_reported(quantize_refusal, case, rng):
    model = models.parse(
        """g (float[1, 4] x) => (float[1, 4] y) {
            sum = ReduceSum<keepdims = 0>(x)  positive = Greater(sum, zero)
            y = If(positive) <then_branch = t () => (float[1, 4] p) { p = MatMul(x, w) },
                              else_branch = e () => (float[1, 4] q) { q = Neg(x) }>
        }""",
        w=rng.normal(size=(4, 4)),
        zero=0.0,
    )
    message = quantize_refusal(*case(model, rng.normal(size=(4, 1, 4))))
    assert "inside the If node 'y_node' is left in float" in message
    assert "nothing was quantized" in message


def test_an_old_model_keeps_its_metadata_and_open_sizes(quantize, case, rng):
    model = models.parse(
        """g (float[batch, 2, 4, 4] x) => (float[batch, 2, 4, 4] y) {
            c = Conv(x, w)  n = BatchNormalization(c, g, b, b, g)  y = Clip<min = 0.0, max = 6.0>(n)
        }""",
        opset=9,
        w=rng.normal(size=(2, 2, 1, 1)),
        g=[1.0, 2.0],
        b=[0.5, -0.5],
    )
    onnx.helper.set_model_props(model, {"names": "cat, dog"})
    result = quantize(*case(model, rng.normal(size=(8, 2, 4, 4))))
    assert result.model.metadata_props == model.metadata_props
    assert result.model.graph.output == model.graph.output
    assert result.steps["fold_batch_norm"]["sqnr_db"] > 100
    assert result.steps["convert_opset"]["summary"] == "went from opset 9 to 13"


def test_idle_flags_are_named(quantize, cnn):
    result = quantize(cnn.path, "--fp16", "--per-tensor", "--method", "kl")
    assert "No effect at precision level 4: --method, --per-tensor" in result.warnings
    assert "--max-percentile" in quantize(cnn.path, *cnn.data, "--max-percentile", 0.999).warnings


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--weights int3", "Use int8, uint8, int4, uint4"),
        ("--method entropy", "no such method"),
        ("--max-percentile 99.99", "fraction from 0.99 to 1"),
        ("--precision-level 5", "no such level"),
        ("--finetune-level -1", "no such level"),
        ("--opset 13 --weights int4", "Give 21 or more"),
        ("--opset 999", "Give 27 or less"),
        ("--opset 3 --fp16", "cannot convert"),
        ("--fp16 --write-encodings x.encodings", "precision level 4 makes none"),
        ("--no-analysis --fail-if sqnr_db<9", "nothing to check"),
        ("--truncate mixd", "nearest is 'mixed'"),
    ],
)
def test_bad_flags(quantize_refusal, cnn, flags, message):
    assert message in quantize_refusal(cnn.path, *flags.split())


def test_neither_the_input_nor_a_quantized_model_is_touched(quantscope, quantize_refusal, cnn):
    assert "quantized already" in quantize_refusal(cnn.quantize("twice"))
    before = cnn.path.read_bytes()
    result = quantscope("quantize", cnn.path, "-o", cnn.path)
    assert (result.returncode, cnn.path.read_bytes()) == (2, before)
    assert "it is an input" in result.stderr


def test_a_gate_fails_the_run_but_keeps_the_model(quantscope, cnn, tmp_path):
    out = tmp_path / "out.onnx"
    result = quantscope("quantize", cnn.path, *cnn.data, "--fail-if", "sqnr_db<100", "-o", out)
    assert (result.returncode, out.exists()) == (1, True)
    assert "correct_biases" in result.stdout


def test_a_corrected_bias_is_not_listed_as_a_bad_weight(quantscope, case, rng, tmp_path):
    model = dense(rng.normal(size=(64, 8)), rng.normal(0, 0.01, 8))
    arguments = case(model, rng.normal(3, 1, (200, 1, 64)))
    result = quantscope("quantize", *arguments, "--weights", "int4", "-o", tmp_path / "out.onnx")
    table = result.stdout.split("Worst weights")[1].split("The biases are left out.")[0]
    assert "int4" in table
    assert "int32" not in table


def test_no_code_is_spent_where_the_next_function_is_flat(quantize, case):
    graph = (
        "g (float[1, 8] x) => (float[1, 8] y) { h = Gemm(x, w) s = HardSwish(h) y = Gemm(s, w) }"
    )
    batch = np.linspace(-30, 5, 64 * 8).reshape(64, 8)
    result = quantize(*case(models.parse(graph, w=np.eye(8)), batch), *PLAIN)
    assert result.reach("h") == pytest.approx((-3, 5), abs=0.3)
    assert "Clipped on purpose" in " ".join(result.analysis["provenance"]["notes"])
