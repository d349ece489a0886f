"""The passes for Q/DQ models: a match, near misses, and the outputs that the rules call for."""

import re

import ml_dtypes
import numpy as np
import pytest

from transforming import feed_for, outputs, parse


def quantized(text, opset=21, **constants):
    """`y = Q[0.5](x)` stands for a Q/DQ pair in int8, and `y = DQ[0.5](codes)` for a constant's."""

    def expand(found):
        result, kind, scale, source = found.groups()
        constants[f"{result}_s"] = scales = np.float32(
            np.squeeze([float(s) for s in scale.split(",")])
        )
        zero = np.zeros(scales.shape, constants[source].dtype if kind == "DQ" else np.int8)
        constants[f"{result}_z"] = zero
        rest = f"{result}_s, {result}_z"
        if kind == "DQ":
            return f"{result} = DequantizeLinear<axis = 0>({source}, {rest})"
        return f"""{result}_q = QuantizeLinear({source}, {rest})
            {result} = DequantizeLinear({result}_q, {rest})"""

    text = re.sub(r"(\w+) = (D?Q)\[([^\]]+)\]\((\w+)\)", expand, text)
    return parse(text, opset, **constants)


def joined(scales, op="Concat<axis = 1>(a, b)", shape="[1, C, H, W]"):
    a, b, out = scales
    return quantized(f"""G (float[1, 2, 4, 4] x, float[1, 2, 4, 4] u) => (float{shape} y) {{
        a = Q[{a}](x) b = Q[{b}](u) c = {op} y = Q[{out}](c) }}""")


POOL = "MaxPool<kernel_shape = [2, 2]>(a)"


@pytest.mark.parametrize(
    ("op", "aligned"),
    [
        ("Concat<axis = 1>(a, b)", (0.3, 0.3, 0.3)),
        ("Transpose<perm = [0, 1, 3, 2]>(a)", (0.3, 0.2, 0.3)),
        (POOL, (0.1, 0.2, 0.1)),
        ("GlobalAveragePool(a)", (0.1, 0.2, 0.1)),
    ],
)
def test_align_scale(transform, op, aligned):
    step = "align_scale:align_scale=Concat,Transpose,MaxPool,GlobalAveragePool"
    result = transform(joined((0.1, 0.2, 0.3), op), step)
    assert result.last["changed"] == 1
    name = re.match(r"\w+", op)[0]
    found = [result.quantizer(name, position)[0] for position in (0, None)]
    assert found == [np.float32(aligned[0]), np.float32(aligned[2])]
    assert result.decibels(against=joined(aligned, op)) == 200


def test_align_scale_leaves(transform):
    step = "align_scale:align_scale=Concat"
    transform(joined((0.1, 0.2, 0.3), POOL), step).assert_left("no node of the listed types")
    transform(joined((0.1, 0.1, 0.1)), step).assert_left("the same scale")
    text = """G (float[2] x) => (float[4] y) {
        a = Q[0.3](x) b = DQ[0.1](k) c = Concat<axis = 0>(a, b) y = Q[0.3](c) }"""
    assert transform(quantized(text, k=np.int8([1, 2])), step).last["changed"] == 0
    for value in ("true", "Conv"):
        assert "Give some of Concat" in transform.refusal(
            joined((1, 1, 1)), f"align_scale:align_scale={value}"
        )


def conv(i, w, b, o, weight=(100, -50), bias=(40, -20), bias_type=np.int8, after="Relu(c)"):
    text = f"""G (float[1, 1, 3, 3] x) => (float[1, 2, 3, 3] y) {{
        a = Q[{i}](x) w = DQ[{w}](wq) b = DQ[{b}](bq)
        c = Conv(a, w, b) r = {after} y = Q[{o}](r) }}"""
    return quantized(text, wq=np.int8(weight).reshape(2, 1, 1, 1), bq=bias_type(bias))


def test_adjust_bias_scale_rounds_and_acts_on_one_odd_channel(transform):
    model = conv(0.5, "0.25, 0.125", "0.125, 0.1", 1, bias=(7, -3), bias_type=np.int32)
    result = transform(model, "adjust_bias_scale")
    scale, _, codes = result.quantizer("Conv", 2)
    assert (scale.tolist(), codes.tolist()) == ([0.125, 0.0625], [7, -5])  # -0.3 is -4.8 steps
    assert result.decibels() > 40
    transform(result.model, "adjust_bias_scale").assert_left("has that scale")


