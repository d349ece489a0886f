"""`quantize --weights-only` and `--block-size`. The figures are ONNX Runtime's and NumPy's."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import language_models as lm
import models
import oracle

FOUR_BITS = ("--weights-only", "--weights", "int4", "--block-size", 16)


class TiedDecoder:
    """Its head has the weights of its embedding table."""

    def __init__(self, folder):
        self.tokenizer = lm.tokenizer_of("byte-level")
        builder = lm.decoder(self.tokenizer.get_vocab_size())
        head = [node for node in builder.nodes if node.op_type == "MatMul"][-1].input[1]
        [weight] = [each for each in builder.constants if each.name == head]
        self.table = numpy_helper.to_array(builder.constants[0])
        weight.CopyFrom(numpy_helper.from_array(self.table.T.copy(), head))
        self.path = lm.save(builder, folder / "model.onnx", self.tokenizer)
        (folder / "text.txt").write_text(" ".join(lm.sentences(600)))
        self.data = ("--data", folder / "text.txt", "--sequence-length", 40, "--samples", 96)

    def sqnr_db(self, path):
        """On other text."""
        ids = self.tokenizer.encode(" ".join(lm.sentences(100, seed=9))).ids[: 16 * 40]
        sessions = [lm.Session(each) for each in (self.path, path)]
        chunks = np.reshape(ids, (16, 40)).tolist()
        return oracle.sqnr_db(*(np.array([s.run(each)[0] for each in chunks]) for s in sessions))


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return TiedDecoder(tmp_path_factory.mktemp("tied"))


def nodes_of(result, op_type):
    return [node for node in result.model.graph.node if node.op_type == op_type]


def bits_of(nodes):
    return [onnx.helper.get_node_attr_value(node, "bits") for node in nodes]


def test_head_and_embedding_have_8_bits_and_share_one_table(quantize, decoder):
    result = quantize(decoder.path, *decoder.data, *FOUR_BITS)
    assert bits_of(nodes_of(result, "MatMulNBits")) == [4] * 6 * lm.BLOCKS + [8]
    assert bits_of(nodes_of(result, "GatherBlockQuantized")) == [8]
    assert [each.size for each in result.constants.values()].count(decoder.table.size) == 1
    assert not nodes_of(result, "QuantizeLinear")


@pytest.mark.parametrize(("head", "widths"), [("same", {4}), ("float", set())])
def test_the_head_takes_another_width_when_asked(quantize, decoder, head, widths):
    result = quantize(decoder.path, *decoder.data, *FOUR_BITS, "--head", head)
    ends = nodes_of(result, "MatMulNBits")[6 * lm.BLOCKS :]
    assert set(bits_of(ends + nodes_of(result, "GatherBlockQuantized"))) == widths


@pytest.mark.parametrize("form", ["packed", "qdq"])
@pytest.mark.parametrize("weights", ["int4", "uint4"])
def test_tuned_rounding_beats_the_nearest_codes(quantize, decoder, form, weights):
    flags = ("--weights-only", "--weights", weights, "--block-size", 16, "--block-form", form)
    nearest, tuned = (
        decoder.sqnr_db(quantize(decoder.path, *decoder.data, *flags, "--finetune-level", n).path)
        for n in (0, 1)
    )
    assert tuned > nearest + 1.5 > 15


@pytest.mark.parametrize("level", [1, 4])
def test_an_8_bit_head_that_computes_in_float_is_warned_of(quantize, decoder, level):
    result = quantize(decoder.path, *decoder.data, *FOUR_BITS, "--accuracy-level", level)
    products = nodes_of(result, "MatMulNBits")
    assert {onnx.helper.get_node_attr_value(each, "accuracy_level") for each in products} == {level}
    assert ("slower than the float one" in result.warnings) == (level == 1)


def test_tuned_weights_are_not_taken_for_another_checkpoint(quantize, compare, decoder):
    flags = "--weights-only --weights int4 --block-size 32 --head same".split()
    analysis = compare(
        decoder.path, quantize(decoder.path, *decoder.data, *flags).path, *decoder.data
    )
    causes = [each["cause"] for each in analysis["findings"]]
    assert causes
    assert "different-weights" not in causes


def test_the_qdq_form_is_standard_onnx(quantize, decoder):
    result = quantize(decoder.path, *decoder.data, *FOUR_BITS, "--block-form", "qdq")
    assert {node.domain for node in result.model.graph.node} == {""}


def test_a_remedy_keeps_the_table_shared(quantize, decoder, tmp_path):
    nearest = quantize(decoder.path, *decoder.data, *FOUR_BITS, "--finetune-level", 0)
    given = nearest.path.rename(tmp_path / "given.onnx")
    result = quantize(decoder.path, *decoder.data, "--amend", given, "--remedy", "8-bit=down")
    assert bits_of(nodes_of(result, "MatMulNBits")).count(8) == lm.BLOCKS + 1
    assert [each.size for each in result.constants.values()].count(decoder.table.size) == 1
    assert decoder.sqnr_db(result.path) > decoder.sqnr_db(given)


def gemms(rng, inputs):
    graph = f"""g (float[1, {inputs}] x) => (float[1, 8] y) {{
        h = Gemm<transB = 1>(x, w, b)
        r = Relu(h)
        y = Gemm(r, v)
    }}"""
    w, b, v = rng.normal(size=(24, inputs)), rng.normal(size=24), rng.normal(size=(24, 8))
    return models.parse(graph, w=w, b=b, v=v)


def test_without_data_blocks_are_no_worse_than_numpys_min_and_max(quantize, bench, rng):
    work = bench(gemms(rng, 48), rng.normal(size=(200, 1, 48)))
    flags = ("--weights-only", "--weights", "uint4", "--block-size", 16, "--head", "float")
    result = quantize(work.path, *flags)
    assert len(nodes_of(result, "MatMulNBits")) == 1

    w, b, v = (models.constants(work.model)[name] for name in "wbv")
    blocks = w.reshape(24, 3, 16)
    low = blocks.min(-1, keepdims=True)
    step = (blocks.max(-1, keepdims=True) - low) / 15
    zero = np.round(-low / step)
    rounded = ((np.clip(np.round(blocks / step) + zero, 0, 15) - zero) * step).reshape(w.shape)
    x = np.concatenate([sample["x"] for sample in work.samples])
    floor = oracle.sqnr_db(*(np.maximum(x @ each.T + b, 0) @ v for each in (w, rounded)))
    assert floor < result.sqnr_db(work.model, work.samples) < floor + 3


@pytest.mark.parametrize(
    "flags", [(), ("--block-size", 32), ("--block-size", 50, "--block-form", "qdq")]
)
def test_a_very_wide_layer_is_tuned(quantize, bench, rng, flags):
    width = 8400
    mixing = rng.normal(size=(12, width))
    work = bench(gemms(rng, width), (rng.normal(size=(400, 12)) @ mixing)[:, None])
    scheme = ("--weights-only", "--weights", "int4", "--no-diagnosis", *flags)
    nearest = quantize(work.path, *scheme).sqnr_db(work.model, work.samples)
    tuned = quantize(work.path, *scheme, *work.data).sqnr_db(work.model, work.samples)
    assert tuned > nearest + 6


def test_a_static_model_takes_blocks_too(quantize, bench, rng):
    work = bench(gemms(rng, 48), rng.normal(size=(64, 1, 48)))
    result = quantize(work.path, *work.data, "--weights", "int4", "--block-size", 8)
    assert result.constants["w_scale"].shape == (24, 6)
    assert result.is_encoded("x")
    assert result.sqnr_db(work.model, work.samples) > 15


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--weights-only", "--block-size", 24), "MatMulNBits takes blocks of"),
        (("--weights-only", "--block-size", 32, "--per-tensor"), "a scale of its own"),
        (("--weights-only", "--precision-level", 3), "another kind of model"),
        (("--weights-only", "--target", "dpu"), "needs quantized activations"),
        (("--block-size", 32, "--target", "dpu"), "no target or side file has blocks"),
    ],
)
def test_flags_that_contradict_each_other_are_refused(quantize_refusal, cnn, flags, cause):
    assert cause in quantize_refusal(cnn.path, *cnn.data, *flags)


def test_flags_without_effect_are_named(quantize, cnn):
    result = quantize(cnn.path, "--weights-only", "--activations", "int16", "--block-form", "qdq")
    assert "No effect with --weights-only: --activations." in result.warnings
    assert "--block-form has no effect" in result.warnings
