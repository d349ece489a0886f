"""Candidates whose graphs or values were rewritten on purpose."""

import numpy as np
import onnx
import pytest

import models
import oracle
from models import CNN_LAYERS, by_tensor

RNG = np.random.default_rng(4)


def equalized(model):
    """Two scalings in a row, which meet in the depthwise layer."""
    w = models.constants(model)
    first, second = (np.exp(np.random.default_rng(seed).normal(size=16)) for seed in (5, 6))
    column = (-1, 1, 1, 1)
    return (first, second), models.with_constants(
        model,
        stem_w=w["stem_w"] * first.reshape(column),
        stem_b=w["stem_b"] * first,
        spread_w=w["spread_w"] * (second / first).reshape(column),
        spread_b=w["spread_b"] * second,
        mixed_w=w["mixed_w"] / second.reshape(1, -1, 1, 1),
    )


def lowest(rows, view=None):
    return min((row[view] if view else row)["sqnr_db"] for row in rows)


def test_an_equalized_float_model_is_fine(compare, cnn):
    gains, model = equalized(cnn.model)
    analysis = compare(cnn.path, cnn.save("equalized", model), *cnn.data)
    assert (analysis["verdict"]["status"], analysis["first_divergence"]) == ("fine", None)
    assert lowest(analysis["layers"], "accumulated") > 100
    assert lowest(analysis["layers"], "isolated") > 100
    assert lowest(analysis["weights"]) > 100
    rescaled = {row["tensor"]: row["rescaled"] for row in analysis["layers"] if row["rescaled"]}
    assert rescaled == {
        name: pytest.approx([each.min(), each.max()], rel=1e-4)
        for name, each in zip(("stem", "spread"), gains, strict=True)
    }


def test_an_equalized_quantized_model_shows_rounding_alone(compare, cnn):
    gains, model = equalized(cnn.model)
    twin = cnn.quantize("equalized-qdq", cnn.save("equalized", model), per_channel=True)
    rows = by_tensor(compare(cnn.path, twin, *cnn.data)["layers"])
    tensors = oracle.layer_errors(model, onnx.load(twin), cnn.samples, CNN_LAYERS)
    for name, gain in zip(("stem", "spread", "mixed"), (*gains, np.ones(24)), strict=True):
        reference, _, isolated = (tensor / gain[:, None, None] for tensor in tensors[name])
        # The gains are fitted to rounded weights.
        expected = pytest.approx(oracle.sqnr_db(reference, isolated), abs=0.5)
        assert rows[name]["isolated"]["sqnr_db"] == expected


@pytest.mark.parametrize("gains", [np.full(16, 2.0), np.linspace(0.5, 3, 16)])
def test_a_gain_that_nothing_cancels_is_an_error(compare, cnn, gains):
    w = models.constants(cnn.model)
    wrong = models.with_constants(
        cnn.model, stem_w=w["stem_w"] * gains.reshape(-1, 1, 1, 1), stem_b=w["stem_b"] * gains
    )
    analysis = compare(cnn.path, cnn.save("wrong-scale", wrong), *cnn.data)
    assert [row["tensor"] for row in analysis["layers"] if row["isolated"]["sqnr_db"] < 100] == [
        "stem"
    ]
    assert analysis["first_divergence"] == "stem"
    assert not any(row["rescaled"] for row in analysis["layers"])


def test_a_filter_of_zeros_takes_its_gain_from_its_bias(compare, cnn):
    w = models.constants(cnn.model)
    alive = np.arange(16).reshape(-1, 1, 1, 1) != 3
    dead = models.with_constants(cnn.model, spread_w=w["spread_w"] * alive, spread_b=np.ones(16))
    paths = cnn.save("dead", dead), cnn.save("dead-equalized", equalized(dead)[1])
    assert lowest(compare(*paths, *cnn.data)["layers"], "isolated") > 100


@pytest.mark.parametrize("layer", ["stem", "spread", "mixed"])
def test_a_wrong_scale_does_not_hide_among_equalized_layers(compare, cnn, layer):
    model = equalized(cnn.model)[1]
    doubled = {f"{layer}_w": 2 * models.constants(model)[f"{layer}_w"]}
    wrong = cnn.save("equalized-wrong", models.with_constants(model, **doubled))
    rows = compare(cnn.path, wrong, *cnn.data)["layers"]
    assert [row["tensor"] for row in rows if row["isolated"]["sqnr_db"] < 100] == [layer]