def test_adjust_bias_scale_leaves(transform):
    transform(conv(0.5, 0.25, 1, 1), "adjust_bias_scale").assert_left("not int32")
    huge = conv(1e-6, 1e-6, 1, 1, bias_type=np.int32)
    transform(huge, "adjust_bias_scale").assert_left("overflow")


def test_adjust_bias_scale_gives_each_reader_of_a_bias_its_own(transform):
    text = """G (float[1, 2] x) => (float[1, 2] y) { a = Q[0.5](x) w = DQ[0.25](wq) b = DQ[1](bq)
        c = Gemm(a, w, b) d = Q[0.25](c) y = Gemm(d, w, b) }"""
    model = quantized(text, wq=np.int8([[1, 2], [3, 4]]), bq=np.int32([1, -2]))
    result = transform(model, "adjust_bias_scale")
    assert [result.quantizer("Gemm", 2, i)[2].tolist() for i in (0, 1)] == [[8, -16], [16, -32]]
    result.assert_same(changed=2)


CONSTRAIN = "constrain_per_channel_weight_scale"


@pytest.mark.parametrize(
    ("options", "floor", "bias_scale"),
    [
        ("", 1e-7, 1e-7),
        (":adaptive_min_w_scale=true", 1e-6, 1e-6),
        (":adjust_bias=false", 1e-7, 1e-8),
    ],
)
def test_constrain_per_channel_weight_scale_rounds_the_weights_again(
    transform, options, floor, bias_scale
):
    model = conv(1, "1e-8, 1", "1e-8, 1", 4, bias=(5000, 3), bias_type=np.int32)
    result = transform(model, CONSTRAIN + options)
    scale, _, codes = result.quantizer("Conv", 1)
    np.testing.assert_allclose(scale, [floor, 1], rtol=1e-6)
    assert codes.ravel().tolist() == [round(1e-6 / floor), -50]
    scale, _, codes = result.quantizer("Conv", 2)
    np.testing.assert_allclose(scale * codes, [5e-5, 3], rtol=1e-6)
    np.testing.assert_allclose(scale[0], bias_scale, rtol=1e-6)
    result.assert_same(changed=1)


def test_constrain_per_channel_weight_scale_leaves(transform):
    model = conv(1, "1e-8, 1e-3", 1, 4)
    transform(model, CONSTRAIN).assert_left("within the ratio")
    transform(conv(1, 1e-9, 1, 4), CONSTRAIN).assert_left("a scale for each channel")
    assert "more than 0" in transform.refusal(model, f"{CONSTRAIN}:min_w_scale=0")
    assert "1 or more" in transform.refusal(model, f"{CONSTRAIN}:maxmin_scale_ratio=0.5")


def chain(between="b = Q[0.5](a)", more="", tail=""):
    return quantized(f"""G (float[32] x) => (float[32] y{more}) {{
        a = Neg(x) {between} c = Relu(b) y = Q[0.05](c) {tail} }}""")


def test_remove_qdq_between_op_types(transform):
    step = "remove_qdq_between_op_types:remove_qdq_between_op_types=[[Neg, Relu]]"
    for others in ({}, {"more": ", float[32] z", "tail": "z = Abs(a)"}):
        result = transform(chain(**others), step)
        assert result.nodes("Relu")[0].input == result.nodes("Neg")[0].output
        assert result.decibels(against=chain("b = Identity(a)", **others)) == 200
    transform(chain(more=", float[32] z", tail="z = Abs(b)"), step).assert_left("other readers")
    transform(chain(), step.replace("Neg", "Conv")).assert_left("no Q/DQ pair between")
    assert "not a pair" in transform.refusal(chain(), step.replace("[[Neg, Relu]]", "[Neg, Relu]"))


def bfloat16(values):
    return np.asarray(values, np.float32).astype(ml_dtypes.bfloat16)


def extended(scale=1.0, zero=None, source="x"):
    text = f"""G (float[2, 3] x) => (float[2, 3] y) {{ w = ?[2, 3]
        q = com.amd.quark.ExtendedQuantizeLinear({source}, s, z)
        y = com.amd.quark.ExtendedDequantizeLinear(q, s, z) }}"""
    return parse(text, s=scale, z=bfloat16(np.zeros_like(scale)) if zero is None else zero)


INSERT_CLIP, TO_CAST = "insert_clip_before_bfloat16_qdq", "replace_bfloat16_qdq_with_cast"


