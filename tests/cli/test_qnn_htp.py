"""The target `qnn-htp`, against ONNX Runtime and against Qualcomm's simulator."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import language_models as lm
import models
import oracle
from test_providers import plugin, wheels  # noqa: F401

TARGET = "--target", "qnn-htp"
RULES = json.loads((Path(__file__).parents[2] / "core/targets/builtin/qnn-htp.json").read_text())


@pytest.fixture(scope="module")
def on_simulator(plugin):  # noqa: F811
    """Opens a model, and fails if any node would be left to the CPU."""
    name = "QNN for the target"
    onnxruntime.register_execution_provider_library(name, str(plugin))
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == name]

    def open_model(path):
        options = onnxruntime.SessionOptions()
        options.add_provider_for_devices(devices, {"backend_type": "htp"})
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        return onnxruntime.InferenceSession(path, options)

    return open_model


def outputs(session, samples):
    return np.stack([session.run(None, sample)[0] for sample in samples])


@pytest.fixture
def encoder(quantize, tmp_path):
    """A float encoder, its twin for 24 tokens, and padded sentences that neither has seen."""
    tokenizer = lm.tokenizer_of("wordpiece")
    path = lm.save(lm.encoder(tokenizer.get_vocab_size(), "text"), tmp_path / "m.onnx", tokenizer)
    (tmp_path / "texts.txt").write_text("\n".join(lm.sentences(64)))
    made = quantize(path, "--data", tmp_path / "texts.txt", *TARGET, "--sequence-length", "24")
    tokenizer.enable_padding(length=24)
    tokenizer.enable_truncation(24)
    names = {each.name for each in onnx.load(path).graph.input}
    samples = []
    for each in tokenizer.encode_batch(lm.sentences(12, seed=7)):
        all_inputs = {
            "input_ids": each.ids,
            "attention_mask": each.attention_mask,
            "token_type_ids": each.type_ids,
        }
        samples.append({name: np.array([all_inputs[name]]) for name in names})
    return path, made, samples


def test_a_transformer_has_codes_everywhere_and_keeps_its_mask(encoder):
    path, made, samples = encoder
    graph = onnx.load(made.path).graph
    writers = {name: node.op_type for node in graph.node for name in node.output}
    for node in graph.node:
        if node.op_type in ("Softmax", "LayerNormalization", "Gelu", "MatMul"):
            assert {writers[name] for name in node.input} == {"DequantizeLinear"}
    assert "inexact-target" in [gap["kind"] for gap in made.analysis["gaps"]]
    assert any(sample["attention_mask"].min() == 0 for sample in samples)
    sessions = map(onnxruntime.InferenceSession, (path, made.path))
    assert oracle.sqnr_db(*(outputs(each, samples) for each in sessions)) > 30


def test_the_simulator_runs_a_transformer_whole(encoder, on_simulator):
    path, made, samples = encoder
    expected = outputs(onnxruntime.InferenceSession(path), samples)
    assert oracle.sqnr_db(expected, outputs(on_simulator(made.path), samples)) > 30


def test_the_simulator_gives_a_cnn_the_reported_figure(quantize, compare, cnn, on_simulator):
    made = quantize(cnn.path, *cnn.data, *TARGET)
    reported = compare(cnn.path, made.path, *cnn.data, *TARGET)["outputs"][0]["sqnr_db"]
    expected = outputs(onnxruntime.InferenceSession(cnn.path), cnn.samples)
    simulated = outputs(on_simulator(made.path), cnn.samples)
    assert oracle.sqnr_db(expected, simulated) == pytest.approx(reported, abs=2)


UNARY = "Neg Abs Exp Sin Cos Relu LeakyRelu Elu Sigmoid HardSigmoid HardSwish Tanh Gelu Softmax"
LAYERS = {
    **{op: f"y = {op}(a)" for op in [*UNARY.split(), "LogSoftmax", "LpNormalization"]},
    **{op: f"y = {op}(a, x)" for op in ("Add", "Sub", "Mul", "Min", "Max")},
    "Sqrt": "e = Exp(a) b = Add(e, one) y = Sqrt(b)",
    "Div": "e = Exp(a) b = Add(e, one) y = Div(x, b)",
    **{
        op: f"b = {op}(a, last) y = Add(b, x)"
        for op in ("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin")
    },
    **{
        op: f"c = {op}(a, one) y = Where(c, x, one)"
        for op in ("Less", "LessOrEqual", "Greater", "GreaterOrEqual")
    },
}


@pytest.mark.parametrize("op", LAYERS)
def test_the_simulator_takes_a_listed_operator(quantize, on_simulator, rng, tmp_path, op):
    assert op in RULES["operators"]
    text = f"g (float[1, 4, 8] x) => (float[1, 4, 8] y) {{ a = MatMul(x, w) {LAYERS[op]} }}"
    constants = {"w": rng.normal(size=(8, 8)) / 4, "one": 1.0, "last": np.array([-1])}
    model = models.parse(text, 21, **{k: v for k, v in constants.items() if k in text})
    path, batch = (
        models.save(model, tmp_path / "m.onnx"),
        np.float32(rng.normal(size=(40, 1, 4, 8))),
    )
    np.save(tmp_path / "x.npy", batch)
    made = quantize(path, "--data", tmp_path / "x.npy", *TARGET, "--activations", "uint16")
    samples = [{"x": x} for x in batch[:4]]
    expected = outputs(onnxruntime.InferenceSession(made.path), samples)
    assert oracle.sqnr_db(expected, outputs(on_simulator(made.path), samples)) > 35


def test_a_layer_in_float_is_refused(quantize_refusal, cnn):
    words = cnn.path, *cnn.data, *TARGET, "--keep-float", "Conv"
    assert "every node on codes" in quantize_refusal(*words)


def test_open_shapes_become_those_of_the_data(quantize, rng, tmp_path):
    text = "g (float[B, N, 8] x) => (float[B, N, 8] y) { y = MatMul(x, w) }"
    path = models.save(models.parse(text, w=rng.normal(size=(8, 8))), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.float32(rng.normal(size=(40, 1, 4, 8))))
    made = quantize(path, "--data", tmp_path / "x.npy", *TARGET)
    assert onnxruntime.InferenceSession(made.path).get_inputs()[0].shape == [1, 4, 8]
