"""The passes that convert and fuse operators: a match, near misses, and the same outputs."""

import numpy as np
import pytest

from transforming import feed_for, outputs, parse


def clip(bounds, **constants):
    return parse(
        f"G (float[64] x, float open) => (float[64] y) {{ y = Clip(x{bounds}) }}", **constants
    )


def test_convert_clip_to_relu_reports_the_lost_cap(transform, tmp_path):
    model = clip(", low, high", low=0.0, high=6.0)
    x = np.float32(np.linspace(-9, 9, 64))
    np.save(tmp_path / "x.npy", x)
    result = transform(model, "convert_clip_to_relu", flags=["--data", f"x={tmp_path}/x.npy"])
    assert result.ops == ["Relu"]
    capped = np.clip(x, 0, 6)
    expected = 10 * np.log10(np.sum(capped**2) / np.sum((np.maximum(x, 0) - capped) ** 2))
    assert result.last["sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert "on purpose" in result.last["summary"]
    transform(clip(", low", low=0.0), "convert_clip_to_relu").assert_same(changed=1)
    old = parse("G (float[9] x) => (float[9] y) { y = Clip<min = 0.0>(x) }", opset=9)
    transform(old, "convert_clip_to_relu").assert_same(changed=1)


def test_convert_clip_to_relu_leaves_other_lower_bounds(transform):
    transform(clip(", low", low=-1.0), "convert_clip_to_relu").assert_left("negative values")
    transform(clip(", open"), "convert_clip_to_relu").assert_left("not constant")


TO_POOL = "convert_reduce_mean_to_global_avg_pool"


def mean(axes, given="[2, 3, 4, 5]", made="[2, 3, 1, 1]", keep=1):
    text = f"G (float{given} x) => (float{made} y) {{ y = ReduceMean<keepdims = {keep}>(x, axes) }}"
    return parse(text, axes=axes)


def test_convert_reduce_mean_to_global_avg_pool(transform):
    old = "G (float[2, 3, 4, 5] x) => (float[2, 3, 1, 1] y) { y = ReduceMean<axes = [2, 3]>(x) }"
    for model in (mean([2, 3]), mean([-1, -2]), parse(old, opset=13)):
        result = transform(model, TO_POOL)
        assert result.ops == ["GlobalAveragePool"]
        result.assert_same(changed=1)


def test_convert_reduce_mean_leaves_other_means(transform):
    transform(mean([1, 2], made="[2, 1, 1, 5]"), TO_POOL).assert_left("its axes")
    transform(mean([2, 3], made="[2, 3]", keep=0), TO_POOL).assert_left("keepdims")
    transform(mean([2, 3], "[2, 3, 4, 5, 6]", "[2, 3, 1, 1, 6]"), TO_POOL).assert_left("four axes")


@pytest.mark.parametrize(
    ("node", "opset"),
    [
        ("Split<axis = -1>(x, sizes)", 13),
        ("Split<axis = 1, split = [1, 4]>(x)", 9),
        ("Split(x)", 13),
        ("Split<axis = 1, num_outputs = 2>(x)", 18),
    ],
)
def test_convert_split_to_slice(transform, node, opset):
    text = f"G (float[4, 5] x) => (float[A, B] a, float[C, D] b) {{ a, b = {node} }}"
    result = transform(parse(text, opset, sizes=[2, 3]), "convert_split_to_slice")
    assert result.ops == ["Slice", "Slice"]
    result.assert_same(changed=1)


def test_a_split_of_unknown_sizes_stays_and_later_ones_are_converted(transform):
    text = """G (float[N, 4] x) => (float[A, 4] a, float[B, 2] c, float[B, 2] d) {
        a, b = Split(x) c, d = Split<axis = 1>(b) }"""
    result = transform(parse(text, 13), "convert_split_to_slice")
    assert result.ops == ["Split", "Slice", "Slice"]
    assert "left 'a', as the sizes of its parts are not known" in result.last["summary"]


def pool(plane):
    return parse(
        f"G (float[1, 2, {plane}] x) => (float[1, 2, 1, 1] y) {{ y = GlobalAveragePool(x) }}"
    )


@pytest.mark.parametrize(("plane", "kernel"), [("56, 56", [7, 7]), ("23, 36", [1, 6])])
def test_split_large_kernel_pool(transform, plane, kernel):
    result = transform(pool(plane), "split_large_kernel_pool")
    assert result.ops == ["AveragePool", "GlobalAveragePool"]
    assert result.attributes("AveragePool") == {"kernel_shape": kernel, "strides": kernel}
    result.assert_same(changed=1)


@pytest.mark.parametrize(
    ("plane", "reason"),
    [("16, 32", "no more than 512"), ("29, 31", "no two windows"), ("H, W", "not known")],
)
def test_split_large_kernel_pool_leaves(transform, plane, reason):
    transform(pool(plane), "split_large_kernel_pool").assert_left(reason)


GELUS = [
    "d = Div(x, root) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)",
    "d = Div(x, root) e = Erf(d) a = Add(one, e) m = Mul(half, x) y = Mul(a, m)",
    "d = Mul(inverse, x) e = Erf(d) a = Add(e, one) m = Mul(a, half) y = Mul(x, m)",
]


def gelu(nodes, more="", opset=20, **changes):
    numbers = {"root": 2**0.5, "inverse": 0.5**0.5, "one": 1.0, "half": 0.5} | changes
    return parse(f"G (float[3, 8] x) => (float[3, 8] y{more}) {{ {nodes} }}", opset, **numbers)


@pytest.mark.parametrize("nodes", GELUS)
def test_fuse_gelu(transform, nodes):
    result = transform(gelu(nodes), "fuse_gelu")
    assert [(node.op_type, node.domain) for node in result.model.graph.node] == [("Gelu", "")]
    result.assert_same(changed=1)


def test_fuse_gelu_leaves(transform):
    transform(gelu(GELUS[0], root=1.5), "fuse_gelu").assert_left("the model has no 0.5")
    transform(gelu(GELUS[0], ", float[3, 8] e"), "fuse_gelu").assert_left("'e' has other readers")
    transform(gelu(GELUS[0], opset=19), "fuse_gelu").assert_left("needs opset 20")
    other_input = GELUS[0].replace("m = Mul(x, a)", "m = Mul(d, a)")
    transform(gelu(other_input), "fuse_gelu").assert_left("the model has no 0.5")


def layer_norm(tail, axes="[-1]", square="Pow(d, two)", more="", opset=17):
    text = f"""G (float[N, 4, 4] x) => (float[N, 4, 4] y{more}) {{
        u = ReduceMean<axes = {axes}>(x) d = Sub(x, u) p = {square}
        v = ReduceMean<axes = {axes}>(p) e = Add(v, eps) s = Sqrt(e) n = Div(d, s) {tail} }}"""
    return parse(text, opset, two=2.0, eps=0.1)


AFFINE = "g = ?[4] b = ?[1, 1, 4] m = Mul(g, n) y = Add(m, b)"


@pytest.mark.parametrize(
    ("changes", "after"),
    [
        ({"tail": AFFINE}, []),
        ({"tail": AFFINE, "square": "Mul(d, d)", "axes": "[2]"}, []),
        ({"tail": "g = ?[4, 4] y = Mul(n, g)", "axes": "[1, 2]"}, []),
        ({"tail": "y = Relu(n)"}, ["Relu"]),
        ({"tail": "g = ?[4, 1] y = Mul(n, g)"}, ["Mul"]),
        ({"tail": "g = ?[4] m = Mul(n, g) y = Add(m, x)"}, ["Add"]),
    ],
)
def test_fuse_layer_norm(transform, changes, after):
    result = transform(layer_norm(**changes), "fuse_layer_norm")
    assert result.ops == ["LayerNormalization", *after]
    result.assert_same(changed=1)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"axes": "[1]"}, "the last axes"),
        ({"square": "Abs(d)"}, "the model has no"),
        ({"more": ", float[N, 4, 4] d"}, "'d' has other readers"),
        ({"opset": 16}, "needs opset 17"),
    ],
)
def test_fuse_layer_norm_leaves(transform, changes, reason):
    transform(layer_norm(AFFINE, **changes), "fuse_layer_norm").assert_left(reason)


