"""Trees, zips and labels as people have them."""

import shutil

import numpy as np
import pytest
from PIL import Image

from feeding import feeder
from test_inputs import save_model

AS_STORED = ("--mean", "0", "--std", "1")
COLOURS = ["red", "lime", "blue"]


@pytest.fixture
def fed(quantscope, tmp_path):
    return feeder(quantscope, tmp_path)


@pytest.fixture
def models(tmp_path):
    """Twice a model whose class is the brightest channel."""
    body = "pooled = GlobalAveragePool(x) y = Flatten(pooled)"
    return [save_model(tmp_path / "model.onnx", "float[1,3,4,4] x", "float[1,3] y", body)] * 2


@pytest.fixture
def accuracy(compare, models):
    def measure(data, labels, *flags):
        result = compare(*models, "--data", data, "--labels", labels, *AS_STORED, *flags)
        return result["samples"], result["accuracy"]["reference"]

    return measure


def save(path, colour="red"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (4, 4), colour).save(path, lossless=True)


def save_tree(root, names):
    """Twelve images for each class, of which the first is of the wrong colour."""
    for number, name in enumerate(names):
        for index in range(12):
            extension = ["png", "webp", "tif"][index % 3]
            save(root / name / f"{index}.{extension}", COLOURS[number - (index == 0)])


@pytest.mark.parametrize("names", [["0", "1", "2"], ["Zebra", "ant10", "ant9"], ["0", "01", "2"]])
def test_a_tree_gives_samples_and_labels(accuracy, tmp_path, names):
    top = tmp_path / "dataset"
    save_tree(top / "val", names)
    save(top / "preview.png")
    (top / "val/.ipynb_checkpoints").mkdir()
    expected = (36, pytest.approx(11 / 12))
    assert accuracy(top, top) == expected
    assert accuracy(top / "val", f"{top}/./val/") == expected
    archive = shutil.make_archive(tmp_path / "photos", "zip", tmp_path, "dataset")
    assert accuracy(archive, archive) == expected
    assert accuracy(f"{archive}/dataset/val/{names[2]}", archive) == (12, expected[1])


def test_a_few_samples_of_a_tree_are_of_all_classes(fed, accuracy, tmp_path):
    save_tree(tmp_path / "val", "abc")
    result = fed("1,3,4,4", "--data", tmp_path / "val", "--samples", 6, *AS_STORED)
    assert result.summary["samples"] == [f"{name}/{i}.png" for name in "abc" for i in (0, 6)]
    assert accuracy(tmp_path / "val", tmp_path / "val", "--samples", 6) == (6, 0.5)
    np.savetxt(tmp_path / "labels.txt", np.repeat([0, 1, 2], 12), "%d")
    assert accuracy(tmp_path / "val", tmp_path / "labels.txt", "--samples", 6) == (6, 0.5)


def test_labels_by_position_count_as_people_do(accuracy, tmp_path):
    classes = np.random.default_rng(0).integers(3, size=30)
    for number, each in enumerate(classes, 1):
        save(tmp_path / f"photos/{number}.png", COLOURS[each])
    np.savetxt(tmp_path / "labels.txt", classes, "%d")
    assert accuracy(tmp_path / "photos", tmp_path / "labels.txt") == (30, 1)


def test_a_damaged_zip_is_named(fed, tmp_path):
    save_tree(tmp_path / "val", "abc")
    archive = tmp_path / "photos.zip"
    shutil.make_archive(tmp_path / "photos", "zip", tmp_path / "val")
    archive.write_bytes(archive.read_bytes()[:2000])
    message = fed("1,3,4,4", "--data", archive, *AS_STORED).refusal
    assert "photos.zip: the archive is damaged" in message


def test_a_link_back_up_is_refused(fed, tmp_path):
    save(tmp_path / "val/a/1.png")
    (tmp_path / "val/a/up").symlink_to("..")
    assert "link that leads back" in fed("1,3,4,4", "--data", tmp_path / "val", *AS_STORED).refusal


@pytest.mark.parametrize(("encoding", "stem"), [("gbk", "照片"), ("cp1252", "café")])
def test_an_encoding_that_is_not_read_is_named(refusal, accuracy, models, tmp_path, encoding, stem):
    save(tmp_path / f"photos/{stem}.png")
    text = tmp_path / "val.txt"
    text.write_text(f"file class\r\nphotos/{stem}.png 0\r\n", encoding)
    for flags in [("--data", text), ("--data", tmp_path / "photos", "--labels", text)]:
        message = refusal(*models, *flags, *AS_STORED)
        assert "val.txt: its encoding is not UTF-8 (see line 2)" in message
        assert "Save it as UTF-8" in message
    text.write_text("图片/1.png", "gbk")  # which is valid UTF-8 too
    assert "differ in their encoding" in refusal(*models, "--data", text, *AS_STORED)
    text.write_text(f"photos/{stem}.png 0", "utf-8")
    assert accuracy(text, text) == (1, 1)
