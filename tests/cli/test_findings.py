"""Findings, impact, the ladder and reproducers, checked with NumPy and ONNX Runtime."""

import json
import shlex

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType
from PIL import Image

import device
import models
import oracle


def with_scale(cnn, name, tensor, factor, **options):
    model = onnx.load(cnn.quantize(f"{name}_sound", per_channel=True, **options))
    scale = models.constants(model)[f"{tensor}_scale"] * factor
    return cnn.save(name, models.with_constants(model, **{f"{tensor}_scale": scale}))


@pytest.fixture(scope="module")
def stretched(cnn):
    return with_scale(cnn, "stretched", "left", 80)


@pytest.fixture(scope="module")
def analysis(compare, cnn, stretched):
    return compare(cnn.path, stretched, *cnn.data)


def sqnr_db(cnn, model, samples=None):
    expected, actual = (oracle.run(each, samples or cnn.samples) for each in (cnn.model, model))
    return oracle.sqnr_db(expected["logits"], actual["logits"])


def test_a_finding_has_evidence_a_remedy_and_a_proof(analysis, stretched):
    [finding] = analysis["findings"]
    assert (finding["cause"], finding["tensors"], finding["global"]) == (
        "outlier-range",
        ["left"],
        False,
    )
    assert finding["remedy"]["args"] == ["--amend", str(stretched), "--remedy", "ranges=left"]
    [region] = finding["remedy"]["xslim"]["quantization_parameters"]["custom_setting"]
    assert (region["output_names"], region["calibration_type"]) == (["left"], "percentile")
    assert finding["proof"]["samples"] == 12
    assert "The main cause is outlier-range at 'left'" in analysis["verdict"]["summary"]


def test_the_remedy_gives_the_promised_figure_and_changes_nothing_else(
    quantize, cnn, analysis, stretched
):
    finding = analysis["findings"][0]
    fixed = quantize(cnn.path, *cnn.data, *finding["remedy"]["args"])
    assert fixed.analysis["outputs"][0]["sqnr_db"] == pytest.approx(
        finding["proof"]["after_db"], abs=0.1
    )
    assert sqnr_db(cnn, fixed.model) == pytest.approx(finding["proof"]["after_db"], abs=2)
    assert sqnr_db(cnn, onnx.load(stretched)) == pytest.approx(finding["proof"]["before_db"], abs=2)
    given = models.constants(onnx.load(stretched))
    for tensor in ("image", "right", "logits"):
        assert fixed.encoding(tensor)[0] == given[f"{tensor}_scale"]


