"""The Python API, against the program and against ONNX Runtime's own outputs."""

import gc
import itertools
import pickle
import sys
import threading

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnxruntime.quantization import CalibrationDataReader

import models
import quantscope as qs
import stopping
from conftest import ROOT


@pytest.fixture(scope="module")
def twin(cnn):
    return cnn.quantize("for-python")


def outputs(path, samples):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return np.array([session.run(["logits"], sample)[0] for sample in samples], np.float64)


def sqnr_db(cnn, path):
    expected, actual = outputs(cnn.path, cnn.samples), outputs(path, cnn.samples)
    return 10 * np.log10(np.sum(expected**2) / np.sum((expected - actual) ** 2))


class Reader(CalibrationDataReader):
    def __init__(self, samples):
        self.left = iter(samples)

    def get_next(self):
        return next(self.left, None)


def test_the_result_is_the_programs(compare, demo, capfd):
    pair = demo / "float.onnx", demo / "quantized.onnx"
    analysis = qs.compare(*pair, data=demo / "images", labels=demo / "labels.txt", samples=40)
    assert capfd.readouterr() == ("", "")
    flags = "--data", demo / "images", "--labels", demo / "labels.txt", "--samples", 40
    assert analysis.to_dict() == compare(*pair, *flags)
    assert analysis.status == analysis.to_dict()["verdict"]["status"]
    assert analysis.summary in repr(analysis)


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        Reader,
        lambda samples: {"image": np.array([sample["image"] for sample in samples])},
        lambda samples: ({"image": sample["image"].astype(np.float64)} for sample in samples),
    ],
)
def test_protos_and_every_form_of_data(cnn, twin, form):
    reference, candidate = onnx.load(cnn.path), onnx.load(twin)
    analysis = qs.compare(reference, candidate, form(cnn.samples), no_diagnosis=True).to_dict()
    assert analysis["samples"] == len(cnn.samples)
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(sqnr_db(cnn, twin), abs=0.3)
    assert reference == onnx.load(cnn.path)


def test_an_endless_iterator_is_read_as_far_as_needed(cnn, twin):
    assert (
        qs.compare(cnn.path, twin, itertools.cycle(cnn.samples), samples=5).to_dict()["samples"]
        == 5
    )


def test_an_input_may_have_any_name():
    model = models.parse("g (float[2] file) => (float[2] y) { y = Abs(file) }")
    assert qs.compare(model, model, [{"file": np.float32([1, 2])}]).status == "identical"


def test_keywords_become_flags(compare, demo):
    pair = demo / "float.onnx", demo / "quantized.onnx"
    name = onnx.load(pair[0]).graph.input[0].name
    keywords = {"mean": {name: -3}, "std": (1.5,), "fusion": True, "impact": False, "seed": None}
    analysis = qs.compare(*pair, {name: demo / "images"}, samples=8, **keywords)
    flags = f"--mean {name}=-3 --std 1.5 --fusion on --samples 8".split()
    assert analysis.to_dict() == compare(*pair, "--data", demo / "images", *flags)


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({"treads": 2}, "--treads"),
        ({"per_tensor": False}, "--per-tensor"),
        ({"threads": 0}, "--threads 0"),
        ({"labels": ""}, "labels: it is empty"),
        ({"labels": "a\0b"}, "null character"),
        ({"shard": "1/2"}, "executor="),
        ({"shards": 2}, "each needs the other"),
        ({"data": []}, "data: it is empty"),
        ({"data": np.zeros((2, 3))}, "sample 0 is of type ndarray"),
        ({"data": [{"image": None}]}, "'image' of sample 0 holds object"),
        ({"data": [{"imgae": np.zeros((1, 3, 16, 16)), "x": 1}]}, "imgae"),
        ({"metric": lambda a, b: 2}, "metric: it returned 2"),
        ({"metric": lambda a, b: 1, "task": "none"}, "the metric takes its place"),
    ],
)
def test_bad_input_is_named(cnn, twin, keywords, phrase):
    with pytest.raises(qs.InputError, match=phrase):
        qs.compare(cnn.path, twin, **keywords)


