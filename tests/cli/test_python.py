"""The Python API, against the program and against ONNX Runtime's own outputs."""

import gc
import inspect
import itertools
import pickle
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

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

pytestmark = pytest.mark.filterwarnings("ignore::quantscope.AnalysisWarning")
PACKAGES = Path(qs.__file__).parents[1]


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


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=PACKAGES, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Reader(CalibrationDataReader):
    def __init__(self, samples):
        self.left = iter(samples)

    def get_next(self):
        return next(self.left, None)


def through_one_buffer(samples):
    buffer = np.empty_like(samples[0]["image"])
    for sample in samples:
        buffer[...] = sample["image"]
        yield {"image": buffer}


def test_the_result_is_the_programs(compare, demo, capfd):
    pair = demo / "float.onnx", demo / "quantized.onnx"
    analysis = qs.compare(*pair, data=demo / "images", labels=demo / "labels.txt", samples=40)
    assert capfd.readouterr() == ("", "")
    flags = "--data", demo / "images", "--labels", demo / "labels.txt", "--samples", 40
    assert models.untimed(analysis.to_dict()) == compare(*pair, *flags)
    assert analysis.status == analysis.to_dict()["verdict"]["status"]
    assert analysis.summary in repr(analysis)


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        Reader,
        lambda samples: np.array([sample["image"] for sample in samples]),
        lambda samples: np.asfortranarray(np.concatenate([sample["image"] for sample in samples])),
        lambda samples: [sample["image"] for sample in samples],
        through_one_buffer,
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
    for count in 5, np.int64(5):
        endless = itertools.chain(cnn.samples, iter(lambda: pytest.fail("read too far"), None))
        assert qs.compare(cnn.path, twin, endless, samples=count).to_dict()["samples"] == 5


@pytest.mark.parametrize("form", [list, np.array])
def test_labels_in_memory_and_only_some_of_the_samples(cnn, form):
    labels = outputs(cnn.path, cnn.samples).argmax(axis=-1).ravel()
    labels[:2] = labels[:2] == 0  # two wrong ones
    analysis = qs.compare(cnn.path, cnn.path, cnn.samples, labels=form(labels), samples=8)
    assert analysis.to_dict()["accuracy"]["reference"] == 6 / 8


def test_paths_and_constants_by_input(tmp_path):
    model = models.parse("g (float[N] x, float k) => (float[N] y) { y = Mul(x, k) }")
    for value in 2, 5:
        np.save(tmp_path / f"{value}.npy", np.float32([[value] * 3]))
    data = {"x": sorted(tmp_path.iterdir()), "k": 10}
    analysis = qs.compare(model, model, data, input_shape={"x": [None]})
    assert analysis.rows("outputs")[0]["reference_range"] == [20, 50]


def test_a_misspelt_input_is_warned_of():
    model = models.parse("g (float[2] a, float[2] b) => (float[2] y) { y = Add(a, b) }")
    with pytest.warns(qs.AnalysisWarning, match="No data was given for 'b'") as caught:
        qs.compare(model, model, [{"a": [1, 2], "B": [3, 4]}])
    assert caught[0].filename == __file__


def test_a_long_reader_goes_on_in_a_file(cnn, twin, monkeypatch):
    expected = qs.compare(cnn.path, twin, cnn.samples, no_diagnosis=True).to_dict()
    monkeypatch.setattr("quantscope._memory.MOST_COPIED_BYTES", 10_000)
    assert qs.compare(cnn.path, twin, Reader(cnn.samples), no_diagnosis=True).to_dict() == expected


