"""The passes on third parties' trained models, checked with ONNX's and ONNX Runtime's own tools."""

import json
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw

from transforming import Transformed, all_nodes, outputs, parse, worst_db

# The sizes of those whose inputs are open, and the largest value of a pixel.
MODELS = {
    "float/mlperf_kws": ([1, 49, 10, 1], 1),
    "float/mlperf_resnet8": ([1, 32, 32, 3], 255),
    "float/mnist_opset8": (None, 255),
    "float/ppocr_cls": ([2, 3, 48, 192], 1),
    "float/ppocr_v3_det": ([1, 3, 160, 160], 1),
    "float/selfie_segmentation": (None, 1),
    "float/silero_vad": ([1, 576], 1),
    "float/super_resolution": ([1, 1, 224, 224], 1),
    "float/vittrack": (None, 1),
    "float/yolox_nano": (None, 255),
    "float/yunet": (None, 255),
    "derived/efficientnet_lite0": (None, 1),
    "derived/squeezenet_fp32": (None, 1),
}
OPTIONS = {
    "onnx_convert_opset_version": ":target_opset_version=21",
    "onnx_copy_shared_init": ":shared_init_op_types=Conv,Add,Mul,Clip,Reshape",
    "onnx_copy_bias_init": ":shared_bias_op_types=Conv,ConvTranspose,Gemm",
}


def photo_for(shape, largest, test_data):
    """With writing across it, so that a detector of text has something to answer."""
    if len(shape) != 4:
        return np.float32(np.sin(np.arange(np.prod(shape)) / 7).reshape(shape))
    is_last = shape[3] <= 3
    channels, height, width = (shape[3], *shape[1:3]) if is_last else shape[1:]
    image = Image.open(test_data / "corpus/imagenet300/n01440764_tench.jpg")
    ImageDraw.Draw(image).text((10, 90), "QUANTIZED 2026", font_size=40)
    pixels = np.float32(image.resize((width, height)))[None, ..., :channels] * (largest / 255)
    return np.repeat(pixels if is_last else pixels.transpose(0, 3, 1, 2), shape[0], axis=0)


def feed_of(name, model, test_data):
    shape, largest = MODELS[name]
    constants = {each.name for each in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in constants]
    if "silero" in name:
        state = np.zeros((2, 1, 128), np.float32)
        return {"input": photo_for(shape, 1, test_data), "state": state, "sr": np.array(16000)}
    declared = {
        each.name: [d.dim_value for d in each.type.tensor_type.shape.dim] for each in inputs
    }
    return {key: photo_for(shape or own, largest, test_data) for key, own in declared.items()}