def test_smoothing_folded_into_a_normalization(compare, encoder):
    w, scales = models.constants(encoder.model), np.exp(RNG.normal(size=64))
    smoothed = models.with_constants(
        encoder.model,
        gamma=w["gamma"] / scales,
        beta=w["beta"] / scales,
        query_w=w["query_w"] * scales[:, None],
        key_w=w["key_w"] * scales[:, None],
    )
    analysis = compare(encoder.path, encoder.save("smoothed", smoothed), *encoder.data)
    assert [row["tensor"] for row in analysis["layers"] if row["rescaled"]] == ["normed"]
    assert min(lowest(analysis["layers"], "isolated"), lowest(analysis["weights"])) > 100


@pytest.mark.parametrize(("layer", "weight"), [("query", "query_w"), ("up", "up_w")])
def test_smoothing_by_an_inserted_mul(compare, encoder, layer, weight):
    scales = np.exp(RNG.normal(size=64)).astype(np.float32)
    changed = {weight: models.constants(encoder.model)[weight] / scales[:, None]}
    model = models.with_constants(encoder.model, **changed)
    node = next(node for node in model.graph.node if node.output[0] == layer)
    model.graph.node.append(onnx.helper.make_node("Mul", [node.input[0], "scales"], ["smooth"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(scales, "scales"))
    node.input[0] = "smooth"
    analysis = compare(
        encoder.path, encoder.save("inserted", model), *encoder.data, "--inner-tensors"
    )
    assert [row["tensor"] for row in analysis["layers"]] == models.ENCODER_LAYERS
    assert lowest(analysis["layers"], "accumulated") > 100
    assert min(lowest(analysis["layers"], "isolated"), lowest(analysis["weights"])) > 100


def optimized(source, target, level):
    return models.save(models.scramble(models.optimize(source, target, level))[0], target)


def test_folded_normalizations_and_biases_join_their_layer(compare, tmp_path):
    model = models.parse(
        """g (float[1, 8, 6, 6] x) => (float[1, 5] y) {
            conv = Conv(x, w)
            normed = BatchNormalization(conv, gamma, beta, mean, variance)
            active = Relu(normed)
            flat = Flatten(active)
            product = MatMul(flat, dense)
            y = Add(product, bias)
        }""",
        w=RNG.normal(size=(4, 8, 3, 3)),
        gamma=[2.0, -0.5, 1, 3],
        beta=RNG.normal(size=4),
        mean=RNG.normal(size=4),
        variance=[1.0, 9, 0.2, 30],
        dense=RNG.normal(size=(64, 5)),
        bias=RNG.normal(size=5),
    )
    source = models.save(model, tmp_path / "a.onnx")
    folded = optimized(source, tmp_path / "b.onnx", "BASIC")
    assert sorted(n.op_type for n in onnx.load(folded).graph.node) == [
        "Conv",
        "Flatten",
        "Gemm",
        "Relu",
    ]

    analysis = compare(source, folded)
    assert {row["tensor"]: row["nodes"] for row in analysis["layers"]} == {
        "active": ["conv_node", "normed_node", "active_node"],
        "flat": ["flat_node"],
        "y": ["product_node", "y_node"],
    }
    assert set(by_tensor(analysis["weights"])) == {"w", "dense", "bias"}
    assert min(lowest(analysis["layers"], "isolated"), lowest(analysis["weights"])) > 100
    assert analysis["unmatched"] == []


def test_fused_operators_pair_by_value(compare, cnn):
    fused = optimized(cnn.path, cnn.folder / "fused.onnx", "EXTENDED")
    assert {"FusedConv", "QuickGelu"} <= {node.op_type for node in onnx.load(fused).graph.node}
    analysis = compare(cnn.path, fused, *cnn.data)
    rows = by_tensor(analysis["layers"])
    assert list(rows) == [name for name in CNN_LAYERS if name != "gate"]
    assert (rows["gated"]["match"]["method"], rows["gated"]["inputs"]) == ("value", ["right"])
    assert rows["gated"]["op_type"] == "QuickGelu"
    assert lowest(rows.values(), "isolated") > 100
    (left,) = analysis["unmatched"]
    assert (left["side"], left["name"]) == ("reference", "gate")
    assert "part of 'gated'" in left["reason"]


def test_a_fused_activation_ends_the_pair(compare, tmp_path):
    model = models.parse(
        """g (float[1, 8, 6, 6] x) => (float[] y) {
            conv = Conv(x, w)
            curve = Tanh(conv)
            y = Neg(curve)
        }""",
        w=RNG.normal(size=(4, 8, 3, 3)),
    )
    source = models.save(model, tmp_path / "a.onnx")
    analysis = compare(source, optimized(source, tmp_path / "b.onnx", "EXTENDED"))
    assert [row["nodes"] for row in analysis["layers"]] == [["conv_node", "curve_node"], ["y_node"]]
    assert lowest(analysis["layers"], "isolated") > 100


def test_a_bias_that_moved_on_is_not_folded_back(compare, tmp_path):
    graph = "g (float[1, 9, 16] x) => (float[] y) { product = MatMul(x, w) %s }"
    weights = {"w": RNG.normal(size=(16, 16)), "b": RNG.normal(size=16), "g": np.ones(16)}
    noisy = {**weights, "w": weights["w"] + RNG.normal(size=(16, 16))}
    apart = "biased = Add(product, b) sum = Add(biased, x) y = LayerNormalization(sum, g, g)"
    fused = "y = com.microsoft.SkipLayerNormalization<epsilon = 1e-5>(product, x, g, g, b)"
    reference = models.save(models.parse(graph % apart, **weights), tmp_path / "a.onnx")
    candidate = models.save(models.parse(graph % fused, **noisy), tmp_path / "b.onnx")
    rows = by_tensor(compare(reference, candidate)["layers"])
    assert list(rows) == ["product", "y"]
    assert rows["y"]["isolated"]["sqnr_db"] > 100


@pytest.mark.parametrize("order", [1, -1])
def test_a_matrix_product_as_a_gemm_between_reshapes(compare, tmp_path, order):
    graph = "g (float[2, 5, 8] x) => (float[2, 5, 6] y) { %s y = Exp(biased) }"
    bodies = (
        "product = MatMul(x, w) biased = Add(product, b)",
        "rows = Reshape(x, flat) merged = Gemm(rows, w, b) biased = Reshape(merged, whole)",
    )
    weights = {"w": RNG.normal(size=(8, 6)), "b": RNG.normal(size=6)}
    paths = [
        models.save(
            models.parse(graph % body, flat=[-1, 8], whole=[2, 5, 6], **weights), tmp_path / name
        )
        for name, body in zip(("a.onnx", "b.onnx"), bodies, strict=True)
    ]
    analysis = compare(*paths[::order])
    assert [row["tensor"] for row in analysis["layers"]] == ["biased", "y"]
    assert set(by_tensor(analysis["weights"])) == {"w", "b"}
    assert min(lowest(analysis["layers"], "isolated"), lowest(analysis["weights"])) > 100


def test_blocked_tensors_are_not_taken_for_plain_ones(compare, cnn):
    blocked = cnn.folder / "blocked.onnx"
    if "com.microsoft.nchwc" not in {
        n.domain for n in models.optimize(cnn.path, blocked, "ALL").graph.node
    }:
        pytest.skip("this processor has no blocked layout")
    analysis = compare(cnn.path, blocked, *cnn.data)
    assert lowest(analysis["layers"], "accumulated") > 100
    assert any("NCHWc" in entry["reason"] for entry in analysis["unmatched"])


def test_names_that_lie_are_not_believed(compare, cnn):
    swapped = models.cnn()
    other = {"left": "right", "right": "left", "left_node": "right_node", "right_node": "left_node"}
    for node in swapped.graph.node:
        node.name = other.get(node.name, node.name)
        for field in (node.input, node.output):
            field[:] = [other.get(name, name) for name in field]
    rows = by_tensor(compare(cnn.path, cnn.save("swapped", swapped), *cnn.data)["layers"])
    assert (rows["left"]["candidate_tensor"], rows["right"]["candidate_tensor"]) == (
        "right",
        "left",
    )


def test_twins_are_told_apart_behind_a_destroyed_layer(compare, cnn):
    broken, names = models.scramble(
        models.with_constants(cnn.model, mixed_w=np.zeros((24, 16, 1, 1)), mixed_b=np.zeros(24))
    )
    analysis = compare(cnn.path, cnn.save("destroyed", broken), *cnn.data)
    assert {row["tensor"]: row["candidate_tensor"] for row in analysis["layers"]} == {
        name: names[name] for name in CNN_LAYERS
    }
    assert analysis["first_divergence"] == "mixed"


def test_a_changed_operator_pairs_by_name(compare, tmp_path):
    graph = "g (float[1, 200] x) => (float[1, 200] y) { curve = %s(x) y = Neg(curve) }"
    paths = [
        models.save(models.parse(graph % op), tmp_path / f"{op}.onnx")
        for op in ("Sigmoid", "HardSigmoid")
    ]
    rows = compare(*paths)["layers"]
    assert [(row["tensor"], row["match"]["method"]) for row in rows] == [
        ("curve", "name"),
        ("y", "structure"),
    ]
    assert rows[0]["isolated"]["sqnr_db"] < 50 < rows[1]["isolated"]["sqnr_db"]
