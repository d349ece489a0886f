"""Size, latency and accuracy in ONNX Runtime with its default options."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization as ortq

import models
import oracle


@pytest.fixture
def half_quantized(cnn):
    """With its first convolution left in float."""
    first = next(node for node in cnn.model.graph.node if node.op_type == "Conv")
    options = {"activation_type": ortq.QuantType.QUInt8, "weight_type": ortq.QuantType.QUInt8}
    return cnn.quantize("half", nodes_to_exclude=[first.name], **options)


def test_sizes_are_those_of_the_weights(compare, cnn, half_quantized):
    deployed = compare(cnn.path, half_quantized, *cnn.data)["deployed"]
    for key, path in ("reference_bytes", cnn.path), ("candidate_bytes", half_quantized):
        assert deployed[key] == sum(w.nbytes for w in models.constants(onnx.load(path)).values())


def test_the_accuracy_is_that_of_a_default_session(compare, cnn, half_quantized):
    deployed = compare(cnn.path, half_quantized, *cnn.data)["deployed"]
    sessions = [onnxruntime.InferenceSession(path) for path in (cnn.path, half_quantized)]
    samples = cnn.samples[: deployed["samples"]]
    expected = oracle.sqnr_db(*(np.stack([s.run(None, x)[0] for x in samples]) for s in sessions))
    assert deployed["deployed_db"] == pytest.approx(expected, abs=0.05)


def test_a_product_in_float_is_named(quantscope, cnn, half_quantized):
    printed = quantscope("compare", cnn.path, half_quantized, *cnn.data, "--json").stdout
    deployed = json.loads(printed)["deployed"]
    assert min(deployed["reference_ms"], deployed["candidate_ms"]) > 0
    assert len(deployed["float_nodes"]) == 1
    shares = {each["name"]: each["share"] for each in deployed["time_by_operator"]}
    assert "QLinearConv" in shares
    assert sum(shares.values()) == pytest.approx(1)


def test_a_result_of_quantize_has_the_figures_unless_only_measured(quantize, cnn):
    assert quantize(cnn.path, *cnn.data).analysis["deployed"]["float_nodes"] == []
    assert quantize(cnn.path, *cnn.data, "--no-diagnosis").analysis["deployed"] is None
