"""`quantscope audit`, and `--target` in the other commands."""

import csv
import json

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantFormat, QuantType

import models
import oracle
from coded_layers import Coded, Layer, product, random_codes, result

TARGETS = [
    "dpu",
    "onnx",
    "qnn-htp",
    "spacemit",
    "tflite",
    "tflite-single",
    "tidl-asymmetric",
    "tidl-pow2",
    "tidl-symmetric",
    "x86-avx2",
]


@pytest.fixture(scope="module")
def twin(cnn):
    return cnn.quantize("audited", per_channel=True)


@pytest.fixture
def audit_layer(audit, tmp_path):
    def run(layer, target, *flags):
        return audit(
            models.save(layer.model(), tmp_path / "layer.onnx"), "--target", target, *flags
        )

    return run


def change(analysis, role):
    (entry,) = (each for each in analysis["audit"] if each["role"] == role)
    return entry


def kinds(analysis):
    return [each["kind"] for each in analysis["target"]["obstacles"]]


def convolution(input_scale, weight_scale, output, bias=None, largest=127):
    x = Coded(np.zeros((1, 4, 3, 3), np.int8), input_scale)
    w = Coded(np.int8([largest, -50, 3, 77]).reshape(1, 4, 1, 1), weight_scale)
    return product("Conv", x, w, bias, output)


def test_a_relu6_makes_tidl_round_the_weights_again(audit_layer):
    layer = convolution(1 / 32, 0.7 / 127, result(6 / 256, 0, np.uint8))
    layer.clamp = (0, 6)
    analysis = audit_layer(layer, "tidl-symmetric")
    (entry,) = analysis["audit"]
    assert 1 / entry["target_scale"] == pytest.approx(170.667, abs=1e-3)
    assert entry["rule"].endswith(
        "ReLU6 fixes the output scale and only a shift is available: "
        "weight scale 182.9 → 170.7, weights rounded again"
    )
    assert "prequantized_model=1, quantization_scale_type=0" in analysis["target"]["options"]


def test_tidl_gives_the_scales_in_tis_documentation(audit_layer):
    layer = convolution(1, 0.00886716694 / 127, result(4.0966 / 255, 0, np.uint8))
    analysis = audit_layer(layer, "tidl-symmetric")
    assert 1 / change(analysis, "weight")["target_scale"] == pytest.approx(14435.275, abs=2e-3)
    assert 1 / change(analysis, "activation")["target_scale"] == pytest.approx(56.3878, abs=1e-4)


def test_tidl_gives_up_weight_bits_for_a_large_bias(audit_layer):
    layer = convolution(1 / 32, 1 / 127, result(0.25), bias=[16 * 32 * 127])
    entry = change(audit_layer(layer, "tidl-symmetric"), "weight")
    assert "the bias would saturate" in entry["rule"]
    assert 1 / entry["target_scale"] == pytest.approx(2**14 / (16 * 32))


def test_a_dpu_moves_a_position_whose_shift_is_out_of_range(audit_layer):
    entry = change(audit_layer(convolution(2.0**-10, 2.0**-12, result(0.25)), "dpu"), "weight")
    assert "shift_cut would be 20, outside 0 to 16" in entry["rule"]
    assert entry["target_scale"] == 2.0**-8


def test_a_users_target_has_its_own_bias_and_accumulator(audit_layer, tmp_path):
    chip = {"name": "mine", "bias": {"bits": 12}, "arithmetic": {"accumulator_bits": 15}}
    (tmp_path / "chip.json").write_text(json.dumps(chip))
    analysis = audit_layer(convolution(0.1, 0.01, result(1), [5000]), tmp_path / "chip.json")
    assert analysis["target"]["name"] == "mine"
    assert "has 12 bits and needs 14, so it saturates" in change(analysis, "bias")["rule"]
    # 2047 + 127 · 207 + 128 · 50 is above 2^15.
    assert (
        "it has 15 bits, and the worst input needs 17"
        in analysis["target"]["obstacles"][0]["summary"]
    )


def test_x86_names_the_weights_that_can_saturate(audit, audit_layer, rng, tmp_path):
    x, w = Coded(random_codes(rng, (4, 8), np.uint8), 0.1), Coded(np.full((8, 3), 65, np.int8), 0.1)
    fixed = tmp_path / "fixed.onnx"
    assert kinds(
        audit_layer(product("MatMul", x, w, None, result(9)), "x86-avx2", "--fix", fixed)
    ) == ["saturation"]
    assert kinds(audit(fixed, "--target", "x86-avx2")) == []
    w.codes -= 1
    assert kinds(audit_layer(product("MatMul", x, w, None, result(9)), "x86-avx2")) == []


