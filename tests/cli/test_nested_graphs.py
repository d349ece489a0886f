"""Quantizers inside Loop, Scan and several Ifs, at any depth, with weights in the outer graph."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization as ortq

import models
import oracle
from models import by_tensor

FLOAT_CELL = """
    mixed{n} = MatMul({x}, w{n})
    {y} = Tanh(mixed{n})
"""
QUANTIZED_CELL = """
    in_codes{n} = QuantizeLinear({x}, in_scale, zero)
    in{n} = DequantizeLinear(in_codes{n}, in_scale, zero)
    weights{n} = DequantizeLinear(codes{n}, w_scale, zero)
    mixed{n} = MatMul(in{n}, weights{n})
    mixed_codes{n} = QuantizeLinear(mixed{n}, scale{n}, zero)
    rounded{n} = DequantizeLinear(mixed_codes{n}, scale{n}, zero)
    {y} = Tanh(rounded{n})
"""
# In each, cell 1 is the one that the faulty twin clips.
GRAPHS = {
    "Loop": (
        """g (float[1, 16] x) => (float[1, 16] y) {{
            y = Loop(three, , x) <body = step (int64 i, bool go, float[1, 16] before)
                                           => (bool again, float[1, 16] after) {{
                again = Identity(go)
                sum = Add(before, x)
                {0}
            }}>
        }}""",
        [(1, "sum", "after")],
    ),
    "Scan after a quantized layer": (
        """g (float[1, 16] x) => (float[1, 16] y) {{
            {0}
            steps = Mul(first, ramp)
            y = Scan(x, steps) <num_scan_inputs = 1,
                body = step (float[1, 16] before, float[16] row) => (float[1, 16] after) {{
                sum = Add(before, row)
                {1}
            }}>
        }}""",
        [(0, "x", "first"), (1, "sum", "after")],
    ),
    "two Ifs": (
        """g (float[1, 16] x) => (float[1, 16] y) {{
            total = ReduceSum<keepdims = 0>(x)
            usual = Greater(total, low)
            first = If(usual) <then_branch = a () => (float[1, 16] a_out) {{ {0} }},
                               else_branch = b () => (float[1, 16] b_out) {{ b_out = Neg(x) }}>
            y = If(usual) <then_branch = c () => (float[1, 16] c_out) {{ {1} }},
                           else_branch = d () => (float[1, 16] d_out) {{ d_out = Neg(first) }}>
        }}""",
        [(0, "x", "a_out"), (1, "first", "c_out")],
    ),
    "a Loop in an If": (
        """g (float[1, 16] x) => (float[1, 16] y) {{
            total = ReduceSum<keepdims = 0>(x)
            usual = Greater(total, low)
            y = If(usual) <else_branch = b () => (float[1, 16] b_out) {{ b_out = Neg(x) }},
                           then_branch = a () => (float[1, 16] a_out) {{
                {0}
                a_out = Loop(three, , first) <body = step (int64 i, bool go, float[1, 16] before)
                                                     => (bool again, float[1, 16] after) {{
                    again = Identity(go)
                    sum = Add(before, x)
                    {1}
                }}>
            }}>
        }}""",
        [(0, "x", "first"), (1, "sum", "after")],
    ),
    "a backward Scan in a Loop, both with lists": (
        """g (float[1, 16] x) => (float[3, 1, 4, 16] y) {{
            last, y = Loop(three, , x) <body = outer (int64 i, bool go, float[1, 16] start)
                                       => (bool again, float[1, 16] end, float[1, 4, 16] rows) {{
                again = Identity(go)
                steps = Mul(x, ramp)
                end, rows = Scan(start, steps) <num_scan_inputs = 1, scan_input_directions = [1],
                    scan_output_axes = [1], scan_output_directions = [1],
                    body = inner (float[1, 16] before, float[16] row)
                           => (float[1, 16] after, float[1, 16] copy) {{
                    sum = Add(before, row)
                    {0}
                    copy = Identity(after)
                }}>
            }}>
        }}""",
        [(1, "sum", "after")],
    ),
}


class Nested:
    def __init__(self, folder, kind):
        rng = np.random.default_rng(0)
        self.folder, (self.graph, self.cells) = folder, GRAPHS[kind]
        self.weights = {n: rng.normal(size=(16, 16)) / 5 for n in (0, 1)}
        self.reference = self.parse(FLOAT_CELL, **{f"w{n}": w for n, w in self.weights.items()})
        self.path = models.save(self.reference, folder / "float.onnx")
        batch = np.float32(rng.uniform(-1, 1, size=(64, 1, 16)))
        np.save(folder / "x.npy", batch)
        self.data = "--data", folder / "x.npy"
        self.unseen = [{"x": x} for x in np.float32(rng.uniform(-1, 1, size=(32, 1, 16)))]

    def parse(self, cell, **constants):
        cells = [cell.format(n=n, x=x, y=y) for n, x, y in self.cells]
        ramp = np.linspace(0.5, 1, 4)[:, None]
        text = self.graph.format(*cells)
        constants |= {"three": 3, "ramp": ramp, "low": -3.0}
        return models.parse(text, **{k: v for k, v in constants.items() if k in text})

    def twin(self, reach):
        codes = {f"codes{n}": np.int8(np.round(w * 160)) for n, w in self.weights.items()}
        scales = {"in_scale": 2 / 127, "w_scale": 1 / 160, "scale0": 3 / 127, "scale1": reach / 127}
        model = self.parse(QUANTIZED_CELL, zero=np.int8(0), **codes, **scales)
        return models.save(model, self.folder / "twin.onnx")

    def true_db(self, path, reference=None):
        """As ONNX defines the model, on samples that Quantscope never saw."""
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        files = reference or self.path, path
        sessions = [onnxruntime.InferenceSession(each, options) for each in files]
        return oracle.sqnr_db(*([each.run(None, x) for x in self.unseen] for each in sessions))


@pytest.fixture(params=GRAPHS)
def nested(request, tmp_path):
    return Nested(tmp_path, request.param)


def test_inner_weights_have_their_figures(compare, nested):
    analysis = compare(nested.path, nested.twin(3), *nested.data)
    exact = nested.weights[1]
    expected = oracle.sqnr_db(exact, np.round(exact * 160) / 160)
    assert by_tensor(analysis["weights"])["w1"]["sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert (analysis["verdict"]["status"], analysis["findings"]) == ("fine", [])


def test_an_inner_fault_is_named_and_repaired(compare, quantize, nested):
    twin = nested.twin(0.2)
    analysis = compare(nested.path, twin, *nested.data)
    finding = analysis["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("clipping", ["mixed1"])
    assert by_tensor(analysis["layers"])["mixed1"]["impact"]["sqnr_db"] < 10
    repaired = quantize(nested.path, *nested.data, *finding["remedy"]["args"])
    assert nested.true_db(twin) < 12
    assert nested.true_db(repaired.path) > 25
    assert repaired.analysis["outputs"][0]["sqnr_db"] == pytest.approx(
        finding["proof"]["after_db"], abs=0.01
    )


def test_amending_without_a_remedy_changes_no_output(quantize, nested):
    twin = nested.twin(0.2)
    written = quantize(nested.path, *nested.data, "--amend", twin)
    assert nested.true_db(written.path, twin) > 100


def test_tuning_reaches_inside_and_its_config_repeats_it(quantscope, quantize, nested):
    out = nested.folder / "tuned.onnx"
    goal = "--goal", "sqnr_db>=25"
    result = quantscope(
        "tune", nested.path, nested.twin(0.2), *nested.data, *goal, "-o", out, "--json"
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["tuning"]["met"]
    again = quantize("-c", nested.folder / "tuned_config.json")
    assert nested.true_db(again.path) == pytest.approx(nested.true_db(out), abs=0.01)
    assert nested.true_db(out) > 24


def test_a_remedy_for_no_layer_of_any_part_is_refused(quantize_refusal, nested):
    words = "--amend", nested.twin(3), "--remedy", "float=mixed7"
    assert "no such layer" in quantize_refusal(nested.path, *nested.data, *words)


def test_a_processor_runs_nested_graphs_as_the_runtime_does(compare, nested):
    """These weights are too small to saturate, so only the control flow could differ."""
    nested.weights = {n: np.clip(w, -0.4, 0.4) for n, w in nested.weights.items()}
    sides = nested.path, nested.twin(3), *nested.data, "--no-diagnosis"
    plain, simulated = compare(*sides), compare(*sides, "--target", "x86-avx2")
    assert simulated["outputs"][0]["sqnr_db"] == pytest.approx(
        plain["outputs"][0]["sqnr_db"], abs=0.05
    )


class Saturating(Nested):
    """Its second cell's weights have codes of ±127, in pairs of one sign."""

    def __init__(self, folder, kind):
        super().__init__(folder, kind)
        signs = np.random.default_rng(1).choice([-1, 1], size=(8, 16)).repeat(2, axis=0)
        self.weights = {0: np.clip(self.weights[0], -0.4, 0.4), 1: signs * 127 / 160}
        self.reference = self.parse(FLOAT_CELL, **{f"w{n}": w for n, w in self.weights.items()})
        self.path = models.save(self.reference, folder / "float.onnx")


