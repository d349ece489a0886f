"""`--shard` and `merge`: the very results of a single run, and refusals of all else."""

import json
import shutil
import zipfile

import numpy as np
import onnx
import pytest

import models
from transforming import parse


@pytest.fixture
def sharded(quantscope, tmp_path):
    """Runs some shards of a command, and returns their folder."""

    def run(command, *arguments, count, numbers=None, folder="shards"):
        for number in numbers or range(1, count + 1):
            flags = ["--shard", f"{number}/{count}", "--threads", 1 + number % 2]
            result = quantscope(command, *arguments, *flags, "-o", tmp_path / folder, "--json")
            assert result.returncode == 0, result.stderr
            assert json.loads(result.stdout)["shard"] == number
        return tmp_path / folder

    return run


def arrays_in(bundle):
    with zipfile.ZipFile(bundle) as archive:
        names = [name for name in archive.namelist() if not name.endswith(".json")]
        assert names
        return {name: archive.read(name) for name in names}


@pytest.fixture
def merges_exactly(quantscope, sharded, tmp_path):
    """Returns the analysis, once the untimed JSON and the bundles' arrays have proved the same."""

    def check(*arguments, count):
        flags = ["--json", "--detail", "-o"]
        single = quantscope("compare", *arguments, *flags, tmp_path / "single")
        merged = quantscope(
            "merge", sharded("compare", *arguments, count=count), *flags, tmp_path / "merged"
        )
        assert (single.returncode, merged.returncode) == (0, 0), single.stderr + merged.stderr
        assert models.untimed(json.loads(merged.stdout)) == models.untimed(
            json.loads(single.stdout)
        )
        single_arrays, merged_arrays = (
            arrays_in(tmp_path / name / "analysis.qscope") for name in ("single", "merged")
        )
        assert single_arrays == merged_arrays
        return json.loads(merged.stdout)

    return check


@pytest.mark.parametrize("count", [1, 3, 7])
def test_a_merged_comparison_has_the_labels_findings_and_pictures_of_a_single_one(
    merges_exactly, demo, count
):
    data = ["--data", demo / "images", "--labels", demo / "labels.txt", "--samples", 50]
    analysis = merges_exactly(demo / "float.onnx", demo / "quantized.onnx", *data, count=count)
    assert analysis["findings"][0]["cause"] == "uneven-weights"
    assert analysis["accuracy"]["reference"] > analysis["accuracy"]["candidate"]


def test_more_shards_than_random_samples_on_a_target(merges_exactly, cnn):
    flags = ["--samples", 3, "--seed", 4, "--target", "tflite"]
    assert merges_exactly(cnn.path, cnn.quantize("sharded"), *flags, count=5)["samples"] == 3


def test_shapes_branches_and_nan_that_only_some_shards_meet(merges_exactly, tmp_path, rng):
    text = """G (float[1, C, 40] x) => (float[1, C, 40] y) {
        a = Mul(x, gain) s = ReduceSum<keepdims = 0>(x) up = Greater(s, zero)
        y = If(up) <then_branch = T () => (float[1, C, 40] t) { t = Tanh(a) },
            else_branch = E () => (float[1, C, 40] e) { e = Sin(a) }> }"""
    sides = [
        models.save(parse(text, gain=gain, zero=0.0), tmp_path / f"{gain}.onnx")
        for gain in (1.0, 1.01)
    ]
    (tmp_path / "data").mkdir()
    for index in range(12):
        x = np.float32(rng.normal(2 if index < 7 else -2, size=(1, 5 if index == 4 else 3, 40)))
        x[0, 0, 0] = np.nan if index in (8, 11) else 0
        np.save(tmp_path / f"data/{index:02}.npy", x)
    analysis = merges_exactly(*sides, "--data", tmp_path / "data", count=4)
    assert {"Tanh", "Sin"} <= {layer["op_type"] for layer in analysis["layers"]}
    assert "NaN in 2 samples, first in '08.npy'" in " ".join(analysis["warnings"])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("yolox_nano", ["--color", "bgr", "--normalize", "none"]),
        ("selfie_segmentation", ["--std", 255]),
    ],
)
def test_a_detector_and_a_segmenter_merge_exactly(merges_exactly, quantize, test_data, name, flags):
    model = test_data / f"corpus/float/{name}.onnx"
    data = ["--data", test_data / "corpus/imagenet300", "--samples", 5, *flags]
    twin = quantize(model, *data, "--finetune-level", 0, "--no-analysis").path
    analysis = merges_exactly(model, twin, *data, "--no-diagnosis", count=2)
    assert analysis["outputs"][0]["task"] in ("detection", "segmentation")