def in_layout(info, array, was):
    """`array` with its channels last, if that is how the model now declares it."""
    sizes = [[dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in (info, was)]
    return array if sizes[0] == sizes[1] else array.transpose(0, 2, 3, 1)


@pytest.mark.parametrize("name", MODELS)
def test_every_pass_and_template_keeps_a_trained_model_s_function(
    quantscope, transform, test_data, name
):
    model = onnx.load(test_data / f"corpus/{name}.onnx")
    feed = feed_of(name, model, test_data)
    expected = outputs(model, feed)
    shapes = json.dumps({key: list(value.shape) for key, value in feed.items()})
    options = OPTIONS | {"onnx_fix_shapes": f":input_output_name_shapes={shapes}"}
    listed = json.loads(quantscope("transform", "--list", "--json").stdout)["passes"]
    passes = [each["name"] for each in listed if each["for"] == "float" and each["keeps_function"]]
    assert len(passes) == 20
    flags = ["--data", "sr=16000"] if "sr" in feed else []
    for step in [*passes, "a8w8", "xint8"]:
        result = transform(model, step + options.get(step, ""), flags=flags)
        assert "unverified" not in result.warnings, step
        given, wanted = feed, expected
        if step == "onnx_convert_nchw_to_nhwc":
            before, after = model.graph, result.model.graph
            inputs = {each.name: each for each in before.input}
            given = {
                each.name: in_layout(each, feed[each.name], inputs[each.name])
                for each in after.input
                if each.name in feed
            }
            moved = [
                new.name != old.name for new, old in zip(after.output, before.output, strict=True)
            ]
            wanted = [
                each.transpose(0, 2, 3, 1) if is_moved else each
                for each, is_moved in zip(expected, moved, strict=True)
            ]
        for old, new in zip(wanted, outputs(result.model, given), strict=True):
            # Where YuNet finds no face, its scores are no larger than a few steps of the Sigmoid.
            is_blank = old.max() < 0.01 and old.min() >= 0 and np.abs(old - new).max() < 1e-6
            assert is_blank or worst_db([old], [new]) > 80, step


def test_quark_s_config_runs_unchanged_and_leaves_no_more_nodes(quantscope, test_data, tmp_path):
    sample = test_data / "samples/resnet8/quark"
    source = shutil.copy(test_data / "corpus/float/ppocr_cls.onnx", tmp_path)
    run = quantscope("transform", sample / "shapeshifter.yaml", "--json", cwd=tmp_path)
    result = Transformed(onnx.load(source), tmp_path / "ppocr_cls_shapeshifted.onnx", run.stdout)
    theirs = onnx.load(sample / "ppocr_cls_shapeshifted.onnx")
    assert len(result.ops) <= len(list(all_nodes(theirs.graph)))
    assert result.decibels(feed_of("float/ppocr_cls", result.original, test_data), theirs) > 80


def test_quark_s_xint8_model_has_its_corrections_and_positions(transform, test_data):
    model = onnx.load(test_data / "samples/resnet8/quark/mlperf_resnet8_xint8.onnx")
    transform(model, "xint8_adjust").assert_left("no fix position")
    result = transform(model, "xint8_simulate")
    assert result.last["changed"] == 1  # the Softmax, which Quark's quantizer leaves
    assert "it has its correction" in result.last["summary"]


def test_the_transformer_s_formulas_are_all_found(transform, test_data):
    model = onnx.load(test_data / "corpus/float/vittrack.onnx")
    counts = transform(model, "a8w8").counts
    assert (counts["LayerNormalization"], counts["Gelu"], counts["Erf"] + counts["Sqrt"]) == (
        7,
        3,
        0,
    )


def test_a_float16_model_is_widened(transform, test_data):
    result = transform(
        onnx.load(test_data / "corpus/quantized/squeezenet_fp16.onnx"), "convert_fp16_to_fp32"
    )
    assert {each.dtype.name for each in result.constants.values()} == {"float32"}
    assert result.last["sqnr_db"] > 30


@pytest.mark.parametrize(
    "name", ["derived/squeezenet_qdq", "quantized/cinecla_qdq", "quantized/yunet_int8_qoperator"]
)
def test_a_template_keeps_a_quantized_model_s_function(transform, test_data, name):
    result = transform(onnx.load(test_data / f"corpus/{name}.onnx"), "xint8")
    assert "unverified" not in result.warnings
    assert result.decibels() > 20


def narrow_resnet50():
    """With all of ResNet-50's nodes, and a sixteenth of its channels."""
    lines = []

    def conv(x, inputs, outputs, kernel, stride=1):
        n = len(lines)
        lines.append(f"""w{n} = ?[{outputs}, {inputs}, {kernel}, {kernel}] g{n} = ?[{outputs}]
            v{n} = +[{outputs}] s{n} = Identity(g{n})
            c{n} = Conv<strides = [{stride}, {stride}], pads = {[kernel // 2] * 4}>({x}, w{n})
            b{n} = BatchNormalization<epsilon = {float(inputs * kernel**2)}>
                (c{n}, g{n}, s{n}, s{n}, v{n})""")
        return f"b{n}"

    def node(op, *inputs):
        lines.append(f"t{len(lines)} = {op}({', '.join(inputs)})")
        return f"t{len(lines) - 1}"

    x, channels = node("MaxPool<kernel_shape = [3, 3]>", node("Relu", conv("x", 3, 4, 7, 2))), 4
    for width, blocks in zip((4, 8, 16, 32), (3, 4, 6, 3), strict=True):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 4 else 1
            y = node(
                "Relu", conv(node("Relu", conv(x, channels, width, 1)), width, width, 3, stride)
            )
            shortcut = conv(x, channels, 4 * width, 1, stride) if block == 0 else x
            x, channels = (
                node("Relu", node("Add", conv(y, width, 4 * width, 1), shortcut)),
                4 * width,
            )
    nodes = "\n".join(lines)
    return parse(
        f"""G (float[1, 3, 64, 64] x) => (float[1, 128, 1, 1] y) {{
            {nodes} y = GlobalAveragePool({x}) }}"""
    )


@pytest.mark.parametrize("step", ["fold_batch_norm", "simplify"])
def test_a_resnet50_loses_all_its_batch_norms(transform, step):
    result = transform(narrow_resnet50(), step)
    assert sum(node.op_type == "BatchNormalization" for node in result.original.graph.node) == 53
    assert (result.counts["BatchNormalization"], result.counts["Conv"]) == (0, 53)
    assert result.decibels() > 80
