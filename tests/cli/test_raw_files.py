"""Raw files say neither their type nor their layout."""

import json

import cv2
import numpy as np
import pytest

import models
from feeding import feeder

ONNX_NAMES = {"float32": "float", "float64": "double"}


@pytest.fixture
def fed(quantscope, tmp_path):
    return feeder(quantscope, tmp_path)


def values(kind):
    """16 samples of [64]."""
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (16, 64))
    return {
        "pixels": pixels,
        "unit": pixels / 255,
        "normal": rng.normal(size=pixels.shape),
        "widened": rng.normal(size=pixels.shape).astype(np.float32),
        "sound": rng.normal(size=pixels.shape) * 900,
        "sparse": pixels * (pixels > 240),
        "padded": rng.integers(1, 30000, pixels.shape) * (np.arange(64) < 9),
        "mask": np.where(pixels > 99, 0, np.finfo(np.float32).min),
        "peaks": np.exp(-pixels / 3),
        "times": 1_200_000_000 + pixels * 999_983,
        "flat": pixels * 0 + 64,
    }[kind]


@pytest.mark.parametrize(
    ("kind", "stored", "wanted"),
    [
        ("pixels", "float64", "float32"),
        ("unit", "float64", "float32"),
        ("normal", "float64", "float32"),
        ("widened", "float64", "float32"),
        ("normal", "float16", "float32"),
        ("pixels", "uint8", "float32"),
        ("sound", "int16", "float32"),
        ("pixels", "int32", "float32"),
        ("pixels", "int64", "float32"),
        ("normal", "float32", "float64"),
        ("unit", "float32", "float16"),
        ("pixels", "float32", "uint8"),
        ("pixels", "int64", "uint8"),
        ("pixels", "float32", "int32"),
        ("padded", "int64", "int32"),
        ("padded", "int32", "int64"),
        ("padded", "float32", "int64"),
    ],
)
def test_a_file_that_fits_two_types_is_refused_until_one_is_named(
    fed, tmp_path, kind, stored, wanted
):
    path, array = tmp_path / "x.bin", values(kind).astype(stored)
    array.tofile(path)
    dtype = ONNX_NAMES.get(wanted, wanted)
    message = fed("1,64", "--data", path, dtype=dtype).refusal
    assert f"PATH:{stored} or PATH:{wanted}" in message
    assert f"16 samples of {stored}" in message
    fed("1,64", "--data", f"x={path}:{stored}", dtype=dtype).assert_equal(array.astype(wanted))


@pytest.mark.parametrize(
    ("dtype", "kinds"),
    [
        ("float32", "pixels unit normal sound sparse padded mask peaks times flat"),
        ("float64", "pixels unit normal sparse flat"),
        ("float16", "pixels unit normal sparse flat"),
        ("uint8", "pixels sparse flat"),
        ("int16", "pixels sound sparse"),
        ("int32", "pixels sound sparse padded times"),
        ("int64", "pixels sound sparse padded times"),
    ],
)
def test_a_file_of_the_inputs_type_is_read(fed, tmp_path, dtype, kinds):
    for kind in kinds.split():
        path, array = tmp_path / f"{kind}.bin", values(kind).astype(dtype)
        array.tofile(path)
        fed("1,64", "--data", path, dtype=ONNX_NAMES.get(dtype, dtype)).assert_equal(array)


def test_a_format_without_effect_or_meaning_is_refused(fed, tmp_path):
    np.save(tmp_path / "x.npy", values("unit"))
    values("unit").astype(np.float32).tofile(tmp_path / "x.bin")
    for value, cause in [
        ("x.npy:float64", "only bin and raw files"),
        ("x.bin:f32", "'f32' is not a raw file's type"),
        ("x.bin:nhwc", "neither NCHW nor NHWC"),
        ("y.bin:float32", "y.bin: no such file"),
    ]:
        assert cause in fed("1,64", "--data", tmp_path / value).refusal


def save_list(folder, rows, line="{}"):
    for index, row in enumerate(rows):
        row.tofile(folder / f"{index}.raw")
    lines = [line.format(f"{index}.raw") for index in range(len(rows))]
    (folder / "list.txt").write_text("\n".join(lines))
    return folder / "list.txt"


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize("is_native", [False, True])
def test_a_qnn_list_is_float32_unless_its_files_are_native(fed, tmp_path, dtype, is_native):
    rows = values("pixels")[:3].astype(dtype if is_native else np.float32)
    fed("1,64", "--data", save_list(tmp_path, rows, "x:={}"), dtype=dtype).assert_equal(rows)


@pytest.mark.parametrize("stored", ["float32", "uint8"])
def test_xslims_raw_files_give_the_model_of_the_same_arrays(quantscope, tmp_path, stored):
    graph = "g (uint8[N,64] x) => (float[N,8] y) { f = Cast<to = 1>(x) y = MatMul(f, w) }"
    weights = np.random.default_rng(0).normal(size=(64, 8))
    model = models.save(models.parse(graph, w=weights), tmp_path / "float.onnx")
    batches = values("pixels").reshape(8, 2, 64) // 3
    save_list(tmp_path, batches.astype(stored))
    np.save(tmp_path / "x.npy", batches.reshape(16, 64).astype(np.uint8))
    (tmp_path / "npy.txt").write_text("x.npy\n")
    for kind, listing in [("raw", "list.txt"), ("npy", "npy.txt")]:
        entry = {"file_type": kind, "data_list_path": listing}
        config = {
            "model_parameters": {"onnx_model": str(model), "working_dir": kind},
            "calibration_parameters": {"input_parameters": [entry]},
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
        result = quantscope("quantize", "-c", "config.json", "--json", "--quiet", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        assert f"16 samples from {listing}" in result.stdout
    assert len({(tmp_path / kind / "float.q.onnx").read_bytes() for kind in ("raw", "npy")}) == 1


def smooth_images(grey=False):
    """Three of [24, 32, 3], whose neighbouring pixels are alike, as a photo's are."""
    coarse = np.random.default_rng(0).random((3, 4, 5, 3), np.float32)
    return np.stack([cv2.resize(each[..., [0] * 3] if grey else each, (32, 24)) for each in coarse])


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("stored", ["nhwc", "nchw"])
@pytest.mark.parametrize("wanted", ["nhwc", "nchw"])
def test_raw_images_are_put_in_the_inputs_layout(fed, tmp_path, stored, wanted, grey):
    images = {"nhwc": smooth_images(grey), "nchw": smooth_images(grey).transpose(0, 3, 1, 2)}
    shape = "1," + ",".join(map(str, images[wanted].shape[1:]))
    result = fed(shape, "--data", save_list(tmp_path, images[stored], "x:={}"))
    result.assert_equal(images[wanted])
    assert (f"from {stored.upper()} to" in result.summary["notes"][0]) == (stored != wanted)


def test_a_layout_that_is_named_counts(fed, tmp_path):
    smooth_images().tofile(tmp_path / "smooth.bin")
    kept = smooth_images().reshape(3, 3, 24, 32)
    fed("1,3,24,32", "--data", tmp_path / "smooth.bin:nchw").assert_equal(kept)

    noise = np.random.default_rng(0).random((2, 8, 9, 3), np.float32)
    noise.tofile(tmp_path / "noise.bin")
    fed("1,3,8,9", "--data", tmp_path / "noise.bin").assert_equal(noise.reshape(2, 3, 8, 9))
    result = fed("1,3,8,9", "--data", tmp_path / "noise.bin:float32:nhwc")
    result.assert_equal(noise.transpose(0, 3, 1, 2))
