"""What follows from one plan, one evaluator and one split, checked with ONNX Runtime and NumPy."""

import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from onnxruntime import quantization as ortq

import models
import oracle
from conftest import CLI


def chain(rng, width=32, row_sizes=1):
    weights = {f"w{i}": rng.normal(size=(width, width)) / 4 * row_sizes for i in (1, 2, 3)}
    graph = f"""g (float[1, {width}] x) => (float[1, {width}] features) {{
        a = MatMul(x, w1)
        r1 = Relu(a)
        b = MatMul(r1, w2)
        r2 = Relu(b)
        features = MatMul(r2, w3)
    }}"""
    return models.parse(graph, opset=17, **weights)


@pytest.fixture
def three(bench, rng):
    return bench(chain(rng), rng.normal(size=(200, 1, 32)))


def gap_kinds(analysis):
    return [gap["kind"] for gap in analysis["gaps"]]


def test_a_model_that_saw_every_sample_is_not_called_fine(quantize, three):
    for flags in (["--samples", 20], ["--set-aside", 0]):
        analysis = quantize(three.path, *three.data, *flags).analysis
        assert analysis["outputs"][0]["sqnr_db"] > 30
        assert analysis["verdict"]["status"] == "inconclusive"
        assert gap_kinds(analysis) == ["fitted-samples"]


def test_nothing_is_fitted_to_the_samples_of_the_report(quantize, bench, rng):
    """Each sample is loud in a feature of its own, which only a fit to that sample covers."""
    batch = rng.normal(size=(40, 1, 32)) / 10
    peaks = 2 + np.arange(40) / 8
    batch[np.arange(40), 0, np.arange(40) % 32] = peaks
    loud = bench(chain(rng), batch)
    flags = "--method", "minmax", "--finetune-level", 0, "--set-aside", 39, "--no-diagnosis"
    made = quantize(loud.path, *loud.data, *flags)
    [fitted] = np.flatnonzero(np.isclose(peaks, made.reach("x")[1], atol=0.03))
    others = [sample for i, sample in enumerate(loud.samples) if i != fitted]
    assert made.analysis["samples"] == 39
    assert made.analysis["outputs"][0]["sqnr_db"] == pytest.approx(
        made.sqnr_db(loud.model, others), abs=0.05
    )


def test_enough_samples_leave_a_quarter_for_the_verdict(quantize, three):
    analysis = quantize(three.path, *three.data).analysis
    assert (analysis["verdict"]["status"], analysis["samples"]) == ("fine", 50)


def test_saved_statistics_know_their_samples(quantize, three, tmp_path):
    for flags, gaps in ([[], []], [["--set-aside", 0], ["fitted-samples"]]):
        made = quantize(three.path, *three.data, *flags)
        saved = shutil.copy(made.path.with_suffix(".qstats"), tmp_path / "saved.qstats")
        assert gap_kinds(quantize(three.path, *three.data, "--statistics", saved).analysis) == gaps


def test_seven_bits_for_one_layer_leave_the_others_their_codes(quantize, three, tmp_path):
    def largest_codes(made):
        return [np.abs(made.constants[f"w{i}_quantized"].astype(int)).max() for i in (1, 2, 3)]

    given = shutil.copy(quantize(three.path, *three.data).path, tmp_path / "given.onnx")
    amend = three.path, *three.data, "--amend", given
    both = quantize(*amend, "--remedy", "7-bit=a_node", "--remedy", "round")
    assert largest_codes(both) == [64, 127, 127]
    assert both.sqnr_db(three.model, three.samples) > 30

    shutil.copy(quantize(*amend, "--remedy", "7-bit=a_node").path, given)
    assert largest_codes(quantize(*amend, "--remedy", "round")) == [64, 127, 127]


def test_the_flags_of_two_findings_may_each_name_the_model(quantize, quantscope, three, tmp_path):
    given = three.quantize("given")
    first, second = (("--amend", given, "--remedy", each) for each in ("per-channel", "biases"))
    pasted = quantize(three.path, *three.data, *first, *second).model
    assert pasted == quantize(three.path, *three.data, *first, *second[2:]).model
    output = "-o", tmp_path / "out.onnx"
    refused = quantscope("quantize", three.path, *first, "--amend", three.path, *output)
    assert (refused.returncode, "--amend: At most 1" in refused.stderr) == (2, True)


def test_a_remedy_that_changes_nothing_says_so(quantize, three):
    given = three.quantize("per_channel", per_channel=True)
    remedies = "--remedy", "activation", "--remedy", "float=a_node", "--remedy", "per-channel=x"
    made = quantize(three.path, *three.data, "--amend", given, *remedies)
    assert [each for each in made.analysis["warnings"] if "changes nothing" in each] == [
        "The remedy 'activation' changes nothing in this model.",
        "The remedy 'per-channel=x' changes nothing in this model.",
    ]