def test_x86_gets_unsigned_activations(audit, quantize, cnn, twin):
    assert "worst case" in " ".join(audit(twin, "--target", "x86-avx2")["warnings"])
    written = quantize(cnn.path, *cnn.data, "--target", "x86-avx2")
    assert written.encoding("image")[1].dtype == np.uint8
    assert "worst case" not in written.warnings


def test_nodes_beyond_the_chip_are_named(audit_layer, rng):
    x = Coded(random_codes(rng, (1, 2, 20, 20)), 0.5)
    wide = product(
        "Conv", x, Coded(random_codes(rng, (2, 2, 9, 9)), 0.5), None, result(64), strides=[2, 2]
    )
    (obstacle,) = audit_layer(wide, "tidl-symmetric")["target"]["obstacles"]
    assert (obstacle["kind"], obstacle["node"]) == ("cpu", "layer")
    assert "its kernel is 9×9, and must be 7 at most at stride 2" in obstacle["summary"]
    assert kinds(audit_layer(wide, "dpu")) == []

    analysis = audit_layer(Layer("Erf", [x], result(1 / 128)), "dpu")
    assert (kinds(analysis), analysis["target"]["runtime_nodes"]) == (["cpu"], ["layer"])


def test_the_standard_changes_nothing(audit, twin, cnn):
    analysis = audit(twin, *cnn.data)
    assert (analysis["target"]["name"], analysis["audit"]) == ("onnx", [])
    assert analysis["target"]["target_db"] == pytest.approx(analysis["target"]["model_db"], abs=1)


