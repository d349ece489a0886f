"""The passes that fold and rescale layers: a match, near misses, and the same outputs."""

import numpy as np
import pytest

from transforming import parse

NORM = "g = ?[4] h = ?[4] m = ?[4] v = +[4]"
LAYERS = {
    "Conv": ("[2, 3, 5, 5]", "[2, 4, 3, 3]", "w = ?[4, 3, 3, 3] c = Conv(x, w)"),
    "ConvTranspose": ("[2, 3, 2, 2]", "[2, 4, 3, 3]", "w = ?[3, 4, 2, 2] c = ConvTranspose(x, w)"),
    "Gemm": ("[2, 3]", "[2, 4]", "w = ?[4, 3] b = ?[4] c = Gemm<transB = 1>(x, w, b)"),
    "square Gemm": ("[2, 4]", "[2, 4]", "w = ?[4, 4] c = Gemm(x, w)"),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_fold_batch_norm(transform, layer):
    given, made, nodes = LAYERS[layer]
    text = f"""G (float{given} x) => (float{made} y) {{
        {NORM} {nodes} y = BatchNormalization(c, g, h, m, v) }}"""
    result = transform(parse(text), "fold_batch_norm")
    assert result.ops == [layer.split()[-1]]
    result.assert_same(changed=1)


def test_fold_batch_norm_takes_onnx_s_epsilon_and_spares_a_shared_weight(transform):
    text = """G (float[1, 4, 2, 2] x) => (float[1, 4, 2, 2] y, float[1, 4, 2, 2] z) {
        w = ?[4, 4, 1, 1] b = ?[4] g = ?[4]
        alias = Identity(b)
        c = Conv(x, w, b)
        y = BatchNormalization(c, g, alias, b, v)
        z = Conv(x, w, b) }"""
    result = transform(parse(text, v=np.full(4, 1e-6, np.float32)), "fold_batch_norm")
    assert result.ops == ["Conv", "Conv"]
    result.assert_same(changed=1)


@pytest.mark.parametrize(
    ("more", "nodes", "reason"),
    [
        (", float[2, 4] c", "c = Gemm(x, w, h)", "other readers"),
        (", float[2, 4] r", "c = Gemm(x, w, h) r = Relu(c)", "other readers"),
        ("", "c = Gemm<beta = 0.5>(x, w, h)", "the Gemm before it has settings"),
        ("", "c = Relu(x)", "no Conv"),
    ],
)
def test_fold_batch_norm_leaves(transform, more, nodes, reason):
    text = f"""G (float[2, 4] x) => (float[2, 4] y{more}) {{
        {NORM} w = ?[4, 4] {nodes} y = BatchNormalization(c, g, h, m, v) }}"""
    transform(parse(text), "fold_batch_norm").assert_left(reason)


def test_a_layer_in_a_branch_is_folded_and_the_outer_weight_stays(transform):
    branch = """<then_branch = T () => (float[2, 4] t) {
            c = Gemm(x, w) t = BatchNormalization(c, g, h, m, v) },
        else_branch = E () => (float[2, 4] e) { e = Gemm(x, w) }>"""
    text = f"""G (float[2, 4] x, bool on) => (float[2, 4] y, float[2, 4] w_bias) {{
        {NORM} w = ?[4, 4] w_bias = Gemm(x, w) y = If{branch}(on) }}"""
    result = transform(parse(text), "fold_batch_norm")
    assert result.ops == ["Gemm", "If", "Gemm", "Gemm"]
    x = np.float32(np.arange(8).reshape(2, 4))
    assert all(result.decibels({"x": x, "on": np.array(on)}) > 100 for on in (True, False))


def after_concat(axis=1, more="", second="w2 = ?[3, 3, 1, 1] b = ConvTranspose(x, w2)", first=1):
    shape = "[1, 4, 2, 2]" if axis == 1 else "[1, 4, 4, 2]"
    return parse(f"""G (float[1, 3, 2, 2] x) => (float{shape} y{more}) {{
        {NORM} w1 = ?[{first}, 3, 1, 1] a = Conv(x, w1) {second}
        c = Concat<axis = {axis}>(a, b)
        y = BatchNormalization(c, g, h, m, v) }}""")


def test_fold_batch_norm_after_a_concat_of_mixed_layers(transform):
    result = transform(after_concat(), "fold_batch_norm_after_concat")
    assert result.ops == ["Conv", "ConvTranspose", "Concat"]
    result.assert_same(changed=1)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"axis": 2, "first": 4, "second": "b = Conv(x, w1)"}, "does not join channels"),
        ({"more": ", float[1, 1, 2, 2] a"}, "a layer before the Concat has other readers"),
        ({"more": ", float[1, 4, 2, 2] c"}, "the Concat has other readers"),
        ({"second": "b = Relu(x)"}, "not all that is joined"),
    ],
)
def test_fold_batch_norm_after_concat_leaves(transform, changes, reason):
    transform(after_concat(**changes), "fold_batch_norm_after_concat").assert_left(reason)


