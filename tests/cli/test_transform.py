"""`transform` as a command: configs, refusals and verification, and passes within `quantize`."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from transforming import Transformed, feed_for, outputs, parse, worst_db

MODEL = """G (float[N, 2, 24, 24] x) => (float[N, 3, 1, 1] y) {
    w = ?[3, 2, 1, 1] g = ?[3] v = +[3]
    c = Conv(x, w) n = BatchNormalization(c, g, g, g, v) r = Clip<min = 0.0, max = 6.0>(n)
    y = ReduceMean<axes = [2, 3]>(r) }"""
ENDS = "input_model_path: in.onnx\noutput_model_path: made/out.onnx\n"
TO_POOL = "onnx_convert_reduce_mean_to_global_avg_pool"
POOL_FIRST = f"""
  {TO_POOL}:
    convert_reduce_mean_to_global_avg_pool: true
  onnx_split_large_kernel_pool: {{split_large_kernel_pool: yes}}
"""


@pytest.fixture
def model(tmp_path):
    made = parse(MODEL, opset=10, ir=6)
    onnx.save(made, tmp_path / "in.onnx")
    return made


@pytest.fixture
def run_config(quantscope, tmp_path, model):
    def run(text, *flags, encoding="utf-8"):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return quantscope("transform", "config.yaml", "--quiet", *flags, cwd=tmp_path)

    return run


@pytest.fixture
def configured(run_config, tmp_path, model):
    def run(text, *flags, **options):
        result = run_config(text, "--json", *flags, **options)
        assert result.returncode == 0, result.stderr
        return Transformed(model, tmp_path / "made/out.onnx", result.stdout)

    return run


def test_passes_run_in_the_order_written(configured):
    assert configured(ENDS + "passes:" + POOL_FIRST).ops[-2:] == [
        "AveragePool",
        "GlobalAveragePool",
    ]
    _, first, option, second, _ = POOL_FIRST.split("\n")
    late = configured(ENDS + "\n".join(["passes:", second, first, option]))
    assert [(each["name"], each["changed"]) for each in late.report["passes"]] == [
        ("onnx_split_large_kernel_pool", 0),
        (TO_POOL, 1),
    ]


def test_the_explicit_form_in_json_and_inline(configured, quantscope, tmp_path):
    config = {
        "input_model_config": {"model_type": "onnx", "input_model_path": "in.onnx"},
        "passes": {"onnx_fold_batch_norm": {"fold_batch_norm": True}},
        "output_model_path": "made/out.onnx",
        "engine": {"output_dir": "unused"},
    }
    configured(json.dumps(config, indent="\t")).assert_same(changed=1)
    inline = quantscope("transform", json.dumps(config), "-o", "other.onnx", cwd=tmp_path)
    assert "folded 1 BatchNormalization node ('n')" in inline.stdout
    assert (tmp_path / "other.onnx").read_bytes() == (tmp_path / "made/out.onnx").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(configured, encoding):
    text = (ENDS + "passes:" + POOL_FIRST).replace("\n", "  \r\n")
    configured(text, encoding=encoding).assert_same(changed=1)


def test_anchors_and_keys_without_effect(configured):
    text = "on: &on {fold_batch_norm: true}\npasses:\n  onnx_fold_batch_norm:\n    <<: *on\n"
    result = configured(ENDS + text)
    result.assert_same(changed=1)
    assert "key 'on' has no effect" in result.warnings


def test_a_flag_that_is_false_and_no_passes_at_all(configured):
    off = configured(ENDS + "passes: {onnx_simplify: {simplify: false}}")
    off.assert_left("its option 'simplify' is false")
    assert configured(ENDS + "passes: {}").decibels() == 200
    configured(ENDS + "passes: {onnx_cross_layer_equalization: {}}").assert_left("no two Conv")


@pytest.mark.parametrize(
    ("passes", "message"),
    [
        ("{onnx_simplify: {}}", "onnx_simplify lacks its option 'simplify'"),
        ("\n  onnx_fuse_gelu:", "'fuse_gelu: true'"),
        ("{onnx_convert_opset_version: {}}", "lacks its option 'target_opset_version'"),
        (
            "{onnx_simplify: {simplify: true, simplify_options: {}}}",
            "The nearest is 'simplify_Options'",
        ),
        (
            "{onnx_simplify: {simplify: 'true'}}",
            "passes.onnx_simplify.simplify: the text 'true' is not",
        ),
        ("{onnx_simplify: true}", "is not a map"),
        ("{onnx_simplfy: {}}", "'onnx_simplfy' is not registered. The nearest is 'onnx_simplify'"),
        ("{pytorch_remove_dropout: {}}", "is not an ONNX pass"),
        (
            "{onnx_xint8_simulate: {xint8_simulate: true}}",
            "it is a float model, and onnx_xint8_simulate",
        ),
        ("{onnx_copy_bias_init: {shared_bias_op_types: [conv]}}", "Write 'Conv'"),
        ("{onnx_simplify: {simplify: true}, onnx_simplify: {}}", "given twice"),
        ("[onnx_simplify]", "a list is not a map"),
        ("{onnx_simplify: {simplify: true}", "not valid YAML or JSON at line"),
        ("&loop {onnx_simplify: *loop}", "Check its anchors"),
    ],
)
def test_a_bad_pass_is_explained_before_anything_runs(run_config, tmp_path, passes, message):
    result = run_config(f"{ENDS}passes: {passes}")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input_model_path: in.onnx\npasses: {}", "'output_model_path' is missing"),
        ("output_model_path: a.onnx\npasses: {}", "'input_model_path' is missing"),
        ("input_model_path: in.onnx\noutput_model_path: ./in.onnx\npasses: {}", "it is an input"),
        ("input_model_config: {model_type: pytorch}\npasses: {}", "only ONNX models"),
        (ENDS + "preprocess_passes: {}", "quantize --passes"),
        ("just words", "not a ShapeShifter config"),
    ],
)
def test_a_bad_config_is_explained(run_config, text, message):
    result = run_config(text)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_bad_flags_are_explained(transform, model):
    assert "no pass is given" in transform.refusal(model)
    assert "The nearest is 'xint8'" in transform.refusal(model, "xint")
    assert "'true' is not key=value" in transform.refusal(model, "simplify:true")
    assert "missing.npy" in transform.refusal(model, "simplify", flags=["--data", "missing.npy"])


def test_the_list_has_every_pass_and_the_manual_has_every_option(quantscope):
    listed = json.loads(quantscope("transform", "--list", "--json").stdout)
    assert [each["for"] for each in listed["passes"]] == ["float"] * 22 + ["qdq"] * 10
    assert (len(listed["templates"]["a16w8"]), len(listed["templates"]["xint8"])) == (10, 14)
    printed = quantscope("transform", "--list").stdout
    manual = (Path(__file__).parents[2] / "docs/transform.md").read_text()
    for each in listed["passes"]:
        assert each["name"] in printed
        for word in (each["name"].removeprefix("onnx_"), *each["options"]):
            assert f"`{word}" in manual


def test_a_gate_holds_a_change_on_purpose_in_check(transform, model, data):
    flags = [*data[1:], "--fail-if", "sqnr_db<80"]
    assert transform.start(model, ["fold_batch_norm"], flags).returncode == 0
    np.save(data[2], 9 * np.load(data[2]))
    assert transform.start(model, ["convert_clip_to_relu"], flags).returncode == 1
    assert transform.target.exists()


def test_external_data_and_descriptions_come_through(quantscope, tmp_path, model):
    model.doc_string, model.model_version = "what it is for", 7
    onnx.helper.set_model_props(model, {"classes": "a,b,c"})
    feed = feed_for(model)
    expected = outputs(model, feed)
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, size_threshold=0)
    out = tmp_path / "elsewhere/out.onnx"
    assert (
        quantscope("transform", tmp_path / "in.onnx", "--pass", "xint8", "-o", out).returncode == 0
    )
    made = onnx.load(out)
    assert (made.doc_string, made.model_version, made.graph.name) == ("what it is for", 7, "G")
    assert made.metadata_props == model.metadata_props
    assert worst_db(expected, outputs(made, feed)) > 100


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("r = RandomUniform<shape = [64]>() s = ReduceMax(i) y = Mul(r, s)", "random operators"),
        ("y = Sub(i, i)", "no output has a finite value but 0"),
        ("c = custom.Mystery(k) y = Add(c, i)", "lacks an operator of its input"),
        ("y = Reshape(i, five)", "does not run on random inputs"),
    ],
)
def test_what_cannot_be_verified_says_so(transform, nodes, reason):
    text = f"G (float[N] x) => (float[M] y) {{ i = Identity(x) {nodes} }}"
    opset = 10 if "Random" in nodes else 17  # from 11 on, both sides draw the same numbers
    result = transform(parse(text, opset=opset, k=1.0, five=[5]), "simplify")
    assert result.last["changed"] > 0
    assert "unverified" in result.last["summary"]
    assert reason in result.warnings


def test_noise_in_the_graph_does_not_keep_a_pass_from_being_verified(transform):
    text = (
        "G (float[8] x) => (float[8] y) { i = Identity(x) n = RandomNormalLike(x) y = Add(n, i) }"
    )
    result = transform(parse(text), "simplify")
    assert (result.last["changed"], result.last["sqnr_db"]) == (1, 200)


def test_a_sigmoid_that_flattens_the_outputs_does_not_blind_the_verification(transform):
    text = """G (float[1, 4] x) => (float[4, 1] y) { w = ?[4, 4]
        a = Gemm(x, w) b = Sub(a, far) s = Sigmoid(b) y = Transpose(s) }"""
    result = transform(parse(text, far=500.0), "simplify")
    assert "before the last Sigmoid" in result.last["summary"]
    assert result.last["sqnr_db"] > 100


@pytest.fixture
def data(tmp_path, model, rng):
    np.save(tmp_path / "x.npy", np.float32(rng.normal(size=(6, 1, 2, 24, 24))))
    return tmp_path / "in.onnx", "--data", tmp_path / "x.npy"


def quantized(quantscope, tmp_path, model, *flags):
    result = quantscope("quantize", *flags, "-o", "q.onnx", "--json", "--quiet", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    return Transformed(model, tmp_path / "q.onnx", result.stdout)


def test_quantize_takes_a_template(quantscope, tmp_path, model, data):
    result = quantized(quantscope, tmp_path, model, *data, "--passes", "XINT8")
    assert {"AveragePool", "GlobalAveragePool", "QuantizeLinear"} <= set(result.ops)
    assert result.model.opset_import[0].version == 21
    assert result.report["passes"][0]["name"] == "onnx_convert_opset_version"
    assert result.decibels({"x": np.load(data[2])[0]}) > 25


@pytest.mark.parametrize("form", ["--passes", "-c", "json", "flags"])
def test_quantize_runs_passes_before_and_after(quantscope, tmp_path, model, data, form):
    after = "postprocess_passes: {onnx_xint8_simulate: {xint8_simulate: true}}"
    text = f"preprocess_passes:{POOL_FIRST}{after}\npreprocessed_model_path: pre/model.onnx"
    (tmp_path / "passes.yaml").write_text(text)
    names = [TO_POOL, "onnx_split_large_kernel_pool"]
    config = {
        "model_parameters": {"onnx_model": "in.onnx"},
        "preprocess_passes": {name: {name.removeprefix("onnx_"): True} for name in names},
        "postprocess_passes": {"onnx_xint8_simulate": {"xint8_simulate": True}},
    }
    (tmp_path / "xslim.json").write_text(json.dumps(config))
    flags = {
        "json": ["-c", "xslim.json"],
        "flags": [
            *(f"--preprocess-pass={name}" for name in names),
            "--postprocess-pass=xint8_simulate",
        ],
    }.get(form, [form, "passes.yaml"])
    result = quantized(quantscope, tmp_path, model, *data, "--power-of-two", *flags)
    steps = [each["name"] for each in result.report["passes"]]
    assert (steps[:2], steps[-1]) == (names, "onnx_xint8_simulate")
    # The passes take the place of the usual simplification.
    assert "BatchNormalization" in result.ops
    assert [result.operand("Mul", 1, index) for index in (0, 1)] == [1, 0.984375]
    if form in ("--passes", "-c"):
        assert onnx.load(tmp_path / "pre/model.onnx").graph.node[-2].op_type == "AveragePool"


def test_quantize_calibrates_a_model_whose_ends_the_passes_change(
    quantscope, tmp_path, model, data
):
    x = np.load(data[2])
    np.save(data[2], x.transpose(0, 1, 3, 4, 2))
    flags = ["--preprocess-pass", "convert_nchw_to_nhwc:convert_nchw_to_nhwc=x"]
    result = quantized(quantscope, tmp_path, model, *data, *flags)
    assert (
        worst_db(outputs(model, {"x": x[0]}), outputs(result.model, {"x": np.load(data[2])[0]}))
        > 25
    )


def test_quantize_refuses_statistics_from_before_a_pass(
    quantscope, tmp_path, model, data, quantize_refusal
):
    quantized(quantscope, tmp_path, model, *data)
    flags = ["--statistics", tmp_path / "q.qstats", "--preprocess-pass", "fold_batch_norm"]
    assert "another model" in quantize_refusal(*data, *flags)
    assert "no such template" in quantize_refusal(*data, "--passes", "a4w4")
    assert "float model" in quantize_refusal(*data, "--fp16", "--postprocess-pass", "xint8_adjust")


def test_quantize_measures_before_a_pass_that_renames_the_outputs(
    quantscope, tmp_path, model, data
):
    flags = ["--postprocess-pass", "convert_nchw_to_nhwc", "--fail-if", "sqnr_db<20"]
    result = quantized(quantscope, tmp_path, model, *data, *flags)
    assert result.model.graph.output[0].name == "y_transpose_DequantizeLinear"
    assert result.report["outputs"][0]["sqnr_db"] > 30


def test_codes_that_round_the_other_way_are_no_failure(transform):
    # 7x / 3 and x * (7 / 3) differ by a step of float32, and the samples lie between two codes.
    text = """G (float[64, 1] x) => (float[64, 1] y) { a = MatMul(x, w) b = Div(a, w2)
        q = QuantizeLinear(b, s) y = DequantizeLinear(q, s) }"""
    path = transform.source.with_name("ties.npy")
    np.save(path, np.float32((np.arange(64).reshape(64, 1) + 0.5) * 0.3 / 7))
    model = parse(text, w=np.float32([[7]]), w2=3.0, s=0.1)
    result = transform(model, "simplify", flags=["--data", path])
    assert result.last["sqnr_db"] < 60
    assert "by rounding alone" in result.last["summary"]


def test_outputs_that_any_nudge_upsets_leave_a_pass_unverified(transform):
    text = """G (float[64, 1] x) => (float[64, 1] y) {
        a = MatMul(x, w) b = Div(a, three) c = Exp(b) d = Pow(c, three) y = Sin(d) }"""
    result = transform(parse(text, w=np.float32([[20]]), three=3.0), "simplify")
    assert "move as much" in result.warnings