def test_values_need_no_temporary_files(cnn, twin, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    analysis = qs.compare(cnn.model, onnx.load(twin), Reader(cnn.samples), labels=[0] * 24)
    for text in str(analysis.to_dict()), analysis.report("json"):
        assert "24 samples from <memory>/data" in text
    with pytest.raises(qs.InputError, match=r"^<memory>/data/0000001\.npz"):
        qs.compare(cnn.path, twin, [cnn.samples[0], {"image": np.zeros(5)}])


def test_the_version_is_the_projects():
    assert [qs.__version__] == re.findall(
        r"Quantscope VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text()
    )
    assert not hasattr(qs, "version")


def test_a_users_typed_script_passes_mypy_and_runs(tmp_path):
    script = """
import numpy as np, numpy.typing as npt, quantscope
Outputs = dict[str, npt.NDArray[np.float32]]
def metric(reference: Outputs, candidate: Outputs) -> np.float32:
    return np.float32(1)
def check(model: quantscope.Model | None, data: quantscope.Data | None) -> str:
    result = quantscope.quantize(model, data, metric=metric, per_tensor=True, mean=(1, 2.5, 3))
    quantscope.compare("a.onnx", "b.onnx", np.zeros(3), baseline=result, input_shape={"x": [None]})
    quantscope.compare("a.onnx", per_tensor=True)  # type: ignore[call-arg]
    quantscope.tune("a.onnx", time_budget="long")  # type: ignore[arg-type]
    return result.status + result.tensors("a").sample + quantscope.__version__
"""
    python("-c", script)
    flags = "--config-file=", "--strict", "--follow-imports=silent", f"--cache-dir={tmp_path}"
    python("-m", "mypy", *flags, "-c", script)


@pytest.mark.parametrize("name", "compare quantize tune audit transform".split())
def test_every_flag_is_a_documented_keyword(quantscope, name):
    function = getattr(qs, name)
    usual = re.split("msprobe's spellings", quantscope(name, "--help").stdout)[0]
    flags = re.findall(r"^ +(?:-\w, +)?--([a-z-]+)", usual, re.M)
    only_in_cli = {"help", "json", "quiet", "shard", "shape-range", "list", "pass"}
    keywords = {flag.replace("-", "_") for flag in flags if flag not in only_in_cli}
    assert "samples" in keywords
    assert keywords <= set(inspect.signature(function).parameters)
    assert "samples: Use the first N samples" in function.__doc__
    assert "--" not in function.__doc__


def test_numbers_may_be_names():
    graph = "g (float[1, 4] x) => (float[1, 4] y) { a = Abs(x) b = Sin(a) y = Cos(b) }"
    model = models.parse(graph)
    model.graph.node[0].name, model.graph.node[1].name = "123", "456"
    result = qs.quantize(model, fp16=True, keep_float=[123, 456], quiet=True, no_analysis=True)
    assert [node.op_type for node in result.model.graph.node][:3] == ["Abs", "Sin", "Cast"]


def test_a_program_gets_a_proto_as_a_file(cnn, tmp_path):
    copy = tmp_path / "copy.onnx"
    script = f"import shutil, sys; shutil.copy(sys.argv[1], {str(copy)!r}); sys.exit(3)"
    command = shlex.join([sys.executable, "-c", script, "{model}", "{inputs}", "{dump}"])
    with pytest.raises(qs.InputError, match=r"^run: .* exited with status 3"):
        qs.compare(cnn.model, run=command)
    assert onnx.load(copy) == cnn.model


def rounding_pair():
    """Three layers, whose outputs are on grids of 0.25, 0.5 and 0.125."""
    head = "g (float[1, 4] x) => (float[1, 4] y)"
    reference = models.parse(head + "{ a = Sin(x) b = Exp(a) y = Cos(b) }")
    nodes = """
        s = Sin(x) p = QuantizeLinear(s, first, zero) d = DequantizeLinear(p, first, zero)
        e = Exp(d) q = QuantizeLinear(e, second, zero) f = DequantizeLinear(q, second, zero)
        c = Cos(f) r = QuantizeLinear(c, third, zero) y = DequantizeLinear(r, third, zero)
    """
    grids = {"first": 0.25, "second": 0.5, "third": 0.125, "zero": np.int8(3)}
    return reference, models.parse(f"{head} {{ {nodes} }}", **grids)


def test_a_layers_tensors_for_a_sample(rng):
    def rounded(values, step):
        return np.round(values / step) * step

    def last_layer(values):
        return rounded(np.cos(rounded(values, 0.5)), 0.125)

    x = np.float32(rng.normal(size=(12, 4)))
    analysis = qs.compare(*rounding_pair(), x, no_diagnosis=True)
    for index in range(len(x)):
        sine, last = np.sin(x[None, index]), analysis.tensors("y", index)
        assert last.sample == f"samples.npy[{index}]"
        np.testing.assert_allclose(last.reference, np.cos(np.exp(sine)), atol=1e-5)
        np.testing.assert_array_equal(last.candidate, last_layer(np.exp(rounded(sine, 0.25))))
        np.testing.assert_array_equal(last.isolated, last_layer(np.exp(sine)))
    np.testing.assert_array_equal(
        analysis.tensors("a_node").candidate, rounded(np.sin(x[:1]), 0.25)
    )
    for arguments, phrase in [
        (("a_nod",), "nearest is 'a_node'"),
        (("y", 12), "no such sample"),
        (("y", -1), "no such sample"),
    ]:
        with pytest.raises(qs.InputError, match=phrase):
            analysis.tensors(*arguments)
    with pytest.raises(qs.InputError, match="<memory>"):
        pickle.loads(pickle.dumps(analysis)).tensors("y")


def test_encodings_go_by_the_references_names():
    encodings = qs.compare(*rounding_pair(), no_diagnosis=True).encodings()
    assert {
        name: (each.type, *each.scales, *each.zero_points, each.axis)
        for name, each in encodings.items()
    } == {"a": ("int8", 0.25, 3, None), "b": ("int8", 0.5, 3, None), "y": ("int8", 0.125, 3, None)}


def test_a_made_models_tensors_and_encodings(cnn, tmp_path, monkeypatch):
    monkeypatch.chdir(cnn.folder)
    result = qs.quantize(
        "float.onnx", "samples.npy", finetune_level=0, target="onnx", no_diagnosis=True
    )
    monkeypatch.chdir(tmp_path)
    logits, encodings = result.tensors("logits", 5), result.encodings()
    np.testing.assert_allclose(logits.reference, outputs(cnn.path, cnn.samples)[5], atol=1e-5)
    np.testing.assert_allclose(
        logits.candidate, outputs(result.model_path, cnn.samples)[5], atol=1e-5
    )
    weight = next(each for each in cnn.model.graph.initializer if len(each.dims) == 4)
    reach = np.abs(onnx.numpy_helper.to_array(weight)).max(axis=(1, 2, 3))
    assert encodings[weight.name].axis == 0
    np.testing.assert_allclose(encodings[weight.name].scales, reach / 127, rtol=0.05)
    result.save("a.qscope")
    for ask in qs.load("a.qscope").encodings, lambda: qs.load("a.qscope").tensors("logits"):
        with pytest.raises(qs.InputError, match="this result does not know"):
            ask()


def test_an_input_may_have_any_name():
    model = models.parse("g (float[2] file) => (float[2] y) { y = Abs(file) }")
    assert qs.compare(model, model, [{"file": np.float32([1, 2])}]).status == "identical"


def test_keywords_become_flags(compare, demo):
    pair = demo / "float.onnx", demo / "quantized.onnx"
    name = onnx.load(pair[0]).graph.input[0].name
    keywords = {"mean": {name: -3}, "std": (1.5,), "fusion": True, "impact": False, "seed": None}
    analysis = qs.compare(*pair, {name: demo / "images"}, samples=8, **keywords)
    flags = f"--mean {name}=-3 --std 1.5 --fusion on --samples 8".split()
    assert models.untimed(analysis.to_dict()) == compare(*pair, "--data", demo / "images", *flags)


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({"treads": 2}, "^treads: there is no such keyword. The nearest is 'threads'"),
        (
            {"per_tensor": False},
            "^per_tensor: there is no such keyword here. It belongs to quantize",
        ),
        ({"threads": 0}, "^threads=0: it is not a valid count"),
        ({"tolerance": {"sqnr_db": 2}}, "^tolerance: it requires `baseline`"),
        ({"impact": "very"}, "^impact=very: it is neither on nor off"),
        ({"data": "my--data"}, "^my--data: no such file .* given to `data`"),
        ({"labels": ""}, "labels: it is empty"),
        ({"labels": "a\0b"}, "null character"),
        ({"shard": "1/2"}, "executor="),
        ({"shards": 2}, "each needs the other"),
        ({"data": []}, "data: it is empty"),
        ({"data": np.zeros((2, 3))}, r"samples.npy: its shape \[2, 3\] does not fit"),
        ({"data": [[1, 2]]}, "sample 0 is of type list"),
        ({"data": [{"image": None}]}, "'image' of sample 0 holds object"),
        ({"data": [{"imgae": np.zeros((1, 3, 16, 16)), "x": 1}]}, "imgae"),
        ({"metric": lambda a, b: 2}, "metric: it returned 2"),
        ({"metric": lambda a, b: None}, "metric: it returned None"),
        ({"metric": lambda a, b: np.ones(2)}, r"metric: it returned array\(\[1., 1.\]\)"),
        ({"progress": True}, "progress: it is of type bool"),
        ({"target": onnx.ModelProto()}, "target: it holds a value of type ModelProto"),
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
    sample = np.arange(32, dtype=np.float32)[None]
    [output] = qs.compare(model, model, [{"x": sample}]).rows("outputs")
    expected = sample @ weight
    assert output["reference_range"] == pytest.approx([expected.min(), expected.max()], rel=1e-4)
    assert model.SerializeToString() == before


MEGABYTES = """
import re, sys, numpy, onnx, quantscope
def megabytes(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) >> 10
"""


def test_a_large_proto_is_not_copied_whole():
    script = """
model = onnx.ModelProto()
for name in range(32):
    model.graph.initializer.add(name=str(name), raw_data=bytes(4 << 20))
onnx.checker.MAXIMUM_PROTOBUF = 100 << 20
before = megabytes("VmHWM")
try:
    quantscope.compare(model, no_such_flag=1)
except quantscope.InputError:
    print(megabytes("VmHWM") - before)
"""
    assert int(python("-c", MEGABYTES + script)) < 64


def test_a_job_gives_its_memory_back(tmp_path):
    steps = " ".join(f"x{index + 1} = Sin(x{index})" for index in range(20))
    model = models.parse(f"g (float[1, 500000] x0) => (float[1, 500000] x20) {{ {steps} }}")
    script = """
import ctypes
quantscope.compare(sys.argv[1], sys.argv[1], samples=4, threads=2)
after = megabytes("VmRSS")
ctypes.CDLL(None).malloc_trim(0)
print(after - megabytes("VmRSS"))
"""
    assert int(python("-c", MEGABYTES + script, models.save(model, tmp_path / "m.onnx"))) < 5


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


def test_a_metric_may_return_an_array_of_one(cnn, twin):
    expected = (outputs(cnn.path, cnn.samples)[..., 0] > 0).mean()
    analysis = qs.compare(cnn.path, twin, cnn.samples, metric=lambda a, b: a["logits"][:, 0] > 0)
    assert analysis.rows("outputs")[0]["agreement"] == pytest.approx(expected)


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
    for table in "outputs weights findings worst_samples ladder unmatched audit passes".split():
        assert len(analysis.rows(table)) == len(analysis.to_dict()[table])
    with pytest.raises(qs.InputError, match="layers, outputs"):
        analysis.rows("nodes")


def test_saving_loading_and_a_baseline(cnn, twin, tmp_path):
    analysis = qs.compare(cnn.path, twin, cnn.samples)
    analysis.save(tmp_path / "a.qscope")
    assert qs.load(tmp_path / "a.qscope").to_dict() == analysis.to_dict()
    assert pickle.loads(pickle.dumps(analysis)).report("csv") == analysis.report("csv")
    assert str(analysis).lower().startswith(analysis.status)
    best = qs.compare(cnn.path, cnn.path, cnn.samples, output=tmp_path / "best")
    worse = qs.load(tmp_path / "a.qscope", baseline=tmp_path / "best")
    assert (analysis.passed, worse.passed) == (True, False)
    assert not qs.compare(cnn.path, twin, cnn.samples, baseline=best).passed


def test_a_quantized_model_lasts_as_long_as_its_result(cnn):
    result = qs.quantize(cnn.model, Reader(cnn.samples), per_tensor=True, activations="uint8")
    path = result.model_path
    assert sqnr_db(cnn, path) > 25
    assert "QuantizeLinear" in {node.op_type for node in result.model.graph.node}
    del result
    gc.collect()
    assert not path.exists()


def test_a_pickled_result_takes_its_model_along(cnn):
    copy = pickle.loads(pickle.dumps(qs.quantize(cnn.path, cnn.samples)))
    gc.collect()
    assert sqnr_db(cnn, copy.model_path) > 25


def test_a_forked_child_leaves_its_parent_the_model(cnn):
    script = """if True:
        import os, sys, quantscope
        result = quantscope.quantize(*sys.argv[1:])
        if os.fork():
            os.wait()
            print(result.model_path.exists())
    """
    assert python("-c", script, cnn.path, cnn.data[1]) == "True\n"


def test_a_proto_is_amended_as_its_file_is(cnn, twin, quantize):
    expected = quantize(cnn.path, *cnn.data, "--amend", twin, "--remedy", "biases")
    result = qs.quantize(cnn.path, cnn.data[1], amend=onnx.load(twin), remedy="biases")
    assert result.model.graph == onnx.load(expected.path).graph


def test_tuning_to_a_metric(cnn, tmp_path):
    coarse = qs.quantize(cnn.path, cnn.samples, weights="int4", finetune_level=0, metric=closeness)
    start = coarse.rows("outputs")[0]["agreement"]
    limit = 1 - (1 - start) / 4
    goal = f"agreement>={limit}"
    out = tmp_path / "tuned.onnx"
    flags = {"goal": goal, "metric": closeness, "allow": ["float", "dynamic", "float16"]}
    tuned = qs.tune(cnn.path, coarse.model, cnn.samples, output=out, **flags)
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
    assert models.untimed(results[0].to_dict()) == models.untimed(results[1].to_dict())


def interrupted(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return stopping.stop(command, "now", cwd=PACKAGES)[1].splitlines()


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


def test_a_second_ctrl_c_ends_the_job_before_python_exits(cnn, twin):
    script = """if True:
        import atexit, os, signal, sys, threading, time, quantscope
        stages = []
        def progress(stage, done, total):
            if stage.startswith("Trying") and not stages:
                stages.append(stage)
                print("now", file=sys.stderr)
                time.sleep(1)
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(1)
            elif stages:
                print("went on")
        atexit.register(lambda: print(threading.active_count(), "thread"))
        quantscope.tune(*sys.argv[1:], goal="sqnr_db>=199", progress=progress)
    """
    assert interrupted(script, cnn.path, twin, cnn.data[1]) == ["1 thread"]
