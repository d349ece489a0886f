"""What each side sees in the worst images: boxes, masks and classes, as a bundle keeps them."""

import json

import numpy as np
import onnx
import pytest

import models
import oracle
from bundles import Bundle
from test_tasks import FOUND, MISSED, judge  # noqa: F401


def answers_in(folder):
    bundle = Bundle(folder / "analysis.qscope")
    return bundle, bundle.analysis["worst_samples"][0]["answers"]


def test_boxes_are_shares_of_the_image_and_marked_if_unmatched(judge, tmp_path):  # noqa: F811
    judge({"y": FOUND}, {"y": MISSED}, "-o", tmp_path)
    _, answers = answers_in(tmp_path)
    boxes = answers["reference"]["predictions"]
    assert [(box["label"], box["disputed"]) for box in boxes] == [
        (0, False),
        (1, True),
        (2, True),
        (0, True),
    ]
    assert (boxes[3]["across"], boxes[3]["down"]) == ([4 / 64, 14 / 64], [45 / 64, 55 / 64])
    assert sum(not box["disputed"] for box in answers["candidate"]["predictions"]) == 1


def test_a_mask_has_a_colour_for_each_class(judge, tmp_path):  # noqa: F811
    logits = np.zeros((1, 5, 64, 64))
    logits[0, 3, :10, :] = 1
    judge({"logits": logits}, {"logits": logits.transpose(0, 1, 3, 2).copy()}, "-o", tmp_path)
    bundle, answers = answers_in(tmp_path)
    marked = {
        side: bundle.array(answer["mask"]["rgb"], "pixels").reshape(64, 64, 3).any(2)
        for side, answer in answers.items()
    }
    assert np.array_equal(marked["reference"], logits[0, 3] > 0)
    assert np.array_equal(marked["candidate"], logits[0, 3].T > 0)


@pytest.mark.parametrize("source", ["config", "metadata", "another program's config"])
def test_classes_have_their_probabilities_and_names(compare, demo, tmp_path, source):
    model = onnx.load(demo / "float.onnx")
    names = {index: f"digit {index}" for index in range(10)}
    if source == "metadata":
        onnx.helper.set_model_props(model, {"names": str(names)})
    else:
        config = {"id2label": names} if source == "config" else ["a list"]
        (tmp_path / "config.json").write_text(json.dumps(config))
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    image = np.float32(np.random.default_rng(0).uniform(0, 255, shape))
    np.save(tmp_path / "image.npy", image)
    reference = models.save(model, tmp_path / "float.onnx")
    flags = "--data", tmp_path / "image.npy", "--task", "classification", "-o", tmp_path / "out"
    compare(reference, demo / "quantized.onnx", *flags)

    [logits] = oracle.run(model, [{model.graph.input[0].name: image}]).values()
    expected = np.exp(logits.ravel() - logits.max())
    expected /= expected.sum()
    classes = answers_in(tmp_path / "out")[1]["reference"]["predictions"]
    assert [each["label"] for each in classes] == list(np.argsort(-expected)[:5])
    assert classes[0]["score"] == pytest.approx(expected.max(), abs=1e-4)
    assert classes[0]["name"] == ("" if "'" in source else names[expected.argmax()])
