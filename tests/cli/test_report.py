"""`quantscope report`."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import models
import oracle


@pytest.fixture(scope="module")
def saved(quantscope, cnn, tmp_path_factory):
    """A folder of results, and what its comparison printed."""
    folder = tmp_path_factory.mktemp("saved")
    twin = cnn.quantize("reported", calibration=1)
    return folder, twin, quantscope("compare", cnn.path, twin, *cnn.data, "-o", folder).stdout


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_bundle_gives_what_the_comparison_gave(quantscope, compare, cnn, saved, tmp_path):
    folder, twin, printed = saved
    assert quantscope("report", folder).stdout == printed
    bundle = folder / "analysis.qscope"
    assert models.untimed(json.loads(quantscope("report", bundle, "--json").stdout)) == compare(
        cnn.path, twin, *cnn.data
    )
    for form, name in [("html", "report.html"), ("md", "report.md"), ("csv", "layers.csv")]:
        expected = (folder / name).read_text()
        assert quantscope("report", bundle, "--format", form).stdout == expected
        quantscope("report", bundle, "-o", tmp_path / name)
        quantscope("report", bundle, "--format", form, "-o", f"{tmp_path}/new/")
        assert (tmp_path / name).read_text() == (tmp_path / "new" / name).read_text() == expected


def test_gates_apply_to_a_saved_analysis(quantscope, saved):
    assert quantscope("report", saved[0], "--fail-if", "sqnr_db<100").returncode == 1
    assert quantscope("report", saved[0], "--fail-if", "sqnr_db<-100").returncode == 0


def test_several_bundles_give_a_summary(quantscope, cnn, saved, tmp_path):
    same = tmp_path / "=<b>same"
    quantscope("compare", cnn.path, cnn.path, "-o", same)

    def summary(form):
        return quantscope("report", same.name, saved[0], "--format", form, cwd=tmp_path).stdout

    first, second = table(summary("csv"))
    whole = json.loads(summary("json"))
    worst = whole["results"][1]["analysis"]
    assert (first["result"], first["status"]) == ("'=<b>same", "identical")
    assert float(second["sqnr_db"]) == worst["outputs"][0]["sqnr_db"]
    assert whole["verdict"]["status"] == worst["verdict"]["status"] != "identical"
    assert "Identical" in summary("text")
    assert all("&lt;b&gt;same" in summary(form) for form in ("md", "html"))


def test_msprobes_table(quantscope, cnn, saved):
    folder, twin, _ = saved
    text = quantscope("report", folder, "--format", "msprobe").stdout
    assert text.startswith("Index,OpType,NPUDump,DataType,Address,GroundTruth,DataType,TensorIndex")
    rows = table(text)
    assert rows[0]["OpType"] == "Data"
    (last,) = (row for row in rows if row["IsOutputNode"] == "YES")
    b, a = (oracle.run(each, cnn.samples[:1])["logits"] for each in (cnn.model, onnx.load(twin)))
    assert last["Shape"] == "[1,10]"
    assert float(last["MaxAbsoluteError"]) == pytest.approx(np.abs(a - b).max(), abs=1e-4)
    assert float(last["MeanRelativeError"]) == pytest.approx(np.abs(a / b - 1).mean(), rel=1e-3)


@pytest.fixture
def msprobe_row(quantscope, tmp_path):
    """The row of a tensor that has these values on the two sides."""

    def row(reference, candidate):
        size = len(reference)
        graph = f"g (float[{size}] x) => (float[{size}] y) {{ y = Add(x, values) }}"
        pair = [
            models.save(models.parse(graph, values=np.float32(values)), tmp_path / f"{i}.onnx")
            for i, values in enumerate((reference, candidate))
        ]
        assert quantscope("compare", *pair, "--data", "x=0", "-o", tmp_path).returncode == 0
        return table(quantscope("report", tmp_path, "--format", "msprobe").stdout)[0]

    return row


def test_the_metrics_are_what_msprobe_prints(msprobe_row, test_data):
    cases = json.loads((test_data / "samples/resnet8/msprobe/metric_vectors.json").read_text())
    assert len(cases) == 7
    for case in cases:
        row = msprobe_row(case["reference"], [np.nan if x is None else x for x in case["npu"]])
        # msprobe sums this one in float32, which can change its last digit.
        divergence = float(case["metrics"].pop("KullbackLeiblerDivergence"))
        assert float(row["KullbackLeiblerDivergence"]) == pytest.approx(
            divergence, abs=1.5e-6, nan_ok=True
        )
        assert {name: row[name] for name in case["metrics"]} == case["metrics"], case["case"]


@pytest.mark.parametrize(
    ("reference", "candidate", "flag"),
    [
        ([1, 2, 3], [1.04, 2.08, 3.12], "NO"),
        ([1, 2, 3], [1.06, 2.12, 3.18], "YES"),  # by the relative distance
        ([100, 200, 300], [101, 202, 303], "YES"),  # by the root mean square
        ([1e-4, 2, 3], [1e-2, 2, 3], "YES"),  # by the mean relative error
        ([10, 10.1, 10.2], [10.1, 10, 10.2], "YES"),  # by the divergence
        ([1, 2, 3], [0, 0, 0], "NO"),  # as there is no cosine
    ],
)
def test_msprobes_thresholds(msprobe_row, reference, candidate, flag):
    row = msprobe_row(reference, candidate)
    assert row["IsPrecisionError"] == flag
    assert bool(row["CompareFailReason"]) == (not any(candidate))


def test_refusals(quantscope, cnn, saved, tmp_path):
    bundle = Path(shutil.copy(saved[0] / "analysis.qscope", tmp_path))
    first_version = Path(__file__).parents[1] / "core" / "analysis" / "version1.qscope"
    for arguments, phrase in [
        ([cnn.path], "not a Quantscope bundle"),
        ([cnn.folder], "holds no analysis.qscope"),
        ([bundle, "--format", "pdf"], "no such format"),
        ([bundle, "--format", "map"], "compares no dump"),
        ([bundle, "--format", "md", "--json"], "--json"),
        ([bundle, "-o", tmp_path / "model.onnx"], "names no format"),
        ([bundle, "--format", "md", "-o", bundle], "it is an input"),
        ([bundle, bundle, "--format", "msprobe"], "one bundle at a time"),
        ([first_version, "--format", "msprobe"], "Run the comparison again"),
    ]:
        result = quantscope("report", *arguments)
        assert (result.returncode, phrase in result.stderr) == (2, True), result.stderr
    assert [path.read_bytes()[:2] for path in tmp_path.iterdir()] == [b"PK"]