def test_the_xslim_config_of_a_remedy_runs(quantize, cnn, analysis, tmp_path):
    config = analysis["findings"][0]["remedy"]["xslim"] | {
        "model_parameters": {"onnx_model": str(cnn.path)}
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert sqnr_db(cnn, quantize("-c", tmp_path / "config.json", *cnn.data).model) > 25


def test_no_rule_goes_by_names(compare, cnn, stretched):
    scrambled, _ = models.scramble(onnx.load(stretched))
    finding = compare(cnn.path, cnn.save("nameless", scrambled), *cnn.data)["findings"][0]
    assert (finding["cause"], finding["tensors"]) == ("outlier-range", ["left"])


def test_a_qoperator_model_is_diagnosed_too(compare, cnn):
    form = {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8}
    finding = compare(cnn.path, with_scale(cnn, "operators", "left", 0.05, **form), *cnn.data)[
        "findings"
    ][0]
    assert (finding["cause"], finding["tensors"]) == ("clipping", ["left"])


def test_a_fault_that_does_no_harm_is_no_cause(compare, bench, rng):
    model = models.parse(
        """net (float[1, 8] x) => (float[1, 8] y) {
            idle = MatMul(x, a) little = Mul(idle, tiny) main = MatMul(x, b) y = Add(main, little)
        }""",
        a=rng.normal(size=(8, 8)),
        b=rng.normal(size=(8, 8)),
        tiny=1e-4,
    )
    net = bench(model, rng.normal(size=(32, 1, 8)))
    quantized = onnx.load(net.quantize("q"))
    scales = models.constants(quantized)
    faults = {"idle_scale": scales["idle_scale"] / 20, "main_scale": scales["main_scale"] * 50}
    analysis = compare(
        net.path, net.save("faulty", models.with_constants(quantized, **faults)), *net.data
    )
    assert models.by_tensor(analysis["layers"])["idle"]["clipped"] > 0.5
    assert [(each["cause"], each["tensors"]) for each in analysis["findings"]] == [
        ("outlier-range", ["main"])
    ]


def test_faults_that_hide_each_other_are_mended_together(compare, cnn):
    model = onnx.load(with_scale(cnn, "twice", "stem", 1000))
    faulty = cnn.save("twice", models.with_constants(model, logits_scale=0))
    findings = compare(cnn.path, faulty, *cnn.data)["findings"]
    assert {(each["cause"], each["tensors"][0]) for each in findings} == {
        ("outlier-range", "stem"),
        ("degenerate-range", "logits"),
    }
    assert findings[0]["proof"]["after_db"] > 12


def test_the_results_do_not_depend_on_the_threads(compare, cnn, stretched, analysis):
    alone = compare(cnn.path, stretched, *cnn.data, "--threads", 1)
    for part in ("findings", "ladder", "layers"):
        assert alone[part] == analysis[part]


def test_without_data_a_finding_says_why_it_has_no_proof(compare, quantscope, cnn):
    broken = with_scale(cnn, "zero_scale", "left", 0)
    inspected = json.loads(quantscope("inspect", broken, "--json").stdout)
    for result in (compare(cnn.path, broken), inspected):
        [finding] = result["findings"]
        assert (finding["cause"], finding["tensors"], finding["proof"]) == (
            "degenerate-range",
            ["left"],
            None,
        )
        assert "--data" in finding["proof_missing"]
    assert "degenerate-range" in quantscope("inspect", broken).stdout
    assert json.loads(quantscope("inspect", cnn.path, "--json").stdout)["findings"] == []


def test_quantize_diagnoses_its_own_result(quantize, cnn):
    result = quantize(
        cnn.path, *cnn.data, "--weights", "int4", "--per-tensor", "--finetune-level", 0
    )
    finding = result.analysis["findings"][0]
    assert finding["remedy"]["args"][:2] == ["--amend", str(result.path)]
    assert finding["proof"]["after_db"] > finding["proof"]["before_db"] + 1.5


def test_every_report_has_the_finding(quantscope, cnn, stretched, tmp_path):
    odd = tmp_path / "it's `<b>.onnx"
    odd.write_bytes(stretched.read_bytes())
    text = quantscope("compare", cnn.path, odd, *cnn.data, "-o", tmp_path, "--quiet").stdout
    [flags] = [line.partition("Flags:")[2] for line in text.splitlines() if "Flags:" in line]
    assert shlex.split(flags) == ["--amend", str(odd), "--remedy", "ranges=left"]
    assert "### outlier-range (local" in (tmp_path / "report.md").read_text()
    page = (tmp_path / "report.html").read_text()
    assert "outlier-range" in page
    assert "<b>.onnx" not in page
    assert "impact_sqnr_db" in (tmp_path / "layers.csv").read_text().splitlines()[0]

    shared = json.loads(quantscope("report", tmp_path, "--json", "--redact").stdout)
    assert shared["findings"][0]["proof"]["after_db"] > 25
    assert shared["findings"][0]["summary"] == "The evidence is redacted."
    assert str(tmp_path) not in json.dumps(shared["findings"])


def test_no_diagnosis_only_measures(compare, refusal, cnn, stretched):
    result = compare(cnn.path, stretched, *cnn.data, "--no-diagnosis")
    assert (result["findings"], result["ladder"]) == ([], [])
    assert {row["impact"] for row in result["layers"]} == {None}
    assert "--no-diagnosis" in refusal(cnn.path, stretched, "--no-diagnosis", "--impact")


def quantized_at(cnn, twin, tensors, weights):
    """The float model, with some of the twin's quantizers and rounded weights put into it."""
    given = models.constants(twin)
    rounded = {}
    for name in weights:
        codes, scale = (
            given[f"{name}_quantized"],
            given.get(f"{name}_scale", given.get(f"{name}_quantized_scale")),
        )
        rounded[name] = codes * scale.reshape([-1] + [1] * (codes.ndim - 1))
    model = models.with_constants(cnn.model, **rounded)
    for tensor in tensors:
        pair = [f"{tensor}_scale", f"{tensor}_zero_point"]
        model.graph.initializer.extend(numpy_helper.from_array(given[name], name) for name in pair)
        for node in model.graph.node:
            node.output[:] = [f"{name}_exact" if name == tensor else name for name in node.output]
        model.graph.node.append(
            onnx.helper.make_node("QuantizeLinear", [f"{tensor}_exact", *pair], [f"{tensor}_codes"])
        )
        model.graph.node.append(
            onnx.helper.make_node("DequantizeLinear", [f"{tensor}_codes", *pair], [tensor])
        )
    return model


def test_impact_is_the_outputs_error_with_one_layer_quantized(compare, cnn, stretched):
    result = compare(cnn.path, stretched, *cnn.data, "--impact")
    assert result["impact_samples"] == len(cnn.samples)
    rows = models.by_tensor(result["layers"])
    for layer in ("stem", "left", "right"):
        conv = next(node for node in cnn.model.graph.node if node.name == rows[layer]["node"])
        alone = quantized_at(cnn, onnx.load(stretched), [layer], conv.input[1:])
        assert rows[layer]["impact"]["sqnr_db"] == pytest.approx(sqnr_db(cnn, alone), abs=0.2)


def test_by_default_impact_is_measured_on_a_few_samples(compare, cnn):
    result = compare(
        cnn.path,
        cnn.quantize("sound", per_channel=True, activation_type=QuantType.QInt16),
        *cnn.data,
    )
    assert result["findings"] == []
    assert result["impact_samples"] == 4
    assert all(row["impact"]["sqnr_db"] > 30 for row in result["layers"])


def test_the_ladder_shows_the_stage_at_which_accuracy_goes(compare, cnn, analysis):
    rungs = {rung["stage"]: rung["sqnr_db"] for rung in analysis["ladder"]}
    assert list(rungs) == [
        "float",
        "prepared",
        "weights",
        "activations",
        "both",
        "target",
        "device",
    ]
    assert rungs["prepared"] > 100
    assert rungs["weights"] > 35 > 20 > rungs["activations"]
    assert rungs["both"] == pytest.approx(analysis["findings"][0]["proof"]["before_db"])
    assert rungs["target"] is rungs["device"] is None

    coarse = cnn.quantize("int4", weight_type=QuantType.QInt4)
    rungs = {
        rung["stage"]: rung["sqnr_db"]
        for rung in compare(cnn.path, coarse, *cnn.data, "--fusion", "on")["ladder"]
    }
    assert rungs["activations"] > 30 > 25 > rungs["weights"]
    assert rungs["device"] == pytest.approx(rungs["both"], abs=2)


def test_the_ladder_tells_of_a_graph_that_is_not_the_references(compare, cnn):
    model = onnx.load(cnn.quantize("to_rewire"))
    next(
        node for node in model.graph.node if node.op_type == "GlobalAveragePool"
    ).op_type = "GlobalMaxPool"
    result = compare(cnn.path, cnn.save("rewired", model), *cnn.data)
    assert result["ladder"][1]["sqnr_db"] < 20
    assert any("every quantizer off" in note for note in result["provenance"]["notes"])


SLIPS = {
    "BGR against RGB": lambda x: x[:, ::-1],
    "NHWC against NCHW": lambda x: x.transpose(0, 2, 3, 1).reshape(x.shape),
    "multiplied by 255": lambda x: x * 255,
    "resized": lambda x: np.roll(x, 1, axis=3),
}


@pytest.mark.parametrize("transform", SLIPS)
def test_the_transform_of_a_dumps_input_is_named(compare, cnn, demo, tmp_path, transform):
    photo = Image.open(sorted((demo / "images").iterdir())[0]).convert("L").resize((16, 16))
    grey = np.float32(photo) / 255
    image = np.stack([grey, grey.T, 1 - grey[::-1]])[None]
    np.save(tmp_path / "input.npy", image)
    values = {"image": np.ascontiguousarray(SLIPS[transform](image))}
    names = [node.output[0] for node in cnn.model.graph.node]
    values |= {name: each[0] for name, each in oracle.run(cnn.model, [values], names).items()}
    np.savez(tmp_path / "dump.npz", **values)
    [finding] = compare(cnn.path, tmp_path / "dump.npz", "--data", tmp_path / "input.npy")[
        "findings"
    ]
    assert finding["cause"] == "input-mismatch"
    assert transform in finding["summary"]


def test_preprocessing_for_one_side_is_held_against_the_others(compare, demo):
    pair = demo / "float.onnx", demo / "float.onnx", "--data", demo / "images"
    [finding] = compare(*pair, "--std", "candidate:255")["findings"]
    assert finding["cause"] == "input-mismatch"
    assert "divided by 255" in finding["summary"]
    assert finding["proof"]["after_db"] > finding["proof"]["before_db"] + 3


def test_the_labels_show_what_both_models_get_wrong(compare, quantize, test_data):
    corpus = test_data / "corpus"
    pair = corpus / "derived/squeezenet_fp32.onnx", corpus / "derived/squeezenet_qdq.onnx"
    photos = corpus / "imagenet300"
    data = (
        "--data",
        photos,
        "--labels",
        photos / "labels.txt",
        "--preprocess",
        "crop",
        "--samples",
        200,
        "--mean",
        "104,117,123",
    )
    [finding] = compare(*pair, *data)["findings"]
    assert finding["cause"] == "input-mismatch"
    assert "BGR against RGB" in finding["summary"]
    assert finding["remedy"]["args"][:2] == ["--color", "bgr"]
    fixed = quantize(pair[0], *data, *finding["remedy"]["args"], "--no-diagnosis").analysis
    assert fixed["outputs"][0]["sqnr_db"] == pytest.approx(finding["proof"]["after_db"], abs=0.5)


def test_the_labels_show_arrays_that_are_255_times_too_small(compare, demo, tmp_path):
    labels = dict(line.split() for line in (demo / "labels.txt").read_text().splitlines())
    images = np.float32([Image.open(demo / "images" / name) for name in labels])
    shape = [
        dim.dim_value or 1
        for dim in onnx.load(demo / "float.onnx").graph.input[0].type.tensor_type.shape.dim
    ]
    np.save(tmp_path / "small.npy", images.reshape(-1, *shape) / 255)
    (tmp_path / "labels.txt").write_text("\n".join(labels.values()))
    data = "--data", tmp_path / "small.npy", "--labels", tmp_path / "labels.txt"
    [finding] = compare(demo / "float.onnx", demo / "quantized.onnx", *data)["findings"]
    assert "multiplied by 255" in finding["summary"]


def test_a_stream_is_diagnosed_step_by_step(compare, tmp_path, rng):
    model = models.parse(
        """cell (float[1, 8] x, float[1, 8] state) => (float[1, 8] next) {
            kept = Mul(state, decay) drive = MatMul(x, w) next = Add(kept, drive)
        }""",
        decay=0.9,
        w=rng.normal(size=(8, 8)),
    )
    steps = np.float32(rng.normal(size=(40, 1, 8)))
    np.save(tmp_path / "x.npy", steps)
    source = models.save(model, tmp_path / "float.onnx")
    at_rest = [{"x": x, "state": np.float32(0.01 * x)} for x in steps]
    quantized = models.quantize(source, tmp_path / "q.onnx", at_rest)
    result = compare(
        source, quantized, "--data", f"x={tmp_path / 'x.npy'}", "--state", "next=state"
    )
    assert "state" in result["findings"][0]["tensors"]
    assert (
        result["findings"][0]["proof"]["after_db"] > result["findings"][0]["proof"]["before_db"] + 3
    )


def read_case(folder):
    model = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(model, full_check=True)

    def tensor(name):
        return numpy_helper.to_array(onnx.load_tensor(folder / f"{name}.pb"))

    inputs = {
        each.name: tensor(f"test_data_set_0/input_{i}") for i, each in enumerate(model.graph.input)
    }
    [(expected,)] = oracle.run(model, [inputs]).values()
    np.testing.assert_allclose(tensor("test_data_set_0/output_0"), expected, atol=1e-5)
    return model, expected, tensor("candidate_output"), tensor("reference_output")


def test_a_reproducer_is_one_layer_of_the_candidate(compare, cnn, stretched, tmp_path):
    compare(cnn.path, stretched, *cnn.data, "--reproducer", "left", "-o", tmp_path)
    model, expected, candidate, reference = read_case(tmp_path / "reproducer")
    assert [node.op_type for node in model.graph.node].count("Conv") == 1
    assert model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.INT8
    np.testing.assert_allclose(candidate, expected, atol=1e-5)
    in_float = oracle.run(cnn.model, cnn.samples, ["left"])["left"]
    assert min(np.abs(each - reference).max() for each in in_float) < 1e-4


@pytest.mark.parametrize("reference", ["float", "int8"])
def test_a_reproducer_holds_a_devices_inputs_and_its_wrong_result(
    compare, npu, rng, tmp_path, reference
):
    np.savez(tmp_path / "dump.npz", **npu.run(faults={"left": device.noise(rng)}))
    sides = getattr(npu, reference), tmp_path / "dump.npz", *npu.data
    layer = compare(*sides)["first_divergence"]
    compare(*sides, "--reproducer", layer, "-o", tmp_path / "out")
    model, expected, candidate, exact = read_case(tmp_path / "out/reproducer")
    assert [node.op_type for node in model.graph.node].count("Conv") == 1
    assert oracle.sqnr_db(exact, expected) > 25 > 5 > oracle.sqnr_db(expected, candidate)


def test_mistakes_are_explained(refusal, quantize_refusal, quantize, cnn, stretched, tmp_path):
    assert "The nearest is 'left'" in refusal(
        cnn.path, stretched, "--reproducer", "lefd", "-o", tmp_path / "out"
    )
    assert "requires" in refusal(cnn.path, stretched, "--reproducer", "left")
    amend = cnn.path, "--amend", stretched
    assert "no such remedy" in quantize_refusal(*amend, "--remedy", "magic")
    assert "The nearest is 'left'" in quantize_refusal(*amend, "--remedy", "float=lefd")
    assert "Add --data" in quantize_refusal(*amend, "--remedy", "ranges")
    assert "Add --target" in quantize_refusal(*amend, "--remedy", "settle")
    assert "cannot run" in quantize_refusal(*amend, "--remedy", "16-bit", "--target", "dpu")
    assert "not quantized" in quantize_refusal(cnn.path, "--amend", cnn.path)
    assert "24 samples" in quantize_refusal(*amend, *cnn.data, "--set-aside", 24)
    assert "No effect" in quantize(*amend, *cnn.data, "--method", "kl").warnings