@pytest.mark.parametrize("count", [2, 9])
def test_a_merged_calibration_gives_the_statistics_and_the_model_of_a_single_one(
    quantscope, sharded, cnn, tmp_path, count
):
    assert (
        quantscope("quantize", cnn.path, *cnn.data, "-o", tmp_path / "single.onnx").returncode == 0
    )
    shards = sharded("quantize", cnn.path, *cnn.data, count=count)
    merged = quantscope(
        "merge", *sorted(shards.iterdir(), reverse=True), "-o", tmp_path / "all.qstats", "--json"
    )
    assert json.loads(merged.stdout)["samples"] == len(cnn.samples)
    assert (tmp_path / "all.qstats").read_bytes() == (tmp_path / "single.qstats").read_bytes()
    quantscope(
        "quantize",
        cnn.path,
        *cnn.data,
        "--statistics",
        tmp_path / "all.qstats",
        "-o",
        tmp_path / "merged.onnx",
    )
    assert onnx.load(tmp_path / "merged.onnx") == onnx.load(tmp_path / "single.onnx")


@pytest.fixture
def pair(cnn, tmp_path):
    """Copies, which a test may change."""
    twin, data = (shutil.copy(path, tmp_path) for path in (cnn.quantize("sharded"), cnn.data[1]))
    return cnn.path, twin, "--data", data


@pytest.fixture
def refused(quantscope):
    def run(*arguments):
        result = quantscope(*arguments)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        return result.stderr

    return run


def test_a_missing_or_repeated_shard_is_refused(sharded, refused, pair):
    shards = sharded("compare", *pair, count=4, numbers=[1, 3])
    assert "2 shards of 4 missing: 2/4, 4/4" in refused("merge", shards)
    sharded("compare", *pair, count=4, numbers=[2, 4])
    assert "shard 3/4 is repeated" in refused("merge", shards, shards / "shard-3-of-4.qshard")


def test_a_foreign_shard_is_refused(sharded, refused, pair, cnn):
    ours = sharded("compare", *pair, count=2, numbers=[1])
    others = {
        "the number of shards is 3 against 2": ("compare", pair, 3),
        "the number of samples is 9 against 24": ("compare", (*pair, "--samples", 9), 2),
        "the candidate's checksum": ("compare", (pair[0], pair[0], *pair[2:]), 2),
        "its paths or flags differ": ("compare", (*pair, "--fusion", "on"), 2),
        "one of a calibration": ("quantize", (cnn.path, *cnn.data), 2),
    }
    for index, (message, (command, arguments, count)) in enumerate(others.items()):
        foreign = sharded(command, *arguments, count=count, numbers=[2], folder=f"other{index}")
        assert message in refused("merge", ours, foreign)
    assert "it is not a shard" in refused("merge", ours, pair[0])


@pytest.mark.parametrize("command", ["compare", "quantize"])
def test_data_that_changes_between_shards_is_refused(sharded, refused, pair, tmp_path, command):
    arguments = pair if command == "compare" else (pair[0], *pair[2:])
    sharded(command, *arguments, count=2, numbers=[1])
    samples = np.load(pair[3])
    samples[5, 0, 0, 0, 0] += 1
    np.save(pair[3], samples)
    shards = sharded(command, *arguments, count=2, numbers=[2])
    assert "foreign shard" in refused("merge", shards, "-o", tmp_path / "out.qstats")


def test_a_damaged_shard_and_a_changed_model_are_refused(sharded, refused, pair):
    [shard] = sharded("compare", *pair, count=1).iterdir()
    with zipfile.ZipFile(shard) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(shard, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content[: len(content) // 2] if name == "tallies" else content)
    assert "it is damaged" in refused("merge", shard)
    shutil.copy(pair[0], pair[1])
    assert "the candidate's checksum" in refused("merge", shard)


def test_flags_that_do_not_go_with_a_shard(refused, pair, tmp_path):
    for shard in ("0/2", "3/2", "1", "a/b"):
        assert "I from 1 to N" in refused("compare", *pair, "--shard", shard, "-o", tmp_path)
    assert "Give -o a folder" in refused("compare", *pair, "--shard", "1/2")
    flags = ["--shard", "1/2", "-o", tmp_path]
    assert "no figures yet" in refused("compare", *pair, *flags, "--fail-if", "sqnr_db<3")
    assert "there is none" in refused("quantize", pair[0], *pair[2:], *flags, "--fp16")