def lone_norm(shape):
    return parse(
        f"G (float{shape} x) => (float{shape} y) {{ {NORM} y = BatchNormalization(x, g, h, m, v) }}"
    )


def test_convert_bn_to_conv(transform):
    result = transform(lone_norm("[N, 4, 3, 3]"), "convert_bn_to_conv")
    assert result.attributes("Conv")["group"] == 4
    assert result.operand("Conv", 1).shape == (4, 1, 1, 1)
    result.assert_same(changed=1)
    transform(lone_norm("[2, 4, 3]"), "convert_bn_to_conv").assert_left("four axes")


SHARING = """G (float[1, 2, 2, 2] x) => (float[1, 2, 2, 2] y) { w = ?[2, 2, 1, 1] b = ?[2]
    c = Conv(x, w, b) d = Conv(c, w, b) e = Conv(d, w, b) y = ConvTranspose(e, w, b) }"""


def test_copy_shared_init(transform):
    result = transform(parse(SHARING), "copy_shared_init:shared_init_op_types=Conv")
    assert [node.input[1:] for node in result.model.graph.node] == [
        ["w", "b"],
        ["duplicatedw2", "duplicatedb2"],
        ["duplicatedw3", "duplicatedb3"],
        ["w", "b"],
    ]
    result.assert_same(changed=4)
    other = transform(parse(SHARING), "copy_shared_init:shared_init_op_types=ConvTranspose")
    other.assert_left("no initializer that nodes of the listed types share")


def test_copy_bias_init(transform):
    result = transform(parse(SHARING), "copy_bias_init:shared_bias_op_types=Conv,ConvTranspose")
    assert [node.input[1:] for node in result.model.graph.node] == [
        ["w", name] for name in ("b", "duplicatedb2", "duplicatedb3", "duplicatedb4")
    ]
    result.assert_same(changed=3)
    transform(parse(SHARING), "copy_bias_init:shared_bias_op_types=Gemm").assert_left("no bias")


def attention(nodes, more=""):
    text = f"""G (float[N, 5, 6] x) => (float[N, A, 5, 5] y{more}) {{
        w = ?[6, 12] b = ?[12] product = MatMul(x, w) p = Add(product, b) {nodes} }}"""
    shapes = {"heads": [0, 5, 2, -1], "packed": [0, 5, 2, 2, 3], "mixed": [0, 5, 2, 6], "zero": [0]}
    return parse(text, c=4.0, **shapes)


ATTENTIONS = {
    "before the product": """w2 = ?[6, 12] other = MatMul(x, w2)
        r = Reshape(p, heads) q = Transpose<perm = [0, 2, 1, 3]>(r)
        s = Reshape(other, heads) k = Transpose<perm = [0, 2, 3, 1]>(s)
        d = Div(q, c) y = MatMul(d, k)""",
    "split of columns": """a, e = Split<axis = -1, num_outputs = 2>(p)
        r = Reshape(e, heads) q = Transpose<perm = [0, 2, 1, 3]>(r)
        s = Reshape(a, heads) k = Transpose<perm = [0, 2, 3, 1]>(s)
        d = MatMul(q, k) y = Div(d, c)""",
    "split after a transpose": """r = Reshape(p, packed) t = Transpose<perm = [2, 0, 3, 1, 4]>(r)
        a, e = Split<axis = 0, num_outputs = 2>(t) q = Squeeze(a, zero) s = Squeeze(e, zero)
        k = Transpose<perm = [0, 1, 3, 2]>(s) d = MatMul(q, k) y = Div(d, c)""",
    "split within each head": """r = Reshape(p, mixed) t = Transpose<perm = [0, 2, 1, 3]>(r)
        q, s = Split<axis = 3, num_outputs = 2>(t)
        k = Transpose<perm = [0, 1, 3, 2]>(s) d = MatMul(q, k) y = Div(d, c)""",
}


@pytest.mark.parametrize("form", ATTENTIONS)
def test_fold_div_into_matmul(transform, form):
    result = transform(attention(ATTENTIONS[form]), "fold_div_into_matmul")
    assert "Div" not in result.ops
    result.assert_same(changed=1)


@pytest.mark.parametrize("form", ATTENTIONS)
def test_fold_div_into_matmul_protects_the_projection_s_other_readers(transform, form):
    model = attention(ATTENTIONS[form], more=", float[N, 5, 12] p")
    transform(model, "fold_div_into_matmul").assert_left("'p' has other readers")


def test_fold_div_into_matmul_leaves_a_split_of_rows(transform):
    text = """G (float[4, 3] x) => (float[2, 2] y) { w = ?[3, 3] p = MatMul(x, w)
        q, s = Split<num_outputs = 2>(p) k = Transpose(s) d = MatMul(q, k) y = Div(d, c) }"""
    transform(parse(text, c=4.0), "fold_div_into_matmul").assert_left("cannot be determined")


