"""Every form of quantized model is measured, edited and written back. ONNX Runtime is the judge."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization as ortq

import exports
import models
import oracle
from conftest import Workbench

every_form = pytest.mark.parametrize("form", exports.FORMS)


@pytest.fixture
def bench(tmp_path):
    """Token ids keep their type."""
    return lambda model, batch: Workbench(
        tmp_path, model, "x", np.float32(batch) if batch.dtype.kind == "f" else batch
    )


def outputs_of(model, samples, optimize=False):
    """Of a model or its file."""
    options = onnxruntime.SessionOptions()
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    model = oracle.with_unsigned_weights(onnx.load(model) if isinstance(model, Path) else model)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return np.stack([session.run(None, sample)[0] for sample in samples])


def sqnr_db(reference, candidate, samples):
    return oracle.sqnr_db(outputs_of(reference, samples), outputs_of(candidate, samples))


def operators_of(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def amend(quantize, work, given, *remedies):
    flags = [word for remedy in remedies for word in ("--remedy", remedy)]
    made = quantize(work.path, *work.data, "--amend", given, *flags, "--no-diagnosis")
    onnxruntime.InferenceSession(made.path)
    return made.path


def apply(quantize, work, finding):
    return quantize(work.path, *work.data, *finding["remedy"]["args"], "--no-diagnosis").path


@every_form
def test_writing_back_keeps_the_outputs_and_the_operator(quantize, bench, rng, form):
    operator, make = exports.FORMS[form]
    work, given = make(bench, rng)
    written = amend(quantize, work, given)
    assert operator in operators_of(written)
    assert sqnr_db(given, written, work.samples) > 55


@every_form
def test_taking_the_quantizers_off_gives_the_float_model(quantize, bench, rng, form):
    work, given = exports.FORMS[form][1](bench, rng)
    assert sqnr_db(work.path, amend(quantize, work, given, "float"), work.samples) > 100


@every_form
def test_every_product_has_figures_and_impact(compare, bench, rng, form):
    work, given = exports.FORMS[form][1](bench, rng)
    analysis = compare(work.path, given, *work.data, "--impact")
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(
        sqnr_db(work.path, given, work.samples), abs=0.5
    )
    assert not [each for each in analysis["unmatched"] if each["side"] == "reference"]
    assert all(layer["impact"] for layer in analysis["layers"])
    matrices = {name for name, value in models.constants(work.model).items() if value.ndim > 1}
    assert matrices <= {weight["tensor"] for weight in analysis["weights"]}
    assert analysis["provenance"]["candidate"]["form"] != "float32"


@pytest.mark.parametrize(
    "form", ["g_idx", "float zero points", "NF4", "FP4, long blocks", "2 bits", "function"]
)
def test_a_weight_has_the_figure_of_what_the_runtime_multiplies_by(compare, bench, rng, form):
    work, given = exports.FORMS[form][1](bench, rng)
    model = onnx.load(given)
    model.graph.output.insert(0, onnx.ValueInfoProto(name="a"))
    rows = [{"x": each} for each in np.eye(exports.WIDTH, dtype="f").reshape(-1, 1, 4, 64)]
    used = outputs_of(model, rows).reshape(exports.WIDTH, -1)
    weights = models.by_tensor(compare(work.path, given, *work.data)["weights"])
    expected = oracle.sqnr_db(models.constants(work.model)["w1"], used)
    assert weights["w1"]["sqnr_db"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("form", exports.PAIRS)
def test_a_narrow_range_is_named_and_repaired(compare, quantize, bench, rng, form):
    work = exports.mlp_bench(bench, rng, 21 if form == "int16" else 19)
    sound = sqnr_db(work.path, exports.PAIRS[form](work, 5), work.samples)
    given = exports.PAIRS[form](work, 0.5)
    finding = compare(work.path, given, *work.data)["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("clipping", ["x"])
    repaired = apply(quantize, work, finding)
    assert sqnr_db(work.path, repaired, work.samples) == pytest.approx(sound, abs=3) or sound > 60

    def types_of(path):
        return {each.data_type for each in onnx.load(path).graph.initializer}

    assert types_of(repaired) == types_of(given)


@pytest.mark.parametrize("form", ["cast", "clip", "float16"])
def test_a_fixed_model_loads(audit, bench, rng, form, tmp_path):
    work = exports.mlp_bench(bench, rng, 19)
    audit(exports.PAIRS[form](work, 5), "--target", "tidl-symmetric", "--fix", tmp_path / "f.onnx")
    onnx.checker.check_model(tmp_path / "f.onnx", full_check=True)
    assert oracle.sqnr_db(
        outputs_of(work.path, work.samples), outputs_of(tmp_path / "f.onnx", work.samples, True)
    ) == pytest.approx(32, abs=8)


@pytest.mark.parametrize("target", ["onnx", "tidl-symmetric"])
def test_int8_that_the_optimizer_fails_on(audit, bench, rng, target, tmp_path):
    given = exports.PAIRS["cast"](exports.mlp_bench(bench, rng, 21), 5)
    warnings = audit(given, "--target", target, "--fix", tmp_path / "f.onnx")["warnings"]
    options = onnxruntime.SessionOptions()
    if target != "onnx":
        assert "session.qdqisint8allowed set to 1" in " ".join(warnings)
        options.add_session_config_entry("session.qdqisint8allowed", "1")
    onnxruntime.InferenceSession(tmp_path / "f.onnx", options)


def test_a_chip_takes_no_float8(quantscope, bench, rng):
    given = exports.PAIRS["float8e4m3fn"](exports.mlp_bench(bench, rng), 5)
    result = quantscope("audit", given, "--target", "dpu")
    assert result.returncode == 2
    assert "stored as float8e4m3fn" in result.stderr


@pytest.mark.parametrize(
    ("form", "remedy", "least_gain_db"),
    [
        *[(form, "8-bit", 18) for form in ("4 bits", "4 bits, zero points", "4 bits, Q/DQ")],
        *[(form, "8-bit", 18) for form in ("g_idx", "NF4", "table", "table in half bytes")],
        ("4 bits, float16", "8-bit", 18),
        ("4 bits", "small-blocks", 1),
        ("4 bits, zero points", "small-blocks", 1),
        ("table in half bytes", "small-blocks", 1),
        ("4 bits", "weights", 0.2),
    ],
)
def test_blocks_get_more_bits_or_smaller(quantize, bench, rng, form, remedy, least_gain_db):
    operator, make = exports.FORMS[form]
    work, given = make(bench, rng)
    amended = amend(quantize, work, given, remedy)
    assert operator.replace("Bnb4", "NBits") in operators_of(amended)
    before, after = (sqnr_db(work.path, each, work.samples) for each in (given, amended))
    assert after > before + least_gain_db


@pytest.mark.parametrize("form", ["4 bits", "4 bits, zero points", "g_idx", "float zero points"])
def test_rounding_blocks_uses_what_the_inputs_have_in_common(quantize, bench, rng, form):
    mixing = rng.normal(size=(8, exports.WIDTH))

    def correlated(model, batch):
        return bench(model, batch[..., :8] @ mixing + batch / 20)

    work, given = exports.FORMS[form][1](correlated, rng)
    fresh = [{"x": np.float32(each)} for each in rng.normal(size=(32, 1, 4, 8)) @ mixing]
    amended = amend(quantize, work, given, "round")
    assert amended.stat().st_size < given.stat().st_size * 1.1
    assert sqnr_db(work.path, amended, fresh) > sqnr_db(work.path, given, fresh) + 4


def test_one_layer_gets_more_bits(compare, quantize, quantscope, bench, rng, tmp_path):
    weights = models.constants(exports.mlp(rng))
    # A large row in each block, which reads an input that is small.
    sizes = np.where(np.arange(exports.WIDTH) % 32 == 0, 30, 1)
    changed = {"w1": weights["w1"] / sizes, "b1": weights["b1"] / sizes}
    model = models.with_constants(exports.mlp(rng), w2=weights["w2"] * sizes[:, None], **changed)
    work = bench(model, rng.normal(size=(48, 1, 4, exports.WIDTH)))
    given = exports.n_bits(work, is_symmetric=True)
    finding = compare(work.path, given, *work.data)["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("needs-more-bits", ["y"])

    tuned = tmp_path / "tuned.onnx"
    result = quantscope("tune", work.path, given, *work.data, "--goal", "sqnr_db>=16", "-o", tuned)
    assert result.returncode == 0, result.stderr
    for path in (apply(quantize, work, finding), tuned):
        bits = [a.i for n in onnx.load(path).graph.node for a in n.attribute if a.name == "bits"]
        assert bits == [4, 8]
        assert sqnr_db(work.path, path, work.samples) > 16


def test_int8_inputs_of_packed_weights_are_named(compare, quantize, bench, rng):
    model = exports.mlp(rng)
    weights = {name: value.copy() for name, value in models.constants(model).items()}
    weights["b1"][5], weights["w2"][5] = 300, 0
    work = bench(models.with_constants(model, **weights), rng.normal(size=(48, 1, 4, 64)))
    given = exports.n_bits(work, 8, accuracy_level=4, is_symmetric=True)
    analysis = compare(work.path, given, *work.data)
    assert analysis["provenance"]["candidate"]["form"] == "dynamic"
    finding = analysis["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("int8-inputs", ["y"])
    assert sqnr_db(work.path, apply(quantize, work, finding), work.samples) > 35


def test_a_dynamic_convolution_gets_a_scale_for_each_channel(compare, quantize, bench, rng):
    work = exports.convolutions(bench, rng)
    weights = {name: value.copy() for name, value in models.constants(work.model).items()}
    weights["w1"][3] *= 200
    weights["b1"][3] = -2000
    work = bench(models.with_constants(work.model, **weights), rng.normal(size=(48, 1, 3, 8, 8)))
    given = exports.dynamic(work, **exports.UNSIGNED)
    finding = compare(work.path, given, *work.data)["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("uneven-weights", ["r"])
    repaired = apply(quantize, work, finding)
    assert "Conv" not in operators_of(repaired)
    assert sqnr_db(work.path, repaired, work.samples) > 30


def saturated_product(x, codes, scales):
    """DynamicQuantizeLinear, and then products that are added in pairs within 16 bits."""
    low, high = min(x.min(), 0), max(x.max(), 0)
    step = (high - low) / np.float32(255)
    zero = np.round(-low / step)
    inputs = np.clip(np.round(x / step) + zero, 0, 255)
    pairs = (inputs[..., None] * codes).reshape(*x.shape[:-1], -1, 2, codes.shape[1]).sum(-2)
    return (np.clip(pairs, -32768, 32767).sum(-2) - zero * codes.sum(0)) * step * scales


def test_a_dynamic_product_saturates_as_the_instruction_does(compare, bench, rng):
    graph = "g (float[1, 4, 64] x) => (float[1, 4, 16] y) { y = MatMul(x, w) }"
    batch = rng.uniform(-0.3, 1, size=(16, 1, 4, 64))
    work = bench(models.parse(graph, w=rng.uniform(-1, 1, size=(64, 16))), batch)
    given = exports.dynamic(work, per_channel=True)
    stored = models.constants(onnx.load(given))
    codes, scales = np.float64(stored["w_quantized"]), stored["w_scale"]
    saturated = [saturated_product(each["x"], codes, scales) for each in work.samples]
    expected = oracle.sqnr_db(outputs_of(work.path, work.samples), saturated)
    analysis = compare(work.path, given, *work.data, "--target", "x86-avx2")
    assert expected < 25
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=0.01)


def test_a_merged_model_is_repaired_in_both_branches(compare, quantize, quantscope, bench, rng):
    work = bench(exports.merged(rng), rng.normal(size=(48, 1, 4, exports.WIDTH)))
    given = exports.dynamic(work, per_channel=True, extra_options={"EnableSubgraph": True})
    work.data += ("--data", "cached=true")
    finding = compare(work.path, given, *work.data, "--target", "x86-avx2")["findings"][0]
    assert finding["cause"] == "accumulator-saturation"
    seen_alone = json.loads(quantscope("inspect", given, "--json").stdout)["findings"]
    assert [each["cause"] for each in seen_alone] == ["accumulator-saturation"]

    repaired = amend(quantize, work, given, "7-bit")
    assert repaired.stat().st_size < given.stat().st_size * 1.2
    codes = [v for v in exports.all_constants(onnx.load(repaired)).values() if v.ndim == 2]
    assert [np.abs(each).max() for each in codes] == [64, 64]
    for cached in (True, False):
        samples = [each | {"cached": np.array([cached])} for each in work.samples]
        assert sqnr_db(work.path, repaired, samples) > 30


def test_samples_of_both_branches_get_no_remedy(quantize_refusal, bench, rng):
    work = bench(exports.merged(rng), rng.normal(size=(48, 1, 4, exports.WIDTH)))
    given = exports.dynamic(work, extra_options={"EnableSubgraph": True})
    np.save(work.folder / "cached.npy", np.arange(48).reshape(48, 1) % 2 == 0)
    data = "--data", f"x={work.data[1]}", "--data", f"cached={work.folder / 'cached.npy'}"
    message = quantize_refusal(work.path, *data, "--amend", given, "--remedy", "7-bit")
    assert "the samples take different branches" in message


@pytest.mark.parametrize("channels", [6, 8])
def test_a_candidate_with_its_channels_last(compare, bench, rng, channels):
    work = exports.convolutions(bench, rng, channels)
    given = exports.with_channels_last(work)
    analysis = compare(work.path, given, *work.data)
    turned = [{"x": each["x"].transpose(0, 2, 3, 1)} for each in work.samples]
    actual = outputs_of(given, turned).transpose(0, 1, 4, 2, 3)
    expected = oracle.sqnr_db(outputs_of(work.path, work.samples), actual)
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=0.1)
    layers = models.by_tensor(analysis["layers"])
    for name in ("r", "b", "sum", "y"):
        assert min(layers[name][kind]["sqnr_db"] for kind in ("isolated", "accumulated")) > 25


@pytest.mark.parametrize(
    ("middle", "side", "least_db"),
    # On codes, the runtime truncates what a Resize interpolates, and a quantizer rounds it.
    [("Pad(a, pads)", 8, 200), ('Resize<mode = "linear">(a, "", twice)', 12, 25)],
)
def test_operators_on_codes_are_audited(audit, quantize, bench, rng, middle, side, least_db):
    graph = f"""g (float[1, 3, 8, 8] x) => (float[1, 4, {side}, {side}] y) {{
        a = Conv(x, w1)  m = {middle}  y = Conv(m, w2)
    }}"""
    settings = {"pads": np.array([0, 0, 1, 1] * 2), "twice": np.array([1.0, 1, 2, 2])}
    weights = {"w1": rng.normal(size=(5, 3, 3, 3)), "w2": rng.normal(size=(4, 5, 1, 1))}
    work = bench(models.parse(graph, 13, **settings, **weights), rng.normal(size=(48, 1, 3, 8, 8)))
    given = work.quantize(
        "int8",
        quant_format=ortq.QuantFormat.QOperator,
        activation_type=ortq.QuantType.QUInt8,
        **exports.UNSIGNED,
    )
    assert audit(given, "--target", "onnx")["audit"] == []
    assert sqnr_db(given, amend(quantize, work, given), work.samples) >= least_db


def test_an_operator_of_the_runtime_in_the_default_domain(quantscope, bench, rng, tmp_path):
    graph = """g (float[1, 4, 16] x) => (float[1, 4, 8] y) {
        normed = SimplifiedLayerNormalization<axis = -1>(x, gamma)
        y = MatMul(normed, w)
    }"""
    model = models.parse(graph, 12, gamma=rng.uniform(1, 2, 16), w=rng.normal(size=(16, 8)))
    work = bench(model, rng.normal(size=(48, 1, 4, 16)))
    result = quantscope("quantize", work.path, *work.data, "-o", tmp_path / "int8.onnx")
    assert result.returncode == 0, result.stderr
    assert sqnr_db(work.path, tmp_path / "int8.onnx", work.samples) > 30