def test_what_is_no_model(cnn, tmp_path):
    with pytest.raises(qs.InputError, match="candidate: it is of type bytes"):
        qs.compare(cnn.path, cnn.path.read_bytes())
    onnx.save(models.cnn(), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(qs.InputError, match="external data is not loaded"):
        qs.compare(cnn.path, onnx.load(tmp_path / "m.onnx", load_external_data=False))


def test_a_proto_that_is_too_large_for_one_file(monkeypatch):
    weight = np.random.default_rng(0).normal(size=(32, 32))
    model = models.parse("g (float[1, 32] x) => (float[1, 32] y) { y = MatMul(x, w) }", w=weight)
    before = model.SerializeToString()
    monkeypatch.setattr(onnx.checker, "MAXIMUM_PROTOBUF", 2000)
    assert qs.compare(model, model).status == "identical"
    assert model.SerializeToString() == before


def closeness(reference, candidate):
    return float(np.exp(-np.abs(reference["logits"] - candidate["logits"]).mean()))


def test_a_metric_is_the_agreement(cnn, twin):
    gaps = np.abs(outputs(cnn.path, cnn.samples) - outputs(twin, cnn.samples))
    expected = np.exp(-gaps.mean(axis=(1, 2))).mean()
    analysis = qs.compare(cnn.path, twin, cnn.samples, metric=closeness, threads=2)
    [output] = analysis.rows("outputs")
    assert 1 - output["agreement"] == pytest.approx(1 - expected, rel=0.05)
    assert output["top1_agreement"] is None
    strict = qs.compare(
        cnn.path, twin, cnn.samples, metric=lambda a, b: 0.25, fail_if="agreement<0.3"
    )
    assert (strict.status, strict.passed) == ("broken", False)
    assert "agreement 0.25" in strict.failures[0]


def test_a_metric_leaves_the_labels_their_accuracy(demo):
    pair, data = (demo / "float.onnx", demo / "quantized.onnx"), demo / "images"
    flags = {"labels": demo / "labels.txt", "samples": 30, "no_diagnosis": True}
    plain = qs.compare(*pair, data, **flags).to_dict()
    own = qs.compare(*pair, data, metric=lambda a, b: 0.75, **flags).to_dict()
    assert own["accuracy"] == plain["accuracy"]
    assert own["outputs"][0]["agreement"] == 0.75


@pytest.mark.parametrize("callback", ["metric", "progress"])
@pytest.mark.parametrize("command", [qs.compare, qs.tune])
def test_a_callbacks_exception_ends_the_job(cnn, twin, command, callback, tmp_path):
    calls = itertools.count()

    def fail_later(*_):
        return 0.5 / (next(calls) != 12)

    with pytest.raises(ZeroDivisionError):
        command(cnn.path, twin, cnn.samples, output=tmp_path / "x.onnx", **{callback: fail_later})
    assert list(tmp_path.iterdir()) == []


def test_rows_make_a_data_frame(cnn, twin):
    analysis = qs.compare(cnn.path, twin, cnn.samples, no_diagnosis=True)
    frame, layers = pd.DataFrame(analysis.rows()), analysis.to_dict()["layers"]
    assert list(frame["tensor"]) == [layer["tensor"] for layer in layers]
    assert list(frame["isolated_sqnr_db"]) == [layer["isolated"]["sqnr_db"] for layer in layers]
    assert "isolated" not in frame
    for table in "outputs", "weights", "findings", "unmatched", "audit", "passes":
        assert len(analysis.rows(table)) == len(analysis.to_dict()[table])
    with pytest.raises(qs.InputError, match="layers, outputs"):
        analysis.rows("nodes")


def test_saving_loading_and_a_baseline(cnn, twin, tmp_path):
    analysis = qs.compare(cnn.path, twin, cnn.samples)
    analysis.save(tmp_path / "a.qscope")
    assert qs.load(tmp_path / "a.qscope").to_dict() == analysis.to_dict()
    assert pickle.loads(pickle.dumps(analysis)).report("csv") == analysis.report("csv")
    assert str(analysis).lower().startswith(analysis.status)
    qs.compare(cnn.path, cnn.path, cnn.samples, output=tmp_path / "best")
    worse = qs.load(tmp_path / "a.qscope", baseline=tmp_path / "best")
    assert (analysis.passed, worse.passed) == (True, False)


def test_a_quantized_model_lasts_as_long_as_its_result(cnn):
    result = qs.quantize(cnn.model, Reader(cnn.samples), per_tensor=True, activations="uint8")
    path = result.model_path
    assert sqnr_db(cnn, path) > 25
    assert "QuantizeLinear" in {node.op_type for node in result.model.graph.node}
    del result
    gc.collect()
    assert not path.exists()


def test_tuning_to_a_metric(cnn, tmp_path):
    coarse = qs.quantize(cnn.path, cnn.samples, weights="int4", finetune_level=0, metric=closeness)
    start = coarse.rows("outputs")[0]["agreement"]
    limit = 1 - (1 - start) / 4
    goal = f"agreement>={limit}"
    out = tmp_path / "tuned.onnx"
    tuned = qs.tune(cnn.path, coarse.model, cnn.samples, goal=goal, metric=closeness, output=out)
    curve = tuned.to_dict()["tuning"]["curve"]
    assert curve[0]["figure"] < limit <= next(step["figure"] for step in curve if step["chosen"])
    assert tuned.model_path == out
    assert sqnr_db(cnn, out) > sqnr_db(cnn, coarse.model_path) + 6


def test_an_audit_and_its_fix(audit, twin):
    result = qs.audit(onnx.load(twin), "dpu", fix=True)
    assert result.to_dict()["audit"] == audit(twin, "--target", "dpu")["audit"] != []
    assert qs.audit(result.model, "dpu").rows("audit") == []
    with pytest.raises(qs.InputError, match="No model was written"):
        qs.audit(twin, "dpu").model  # noqa: B018


def test_a_transform():
    model = models.parse("g (float[2] x) => (float[2] y) { a = Identity(x) y = Abs(a) }")
    result = qs.transform(model, ["simplify"])
    assert [node.op_type for node in result.model.graph.node] == ["Abs"]
    assert result.rows("passes")[0]["name"] == "onnx_simplify"


def test_other_threads_run_meanwhile(cnn, twin):
    """Two jobs meet in their callbacks, which they can only if neither holds the GIL to its end."""
    meeting, results = threading.Barrier(2, timeout=60), []

    def work():
        results.append(qs.compare(cnn.path, twin, cnn.data[1], progress=lambda *_: meeting.wait()))

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results[0].to_dict() == results[1].to_dict()


def interrupted(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return stopping.stop(command, "now", cwd=ROOT / "build/python")[1].splitlines()


def test_ctrl_c_stops_a_job_and_the_next_one_runs(cnn, twin, tmp_path):
    script = """if True:
        import sys, quantscope
        def progress(stage, done, total):
            if (stage, done) == ("Comparing", 1): print("now", file=sys.stderr)
        try:
            quantscope.compare(*sys.argv[1:3], samples=10**7, progress=progress, output=sys.argv[3])
        except KeyboardInterrupt:
            print(quantscope.compare(sys.argv[1], sys.argv[1]).status)
    """
    assert interrupted(script, cnn.path, twin, tmp_path / "out") == ["identical"]
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_leaves_the_best_tuned_model(cnn, twin):
    script = """if True:
        import sys, time, quantscope
        stages = set()
        def progress(stage, done, total):
            if stage.startswith("Trying") and not stages:
                stages.add(stage)
                print("now", file=sys.stderr)
                time.sleep(2)
        result = quantscope.tune(*sys.argv[1:], goal="sqnr_db>=199", progress=progress)
        print(result.to_dict()["tuning"]["stopped"], result.model_path.exists())
    """
    assert interrupted(script, cnn.path, twin, cnn.data[1]) == ["it was interrupted True"]
