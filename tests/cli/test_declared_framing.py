"""The crop and the resampling that a model's config asks for, against Pillow's."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

import models
from feeding import Fed

BICUBIC, BILINEAR = Image.BICUBIC, Image.BILINEAR
UNIT = {"do_rescale": True, "do_normalize": False}
CONVNEXT = UNIT | {"crop_pct": 0.875, "size": 28, "resample": 3}
TIMM = {"input_size": [3, 28, 28], "interpolation": "bicubic", "crop_pct": 0.95}
TIMM |= {"mean": [0, 0, 0], "std": [1, 1, 1]}


def down(spare):
    return spare // 2


def nearest(spare):
    return round(spare / 2)


def cropped(image, side, method, half, squash=False):
    """Transformers halves the margin downwards, and torchvision to the nearest."""
    size = [side if squash else int(side * each / min(image.size)) for each in image.size]
    left, top = (half(each - 28) for each in size)
    return image.resize(size, method).crop((left, top, left + 28, top + 28))


@pytest.fixture
def feed(quantscope, tmp_path, rng):
    """Dumps the input of a model that has a config beside it."""
    (tmp_path / "photos").mkdir()
    sizes = (45, 67), (131, 45), (50, 61), (40, 44), (32, 35), (29, 32)
    images = [Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8)) for size in sizes]
    for index, image in enumerate(images):
        image.save(tmp_path / f"photos/{index}.png")

    def run(config, *flags, shape="1, 28, 28, 3", body="y = Neg(x)", metadata=None):
        model = models.parse(f"g (float[{shape}] x) => (float[{shape}] y) {{ {body} }}", half=0.5)
        onnx.helper.set_model_props(model, metadata or {})
        name = "config.json" if "pretrained_cfg" in config else "preprocessor_config.json"
        (tmp_path / name).write_text(json.dumps(config))
        path = models.save(model, tmp_path / "model.onnx")
        flags = "--data", tmp_path / "photos", *flags, "-o", tmp_path / "dump", "--json"
        return Fed(quantscope("dump", path, *flags), tmp_path / "dump")

    run.expected = lambda prepare: [np.asarray(prepare(image)) / 255 for image in images]
    return run


@pytest.mark.parametrize("shape", ["1, 28, 28, 3", "N, H, W, 3"])
@pytest.mark.parametrize(
    ("config", "crop"),
    [
        (CONVNEXT, (32, BICUBIC, down)),
        (CONVNEXT | {"crop_pct": 0.9}, (31, BICUBIC, down)),
        (UNIT | {"size": {"shortest_edge": 29}, "crop_size": 28}, (29, BILINEAR, down)),
        (UNIT | {"size": 28, "crop_size": 28, "do_center_crop": True}, (28, BILINEAR, down)),
        (
            UNIT | {"size": {"height": 35, "width": 35}, "crop_size": {"height": 28, "width": 28}},
            (35, BILINEAR, down, True),
        ),
        (UNIT | {"size": {"height": 28, "width": 28}, "resample": 3}, (28, BICUBIC, down, True)),
        ({"pretrained_cfg": TIMM}, (29, BICUBIC, nearest)),
        ({"pretrained_cfg": TIMM | {"crop_mode": "squash"}}, (29, BICUBIC, nearest, True)),
    ],
)
def test_the_config_is_followed(feed, shape, config, crop):
    fed = feed(config, shape=shape)
    fed.assert_equal(feed.expected(lambda image: cropped(image, *crop)), 1e-6)
    assert fed.summary["warnings"] == []


@pytest.mark.parametrize(
    ("flags", "body"),
    [(["--normalize", "unit"], "y = Neg(x)"), ([], "s = Sub(x, half) y = Div(s, half)")],
)
def test_whatever_settles_the_normalization(feed, flags, body):
    fed = feed(CONVNEXT, *flags, body=body)
    fed.assert_equal(feed.expected(lambda image: cropped(image, 32, BICUBIC, down)), 1e-6)
    assert "crop:bicubic:floor, from preprocessor_config.json" in " ".join(fed.summary["notes"])


def test_the_flag_overrules_the_config(feed):
    fed = feed(CONVNEXT, "--preprocess", "crop:28/30")
    fed.assert_equal(feed.expected(lambda image: cropped(image, 30, BILINEAR, nearest)), 1e-6)


@pytest.mark.parametrize("share", ["0", "1.5", "3/2", "1/0", "1/2/3", "nan"])
def test_a_share_that_no_crop_keeps(feed, share):
    assert "a share from 0.1 to 1" in feed(CONVNEXT, "--preprocess", f"crop:{share}").refusal


def test_a_classifier_of_ultralytics(feed):
    fed = feed({}, metadata={"author": "Ultralytics", "task": "classify", "imgsz": "[28, 28]"})
    fed.assert_equal(feed.expected(lambda image: cropped(image, 28, BILINEAR, nearest)), 1e-6)


@pytest.mark.parametrize(
    ("config", "phrase"),
    [
        (CONVNEXT | {"resample": 1}, "lanczos resampling"),
        (CONVNEXT | {"size": 224}, "a size of 224x224"),
        (UNIT | {"size": {"shortest_edge": 800, "longest_edge": 1333}}, "keeps the proportions"),
        (UNIT | {"size": 28, "do_pad": True}, "padding"),
        ({"pretrained_cfg": TIMM | {"crop_mode": "border"}}, "the crop mode 'border'"),
        ({"pretrained_cfg": TIMM | {"crop_pct": 1.15}}, "a crop of 115%"),
    ],
)
def test_what_is_not_followed_is_named(feed, config, phrase):
    assert phrase in " ".join(feed(config).summary["warnings"])


def test_the_note_counts_the_images_in_use(feed):
    notes = feed(CONVNEXT, "--samples", 2).summary["notes"]
    assert "'x': 2 of the 6 images from" in " ".join(notes)