def test_insert_clip_before_bfloat16_qdq(transform):
    result = transform(extended(), INSERT_CLIP)
    assert result.ops[0] == "Clip"
    assert result.last["sqnr_db"] is None
    assert "unverified: ONNX Runtime lacks an operator" in result.warnings
    transform(result.model, INSERT_CLIP).assert_left("its input is clipped")
    transform(extended(source="w"), INSERT_CLIP).assert_left("a constant")
    transform(extended(zero=np.int16(0)), INSERT_CLIP).assert_left("the model has no")

    x = np.float32([[3.4e38, -3.4e38, 1.001], [0, -7.77, 1e30]])
    [y] = outputs(transform(result.model, TO_CAST).model, {"x": x})
    largest = ml_dtypes.finfo(ml_dtypes.bfloat16).max
    np.testing.assert_array_equal(y, np.float32(np.clip(bfloat16(x), -largest, largest)))


@pytest.mark.parametrize(("scale", "muls"), [(1.0, 0), (0.3, 2), (np.float32([1, 0.3, 5]), 2)])
def test_replace_bfloat16_qdq_with_cast(transform, scale, muls):
    result = transform(extended(scale), TO_CAST)
    assert (result.counts["Cast"], result.counts["Mul"], len(result.ops)) == (2, muls, 2 + muls)
    feed = feed_for(result.model)
    expected = np.float32(bfloat16(feed["x"] * (1 / np.float32(scale)))) * np.float32(scale)
    np.testing.assert_array_equal(outputs(result.model, feed)[0], expected)
    transform(extended(zero=bfloat16(1)), TO_CAST).assert_left("zero point is not 0")


def casts(source, more=""):
    return parse(f"""G (float[8] x) => (float[8] y{more}) {{ w = ?[8] r = Relu(x)
        h = Cast<to = 16>({source}) f = Cast<to = 1>(h) s = Add(f, x)
        i = Cast<to = 16>(s) y = Cast<to = 1>(i) }}""")


def test_remove_bfloat16_cast(transform):
    x = np.float32(np.linspace(-1, 3, 8))
    result = transform(casts("r"), "remove_bfloat16_cast")
    assert result.ops == ["Relu", "Add"]
    np.testing.assert_array_equal(outputs(result.model, {"x": x})[0], np.maximum(x, 0) + x)
    assert 40 < result.last["sqnr_db"] < 70

    baked = transform(casts("w"), "remove_bfloat16_cast")
    [weight] = transform(casts("w"), "remove_input_init").constants.values()
    np.testing.assert_array_equal(baked.constants["w_bf16"], np.float32(bfloat16(weight)))
    shared = transform(casts("r", ", float[8] r"), "remove_bfloat16_cast")
    assert (shared.counts["Cast"], shared.last["changed"]) == (2, 1)
    assert "other readers" in shared.last["summary"]


def settable(alpha="0.1", strides="[1, 1]", mode="edge"):
    text = f"""G (float[1, 1, 4, 4] x) => (float[1, 1, H, W] y) {{ a = Q[0.1](x)
        [leaky] b = LeakyRelu<alpha = {alpha}>(a) [pad] c = Pad<mode = "{mode}">(b, pads)
        [pool] y = MaxPool<kernel_shape = [1, 1], strides = {strides}, ceil_mode = 0>(c) }}"""
    return quantized(text, pads=[0, 0, 1, 1, 0, 0, 1, 1])


def setting(*updates):
    listed = ", ".join(
        f"{{node_name: {name}, attributes: {{{values}}}}}" for name, values in updates
    )
    return f"set_node_attributes:node_attribute_updates=[{listed}]"


def test_set_node_attributes(transform):
    step = setting(("leaky", "alpha: 0.5"), ("pad", "mode: reflect"), ("pool", "strides: [2, 2]"))
    result = transform(settable(), step)
    assert result.last["changed"] == 3
    assert result.decibels(against=settable("0.5", "[2, 2]", "reflect")) == 200


def test_set_node_attributes_takes_a_list_of_strings_in_a_float_model(transform):
    text = """G (float[2, 1, 2] x) => (float[2, 1, 1, 2] y) { w = ?[1, 2, 2] r = ?[1, 2, 2]
        [cell] y = RNN<hidden_size = 2, activations = ["Tanh"]>(x, w, r) }"""
    result = transform(parse(text), setting(("cell", "activations: [Relu]")))
    assert result.decibels(against=parse(text.replace("Tanh", "Relu"))) == 200


@pytest.mark.parametrize(
    ("update", "warning"),
    [
        (("leaky", "alpha: 1"), "it is a float"),
        (("pool", "strides: 2"), "it is a list"),
        (("pool", "ceil_mode: true"), "it is a whole number"),
        (("pool", "pads: [1, 1, 1, 1]"), "no such attribute"),
        (("pol", "ceil_mode: 1"), "The nearest is 'pool'"),
    ],
)
def test_set_node_attributes_skips_with_a_warning(transform, update, warning):
    result = transform(settable(), setting(update))
    result.assert_left("changed nothing")
    assert warning in result.warnings


