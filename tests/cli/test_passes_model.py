"""The passes over a whole model and its ends: a match, near misses, and the same outputs."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from transforming import feed_for, outputs, parse, worst_db


def shape_of(info):
    return [dim.dim_value or dim.dim_param for dim in info.type.tensor_type.shape.dim]


def to_opset(opset):
    return f"convert_opset_version:target_opset_version={opset}"


def test_convert_opset_version(transform):
    text = "G (float[2, 3, 4] x) => (float[2, 3, 4] y) { c = Clip<min = -1.0>(x) y = Softmax(c) }"
    result = transform(parse(text, opset=9, ir=4), to_opset(21))
    assert [each.version for each in result.model.opset_import] == [21]
    result.assert_same(changed=1)
    transform(parse(text, opset=9), to_opset(9)).assert_left("it has opset 9")
    assert "there is no opset 99" in transform.refusal(parse(text, opset=9), to_opset(99))
    new = parse("G (float[2] x) => (float[2] y) { y = Gelu(x) }")
    assert "cannot convert it from opset 21 to 13" in transform.refusal(new, to_opset(13))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("op", "opset", "scale"), [("Upsample", 9, 2.5), ("Resize", 10, 2.5), ("Resize", 10, 0.6)]
)
def test_convert_opset_version_keeps_how_an_old_resize_samples(transform, mode, op, opset, scale):
    text = f"""G (float[1, 1, 10, 10] x) => (float[1, 1, H, W] y) {{
        y = {op}<mode = "{mode}">(x, scales) }}"""
    model = parse(text, opset, scales=np.float32([1, 1, scale, scale]))
    transform(model, to_opset(21)).assert_same(changed=1)


SIMPLER = {
    "constants": ("k = Add(two, two) y = Pow(x, k)", ["Pow"]),
    "copies": ("a = Identity(x) b = Dropout(a) c = Cast<to = 1>(b) y = Relu(c)", ["Relu"]),
    "idle": ("a = Mul(one, x) b = Concat<axis = 0>(a) c = Reshape(b, same) y = Relu(c)", ["Relu"]),
    "transposes": (
        "a = Transpose<perm = [0, 2, 3, 1]>(x) b = Transpose<perm = [0, 3, 1, 2]>(a) y = Relu(b)",
        ["Relu"],
    ),
    "reshapes": ("a = Flatten(x) b = Reshape(a, other) y = Relu(b)", ["Reshape", "Relu"]),
    "repeats": (
        "a = Pow(x, two) b = Pow(x, again) c = Neg(a) d = Neg(b) y = Mul(c, d)",
        ["Pow", "Neg", "Mul"],
    ),
    "sizes": (
        """s = Shape(x) n = Gather(s, first) c = Slice(s, second, third)
        t = Concat<axis = 0>(n, third, third, c) y = Reshape(x, t)""",
        ["Reshape"],
    ),
    "padding": ("w = ?[3, 3, 2, 2] p = Pad(x, pads) y = Conv<pads = [1, 0, 0, 0]>(p, w)", ["Conv"]),
    "scale": ("w = ?[3, 3, 1, 1] c = Conv(x, w) y = Mul(c, two)", ["Conv"]),
    "gemm": (
        """w = ?[12, 12] b = ?[12] f = Flatten(x) m = MatMul(f, w) a = Add(b, m)
        y = Reshape(a, other)""",
        ["Flatten", "Gemm", "Reshape"],
    ),
}
SIMPLE = {
    "1 - x": "y = Sub(one, x)",
    "unlike attributes": "a = Softmax<axis = 1>(x) b = Softmax<axis = 2>(x) y = Add(a, b)",
    "padding by twos": "w = ?[3, 3, 2, 2] p = Pad(x, pads, two) y = Conv(p, w)",
    "a batch of products": "w = ?[2, 2] b = ?[2] m = MatMul(x, w) y = Add(m, b)",
    "a size that 0 copies": "a = Reshape(x, other) y = Reshape(a, copying)",
}


def small(nodes):
    constants = {
        "one": 1.0,
        "two": 2.0,
        "again": 2.0,
        "first": [0],
        "second": [1],
        "third": [2],
        "same": [-1, 3, 2, 2],
        "other": [-1, 2, 3, 2],
        "copying": [-1, 0, 1, 6],
        "pads": [0, 0, 1, 2, 0, 0, 0, 1],
    }
    return parse(f"G (float[N, 3, 2, 2] x) => (float[A, B, C, D] y) {{ {nodes} }}", **constants)


@pytest.mark.parametrize("case", SIMPLER)
def test_simplify(transform, case):
    nodes, left = SIMPLER[case]
    result = transform(small(nodes), "simplify")
    assert result.ops == left
    result.assert_same(changed=len(result.original.graph.node) - len(left))
    assert result.decibels(feed_for(result.original, size=5)) > 100


@pytest.mark.parametrize("case", SIMPLE)
def test_simplify_leaves(transform, case):
    transform(small(SIMPLE[case]), "simplify").assert_left("no node to spare")


def test_simplify_takes_onnxslim_s_options(transform):
    def with_options(options):
        return f"simplify:simplify_Options={options}"

    gemm, constants = small(SIMPLER["gemm"][0]), small(SIMPLER["constants"][0])
    transform(gemm, with_options("{skip_fusion_patterns: [FusionGemm]}")).assert_left("to spare")
    skipped = transform(constants, with_options("{skip_optimizations: [constant_folding]}"))
    skipped.assert_left("to spare")
    assert "no effect: verbose" in transform(gemm, with_options("{verbose: true}")).warnings
    assert "'FusionGemm'" in transform.refusal(
        gemm, with_options("{skip_fusion_patterns: FusionGem}")
    )
    assert "onnx_fix_shapes" in transform.refusal(gemm, with_options("{input_shapes: ['x:1']}"))


def test_simplify_enters_a_loop_whose_state_grows(transform):
    text = """G (float[2] x) => (float[N] y) { y = Loop(turns, yes, x) <body = B
        (int64 turn, bool on, float[K] state) => (bool more, float[M] longer) {
            more = Identity(on) k = Add(two, two) size = Shape(state) f = Cast<to = 1>(size)
            a = Mul(state, k) b = Identity(a) longer = Concat<axis = 0>(b, f) }> }"""
    model = parse(text, turns=3, yes=True, two=2.0)
    result = transform(model, "simplify")
    assert result.ops == ["Loop", "Identity", "Shape", "Cast", "Mul", "Concat"]
    result.assert_same(changed=2)


def test_optimize_with_ort(transform):
    text = """G (float[1, 16, 9, 9] x) => (float[1, 16, 7, 7] y) {
        w = ?[16, 16, 3, 3] g = ?[16] v = +[16]
        c = Conv(x, w) n = BatchNormalization(c, g, g, g, v) i = Identity(n) y = Relu(i) }"""
    result = transform(parse(text), "optimize_with_ort")
    assert result.ops == ["Conv", "Relu"]
    assert [each.domain for each in result.model.opset_import] == [""]
    assert result.decibels() > 100
    transform(result.model, "optimize_with_ort").assert_left(
        "no node that ONNX Runtime would change"
    )
    custom = parse("G (float[2] x) => (float[2] y) { y = custom.Mystery(x) }")
    transform(custom, "optimize_with_ort").assert_left("lacks one of the model's operators")


LISTED = "G (float[2] x, float[2] w) => (float[2] y) { w = ?[2] a = Identity(x) y = Add(a, w) }"


def test_remove_input_init(transform):
    result = transform(parse(LISTED, opset=8, ir=3), "remove_input_init")
    assert ([each.name for each in result.model.graph.input], result.model.ir_version) == (["x"], 7)
    result.assert_same(changed=1)
    transform(result.model, "remove_input_init").assert_left("no initializer among its inputs")
    kept = transform(parse(LISTED), "simplify")
    assert [each.name for each in kept.model.graph.input] == ["x", "w"]


OPEN = """G (float[N, 3, H, W] x) => (float[N, K] y) {
    r = Relu(x) s = Shape<end = 1>(r) t = Concat<axis = 0>(s, rest)
    f = Reshape(r, t) y = Neg(f) }"""


def fixing(shapes):
    return f"fix_shapes:input_output_name_shapes={shapes}"


@pytest.mark.parametrize("shapes", ["{x: [2, 3, 4, 5], y: [2, 60]}", "{x: [2, 3, 4, 5]}"])
def test_fix_shapes(transform, shapes):
    result = transform(parse(OPEN, rest=[-1]), fixing(shapes))
    graph = result.model.graph
    assert [shape_of(each) for each in (*graph.input, *graph.output)] == [[2, 3, 4, 5], [2, 60]]
    inner = {each.name: shape_of(each) for each in graph.value_info}
    assert (inner["r"], inner["f"]) == ([2, 3, 4, 5], [2, 60])
    assert result.last["sqnr_db"] == result.decibels(feed_for(result.model)) == 200
    transform(result.model, fixing(shapes)).assert_left("no other sizes")


def test_fix_shapes_may_change_a_fixed_batch(transform):
    model = parse("G (float[1, 3] x) => (float[1, 3] y) { y = Relu(x) }")
    result = transform(model, fixing("{x: [4, 3]}"))
    assert (shape_of(result.model.graph.output[0]), result.last["sqnr_db"]) == ([4, 3], 200)


@pytest.mark.parametrize(
    ("shapes", "rest", "message"),
    [
        ("{x: [2, 3, 4, 5], y: [2, 61]}", -1, "the model gives it as [2, 60]"),
        ("{xx: [2, 3, 4, 5]}", -1, "The nearest is 'x'"),
        ("{x: [2, 3]}", -1, "Give it 4 sizes"),
        ("{x: [-1, 3, 4, 5]}", -1, "no fixed size"),
        ("{x: [2, 3, 4, 5]}", 7, "onnx_fix_shapes"),
    ],
)
def test_fix_shapes_refuses_sizes_that_the_model_cannot_have(transform, shapes, rest, message):
    assert message in transform.refusal(parse(OPEN, rest=[rest]), fixing(shapes))


IMAGES = """G (float[N, 3, 5, 6] x) => (float[N, 2, 5, 6] y, float[N, 90] flat) {
    w = ?[2, 3, 1, 1] y = Conv(x, w) flat = Flatten(x) }"""
NHWC = "convert_nchw_to_nhwc"


def test_convert_nchw_to_nhwc(transform):
    result = transform(parse(IMAGES), NHWC)
    graph = result.model.graph
    assert [(each.name, shape_of(each)) for each in (*graph.input, *graph.output)] == [
        ("x", ["N", 5, 6, 3]),
        ("y_transpose", ["N", 5, 6, 2]),
        ("flat", ["N", 90]),
    ]
    feed = feed_for(result.original)
    y, flat = outputs(result.original, feed)
    moved = outputs(result.model, {"x": feed["x"].transpose(0, 2, 3, 1)})
    assert worst_db([y.transpose(0, 2, 3, 1), flat], moved) == result.last["sqnr_db"] == 200


def test_convert_nchw_to_nhwc_takes_a_list(transform):
    assert transform(parse(IMAGES), f"{NHWC}:{NHWC}=[y]").counts["Transpose"] == 1
    assert transform(parse(IMAGES), f"{NHWC}:{NHWC}=[]").counts["Transpose"] == 2
    transform(parse(IMAGES), f"{NHWC}:{NHWC}=flat").assert_left("not [N, C, H, W]")
    assert "no input or output 'z'" in transform.refusal(parse(IMAGES), f"{NHWC}:{NHWC}=z")
    twice = transform(parse(IMAGES), NHWC, fixing("{x: [3, 5, 6, 3]}"), NHWC)
    assert "may not be NCHW" in twice.warnings
    assert [each["sqnr_db"] for each in twice.report["passes"]] == [200] * 3


def test_a_quantized_output_stays_quantized_in_nhwc(transform):
    text = """G (float[1, 2, 3, 4] x) => (float[1, 2, 3, 4] y) {
        q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"""
    result = transform(parse(text, s=0.1, z=np.int8(3)), f"{NHWC}:{NHWC}=y")
    assert result.ops[2:] == ["Transpose", "QuantizeLinear", "DequantizeLinear"]
    assert result.model.graph.output[0].name == "y_transpose_DequantizeLinear"
    assert result.last["sqnr_db"] == 200


HALF = """G (float16[4, 4] x) => (float16[4, 4] y) {
    [first] a = MatMul(x, w) [second] b = Mul(a, a) [third] c = Sqrt(b)
    [last] y = If(yes) <then_branch = T () => (float16[4, 4] t) { t = Add(c, w) },
        else_branch = E () => (float16[4, 4] e) { e = Cast<to = 10>(c) }> }"""
WIDEN = "convert_fp16_to_fp32"
WEIGHT = np.float16(np.arange(16).reshape(4, 4) * 7.3)


def test_convert_fp16_to_fp32(transform):
    result = transform(parse(HALF, w=WEIGHT, yes=True), WIDEN)
    x = np.float32(np.arange(16).reshape(4, 4))
    [y] = outputs(result.model, {"x": x})
    np.testing.assert_allclose(y, np.abs(x @ np.float32(WEIGHT)) + np.float32(WEIGHT), rtol=1e-6)
    assert result.attributes("Cast") == {"to": TensorProto.FLOAT}
    transform(result.model, WIDEN).assert_left("no tensor in float16")


@pytest.mark.parametrize(
    ("region", "wide"),
    [
        ("[[second], [third]]", {"second", "third"}),
        ("[[], [first]]", {"first"}),
        ("[[third], []]", {"third", "last"}),
    ],
)
def test_convert_fp16_to_fp32_between_nodes(transform, region, wide):
    result = transform(parse(HALF, w=WEIGHT, yes=True), f"{WIDEN}:subgraphs_to_include=[{region}]")
    graph = onnx.shape_inference.infer_shapes(result.model).graph
    types = {
        each.name: each.type.tensor_type.elem_type for each in (*graph.value_info, *graph.output)
    }
    assert {
        n.name for n in graph.node if n.name and types[n.output[0]] == TensorProto.FLOAT
    } == wide
    assert result.decibels({"x": np.float16(np.eye(4))}) > 60


def test_convert_fp16_to_fp32_refuses_an_unknown_node(transform):
    step = f"{WIDEN}:subgraphs_to_include=[[[frist], []]]"
    assert "The nearest is 'first'" in transform.refusal(parse(HALF, w=WEIGHT, yes=True), step)


def test_convert_opset_version_keeps_what_an_old_hardmax_marks(transform):
    model = parse("G (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Hardmax(x) }", opset=11)
    transform(model, to_opset(21)).assert_same(changed=1)


def test_a_conversion_that_onnx_gets_wrong_is_caught(transform):
    model = parse(
        "G (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax<axis = 1>(x) }", opset=13
    )
    result = transform.start(model, [to_opset(11)], [])
    assert (result.returncode, transform.target.exists()) == (1, False)
    assert "onnx_convert_opset_version should keep" in result.stderr


def test_simplify_inlines_a_branch_whose_node_has_an_outer_one_s_name(transform):
    text = """G (float[4] x) => (float[4] y) { [step] a = Neg(x)
        y = If(yes) <then_branch = T () => (float[4] t) { [step] t = Relu(a) },
            else_branch = E () => (float[4] e) { e = Abs(a) }> }"""
    result = transform(parse(text, yes=True), "simplify")
    assert (result.ops, result.decibels()) == (["Neg", "Relu"], 200)


def test_fix_shapes_reaches_into_a_loop(transform):
    text = """G (float[1, 3] x) => (float[1, 3] y) { y = Loop(turns, yes, x) <body = B
        (int64 turn, bool on, float[1, 3] state) => (bool more, float[1, 3] next) {
            more = Identity(on) next = Add(state, x) }> }"""
    result = transform(parse(text, turns=2, yes=True), fixing("{x: [2, 3]}"))
    np.testing.assert_array_equal(
        outputs(result.model, {"x": np.ones((2, 3), np.float32)})[0], np.full((2, 3), 3)
    )


def test_optimize_with_ort_leaves_quantizers_and_float16_alone(transform):
    text = """G (float[9] x) => (float[9] y) { q = QuantizeLinear(x, s) d = DequantizeLinear(q, s)
        r = QuantizeLinear(d, t) y = DequantizeLinear(r, t) }"""
    transform(parse(text, s=0.3, t=0.004), "optimize_with_ort").assert_left("a Q/DQ model")
    transform(parse(HALF, w=WEIGHT, yes=True), "optimize_with_ort").assert_left("a float16 model")


def test_a_pair_that_rescales_is_not_repeated_in_nhwc(transform):
    text = """G (float[1, 2, 3, 4] x) => (float[1, 2, 3, 4] y) {
        q = QuantizeLinear(x, s) y = DequantizeLinear(q, t) }"""
    result = transform(parse(text, s=0.05, t=0.1), f"{NHWC}:{NHWC}=y")
    assert (result.ops[-1], result.last["sqnr_db"]) == ("Transpose", 200)