@pytest.mark.parametrize("kind", GRAPHS)
def test_saturation_in_a_nested_graph_is_audited_and_fixed(audit, compare, tmp_path, kind):
    nested = Saturating(tmp_path, kind)
    twin, fixed, target = nested.twin(8), tmp_path / "fixed.onnx", ("--target", "x86-avx2")
    run = audit(twin, *target, *nested.data, "--fix", fixed)["target"]
    assert [each["kind"] for each in run["obstacles"]] == ["saturation"]
    assert run["target_db"] < min(run["model_db"], run["fixed_db"]) - 3
    assert audit(fixed, *target)["target"]["obstacles"] == []
    findings = compare(nested.path, twin, *nested.data, *target)["findings"]
    assert "accumulator-saturation" in [finding["cause"] for finding in findings]


def test_a_chip_refuses_them_by_name(refusal, nested):
    message = refusal(nested.path, nested.twin(3), *nested.data, "--target", "dpu")
    assert "within If, Loop or Scan" in message


class Recurrent:
    """A dynamic model whose If, within a Loop, reads codes from outside. One weight is uneven."""

    GRAPH = """g (float[1, 16] x) => (float[1, 16] y) {
        last = Loop(three, , x) <body = step (int64 i, bool go, float[1, 16] before)
                                          => (bool again, float[1, 16] after) {
            again = Identity(go)
            mixed = Gemm<transB = 1>(before, w0, b0)
            state = Tanh(mixed)
            total = ReduceSum<keepdims = 0>(x)
            positive = Greater(total, zero)
            after = If(positive) <
                then_branch = a () => (float[1, 16] one) { one = Gemm<transB = 1>(state, w1, b1) },
                else_branch = b () => (float[1, 16] two) { two = Gemm<transB = 1>(state, w2, b2) }>
        }>
        y = MatMul(last, w3)
    }"""

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        weights = {f"w{n}": rng.uniform(-0.4, 0.4, size=(16, 16)) for n in range(4)}
        weights["w2"][0, 0] = 40
        weights["w3"][0] = weights["w0"][:, 0] = 0
        biases = {f"b{n}": rng.normal(size=16) / 8 for n in range(3)}
        model = models.parse(self.GRAPH, 17, three=3, zero=0.0, **weights, **biases)
        self.path, self.twin = models.save(model, folder / "float.onnx"), folder / "twin.onnx"
        ortq.quantize_dynamic(self.path, self.twin, extra_options={"EnableSubgraph": True})
        np.save(folder / "x.npy", np.float32(rng.uniform(-1, 1, size=(64, 1, 16))))
        self.data = "--data", folder / "x.npy"


