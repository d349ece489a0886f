"""What commit c8a82dc stored still opens whole. See released/make.py."""

import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import models
import oracle

RELEASED = Path(__file__).parent / "released"
# What that program's `report --json --detail` printed for each bundle.
SHOWN = json.loads(lzma.decompress((RELEASED / "shown.json.xz").read_bytes()))


@pytest.fixture
def run(quantscope, tmp_path):
    """Runs a command that must succeed in a copy of the files, and returns what it prints."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)

    def run(command):
        result = quantscope(*command.split(), "--quiet", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from leaves(member, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path} length", len(value)
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]")
    else:
        yield path, value


def assert_holds(now, before):
    """Later versions may add keys, but keep every value."""
    found, expected = dict(leaves(now)), dict(leaves(before))
    assert {path: found.get(path, "missing") for path in expected} == expected


def encodings(path):
    constants = models.constants(onnx.load(path))
    return {name: each for name, each in constants.items() if name.endswith(("_scale", "_point"))}


@pytest.mark.parametrize("job", SHOWN)
def test_a_bundle_shows_all_that_it_did(run, job):
    assert_holds(json.loads(run(f"report {job}.qscope --json --detail")), SHOWN[job])
    report = run(f"report {job}.qscope --format md")
    assert SHOWN[job]["provenance"]["candidate"]["file"] in report


def test_a_bundle_keeps_its_pictures(run, tmp_path):
    run("report images.qscope -o again.qscope")
    for pool in ("pixels", "floats", "counts"):
        before, after = (
            np.load(tmp_path / name)[pool] for name in ("images.qscope", "again.qscope")
        )
        assert before.size > 0
        np.testing.assert_array_equal(after, before)


def test_statistics_give_the_same_encodings(run, tmp_path):
    scheme = "--finetune-level 0 --activations int8"
    run(f"quantize float.onnx --statistics int8.qstats {scheme} -o again.onnx")
    expected, found = (
        encodings(RELEASED / "from_statistics.onnx"),
        encodings(tmp_path / "again.onnx"),
    )
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-5, err_msg=name)


def test_an_xslim_config_prepares_the_images_as_before(run, tmp_path):
    run("quantize -c xslim_config.json")
    expected = encodings(RELEASED / "from_xslim_config.onnx")
    found = encodings(tmp_path / "project/output/float.q.onnx")
    assert {name: (each.dtype, each.shape) for name, each in found.items()} == {
        name: (each.dtype, each.shape) for name, each in expected.items()
    }
    for name in ("image_scale", "image_zero_point"):
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5)


def test_tunes_config_repairs_the_model_as_before(run, tmp_path):
    run("quantize -c tuned_config.json -o again.onnx")
    samples = [{"image": sample} for sample in np.load(RELEASED / "samples.npy")]
    expected = oracle.run(onnx.load(RELEASED / "float.onnx"), samples)["logits"]
    given, before, now = (
        oracle.sqnr_db(expected, oracle.run(onnx.load(tmp_path / name), samples)["logits"])
        for name in ("int8.onnx", "tuned.onnx", "again.onnx")
    )
    assert before > given + 6
    assert now > before - 1


def test_a_target_file_gives_the_same_audit(run):
    audit = json.loads(run("audit int8.onnx --target target.json --json"))
    before = SHOWN["audit"]
    assert audit["target"]["name"] == "my-chip"
    assert_holds(audit["target"]["obstacles"], before["target"]["obstacles"])
    assert_holds(audit["audit"], [entry | {"cost_db": None} for entry in before["audit"]])


def test_a_map_gives_the_same_pairs(run):
    analysis = json.loads(run("compare int8.onnx board --map map.csv --json"))
    pairs = {line["file"]: line["tensor"] for line in analysis["map"]}
    assert pairs == {line["file"]: line["tensor"] for line in SHOWN["dump"]["map"]}
    assert {layer["match"]["method"] for layer in analysis["layers"]} == {"map"}
    assert analysis["first_divergence"] == "logits"
