"""`quantize` on transformers. The figures and the kernels are those of stock ONNX Runtime."""

import json
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

import language_models as lm
import oracle
from models import by_tensor

WIDE_FEATURE = 5


def with_a_wide_feature(builder):
    """Each norm makes one feature 60 times as wide, and the weights that read it undo that."""
    constants = {each.name: each for each in builder.constants}

    def scale(name, factor):
        values = onnx.numpy_helper.to_array(constants[name]).copy()
        values[WIDE_FEATURE] *= factor
        constants[name].CopyFrom(onnx.numpy_helper.from_array(values, name))

    for norm in builder.nodes:
        readers = [n for n in builder.nodes if n.op_type == "MatMul" and n.input[0] in norm.output]
        if norm.op_type == "LayerNormalization" and readers:
            scale(norm.input[1], 60)
            for reader in readers:
                scale(reader.input[1], 1 / 60)
    return builder


def post_norm(vocabulary):
    """As in BERT, the residual branch reads each norm too."""
    b = lm.Builder()
    x = b.norm(b.embed(b.ids("input_ids"), vocabulary))
    for block in range(2):
        x = b.norm(b.op("Add", x, b.attention(x, x, None, block)))
    b.output(b.norm(x, "last_hidden_state"), ["batch", "length", lm.WIDTH])
    return b


class Text:
    def __init__(self, folder, build):
        self.tokenizer = lm.tokenizer_of("wordpiece")
        self.builder = build(self.tokenizer.get_vocab_size())
        self.path = lm.save(self.builder, folder / "model.onnx", self.tokenizer)
        (folder / "text.tsv").write_text("\n".join(["text", *lm.sentences(96)]))
        self.data = ("--data", folder / "text.tsv")

    def sqnr_db(self, path):
        """On other sentences."""
        ids = [self.tokenizer.encode(each).ids for each in lm.sentences(40, seed=9)]
        sessions = [lm.Session(each) for each in (self.path, path)]
        return oracle.sqnr_db(*(np.concatenate([s.run(i)[0] for i in ids]) for s in sessions))


@pytest.fixture(scope="module")
def pre(tmp_path_factory):
    def build(size):
        return with_a_wide_feature(lm.encoder(size, "embedding"))

    return Text(tmp_path_factory.mktemp("pre"), build)


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    return Text(tmp_path_factory.mktemp("post"), lambda size: with_a_wide_feature(post_norm(size)))


def operators(model):
    return Counter(node.op_type for node in model.graph.node)


def as_deployed(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path.with_name("optimized.onnx"))
    onnxruntime.InferenceSession(path, options)
    return onnx.load(options.optimized_model_filepath)


def test_every_product_gets_an_integer_kernel_and_nothing_else_a_quantizer(quantize, pre):
    result = quantize(pre.path, *pre.data)
    products = operators(onnx.load(pre.path))["MatMul"]
    deployed = operators(as_deployed(result.path))
    assert (deployed["MatMulIntegerToFloat"], deployed["MatMul"]) == (products, 0)
    # Query, key and value share an input, and the two products of attention have two each.
    assert operators(result.model)["QuantizeLinear"] == products
    assert "mask" not in result.warnings


@pytest.mark.parametrize("flags", [("--coverage", "all"), ("--target", "x86-avx2")])
def test_a_chip_gets_quantizers_on_the_results_too(quantize, pre, flags):
    result = quantize(pre.path, *pre.data, *flags)
    assert all(result.is_encoded(name) for name in pre.builder.roles)


def test_smoothing_goes_into_a_norm_that_only_products_read(quantize, pre):
    plain = pre.sqnr_db(quantize(pre.path, *pre.data, "--finetune-level", 0).path)
    result = quantize(pre.path, *pre.data, "--finetune-level", 1)
    assert result.steps["smooth"]["kept"]
    assert pre.sqnr_db(result.path) > plain + 10
    for norm in result.model.graph.node:
        if norm.op_type == "LayerNormalization":
            assert result.constants[norm.input[1]][WIDE_FEATURE] < 10


def test_a_residual_branch_keeps_its_values_in_float(quantize, post):
    for level in (0, 1):
        result = quantize(post.path, *post.data, "--finetune-level", level)
        writers = {name: node.op_type for node in result.model.graph.node for name in node.output}
        for norm in result.model.graph.node:
            if norm.op_type == "LayerNormalization" and writers[norm.input[0]] == "Add":
                [total] = [node for node in result.model.graph.node if norm.input[0] in node.output]
                assert writers[total.input[0]] == "LayerNormalization"


@pytest.mark.parametrize("which", ["pre", "post"])
def test_comparing_undoes_the_smoothing(quantize, compare, request, which):
    text = request.getfixturevalue(which)
    result = quantize(text.path, *text.data, "--finetune-level", 1)
    assert result.steps["smooth"]["kept"]
    for analysis in (result.analysis, compare(text.path, result.path, *text.data)):
        layers = by_tensor(analysis["layers"])
        assert all(layers[name]["isolated"]["sqnr_db"] > 20 for name in text.builder.roles)
        assert analysis["unmatched"] == []


def test_the_table_is_gathered_as_codes_and_stays_so_under_a_remedy(quantize, pre, tmp_path):
    given = quantize(pre.path, *pre.data).path.rename(tmp_path / "given.onnx")
    before = pre.sqnr_db(given)
    result = quantize(pre.path, *pre.data, "--amend", given, "--remedy", "float=down:1")
    [words] = [node for node in result.model.graph.node if "input_ids" in node.input]
    assert result.constants[words.input[0]].dtype == np.uint8
    assert pre.sqnr_db(result.path) > before - 1


def test_the_default_model_keeps_its_figure_without_vnni(quantize, compare, pre):
    path = quantize(pre.path, *pre.data).path
    exact, saturating = (
        compare(pre.path, path, *pre.data, "--no-diagnosis", *flags)["outputs"][0]["sqnr_db"]
        for flags in ((), ("--target", "x86-avx2"))
    )
    assert saturating > exact - 1


def test_sensitive_products_can_stay_in_float(quantize, pre):
    before = pre.sqnr_db(quantize(pre.path, *pre.data, "--finetune-level", 0).path)
    result = quantize(pre.path, *pre.data, "--finetune-level", 0, "--precision-level", 2)
    assert pre.sqnr_db(result.path) > before + 1


def test_padding_does_not_count_when_the_rounding_is_tuned(quantize, pre):
    short, long = (
        pre.sqnr_db(quantize(pre.path, *pre.data, "--weights", "int4", *flags).path)
        for flags in ((), ("--sequence-length", 150))
    )
    assert long == pytest.approx(short, abs=1)


def test_activations_are_unsigned_unless_the_model_is_for_a_chip(quantize, cnn, tmp_path):
    def input_type(*arguments):
        return quantize(*arguments, *cnn.data).encoding("image")[1].dtype

    config = tmp_path / "config.json"
    config.write_text(json.dumps({"model_parameters": {"onnx_model": str(cnn.path)}}))
    assert input_type(cnn.path) == np.uint8
    assert input_type(cnn.path, "--symmetric") == np.int8
    assert input_type("-c", config) == np.int8
