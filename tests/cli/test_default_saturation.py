"""Without a target, `quantize` writes a model that keeps its figure on x86 without VNNI."""

import numpy as np
import pytest

import models
import oracle

BRIGHT, EDGES = 0, 1


def stored_operand(result, layer, index):
    """The codes, scale and zero point behind an operand of the first or second product."""
    nodes = result.model.graph.node
    product = [node for node in nodes if node.op_type == "MatMul"][layer]
    [decoder] = [node for node in nodes if product.input[index] in node.output]
    return [result.constants.get(name) for name in decoder.input]


def product_in_16_bit_pairs(result, x):
    """The layer `bright` as pmaddubsw computes it, before its result is rounded."""
    _, step, zero = stored_operand(result, BRIGHT, 0)
    codes, scales, _ = stored_operand(result, BRIGHT, 1)
    zero, codes = int(zero) - np.iinfo(zero.dtype).min, np.int64(codes)
    inputs = np.clip(np.round(x / step) + zero, 0, 255)
    pairs = (inputs[..., None] * codes).reshape(*x.shape[:-1], -1, 2, codes.shape[1]).sum(-2)
    return (np.clip(pairs, -32768, 32767).sum(-2) - zero * codes.sum(0)) * step * scales


@pytest.fixture
def work(bench, rng):
    """Neighbouring weights are large. They have one sign in `bright`, and both in `edges`."""
    graph = """g (float[1, 4, 32] x) => (float[1, 4, 8] bright, float[1, 4, 8] edges) {
        bright = MatMul(x, w)
        edges = MatMul(x, v)
    }"""
    w, v = rng.uniform(0.7, 1, size=(2, 32, 8))
    v[::2] *= -1
    return bench(models.parse(graph, w=w, v=v), rng.uniform(0, 1, size=(64, 1, 4, 32)))


def sqnr_without_vnni(result, work):
    x = np.stack([sample["x"] for sample in work.samples])
    return oracle.sqnr_db(x @ models.constants(work.model)["w"], product_in_16_bit_pairs(result, x))


def largest_code(result, layer):
    return np.abs(np.int32(stored_operand(result, layer, 1)[0])).max()


def test_only_the_weights_that_saturate_are_narrowed(quantize, work):
    result = quantize(work.path, *work.data)
    assert 64 < largest_code(result, BRIGHT) < 80
    assert largest_code(result, EDGES) == 127
    assert result.steps["avoid_saturation"]["changed"] == 1
    assert sqnr_without_vnni(result, work) > result.analysis["outputs"][0]["sqnr_db"] - 1


def test_tuned_rounding_does_not_saturate(quantize, work):
    result = quantize(work.path, *work.data, "--finetune-level", 3)
    assert sqnr_without_vnni(result, work) > result.analysis["outputs"][0]["sqnr_db"] - 1


@pytest.mark.parametrize("flags", [(), ("--per-tensor",)])
@pytest.mark.parametrize("remedy", ["weights", "round"])
def test_a_later_remedy_does_not_bring_saturation_back(quantize, work, flags, remedy):
    given = quantize(work.path, *work.data, *flags).path.rename(work.folder / "given.onnx")
    result = quantize(work.path, *work.data, "--amend", given, "--remedy", remedy)
    assert sqnr_without_vnni(result, work) > 40


def test_the_remedy_repairs_another_tools_model(quantize, work):
    given = work.quantize("given", per_channel=True)
    result = quantize(work.path, *work.data, "--amend", given, "--remedy", "safe-pairs=bright")
    assert sqnr_without_vnni(result, work) > 40
    assert largest_code(result, EDGES) == 127


def test_a_named_target_keeps_all_8_bits(quantize, work):
    result = quantize(work.path, *work.data, "--target", "onnx")
    assert largest_code(result, BRIGHT) == 127
    assert sqnr_without_vnni(result, work) < 25