def pair(between="r = Relu(a)", more="", bias=""):
    text = f"""G (float[1, 2, 3, 3] x) => (float[1, 2, H, W] y{more}) {{
        [first] a = Conv(x, w1{bias}) {between} [second] y = Conv(r, w2) }}"""
    return parse(
        text,
        w1=np.float32([[8, -2], [0.1, 0.25], [0.1, 0]]).reshape(3, 2, 1, 1),
        w2=np.float32([[0.5, 4, 0.2], [0.1, -1, 0]]).reshape(2, 3, 1, 1),
        **({"b": np.float32([0, 2, 0])} if bias else {}),
        **{name: value for name, value in SETTINGS.items() if name in between},
    )


SETTINGS = {"low": 0.0, "six": 6.0, "pads": [0, 0, 1, 1, 0, 0, 1, 1], "axes": [2, 3]}
CLE = "cross_layer_equalization"


def ranges(result):
    first, second = (np.abs(result.operand("Conv", 1, index)[..., 0, 0]) for index in (0, -1))
    return first.max(1), second.max(0)


@pytest.mark.parametrize(
    "between",
    ["r = Relu(a)", "r = LeakyRelu(a)", "r = Pad(a, pads)", "s = Relu(a) r = ReduceMean(s, axes)"],
)
def test_equalization_evens_out_a_pair(transform, between):
    result = transform(pair(between), CLE)
    # sqrt(8 * 0.5) and sqrt(0.25 * 4). The third channel is under the threshold.
    np.testing.assert_allclose(ranges(result), [[2, 1, 0.1], [2, 1, 0.2]], rtol=1e-6)
    result.assert_same(changed=1)


def test_equalization_heeds_its_options(transform):
    result = transform(pair(), f"{CLE}:cle_scale_use_threshold=false")
    np.testing.assert_allclose(ranges(result)[0][2], np.sqrt(0.02), rtol=1e-6)
    # A modest bias counts for half, which makes the second channel's range 1 and its gain 2.
    np.testing.assert_allclose(transform(pair(bias=", b"), CLE).operand("Conv", 2), [0, 4, 0])
    without = transform(pair(bias=", b"), f"{CLE}:cle_scale_append_bias=false")
    np.testing.assert_allclose(without.operand("Conv", 2), [0, 8, 0])
    transform(pair(), f"{CLE}:cle_weight_threshold=9").assert_left("under the threshold")
    for option in (
        "nodes_to_exclude=second",
        "nodes_to_quantize=first",
        "op_types_to_quantize=Gemm",
    ):
        transform(pair(), f"{CLE}:{option}").assert_left("no two Conv or Gemm")
    assert "The nearest is 'second'" in transform(pair(), f"{CLE}:nodes_to_exclude=secnd").warnings


@pytest.mark.parametrize(
    "changes",
    [
        {"between": "r = Sigmoid(a)"},
        {"between": "r = Clip(a, low, six)"},
        {"between": "r = Pad(a, pads, six)"},
        {"more": ", float[1, 3, 3, 3] r"},
    ],
)
def test_equalization_leaves_what_a_gain_would_change(transform, changes):
    transform(pair(**changes), CLE).assert_left("no two Conv or Gemm")


def test_equalization_may_uncap_a_relu6_on_purpose(transform):
    result = transform(pair("r = Clip(a, low, six)"), f"{CLE}:replace_clip6_relu=true")
    assert result.ops == ["Conv", "Relu", "Conv"]
    assert "on purpose" in result.last["summary"]
    assert result.decibels(against=pair()) > 100


def test_equalization_evens_out_a_depthwise_triple(transform):
    text = """G (float[1, 2, 4, 4] x) => (float[1, 2, 2, 2] y) {
        w1 = ?[3, 2, 1, 1] w2 = ?[3, 1, 3, 3] w3 = ?[2, 3, 1, 1] b = ?[3]
        a = Conv(x, w1, b) r = Relu(a) d = Conv<group = 3>(r, w2, b) s = Relu(d)
        y = Conv(s, w3) }"""
    result = transform(parse(text), CLE)
    middle = np.abs(result.operand("Conv", 1, 1)).max((1, 2, 3))
    np.testing.assert_allclose(ranges(result), [middle, middle], rtol=1e-5)
    result.assert_same(changed=2)


def test_equalization_runs_until_a_chain_is_even(transform):
    text = """G (float[2, 3] x) => (float[2, 3] y) { w1 = ?[3, 3] w2 = ?[3, 3] w3 = ?[3, 3]
        a = Gemm(x, w1) b = Gemm<transB = 1>(a, w2) y = Gemm(b, w3) }"""

    def unevenness(steps):
        result = transform(parse(text), f"{CLE}:cle_steps={steps}:cle_weight_threshold=0")
        result.assert_same(changed=2)
        first, second = (np.abs(result.operand("Gemm", 1, index)) for index in (0, 1))
        return np.abs(first.max(0) - second.max(0)).max()

    assert unevenness(-1) < 1e-5 < 1e-2 < unevenness(1)