FORMS = {
    "qdq": {"per_channel": True},
    "uint8": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
    "qoperator": {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8},
    "16-bit": {"activation_type": QuantType.QInt16},
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("form", FORMS)
def test_a_fixed_model_is_kept_as_it_is(audit, cnn, tmp_path, form, target):
    given, fixed = cnn.quantize(f"audited_{form}", **FORMS[form]), tmp_path / "fixed.onnx"
    analysis = audit(given, "--target", target, *cnn.data, "--fix", fixed)
    assert audit(fixed, "--target", target)["audit"] == []
    # To rule out saturation, weights give up as much as a bit.
    loss = analysis["target"]["target_db"] - analysis["target"]["fixed_db"]
    assert loss < (3 if target == "x86-avx2" else 1.5)
    assert ("less accurate" in " ".join(analysis["warnings"])) == (loss > 1)
    onnx.checker.check_model(fixed, full_check=True)
    assert not any(
        "_quantized_quantized" in each.name for each in onnx.load(fixed).graph.initializer
    )
    expected, actual = (
        oracle.run(each, cnn.samples)["logits"] for each in (cnn.model, onnx.load(fixed))
    )
    assert oracle.sqnr_db(expected, actual) > 15


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("network", ["cnn", "encoder"])
def test_quantize_writes_what_the_target_keeps(audit, quantize, request, network, target):
    bench = request.getfixturevalue(network)
    written = quantize(bench.path, *bench.data, "--target", target)
    analysis = audit(written.path, "--target", target)
    assert analysis["audit"] == []
    assert not {"overflow", "saturation", "shift"} & set(kinds(analysis))
    assert written.sqnr_db(bench.model, bench.samples) > 15


def test_the_costliest_change_is_the_one_that_was_planted(audit, cnn):
    # One large channel takes the others' codes once all share a scale. The next layer undoes it.
    weights, gain = models.constants(cnn.model), np.float32([300] + [1] * 15)
    uneven = models.with_constants(
        cnn.model,
        spread_w=weights["spread_w"] * gain.reshape(-1, 1, 1, 1),
        spread_b=weights["spread_b"] - 1e4 * (gain > 1),
    )
    given = cnn.quantize("uneven_twin", cnn.save("uneven", uneven), per_channel=True)
    analysis = audit(given, "--target", "tidl-symmetric", *cnn.data, "--wide", "spread_raw_node")
    costliest = max(analysis["audit"], key=lambda entry: entry["cost_db"] or 0)
    assert costliest["tensor"].startswith("spread_w")
    run = analysis["target"]
    assert run["model_db"] - run["target_db"] > 10
    assert run["target_db"] == pytest.approx(analysis["outputs"][0]["sqnr_db"], abs=0.01)
    asymmetric, unpinned, wide = run["alternatives"]
    assert "quantization_scale_type=4" in asymmetric["options"]
    assert "TDA4VM" in asymmetric["caveat"]
    assert unpinned["options"] == "isOutMaxSat=0"
    assert wide["options"] == "output_feature_16bit_names_list=spread"
    assert min(asymmetric["sqnr_db"], wide["sqnr_db"]) > run["target_db"] + 5


def test_compare_and_dump_run_the_same_chip(quantscope, compare, cnn, twin, tmp_path):
    flags = (*cnn.data, "--samples", 1, "--target", "tidl-pow2")
    analysis = compare(cnn.path, twin, *flags)
    assert analysis["audit"]
    assert quantscope("dump", twin, *flags, "-o", tmp_path).returncode == 0
    expected = oracle.run(cnn.model, cnn.samples[:1])["logits"][0]
    sqnr_db = oracle.sqnr_db(expected, np.load(tmp_path / "logits.npy"))
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(sqnr_db, abs=0.01)
    assert sqnr_db < compare(cnn.path, twin, *flags[:-2])["outputs"][0]["sqnr_db"] - 1


def test_golden_files_hold_the_dpus_codes(quantscope, rng, tmp_path):
    x, w = (
        Coded(random_codes(rng, (1, 3, 8, 8)), 1 / 16),
        Coded(random_codes(rng, (5, 3, 1, 1)) // 32, 1 / 4),
    )
    layer = product("Conv", x, w, None, result(1 / 16))
    np.save(tmp_path / "x.npy", x.values)
    path, golden = models.save(layer.model(), tmp_path / "layer.onnx"), tmp_path / "golden"
    done = quantscope(
        "dump",
        path,
        "--data",
        tmp_path / "x.npy",
        "--target",
        "dpu",
        "--format",
        "dnndk",
        "-o",
        golden,
    )
    assert done.returncode == 0, done.stderr
    ties_up = layer.saturated((layer.sums() + 2) >> 2).transpose(0, 2, 3, 1)
    written = np.fromfile(golden / "dump_results_0/layer_aquant_int8.bin", np.int8)
    np.testing.assert_array_equal(written, ties_up.reshape(-1))


def test_the_reports_hold_the_audit(quantscope, audit, twin, tmp_path):
    changes = audit(twin, "--target", "dpu", "-o", tmp_path)["audit"]
    rows = csv.DictReader((tmp_path / "audit.csv").open())
    assert [(row["tensor"], row["rule"]) for row in rows] == [
        (row["tensor"], row["rule"]) for row in changes
    ]
    reopened = quantscope("report", tmp_path / "analysis.qscope", "--json")
    assert json.loads(reopened.stdout)["audit"] == changes


@pytest.mark.parametrize(
    ("chip", "cause"),
    [
        ({"extends": "dpv"}, "'dpu'"),
        ({"operators": ["vendor:Decode", "Convv"]}, "The nearest is 'Conv'"),
        ({"arithmetic": {"acumulator_bits": 20}}, "accumulator_bits"),
        ({"arithmetic": {"multiplier_bits": 1}}, "a shift alone cannot"),
        ({"arithmetic": {"rounding": "half-up"}}, "no effect on a float multiplier"),
        ({"weights": {"types": ["int7"]}}, "no type 'int7'"),
    ],
)
def test_a_faulty_target_is_refused(quantscope, twin, tmp_path, chip, cause):
    (tmp_path / "chip.json").write_text(json.dumps(chip))
    done = quantscope("audit", twin, "--target", tmp_path / "chip.json")
    assert done.returncode == 2
    assert cause in done.stderr


def test_what_cannot_be_done_is_refused(quantscope, cnn, twin):
    for arguments, cause in [
        (("audit", twin, "--target", "tidl-symetric"), "The nearest is 'tidl-symmetric'"),
        (("audit", twin, "--target", "tidl"), "The nearest is 'tidl-"),
        (("audit", cnn.path, "--target", "dpu"), "no scales"),
        (("audit", twin, "--target", "tflite", "--wide", "stem"), "no samples"),
        (("audit", twin, "--target", "dpu", *cnn.data, "--wide", "stem"), "no 16-bit"),
        (("audit", twin, "--fix", twin), str(twin)),
        (("compare", cnn.path, twin, "--target", "dpu", "--fusion", "on"), "one of the two"),
        (
            ("quantize", cnn.path, "--target", "dpu", "--weights", "int4", "-o", twin),
            "no such type",
        ),
    ]:
        done = quantscope(*arguments)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_an_audit_says_why_it_is_broken_at_a_high_sqnr(audit, bench, rng):
    """With one scale for all columns, the smallest one's weights are all rounded to 0."""
    weights = rng.normal(size=(16, 8)) * [1e-4, *[1] * 7]
    graph = "g (float[1, 4, 16] x) => (float[1, 4, 8] y) { y = MatMul(x, w) }"
    uneven = bench(models.parse(graph, w=weights), rng.random((24, 1, 4, 16)))
    twin = uneven.quantize("twin", per_channel=True)
    analysis = audit(twin, "--target", "tidl-symmetric", *uneven.data)
    assert analysis["outputs"][0]["sqnr_db"] > 25
    assert analysis["verdict"]["status"] == "broken"
    assert "index 0 on axis 2 of output 'y' has collapsed" in analysis["verdict"]["summary"]