@pytest.mark.parametrize(
    ("flags", "in_float", "opset"),
    [
        (["--remedy", "float=a_node"], 1, 17),
        (["--truncate", "r2"], 1, 17),
        (["--opset", 19], 0, 19),
    ],
)
def test_tune_keeps_the_flags_in_its_float16_attempt(
    quantscope, three, tmp_path, flags, in_float, opset
):
    goal = "--goal", "sqnr_db>=58", "--allow", "float16"
    done = quantscope("tune", three.path, *three.data, *goal, *flags, "-o", tmp_path / "t.onnx")
    assert done.returncode == 0, done.stderr
    tuned = onnx.load(tmp_path / "t.onnx")
    types = [each.dtype for each in models.constants(tuned).values() if each.ndim == 2]
    assert (types.count(np.float32), types.count(np.float16)) == (in_float, 3 - in_float)
    assert tuned.opset_import[0].version == opset


def test_a_free_remedy_comes_first_and_each_shows_its_cost(compare, quantscope, bench, rng):
    """No channel is 4 times the median, so none stands out."""
    wide = bench(chain(rng, row_sizes=np.geomspace(1, 12, 32) / 5), rng.normal(size=(64, 1, 32)))
    four_bits = {"weight_type": ortq.QuantType.QInt4, "activation_type": ortq.QuantType.QInt16}
    arguments = wide.path, wide.quantize("per_tensor", **four_bits), *wide.data
    findings = compare(*arguments)["findings"]
    per_channel = next(each for each in findings if "per-channel" in str(each["remedy"]["args"]))
    cost = per_channel["cost"]
    assert cost["free"]
    assert cost["before"]["bytes"] == 3 * 32 * 32 / 2
    # Each channel gets a float32 scale and a 4-bit zero point.
    layers = str(per_channel["remedy"]["args"]).count("per-channel=") or 3
    assert cost["after"]["bytes"] - cost["before"]["bytes"] == layers * 32 * 4.5
    is_free = [each["cost"]["free"] for each in findings]
    assert is_free == sorted(is_free, reverse=True)
    assert (
        "no layer gets more bits, and the model has 1.5 kB"
        in quantscope("compare", *arguments).stdout
    )


def test_no_remedy_is_offered_that_harms_another_output(compare, quantize, bench, rng):
    """Clipping the rare peaks of `h` would help the output that ignores them and ruin the other."""
    graph = """g (float[1, 32] x) => (float[1, 32] bulk, float[1, 32] peaks) {
        h = MatMul(x, w)
        bounded = Tanh(h)
        bulk = MatMul(bounded, w)
        peaks = MatMul(h, w)
    }"""
    batch = rng.normal(size=(64, 1, 32)) / 4
    batch[:, 0, 0] *= 150
    two = bench(models.parse(graph, w=np.eye(32) + rng.normal(size=(32, 32)) / 1000), batch)
    given = two.quantize("given", per_channel=True)
    findings = compare(two.path, given, *two.data)["findings"]
    assert findings

    def figures(model):
        expected, actual = (oracle.run(each, two.samples) for each in (two.model, model))
        return np.array([oracle.sqnr_db(expected[name], actual[name]) for name in expected])

    before = figures(onnx.load(given))
    for finding in findings:
        after = figures(quantize(two.path, *two.data, *finding["remedy"]["args"]).model)
        assert after.min() > before.min() + 1
        assert (after > np.minimum(before, 40) - 2).all()


def test_a_remedy_with_more_bits_shows_what_it_takes(compare, bench, rng):
    """A mask stretches the range of the scores, so its sum must leave the integers."""
    graph = """g (float[1, 32] x) => (float[1, 32] features) {
        scores = MatMul(x, w1)
        masked = Add(scores, mask)
        shares = Softmax(masked)
        features = MatMul(shares, w2)
    }"""
    weights = {name: rng.normal(size=(32, 32)) / 4 for name in ("w1", "w2")}
    model = models.parse(graph, mask=np.where(np.arange(32) < 3, -1e4, 0), **weights)
    masked = bench(model, rng.normal(size=(32, 1, 32)))
    given = masked.quantize("given", per_channel=True)
    finding = compare(masked.path, given, *masked.data)["findings"][0]
    before, after = finding["cost"]["before"], finding["cost"]["after"]
    assert (finding["cause"], finding["cost"]["free"]) == ("mask-in-range", False)
    assert after["bytes"] - before["bytes"] == 32 * 3  # the mask, from int8 to float32
    assert before["latency_ms"] > 0
    assert after["latency_ms"] > 0