def test_a_pass_that_leaves_an_invalid_model_fails(transform):
    result = transform.start(settable(), [setting(("pad", "mode: sideways"))], [])
    assert (result.returncode, transform.target.exists()) == (1, False)
    assert "onnx_set_node_attributes leaves a model that does not run" in result.stderr


def at(*positions):
    return [2.0**-position for position in positions]


@pytest.mark.parametrize(
    ("op", "given", "adjusted"),
    [
        ("Concat<axis = 1>(a, b)", (3, 5, 4), (3, 3, 3)),
        (POOL, (5, 0, 3), (3, 0, 3)),
        ("Add(a, b)", (2, 12, 2), (2, 9, 2)),
        ("Sub(a, b)", (12, 2, 12), (9, 2, 12)),
        ("Add(a, b)", (2, 3, 12), (2, 3, 9)),
        ("Mul(a, b)", (2, 1, 6), (2, 1, 3)),
        ("HardSigmoid<alpha = 0.16666667>(a)", (-2, 0, 5), (0, 0, 7)),
    ],
)
def test_xint8_adjust_moves_activations(transform, op, given, adjusted):
    result = transform(joined(at(*given), op), "xint8_adjust")
    name = re.match(r"\w+", op)[0]
    found = [result.quantizer(name, position)[0] for position in (0, None)]
    assert found == at(adjusted[0], adjusted[2])
    assert result.decibels(against=joined(at(*adjusted), op)) == 200
    transform(result.model, "xint8_adjust").assert_left("no fix position")


@pytest.mark.parametrize(
    ("given", "after", "weight", "bias"),
    [
        # cut = 12 + 8 - 2 is 18, so the weight gives up two bits, across the Relu.
        ((8, 12, 4, 2), "Relu(c)", (10, [25, -12]), (4, [40, -20])),
        # bias shift = 8 + 8 - 0 is 16.
        ((8, 8, 0, 2), "Relu(c)", (8, [100, -48]), (1, [80, -40])),
        # Before a LeakyRelu, it may not be under 0.
        ((2, 2, 6, 2), "LeakyRelu(c)", (2, [100, -48]), (4, [10, -5])),
    ],
)
def test_xint8_adjust_keeps_the_values_of_weights_and_biases(transform, given, after, weight, bias):
    result = transform(conv(*at(*given), weight=(100, -48), after=after), "xint8_adjust")
    for operand, (position, codes) in ((1, weight), (2, bias)):
        scale, _, stored = result.quantizer("Conv", operand)
        assert (scale, stored.ravel().tolist()) == (2.0**-position, codes)
    result.assert_same(changed=1)


def test_xint8_adjust_looks_across_a_pad_and_a_correction(transform):
    text = """G (float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y) { a = Q[0.03125](x) p = Pad(a, pads)
        m = AveragePool<kernel_shape = [3, 3]>(p) c = Mul(m, factor) y = Q[0.125](c) }"""
    result = transform(quantized(text, pads=[0, 0, 1, 1] * 2, factor=0.984375), "xint8_adjust")
    assert result.quantizer("Pad", 0)[0] == result.quantizer("Mul")[0] == 0.125


def test_xint8_adjust_leaves(transform):
    other_slope = joined(at(-2, 0, 5), "HardSigmoid(a)")
    transform(other_slope, "xint8_adjust").assert_left("no fix position")
    assert "not XINT8" in transform(joined((0.1, 0.1, 0.1)), "xint8_adjust").warnings


def on_codes(op, shape="[1, 2, 9, 9]", opset=21, **constants):
    text = f"G (float{shape} x) => (float[A, B, C, D] y) {{ a = Q[0.0625](x) y = {op} }}"
    return quantized(text, opset, **constants)


def simulated(transform, model):
    result = transform(model, "xint8_simulate")
    feed = feed_for(model)
    a = np.clip(np.round(feed["x"] * 16), -128, 127) / 16
    return result, a, outputs(model, feed)[0], outputs(result.model, feed)[0]


