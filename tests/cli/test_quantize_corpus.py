"""Every float model of the corpus quantizes with the defaults. They need QUANTSCOPE_TEST_DATA."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageDraw

PHOTOS = "corpus/imagenet300"
# Each model's preprocessing, and how near its worst output must stay. None: it takes no photos.
MODELS = {
    "float/mlperf_kws": (None, 10),
    "float/mlperf_resnet8": ("--normalize none", 20),
    "float/mnist_opset8": ("--normalize none", 30),
    "float/ppocr_cls": ("--input-shape x:1,3,48,192 --color bgr --mean 127.5 --std 127.5", 12),
    "float/ppocr_v3_det": ("--input-shape x:1,3,128,128 --color bgr --mean 115 --std 58", 12),
    "float/selfie_segmentation": ("--std 255", 5),
    "float/super_resolution": ("--std 255", 30),
    "float/vittrack": ("--mean 115 --std 58", 10),
    "float/yolox_nano": ("--preprocess letterbox --color bgr --normalize none", 6),
    "float/yunet": ("--color bgr --normalize none", 12),
    "derived/efficientnet_lite0": ("--preprocess crop --mean 127 --std 128", 18),
    "derived/squeezenet_fp32": ("--preprocess crop --color bgr --mean 104,117,123", 15),
    "quantized/squeezenet_fp16": ("--preprocess crop --color bgr --mean 104,117,123", 15),
}


def draw_signs(folder):
    """On a photo without text, a text detector's output is all but 0."""
    folder.mkdir()
    for index, text in enumerate(["Quantize", "Layer 17", "No entry", "Open late"]):
        sign = Image.new("RGB", (128, 128), (250 - 30 * index, 240, 200 + 10 * index))
        ImageDraw.Draw(sign).text((8, 20 + 20 * index), text, (20 * index, 0, 40), font_size=22)
        sign.save(folder / f"{index}.png")
    return folder


@pytest.mark.parametrize("name", MODELS)
def test_it_quantizes_and_runs(quantize, test_data, tmp_path, name):
    path, (preprocessing, least_db) = test_data / f"corpus/{name}.onnx", MODELS[name]
    inputs = onnxruntime.InferenceSession(path).get_inputs()
    flags = ["--random-inputs"]
    if preprocessing is not None:
        images = draw_signs(tmp_path / "signs") if name.endswith("_det") else test_data / PHOTOS
        flags = [f"--data={each.name}={images}" for each in inputs]
        flags += preprocessing.split()
    result = quantize(path, *flags, "--samples", 4)
    assert min(output["sqnr_db"] for output in result.analysis["outputs"]) > least_db
    convolutions = [row for row in result.analysis["layers"] if row["op_type"] == "Conv"]
    assert {row["storage"]["type"] for row in convolutions} == {"uint8"}

    def zeros(each):
        shape = [size if isinstance(size, int) else 64 for size in each.shape[1:]]
        return np.zeros([1, *shape], np.float16 if "16" in each.type else np.float32)

    feed = {each.name: zeros(each) for each in inputs}
    outputs = onnxruntime.InferenceSession(result.path).run(None, feed)
    assert all(np.isfinite(output).all() for output in outputs)


def test_a_network_inside_branches_is_refused(quantize_refusal, test_data):
    flags = "--data", "sr=16000", "--input-shape", "input:1,576", "--random-inputs"
    message = quantize_refusal(test_data / "corpus/float/silero_vad.onnx", *flags)
    assert "nothing was quantized" in message
    assert "is left in float: 16 layers" in message
