"""Closed pipes, file permissions, and the headings of tables."""

import csv
import os
import stat
import subprocess

import onnxruntime
import pytest

import models
import oracle
from conftest import CLI


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("compare {model} {model} --data {data} -o out", "out/report.html"),
        ("quantize {model} --data {data} -o out/q.onnx", "out/q.onnx"),
        ("audit {twin} --target dpu -o out", "out/audit.csv"),
    ],
)
def test_a_closed_pipe_costs_no_file(cnn, tmp_path, command, file):
    words = command.format(model=cnn.path, twin=cnn.quantize("piped"), data=cnn.data[1]).split()
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([CLI, *words], stdout=writer, stderr=writer, cwd=tmp_path, check=False)
    os.close(writer)
    assert done.returncode == 0
    assert (tmp_path / file).exists()


@pytest.mark.parametrize("name", ["q.onnx", "q.qstats"])
def test_a_read_only_file_is_not_replaced(quantscope, cnn, tmp_path, name):
    (tmp_path / name).write_text("released")
    (tmp_path / name).chmod(0o444)
    done = quantscope("quantize", cnn.path, *cnn.data, "-o", tmp_path / "q.onnx")
    assert done.returncode == 2
    assert f"{name}: it is read-only" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "released"}


def test_a_private_file_stays_private(compare, cnn, tmp_path):
    bundle = tmp_path / "analysis.qscope"
    compare(cnn.path, cnn.path, *cnn.data, "-o", tmp_path)
    bundle.chmod(0o600)
    compare(cnn.path, cnn.path, *cnn.data, "-o", tmp_path)
    assert stat.S_IMODE(bundle.stat().st_mode) == 0o600


def test_no_table_has_a_heading_twice(audit, cnn, tmp_path):
    entries = audit(cnn.quantize("for_tables"), "--target", "dpu", "-o", tmp_path)["audit"]
    for name in ("audit.csv", "layers.csv"):
        headings = (tmp_path / name).read_text().splitlines()[0].split(",")
        assert len(set(headings)) == len(headings)
    with (tmp_path / "audit.csv").open() as file:
        scales = [float(row["target_scale"]) for row in csv.DictReader(file)]
    assert scales == [entry["target_scale"] for entry in entries] != []


def test_a_model_of_opset_21_loads_with_the_runtimes_defaults(quantize, bench, rng):
    # The optimizer turns such a product and its bias into a Gemm between two Reshapes.
    model = models.parse(
        """g (float[1, 6, 16] x) => (float[1, 6, 16] y) {
            t = Tanh(x) a = MatMul(t, w) y = Add(a, b) }""",
        w=rng.normal(size=(16, 16)) / 4,
        b=rng.normal(size=16),
    )
    rows = bench(model, rng.normal(size=(24, 1, 6, 16)))
    session = onnxruntime.InferenceSession(quantize(rows.path, *rows.data).path)
    expected = oracle.run(model, rows.samples[:1])["y"][0]
    assert oracle.sqnr_db(expected, session.run(None, rows.samples[0])[0]) > 15