def test_a_dynamic_layer_two_graphs_deep_is_blamed(compare, tmp_path):
    rnn = Recurrent(tmp_path)
    analysis = compare(rnn.path, rnn.twin, *rnn.data)
    finding = analysis["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("uneven-weights", ["two"])
    assert finding["cost"]["before"]["bytes"] > 4 * 16 * 16
    assert all(each["sqnr_db"] > 10 for each in analysis["weights"])
    assert analysis["unmatched"] == []


def test_fixing_ends_the_saturation_of_dynamic_layers_at_every_depth(audit, tmp_path):
    rnn, target = Recurrent(tmp_path), ("--target", "x86-avx2")
    before = audit(rnn.twin, *target, "--fix", tmp_path / "fixed.onnx")["target"]["obstacles"]
    assert [each["kind"] for each in before] == ["saturation"] * 3
    assert audit(tmp_path / "fixed.onnx", *target)["target"]["obstacles"] == []


class Dynamic:
    """One dynamic product with one scale. Only its first channel can saturate, by a little."""

    def __init__(self, folder, others):
        rng = np.random.default_rng(0)
        self.codes = rng.integers(-others, others + 1, size=(16, 16))
        self.codes[:2, 0] = 127
        graph = "g (float[1, 16] x) => (float[1, 16] y) { y = MatMul(x, w) }"
        path = models.save(models.parse(graph, 17, w=self.codes / 127), folder / "float.onnx")
        self.twin, self.fixed = folder / "twin.onnx", folder / "fixed.onnx"
        ortq.quantize_dynamic(path, self.twin)

    def fixed_weights(self):
        session = onnxruntime.InferenceSession(self.fixed)
        rows = np.eye(16, dtype=np.float32)
        return 127 * np.concatenate([session.run(None, {"x": row[None]})[0] for row in rows])


def test_a_fix_keeps_the_channels_that_cannot_saturate(audit, tmp_path):
    layer, target = Dynamic(tmp_path, others=3), ("--target", "x86-avx2")
    audit(layer.twin, *target, "--fix", layer.fixed)
    assert audit(layer.fixed, *target)["target"]["obstacles"] == []
    np.testing.assert_allclose(layer.fixed_weights()[:, 1:], layer.codes[:, 1:], atol=1e-3)


def test_a_fix_that_would_lose_accuracy_keeps_the_weights(audit, tmp_path):
    layer = Dynamic(tmp_path, others=1)
    inputs = np.float32(np.random.default_rng(1).integers(2, size=(64, 1, 16)))
    inputs[..., :2] = 0
    np.save(tmp_path / "x.npy", inputs)
    flags = "--target", "x86-avx2", "--data", tmp_path / "x.npy", "--fix", layer.fixed
    result = audit(layer.twin, *flags)
    assert any("weights unchanged" in warning for warning in result["warnings"])
    np.testing.assert_allclose(layer.fixed_weights(), layer.codes, atol=1e-3)


def test_an_amended_model_is_warned_of_the_layers_that_still_saturate(quantize, audit, tmp_path):
    rnn, target = Recurrent(tmp_path), ("--target", "x86-avx2")
    made = quantize(rnn.path, *rnn.data, *target, "--amend", rnn.twin, "--remedy", "7-bit=one")
    left = audit(made.path, *target)["target"]["obstacles"]
    (warning,) = (each for each in made.analysis["warnings"] if "can saturate" in each)
    assert len(left) == 2
    assert all(f"'{each['node']}'" in warning for each in left)
