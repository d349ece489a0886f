"""Third parties' models and twins. They need QUANTSCOPE_TEST_DATA; the full-size ones, which are
too large for every run, also need QUANTSCOPE_TEST_MODELS."""

import os
import re
import wave
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import models
import oracle
from models import by_tensor

CAFFE = "--preprocess crop --color bgr --mean 104,117,123".split()
IMAGENET = "--preprocess crop --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375".split()
RESNET8 = "corpus/float/mlperf_resnet8.onnx"
SQUEEZENET = "corpus/derived/squeezenet_fp32.onnx"
YUNET = "corpus/float/yunet.onnx"

PAIRS = {
    "yunet": (YUNET, "corpus/quantized/yunet_int8_qoperator.onnx", ["--color", "bgr"]),
    "squeezenet-qdq": (SQUEEZENET, "corpus/derived/squeezenet_qdq.onnx", CAFFE),
    "squeezenet-fp16": (SQUEEZENET, "corpus/quantized/squeezenet_fp16.onnx", CAFFE),
    "resnet8-ort": (RESNET8, "samples/resnet8/qnn/mlperf_resnet8_qdq.onnx", []),
    "resnet8-aimet": (RESNET8, "samples/resnet8/aimet/export/mlperf_resnet8_aimet_qdq.onnx", []),
    "resnet8-quark": (RESNET8, "samples/resnet8/quark/mlperf_resnet8_xint8.onnx", []),
}
FULL_SIZE = {
    "resnet18": ("resnet18_qdq", IMAGENET),
    "vit": ("vit_qdq", "--preprocess crop --mean 127.5 --std 127.5".split()),
    "minilm": ("minilm_dynamic", None),
}
COMPUTE = {
    *"Conv Gemm MatMul MaxPool AveragePool GlobalAveragePool Softmax Sigmoid Erf Resize".split(),
    *"LayerNormalization ReduceMean Sqrt Pow Relu".split(),
}
# What these quantizers append to a tensor's name.
SUFFIX = re.compile(r"(_DequantizeLinear_Output|_QuantizeLinear_Input|_quantized|_qdq|_updated)+$")


@pytest.fixture(scope="module")
def photos(test_data):
    return "--data", test_data / "corpus/imagenet300"


def assert_well_paired(compare, reference, candidate, flags, folder):
    """The twins keep the reference's names, which tells the right pairs. The program has to find
    them without: it gets a copy with none."""
    scrambled, names = models.scramble(onnx.load(candidate))
    old_names = {new: old for old, new in names.items()}
    analysis = compare(reference, models.save(scrambled, folder / "nameless.onnx"), *flags)
    nodes = {node.name or node.output[0]: node for node in onnx.load(reference).graph.node}

    right = set()
    for row in analysis["layers"]:
        own = {row["tensor"]} | {name for node in row["nodes"] for name in nodes[node].output}
        partner = SUFFIX.sub("", old_names[row["candidate_tensor"]])
        if partner in own and row["isolated"]:
            right.update(row["nodes"])
    compute = {name for name, node in nodes.items() if node.op_type in COMPUTE}
    assert len(compute & right) >= 0.95 * len(compute), sorted(compute - right)
    assert len(analysis["unmatched"]) <= 0.05 * len(analysis["layers"]), analysis["unmatched"]
    return analysis


@pytest.mark.parametrize("name", PAIRS)
def test_twins_pair_without_names(compare, test_data, photos, tmp_path, name):
    reference, candidate, flags = PAIRS[name]
    flags = [*photos, *flags, "--samples", 4]
    analysis = assert_well_paired(
        compare, test_data / reference, test_data / candidate, flags, tmp_path
    )
    convolutions = [row for row in analysis["layers"] if row["op_type"] == "Conv"]
    assert min(row["isolated"]["sqnr_db"] for row in convolutions) > 15
    assert any(row["rescaled"] for row in convolutions) == (name == "resnet8-quark")


@pytest.mark.parametrize("name", FULL_SIZE)
def test_full_size_twins_pair_without_names(compare, photos, tmp_path, name):
    if "QUANTSCOPE_TEST_MODELS" not in os.environ:
        pytest.skip("QUANTSCOPE_TEST_MODELS is not set")
    folder = Path(os.environ["QUANTSCOPE_TEST_MODELS"])
    twin, preprocessing = FULL_SIZE[name]
    flags = [*photos, *preprocessing] if preprocessing else []
    paths = folder / f"{name}.onnx", folder / f"{twin}.onnx"
    assert_well_paired(compare, *paths, [*flags, "--samples", 2], tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        *(
            f"float/{name}"
            for name in "mlperf_kws mlperf_resnet8 mnist_opset8 ppocr_cls ppocr_v3_det "
            "selfie_segmentation super_resolution vittrack yolox_nano yunet".split()
        ),
        "derived/efficientnet_lite0",
        "derived/squeezenet_fp32",
        "quantized/cinecla_qdq",
        "quantized/mobilenetv2_int8_qoperator",
    ],
)
def test_a_model_is_identical_to_itself(compare, test_data, name):
    path = test_data / "corpus" / f"{name}.onnx"
    analysis = compare(path, path, "--samples", 2)
    assert (analysis["verdict"]["status"], analysis["unmatched"]) == ("identical", [])
    assert min(row["isolated"]["sqnr_db"] for row in analysis["layers"]) > 100


