"""`compare --shape-range`, random inputs, and msprobe's spellings."""

import csv
import json

import numpy as np
import pytest

import models


def test_one_result_for_each_shape_and_a_summary(compare, encoder, tmp_path):
    pair = encoder.path, encoder.quantize("ranged")
    whole = compare(*pair, "--shape-range", "ids:1,4~12~4", "-o", tmp_path)
    assert [result["name"] for result in whole["results"]] == ["ids:1,4", "ids:1,8", "ids:1,12"]
    assert models.untimed(whole["results"][1]["analysis"]) == compare(
        *pair, "--input-shape", "ids:1,8"
    )
    assert (tmp_path / "ids-1_12" / "analysis.qscope").is_file()
    with (tmp_path / "summary.csv").open() as table:
        figures = [float(row["sqnr_db"]) for row in csv.DictReader(table)]
    assert figures == [each["analysis"]["outputs"][0]["sqnr_db"] for each in whole["results"]]


def test_a_shape_that_fails_costs_only_its_own_result(quantscope, refusal, encoder):
    pair = encoder.path, encoder.path
    result = quantscope("compare", *pair, "--shape-range", "ids:2-1,4", "--json")
    failed, fine = json.loads(result.stdout)["results"]
    assert (result.returncode, "1 of 2 shapes failed" in result.stderr) == (2, True)
    assert "does not fit" in failed["error"]
    assert fine["analysis"]["verdict"]["status"] == "identical"
    assert "no input 'x'" in refusal(*pair, "--shape-range", "x:1,4-8")
    assert "'9~4' is not a size" in refusal(*pair, "--shape-range", "ids:1,9~4")
    assert "excludes" in refusal(*pair, "--shape-range", "ids:1,4", "--input-shape", "ids:1,4")


def test_a_gate_applies_to_every_shape(quantscope, encoder):
    flags = "--dym_shape_range", "ids:1,4-8", "--fail-if", "sqnr_db>100", "--quiet"
    result = quantscope("compare", encoder.path, encoder.path, *flags)
    assert result.returncode == 1
    assert [line.split()[1] for line in result.stderr.splitlines()] == ["ids:1,4:", "ids:1,8:"]


@pytest.fixture
def two_inputs(tmp_path):
    """A pair of models that differ by the first input."""

    def save(name, operands):
        graph = f"""g (float[N, 3] "in/a", float[N, 3] b) => (float[N, 3] y) {{
            d = Sub("in/a", b)
            y = Sum({operands})
        }}"""
        return models.save(models.parse(graph), tmp_path / name)

    return save("one.onnx", "d"), save("two.onnx", 'd, "in/a"')


@pytest.mark.parametrize("shape", [[], ["--input-shape", "b:2,3"]])
def test_random_inputs_are_saved_for_reuse(compare, two_inputs, tmp_path, shape):
    first = compare(*two_inputs, *shape, "--seed", 5, "-o", tmp_path / "out")
    saved = tmp_path / "out" / "random_inputs.npz"
    before = saved.read_bytes()
    again = compare(*two_inputs, *shape, "--data", saved, "-o", tmp_path / "out")
    assert (again["samples"], again["outputs"]) == (first["samples"], first["outputs"])
    assert saved.read_bytes() == before


def test_a_users_file_is_not_taken_for_saved_inputs(compare, two_inputs, tmp_path):
    mine = tmp_path / "random_inputs.npz"
    np.savez(mine, b=np.ones(3))
    before = mine.read_bytes()
    for _ in range(2):
        compare(*two_inputs, "-o", tmp_path)
        assert mine.read_bytes() == before
    assert {path.name for path in tmp_path.glob("*.npz")} == {mine.name, "random_inputs_2.npz"}


def test_msprobes_spellings(compare, refusal, two_inputs, tmp_path):
    np.float32([1, 2, 7]).tofile(tmp_path / "first.bin")
    np.save(tmp_path / "second.npy", np.float32([[4, 5, 6]]))
    paths = "-m", "offline_model", "-gp", two_inputs[0], "-tp", two_inputs[1]
    data = "--input_data", f"{tmp_path}/first.bin,{tmp_path}/second.npy"
    others = "--input_shape", "b:1,3", "--rank", 0, "--output_size", 12
    analysis = compare(*paths, *data, *others, "--onnx_fusion_switch", "True")
    assert analysis["outputs"][0]["max_abs"] == 7
    assert analysis["provenance"]["fusion"]
    assert [warning.split()[0] for warning in analysis["warnings"]] == ["--rank", "--output_size"]
    assert not compare(*paths, "-ofs", "False")["provenance"]["fusion"]
    assert "1 file for 2 inputs" in refusal(*paths, "--input_data", tmp_path / "first.bin")
    assert "excludes" in refusal(*paths, two_inputs[0])
    assert "offline_model" in refusal(*two_inputs, "-m", "torchair")
