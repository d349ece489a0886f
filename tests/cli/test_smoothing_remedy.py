"""The remedy `smooth` on ONNX Runtime's transformers. The figures are those of that runtime."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization as ortq

import language_models as lm
import models
from test_quantize_transformers import Text, operators, post_norm, with_a_wide_feature


def pre_norm(size):
    return lm.encoder(size, "embedding")


@pytest.fixture(scope="module", params=[pre_norm, post_norm])
def text(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoothing")
    made = Text(folder, lambda size: with_a_wide_feature(request.param(size)))
    made.dynamic = folder / "dynamic.onnx"
    ortq.quantize_dynamic(made.path, made.dynamic, op_types_to_quantize=["MatMul"])
    return made


def test_a_dynamic_model_gains_and_stays_dynamic(quantize, text):
    result = quantize(text.path, *text.data, "--amend", text.dynamic, "--remedy", "smooth")
    assert text.sqnr_db(result.path) > text.sqnr_db(text.dynamic) + 10
    given = operators(onnx.load(text.dynamic))
    assert operators(result.model)["MatMulInteger"] == given["MatMulInteger"]
    assert "changes nothing" not in result.warnings


def test_the_diagnosis_finds_it_and_its_flags_give_the_gain(compare, quantize, text):
    findings = compare(text.path, text.dynamic, *text.data)["findings"]
    finding = next(each for each in findings if each["cause"] == "outlier-channels")
    assert "smooth" in str(finding["remedy"]["args"])
    assert finding["cost"]["free"]
    result = quantize(text.path, *text.data, *finding["remedy"]["args"])
    assert text.sqnr_db(result.path) > text.sqnr_db(text.dynamic) + 6


def test_it_changes_only_the_products_of_the_named_operand(quantize, text):
    def codes(model):
        constants = {each.name: each for each in model.graph.initializer}
        products = (node for node in model.graph.node if node.op_type == "MatMulInteger")
        return [onnx.numpy_helper.to_array(constants[node.input[1]]) for node in products]

    amend = text.path, *text.data, "--amend", text.dynamic
    before, after = (
        codes(quantize(*amend).model),
        codes(quantize(*amend, "--remedy", "smooth=query:0").model),
    )
    # The query, the key and the value read the same tensor.
    assert sum(not np.array_equal(*pair) for pair in zip(before, after, strict=True)) == 3


def test_a_static_model_folds_the_factors_into_its_norms(quantize, tmp_path):
    text = Text(tmp_path, lambda size: with_a_wide_feature(pre_norm(size)))
    rows = [np.array([text.tokenizer.encode(each).ids]) for each in lm.sentences(64)]
    feeds = [
        {"input_ids": ids, "token_type_ids": ids * 0, "attention_mask": np.ones_like(ids)}
        for ids in rows
    ]
    twin = models.quantize(
        text.path, tmp_path / "twin.onnx", feeds, op_types_to_quantize=["MatMul"]
    )
    result = quantize(text.path, *text.data, "--amend", twin, "--remedy", "smooth")
    assert text.sqnr_db(result.path) > text.sqnr_db(twin) + 6


def test_a_convolutional_model_has_nothing_to_smooth(quantize, cnn):
    given = cnn.quantize("to_smooth")
    result = quantize(cnn.path, *cnn.data, "--amend", given, "--remedy", "smooth")
    assert "The remedy 'smooth' changes nothing" in result.warnings
