"""The values that a bundle keeps, against the tensors that ONNX Runtime gives."""

import numpy as np
import onnx
import pytest
from PIL import Image

import models
import oracle
from bundles import Bundle
from models import CNN_LAYERS


@pytest.fixture(scope="module")
def twin(cnn):
    return cnn.quantize("excerpted", calibration=4)


@pytest.fixture(scope="module")
def bundle(compare, cnn, twin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("excerpts")
    compare(cnn.path, twin, *cnn.data, "-o", folder)
    return Bundle(folder / "analysis.qscope")


@pytest.fixture(scope="module", params=["accumulated", "isolated"])
def view(request, bundle, cnn, twin):
    """One view's excerpts of a layer, and both sides' tensors in all samples."""
    errors = oracle.layer_errors(cnn.model, onnx.load(twin), cnn.samples, CNN_LAYERS)
    reference, accumulated, isolated = errors["mixed"]
    candidate = isolated if request.param == "isolated" else accumulated
    return bundle.layers["mixed"][f"{request.param}_excerpts"], reference, candidate


def test_planes_are_the_worst_channels_of_the_worst_samples(bundle, view):
    excerpts, reference, candidate = view
    samples = np.argsort(oracle.figures(reference, candidate, axis=0)["sqnr_db"])[:3]
    energy = ((candidate - reference) ** 2).sum((1, 3, 4))
    worst = [(sample, channel) for sample in samples for channel in np.argsort(-energy[sample])[:3]]
    sample, _, channel, *_ = np.unravel_index(
        np.abs(candidate - reference).argmax(), reference.shape
    )
    if (sample, channel) not in worst:
        worst.insert(1, (sample, channel))
    first = (
        bundle.analysis["worst_samples"][0]["index"],
        bundle.layers["mixed"]["channels"]["worst"][0]["index"],
    )
    worst = [first, *(each for each in worst if each != first)]
    assert [(plane["sample"], plane["channel"]) for plane in excerpts["planes"]] == worst
    for plane in excerpts["planes"]:
        for side, tensor in [("reference", reference), ("candidate", candidate)]:
            expected = tensor[plane["sample"], 0, plane["channel"]].ravel()
            assert bundle.array(plane[side]) == pytest.approx(expected, abs=1e-5)


def test_worst_elements_are_those_of_all_samples(view):
    excerpts, reference, candidate = view
    gaps = np.abs(candidate - reference)
    worst = np.transpose(np.unravel_index(np.argsort(-gaps, axis=None)[:8], gaps.shape)).tolist()
    assert [[each["sample"], *each["at"]] for each in excerpts["worst_elements"]] == worst
    first = excerpts["worst_elements"][0]
    at = tuple(worst[0])
    assert (first["reference"], first["candidate"]) == pytest.approx((reference[at], candidate[at]))


def test_a_large_plane_keeps_its_one_wrong_element(compare, tmp_path):
    graph = "g (float[1, 2, 640, 640] x) => (float[1, 2, 640, 640] y) { y = Add(x, values) }"
    values = np.ones((1, 2, 640, 640))
    reference = models.save(models.parse(graph, values=values), tmp_path / "a.onnx")
    values[0, 1, 123, 456] = 9
    candidate = models.save(models.parse(graph, values=values), tmp_path / "b.onnx")
    compare(reference, candidate, "--data", "x=0", "-o", tmp_path)

    bundle = Bundle(tmp_path / "analysis.qscope")
    plane = bundle.layers["y"]["accumulated_excerpts"]["planes"][0]
    assert (plane["channel"], plane["row_step"], plane["column_step"]) == (1, 10, 10)
    assert np.argwhere(bundle.array(plane["candidate"]).reshape(64, 64) == 9).tolist() == [[12, 45]]


def test_thumbnails_show_the_worst_inputs(compare, demo, tmp_path):
    pair = demo / "float.onnx", demo / "quantized.onnx"
    compare(*pair, "--data", demo / "images", "--samples", "20", "-o", tmp_path)
    bundle = Bundle(tmp_path / "analysis.qscope")
    assert bundle.analysis["worst_samples"]
    for sample in bundle.analysis["worst_samples"]:
        image = np.float64(Image.open(demo / "images" / sample["name"]).convert("RGB"))
        stretched = (image - image.min()) * 255 / np.ptp(image)
        thumbnail = bundle.array(sample["thumbnail"]["rgb"], "pixels")
        assert thumbnail == pytest.approx(stretched.ravel(), abs=0.51)


def test_the_json_holds_none_of_them(quantscope, cnn, twin):
    printed = quantscope("compare", cnn.path, twin, *cnn.data, "--json", "--detail").stdout
    assert '"worst_samples"' in printed
    assert "excerpts" not in printed
    assert "thumbnail" not in printed