@pytest.mark.parametrize(
    ("op", "side", "factor"),
    [
        ("AveragePool<kernel_shape = [3, 3]>(a)", 9, 0.984375),
        ("AveragePool<kernel_shape = [5, 5]>(a)", 9, 0.9765625),
        ("AveragePool<kernel_shape = [2, 2]>(a)", 9, 1),
        ("GlobalAveragePool(a)", 7, 1.0048828125),
        ("GlobalAveragePool(a)", 9, 0.9986572265625),
        ("GlobalAveragePool(a)", 257, 1),
        ("ReduceMean(a, axes)", 3, 1.001953125),
        ("HardSigmoid<alpha = 0.16666667>(a)", 9, 1.0001220703125),
    ],
)
def test_xint8_simulate_corrects_divisions(transform, op, side, factor):
    result, _, before, after = simulated(
        transform, on_codes(op, f"[1, 2, {side}, {side}]", axes=[2, 3])
    )
    assert result.operand("Mul", 1) == factor
    np.testing.assert_allclose(after, before * factor, rtol=1e-6)
    transform(result.model, "xint8_simulate").assert_left("it has its correction")


def test_xint8_simulate_changes_activations(transform):
    _, a, _, after = simulated(transform, on_codes("LeakyRelu<alpha = 0.1>(a)"))
    np.testing.assert_allclose(after, np.where(a < 0, a * 0.1015625, a))
    result, a, _, after = simulated(transform, on_codes("Sigmoid(a)"))
    np.testing.assert_allclose(after, np.clip(a / 6 + 0.5, 0, 1) * 6 * 2731 / 16384, atol=1e-6)
    assert 10 < result.last["sqnr_db"] < 40
    result, a, _, after = simulated(transform, on_codes("Clip(a, low)", low=-1.4))
    assert [result.operand("Clip", 1), result.operand("Clip", 2)] == [-1, 127]
    np.testing.assert_array_equal(after, np.maximum(a, -1))


@pytest.mark.parametrize("opset", [11, 21])
def test_xint8_simulate_computes_softmax_in_bfloat16(transform, opset):
    def rounded(values):
        return np.float32(bfloat16(values))

    result, a, before, after = simulated(transform, on_codes("Softmax<axis = 3>(a)", opset=opset))
    x = rounded(a)
    n = np.floor(rounded(x * rounded(1.4426950408889634)))
    r = rounded(x - rounded(n * rounded(0.6931471805599453)))
    p = rounded(rounded(rounded(0.21875 * r + 0.486328125) * r + 1) * r + 1)
    e = rounded(2**n * p)
    np.testing.assert_array_equal(after, rounded(e / rounded(e.sum(3, keepdims=True))))
    assert "Softmax" not in result.ops
    np.testing.assert_allclose(after, before, atol=0.03)


def test_xint8_simulate_leaves_what_it_has_no_rule_for(transform):
    oblong = on_codes("AveragePool<kernel_shape = [2, 3]>(a)")
    transform(oblong, "xint8_simulate").assert_left("not square")
    transform(on_codes("GlobalAveragePool(a)", "[1, 2, H, W]"), "xint8_simulate").assert_left(
        "not known"
    )
    transform(on_codes("HardSigmoid(a)"), "xint8_simulate").assert_left("not x / 6")


def test_a_result_with_quark_s_operator_is_written_and_unverified(transform):
    model = on_codes("InstanceNormalization<epsilon = 0.5>(a, g, g)", g=np.float32([1, 2]))
    result = transform(model, "xint8_simulate")
    assert result.attributes("ExtendedInstanceNormalization") == {"epsilon": 0.5}
    assert (result.last["sqnr_db"], result.report["verdict"]["status"]) == (None, "unmeasured")
    assert "onnx_xint8_simulate is unverified" in result.warnings


def test_align_scale_reaches_each_reader_s_own_quantizer(transform):
    text = """G (float[1, 1, 4, 4] x) => (float[1, 1, 3, 3] y, float[1, 1, 3, 3] z) {
        a = Q[0.1](x) c = MaxPool<kernel_shape = [2, 2]>(a)
        d = Q[0.3](c) e = Q[0.3](c) y = Neg(d) z = Abs(e) }"""
    result = transform(quantized(text), "align_scale:align_scale=MaxPool")
    assert result.decibels(against=quantized(text.replace("0.3", "0.1"))) == 200
    assert "Identity" not in result.ops


@pytest.mark.parametrize(
    ("type_", "scales", "reason"),
    [
        ("float", np.float32([0.05, 0.1]), "at another scale"),
        ("float16", np.float16([0.1, 0.1]), "have 16 bits"),
    ],
)
def test_quantizers_that_a_table_cannot_hold_are_not_rewritten(transform, type_, scales, reason):
    text = f"""G ({type_}[4] x) => ({type_}[4] y) {{
        q = QuantizeLinear(x, s) y = DequantizeLinear(q, t) }}"""
    transform(parse(text, s=scales[0], t=scales[1]), "xint8_adjust").assert_left(reason)