def test_new_ranges_keep_the_high_scores_that_the_samples_lack(quantize, bench, rng, tmp_path):
    graph = """g (float[1, 32] x) => (float[1, 32] scores) {
        logits = Gemm(x, w, b)
        scores = Sigmoid(logits)
    }"""
    model = models.parse(graph, w=np.eye(32), b=np.full(32, -6.0))
    background = rng.normal(size=(40, 1, 32))
    with_objects = bench(model, background + 10 * (rng.random((40, 1, 32)) < 0.02))
    np.save(tmp_path / "background.npy", np.float32(background))
    given = with_objects.quantize("given", per_channel=True)
    flags = "--amend", given, "--remedy", "ranges", "--remedy", "float=x"
    made = quantize(with_objects.path, "--data", tmp_path / "background.npy", *flags)
    assert made.sqnr_db(model, with_objects.samples) > 30


def test_an_operator_that_cannot_be_edited_costs_only_its_own_remedies(
    compare, quantize, bench, rng
):
    """A ConvInteger's sums are changed as integers. The uneven matrix behind it has one scale."""
    graph = """g (float[1, 2, 4, 4] x) => (float[1, 32] features) {
        maps = Conv(x, k)
        flat = Flatten(maps)
        uneven = MatMul(flat, w)
        features = Mul(uneven, evened)
    }"""
    sizes = np.geomspace(1, 1000, 32)
    weights = {"k": rng.normal(size=(2, 2, 1, 1)), "w": rng.normal(size=(32, 32)) * sizes}
    mixed = bench(
        models.parse(graph, evened=1 / sizes, **weights), rng.normal(size=(48, 1, 2, 4, 4))
    )
    given = mixed.folder / "given.onnx"
    ortq.quantize_dynamic(mixed.path, given, weight_type=ortq.QuantType.QUInt8)
    model = onnx.load(given)
    nodes = model.graph.node
    at = [node.op_type for node in nodes].index("ConvInteger")
    sums, nodes[at].output[0] = nodes[at].output[0], "raw"
    nodes.insert(at + 1, onnx.helper.make_node("Add", ["raw", "one"], [sums]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.int32(1), "one"))
    models.save(model, given)

    analysis = compare(mixed.path, given, *mixed.data)
    impacts = {layer["tensor"]: layer["impact"] for layer in analysis["layers"]}
    assert impacts["maps"] is None
    assert impacts["uneven"]["sqnr_db"] < 15
    assert any("ConvInteger" in note for note in analysis["provenance"]["notes"])

    fixed = quantize(mixed.path, *mixed.data, *analysis["findings"][0]["remedy"]["args"])
    assert {"ConvInteger", "MatMulInteger"} <= {node.op_type for node in fixed.model.graph.node}
    assert fixed.sqnr_db(mixed.model, mixed.samples) > 30


def peak_memory(*arguments):
    process = subprocess.Popen([CLI, *map(str, arguments), "--quiet"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss * 1024


@pytest.mark.skipif("QUANTSCOPE_TEST_BUILD" in os.environ, reason="sanitizers keep freed memory")
@pytest.mark.parametrize("command", ["quantize", "tune"])
def test_memory_does_not_grow_with_the_samples(bench, rng, tmp_path, command):
    graph = """g (float[1, 3, 16, 16] x) => (float[1, 16, 256, 256] map) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w)
        map = Resize<mode = "nearest">(a, , scales)
    }"""
    model = models.parse(graph, w=rng.normal(size=(16, 3, 3, 3)), scales=[1.0, 1, 16, 16])
    large = bench(model, rng.normal(size=(160, 1, 3, 16, 16)))
    flags = "--memory", "32M", "--threads", 1, "--task", "regression", "-o", tmp_path / "out.onnx"
    few, many = (
        peak_memory(command, large.path, *large.data, "--samples", count, *flags)
        for count in (32, 160)
    )
    # Each sample's output has 4 MB.
    assert many - few < 16e6


def test_biases_in_sequence_take_out_an_earlier_layers_shift(quantize, bench, rng):
    """Only the second layer is corrected. The shift comes from the first one's coarse weights."""
    graph = """g (float[1, 32] x) => (float[1, 32] features) {
        a = Gemm(x, w1, b1)
        features = Gemm(a, w2, b2)
    }"""
    constants = {f"w{i}": rng.normal(size=(32, 32)) / 4 for i in (1, 2)}
    constants |= {f"b{i}": rng.normal(size=32) for i in (1, 2)}
    two = bench(models.parse(graph, opset=21, **constants), rng.normal(3, 0.2, size=(200, 1, 32)))
    given = two.quantize("given", weight_type=ortq.QuantType.QInt4)
    amend = two.path, *two.data, "--amend", given, "--no-diagnosis", "--remedy"
    alone = quantize(*amend, "biases=features").sqnr_db(two.model, two.samples)
    in_sequence = quantize(*amend, "biases-last=features").sqnr_db(two.model, two.samples)
    assert in_sequence > alone + 10