def test_a_streaming_model_inside_branches(compare, refusal, test_data, tmp_path):
    path = test_data / "corpus/float/silero_vad.onnx"
    assert "--data sr=NUMBER" in refusal(path, path)

    with wave.open(str(test_data / "corpus/audio/speech_16k.wav")) as audio:
        sound = np.frombuffer(audio.readframes(64 + 512 * 40), np.int16) / np.float32(32768)
    chunks = np.lib.stride_tricks.sliding_window_view(sound, 576)[::512, None]
    np.save(tmp_path / "chunks.npy", chunks)
    flags = "--data", f"input={tmp_path / 'chunks.npy'}", "--data", "sr=16000"
    analysis = compare(path, path, *flags, "--state", "stateN=state")
    assert (analysis["verdict"]["status"], analysis["samples"]) == ("identical", 40)
    assert {"Conv", "LSTM"} <= {row["op_type"] for row in analysis["layers"]}

    session = oracle.onnxruntime.InferenceSession(path)
    state, heard = np.zeros((2, 1, 128), np.float32), []
    for chunk in chunks:
        speech, state = session.run(None, {"input": chunk, "state": state, "sr": np.array(16000)})
        heard.append(speech.item())
    expected = pytest.approx([min(heard), max(heard)], abs=1e-4)
    assert analysis["outputs"][0]["reference_range"] == expected


def test_real_layers_against_numpy(compare, test_data, tmp_path):
    paths = [test_data / path for path in PAIRS["resnet8-ort"][:2]]
    files = sorted((test_data / "corpus/imagenet300").glob("*.jpg"))[:16]
    images = np.float32([np.asarray(Image.open(file).resize((32, 32)))[None] for file in files])
    np.save(tmp_path / "images.npy", images)
    rows = by_tensor(compare(*paths, "--data", tmp_path / "images.npy")["layers"])

    layers = {name: row["inputs"] for name, row in rows.items() if row["op_type"] != "Input"}
    samples = [{"input_1": image} for image in images]
    tensors = oracle.layer_errors(*map(onnx.load, paths), samples, layers)
    assert len(tensors) == 18
    for name, (reference, accumulated, isolated) in tensors.items():
        for view, values in (("accumulated", accumulated), ("isolated", isolated)):
            expected = pytest.approx(oracle.sqnr_db(reference, values), abs=0.01)
            assert rows[name][view]["sqnr_db"] == expected, (name, view)


def test_accuracy_is_the_published_one(compare, test_data, photos):
    labels = "--labels", test_data / "corpus/imagenet300/labels.txt"
    paths = [test_data / path for path in PAIRS["squeezenet-qdq"][:2]]
    analysis = compare(*paths, *photos, *CAFFE, *labels)
    # That figure is the float model's: the twin's depends on the processor's integer kernels.
    assert analysis["accuracy"]["reference"] == pytest.approx(0.613, abs=0.005)
    assert analysis["verdict"]["status"] == "degraded"


def test_boxes_and_scores_under_one_scale_are_broken(compare, test_data, photos, tmp_path):
    path = test_data / "corpus/float/yolox_nano.onnx"
    files = sorted(photos[1].glob("*.jpg"))[50:54]
    images = [np.float32(Image.open(file).resize((416, 416))).transpose(2, 0, 1) for file in files]
    np.save(tmp_path / "images.npy", images)
    twin = models.quantize(path, tmp_path / "twin.onnx", [{"images": x[None]} for x in images])
    analysis = compare(path, twin, "--data", tmp_path / "images.npy")
    (output,) = analysis["outputs"]
    assert (analysis["verdict"]["status"], output["task"]) == ("broken", "detection")
    assert output["agreement"] is not None
    assert output["worst_slice"]["collapsed"]
    assert output["worst_slice"]["index"] >= 4
    assert "(Concat) loses that slice by itself" in analysis["verdict"]["summary"]


def test_a_model_that_the_runtime_rejects(refusal, test_data):
    twin = test_data / "corpus/rejected_by_onnxruntime/yunet_int8_blockwise.onnx"
    message = refusal(test_data / YUNET, twin, "--samples", 1)
    assert "yunet_int8_blockwise.onnx" in message
    assert "block_size must be 0" in message
