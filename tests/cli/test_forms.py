"""Candidates in every form that quantizers write, as written and with all names gone."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization as ortq
from onnxruntime.quantization import matmul_nbits_quantizer as nbits
from onnxruntime.transformers import float16

import models
import oracle
from models import CNN_LAYERS, ENCODER_LAYERS, by_tensor

Type, Format = ortq.QuantType, ortq.QuantFormat


def static(**options):
    return lambda bench, name: bench.quantize(name, **options)


def dynamic(bench, name):
    target = bench.folder / f"{name}.onnx"
    ortq.quantize_dynamic(bench.path, target, weight_type=Type.QUInt8)
    return target


def dynamic_per_channel(bench, name):
    target = bench.folder / f"{name}.onnx"
    ortq.quantize_dynamic(bench.path, target, per_channel=True)
    return target


def half(**options):
    def convert(bench, name):
        return bench.save(name, float16.convert_float_to_float16(onnx.load(bench.path), **options))

    return convert


def n_bits(**options):
    def convert(bench, name):
        quantizer = nbits.MatMulNBitsQuantizer(onnx.load(bench.path), block_size=32, **options)
        quantizer.process()
        return bench.save(name, quantizer.model.model)

    return convert


QOPERATOR = {"quant_format": Format.QOperator, "activation_type": Type.QUInt8}
WIDE = {"activation_type": Type.QUInt16, "weight_type": Type.QInt16}

# The model, how its twin is made, and bounds for the isolated SQNR of its worst layer, from the
# 6 dB that a bit is worth.
FORMS = {
    "qdq": ("cnn", static(), 25, 45),
    "qdq-uint8": ("cnn", static(activation_type=Type.QUInt8, per_channel=True), 25, 45),
    "qdq-relu-kept": ("cnn", static(extra_options={"QDQKeepRemovableActivations": True}), 25, 45),
    "qdq-symmetric": ("cnn", static(extra_options={"ActivationSymmetric": True}), 25, 45),
    "qdq-pair-per-reader": ("cnn", static(extra_options={"DedicatedQDQPair": True}), 25, 45),
    "qdq-float-weights": ("cnn", static(extra_options={"AddQDQPairToWeight": True}), 25, 45),
    "qdq-convs-only": ("cnn", static(op_types_to_quantize=["Conv"]), 25, 45),
    "qdq-16": ("cnn", static(**WIDE), 70, 95),
    "qdq-16-contrib": ("cnn", static(**WIDE, extra_options={"UseQDQContribOps": True}), 70, 95),
    "qdq-4-weights": ("cnn", static(weight_type=Type.QInt4, per_channel=True), 10, 25),
    "qdq-4": ("cnn", static(activation_type=Type.QUInt4, op_types_to_quantize=["Conv"]), 5, 20),
    "qoperator": ("cnn", static(**QOPERATOR, per_channel=True), 25, 45),
    "qoperator-int8": ("cnn", static(quant_format=Format.QOperator), 25, 45),
    "dynamic-conv": ("cnn", dynamic, 25, 50),
    "fp16": ("cnn", half(), 55, 80),
    "fp16-inside": ("cnn", half(keep_io_types=True), 55, 80),
    "fp16-mixed": ("cnn", half(keep_io_types=True, op_block_list=["Sigmoid", "Gemm"]), 55, 80),
    "encoder-qdq": ("encoder", static(), 25, 45),
    "encoder-qoperator": ("encoder", static(**QOPERATOR), 25, 45),
    "encoder-dynamic": ("encoder", dynamic, 25, 50),
    "encoder-dynamic-per-channel": ("encoder", dynamic_per_channel, 25, 50),
    "encoder-fp16": ("encoder", half(), 55, 80),
    "nbits": ("encoder", n_bits(is_symmetric=True), 15, 28),
    "nbits-zero-points": ("encoder", n_bits(is_symmetric=False), 15, 28),
    "nbits-8": ("encoder", n_bits(bits=8), 38, 52),
    "nbits-table": ("encoder", n_bits(op_types_to_quantize=("MatMul", "Gather")), 15, 28),
    "blocks": ("encoder", n_bits(quant_format=Format.QDQ), 15, 28),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_layer_and_weight_is_paired(request, compare, form):
    model, make, least_db, most_db = FORMS[form]
    bench = request.getfixturevalue(model)
    twin = make(bench, form)
    analysis = compare(bench.path, twin, *bench.data)

    layers = [row for row in analysis["layers"] if row["op_type"] != "Input"]
    joined = [name for name in ENCODER_LAYERS if name != "up"]  # it is one layer with its bias
    assert [row["tensor"] for row in layers] == (list(CNN_LAYERS) if model == "cnn" else joined)
    assert analysis["unmatched"] == analysis["warnings"] == []
    assert {row["match"]["method"] for row in layers} == {"structure"}
    assert least_db < min(row["isolated"]["sqnr_db"] for row in layers) < most_db
    assert not any(row["rescaled"] for row in layers)
    assert set(by_tensor(analysis["weights"])) == set(models.constants(bench.model))
    assert min(weight["sqnr_db"] for weight in analysis["weights"]) > min(least_db, 30)

    scrambled, names = models.scramble(onnx.load(twin))
    nameless = compare(bench.path, bench.save(f"{form}-scrambled", scrambled), *bench.data)
    for row, named in zip(nameless["layers"], analysis["layers"], strict=True):
        if form != "qdq-pair-per-reader":  # which of the equal pairs is the first has changed
            assert row["candidate_tensor"] == names[named["candidate_tensor"]]
        assert row["isolated"]["sqnr_db"] == pytest.approx(named["isolated"]["sqnr_db"], abs=0.01)


@pytest.mark.parametrize("form", ["nbits", "nbits-zero-points", "blocks", "encoder-dynamic"])
def test_a_weight_is_what_the_runtime_multiplies_by(compare, encoder, form):
    twin = FORMS[form][1](encoder, form)
    identity = [{"context": np.eye(64, dtype=np.float32)[None]}]
    used = oracle.run(onnx.load(twin), identity, ["up"])["up"][0, 0]
    expected = oracle.sqnr_db(models.constants(encoder.model)["up_w"], used)
    weight = by_tensor(compare(encoder.path, twin, *encoder.data)["weights"])["up_w"]
    assert weight["sqnr_db"] == pytest.approx(expected, abs=0.01)


def test_fused_dynamic_operators(compare, encoder):
    twin, fused = dynamic_per_channel(encoder, "unfused"), encoder.folder / "fused.onnx"
    operators = {node.op_type for node in models.optimize(twin, fused, "EXTENDED").graph.node}
    assert {"DynamicQuantizeMatMul", "MatMulIntegerToFloat"} <= operators
    expected, analysis = (compare(encoder.path, path, *encoder.data) for path in (twin, fused))
    rows = by_tensor(analysis["layers"])
    assert rows["biased"]["nodes"] == ["up_node", "biased_raw_node", "biased_node"]
    for name in ("query", "key", "down"):
        unfused = by_tensor(expected["layers"])[name]["isolated"]["sqnr_db"]
        assert rows[name]["isolated"]["sqnr_db"] == pytest.approx(unfused, abs=0.01)
    errors = [{w["tensor"]: w["sqnr_db"] for w in each["weights"]} for each in (expected, analysis)]
    assert errors[0] == errors[1]


@pytest.mark.parametrize(
    ("graph", "shapes", "operator"),
    [
        (
            "y, h = LSTM<hidden_size = 16>(x, w, r)",
            {"w": (1, 64, 64), "r": (1, 64, 16)},
            "DynamicQuantizeLSTM",
        ),
        (
            "y = com.microsoft.Attention<num_heads = 2>(x, w, b)",
            {"w": (64, 192), "b": (192,)},
            "QAttention",
        ),
    ],
)
def test_whole_quantized_blocks(compare, tmp_path, graph, shapes, operator):
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=shape) / 8 for name, shape in shapes.items()}
    model = models.parse(f"g (float[3, 5, 64] x) => (float[] y) {{ {graph} }}", **weights)
    paths = models.save(model, tmp_path / "float.onnx"), tmp_path / "twin.onnx"
    ortq.quantize_dynamic(*paths)
    assert operator in {node.op_type for node in onnx.load(paths[1]).graph.node}
    analysis = compare(*paths)
    (row,) = analysis["layers"]
    assert (row["match"]["method"], analysis["unmatched"]) == ("structure", [])
    assert 25 < row["isolated"]["sqnr_db"] < 50
    step = abs(weights["w"]).max() / 127
    expected = oracle.sqnr_db(weights["w"], np.rint(weights["w"] / step) * step)
    assert by_tensor(analysis["weights"])["w"]["sqnr_db"] == pytest.approx(expected, abs=0.05)


def test_eight_bit_floats(compare, tmp_path):
    graph = "g (float[1, 4] x) => (float[1, 4] y) { size = Abs(x) %s }"
    rounded = """codes = QuantizeLinear<output_dtype = 17>(size, one)
        values = DequantizeLinear(codes, one)
        y = Neg(values)"""
    reference = models.save(models.parse(graph % "y = Neg(size)"), tmp_path / "a.onnx")
    candidate = models.save(models.parse(graph % rounded, one=1.0), tmp_path / "b.onnx")
    size = compare(reference, candidate, "--data", "x=1.1,2.2,9.4,100")["layers"][0]
    expected = oracle.sqnr_db([1.1, 2.2, 9.4, 100], [1.125, 2.25, 9, 96])
    assert size["isolated"]["sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert size["storage"]["type"] == "float8e4m3fn"


def test_qoperator_layers_match_their_qdq_form(compare, cnn):
    options = {"activation_type": Type.QUInt8, "per_channel": True}
    qdq = compare(cnn.path, cnn.quantize("as-qdq", **options), *cnn.data)
    integer = cnn.quantize("as-qoperator", quant_format=Format.QOperator, **options)
    rows = by_tensor(compare(cnn.path, integer, *cnn.data)["layers"])
    for name in ("stem", "spread", "mixed", "left", "right", "gate", "gated", "logits"):
        expected = by_tensor(qdq["layers"])[name]["isolated"]["sqnr_db"]
        assert rows[name]["isolated"]["sqnr_db"] == pytest.approx(expected, abs=0.05), name


@pytest.mark.parametrize("activations", [Type.QUInt8, Type.QInt8])
def test_fusion_runs_the_model_as_deployed(compare, cnn, activations):
    twin = cnn.quantize("fused", activation_type=activations, per_channel=True)
    session = oracle.onnxruntime.InferenceSession(twin)
    deployed = [session.run(None, sample)[0] for sample in cnn.samples]
    expected = oracle.sqnr_db(oracle.run(cnn.model, cnn.samples)["logits"], deployed)
    analysis = compare(cnn.path, twin, *cnn.data, "--fusion", "on")
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert all(row["isolated"] for row in analysis["layers"])
    assert (analysis["provenance"]["fusion"], analysis["warnings"]) == (True, [])


def test_half_precision_overflows(compare, tmp_path):
    graph = "g (T[1, 4] x) => (T[1, 4] y) { square = Mul(x, x) y = Sqrt(square) }"
    paths = [
        models.save(models.parse(graph.replace("T[", f"{name}[")), tmp_path / f"{name}.onnx")
        for name in ("float", "float16")
    ]
    analysis = compare(*paths, "--data", "x=1,2,255,300")
    rows = by_tensor(analysis["layers"])
    assert (analysis["verdict"]["status"], analysis["first_divergence"]) == ("broken", "square")
    assert rows["square"]["isolated"]["non_finite"] == rows["y"]["accumulated"]["non_finite"] == 1
    assert rows["square"]["clipped"] == 0.25
    assert rows["square"]["accumulated"]["reference_range"] == [1, 90000]


def test_codes_at_the_inputs_and_outputs(compare, tmp_path):
    reference = models.parse("g (float[1, 2, 4, 6] x) => (float[1, 2, 4, 6] y) { y = Abs(x) }")
    candidate = models.parse(
        """g (int8[1, 4, 6, 2] pixels) => (uint8[1, 2, 4, 6] codes) {
            values = DequantizeLinear(pixels, scale, three)
            planes = Transpose<perm = [0, 3, 1, 2]>(values)
            sizes = Abs(planes)
            codes = QuantizeLinear(sizes, scale)
        }""",
        scale=0.125,
        three=np.int8(3),
    )
    x = np.random.default_rng(0).normal(size=(1, 2, 4, 6)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    paths = models.save(reference, tmp_path / "a.onnx"), models.save(candidate, tmp_path / "b.onnx")
    analysis = compare(*paths, "--data", tmp_path / "x.npy")
    expected = pytest.approx(oracle.sqnr_db(abs(x), abs(np.rint(x * 8) / 8)), abs=0.01)
    assert analysis["outputs"][0]["sqnr_db"] == expected
    assert by_tensor(analysis["layers"])["y"]["isolated"]["sqnr_db"] == expected


def test_custom_operators(compare, refusal, custom_ops, tmp_path):
    graph = "g (float[1, 3] x) => (float[1, 3] y) { %s y = Exp(rounded) }"
    reference = models.parse(graph % "rounded = Abs(x)")
    candidate = models.parse(
        graph % "size = Abs(x) rounded = test.quantscope.RoundToQuarters(size)"
    )
    paths = models.save(reference, tmp_path / "a.onnx"), models.save(candidate, tmp_path / "b.onnx")
    message = refusal(*paths)
    assert all(word in message for word in ("b.onnx", "RoundToQuarters", "--custom-ops"))

    analysis = compare(*paths, "--data", "x=0.1,-0.9,2.2", "--custom-ops", custom_ops)
    expected = oracle.sqnr_db(np.exp([0.1, 0.9, 2.2]), np.exp([0, 1, 2.25]))
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert "a.onnx: it does not load as custom operators" in refusal(
        *paths, "--custom-ops", paths[0]
    )