def instance_norm(parameters="[1, 3, 1, 1]", last="Sub(beta, shift)"):
    text = f"""G (float[2, 3, 3, 3] x) => (float[2, 3, 3, 3] y) {{
        gamma = ?{parameters} beta = ?{parameters}
        u = GlobalAveragePool(x) d = Sub(x, u) p = Mul(d, d) v = GlobalAveragePool(p)
        e = Add(v, eps) s = Sqrt(e) r = Reciprocal(s) k = Mul(r, gamma)
        scaled = Mul(x, k) shift = Mul(u, k) offset = {last} y = Add(scaled, offset) }}"""
    return parse(text, eps=0.25)


def test_fuse_instance_norm(transform):
    result = transform(instance_norm(), "fuse_instance_norm")
    assert result.ops == ["InstanceNormalization"]
    result.assert_same(changed=1)
    transform(instance_norm("[3]"), "fuse_instance_norm").assert_left("for each channel")
    swapped = instance_norm(last="Sub(shift, beta)")
    transform(swapped, "fuse_instance_norm").assert_left("the model has no")


def l2_norm(axes, eps=1e-12):
    text = """G (float[3, 4] x) => (float[1, 3, 4] y) { u = Unsqueeze(x, zero) p = Mul(u, u)
        s = ReduceSum(p, axes) m = Max(s, eps) q = Sqrt(m) r = Reciprocal(q) y = Mul(u, r) }"""
    return parse(text, zero=[0], axes=axes, eps=eps)


@pytest.mark.parametrize("axis", [1, -1])
def test_fuse_l2_norm_keeps_the_axis(transform, axis):
    result = transform(l2_norm([axis]), "fuse_l2_norm")
    assert result.ops == ["Unsqueeze", "LpNormalization"]
    result.assert_same(changed=1)


def test_fuse_l2_norm_leaves(transform):
    transform(l2_norm([1, 2]), "fuse_l2_norm").assert_left("one axis")
    transform(l2_norm([2], eps=0.5), "fuse_l2_norm").assert_left("epsilon")


def test_a_pass_that_breaks_the_function_is_named_and_nothing_is_written(transform, tmp_path):
    # Vectors this short are the ones that the formula's epsilon matters to.
    np.save(tmp_path / "short.npy", np.full((3, 4), 1e-8, np.float32))
    passes = ["convert_opset_version:target_opset_version=22", "fuse_l2_norm", "simplify"]
    result = transform.start(l2_norm([2]), passes, ["--data", tmp_path / "short.npy"])
    assert result.returncode == 1
    assert "onnx_fuse_l2_norm should keep the model's function" in result.stderr
    assert '"broken"' in result.stdout
    assert not transform.target.exists()


def test_a_fusion_leaves_the_tensors_that_a_branch_reads(transform):
    branches = """<then_branch = T () => (float[3, 8] t) { t = Neg(e) },
        else_branch = E () => (float[3, 8] f) { f = Abs(x) }>"""
    model = gelu(f"{GELUS[0]} z = If{branches}(yes)", ", float[3, 8] z", yes=True)
    result = transform(model, "fuse_gelu")
    result.assert_left("'e' has other readers")
    feed = feed_for(model)
    np.testing.assert_array_equal(outputs(result.model, feed), outputs(model, feed))
