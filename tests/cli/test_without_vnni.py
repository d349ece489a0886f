"""Integer products are exact on x86 without VNNI, which is the processor that valgrind shows."""

import json
import platform
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

import models
from conftest import CLI

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("valgrind"), reason="it needs valgrind"
)

SIDE = 64
node, info = helper.make_node, helper.make_tensor_value_info


def model_of(nodes, outputs, **constants):
    graph = helper.make_graph(
        nodes,
        "g",
        [info("x", TensorProto.FLOAT, [1, 4, SIDE])],
        [info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def product(output, weights="w", zero_point=("zero",)):
    """As ONNX Runtime's dynamic quantizer writes a MatMul."""
    return [
        node("MatMulInteger", ["codes", weights, "offset", *zero_point], [f"{output}_sums"]),
        node("Cast", [f"{output}_sums"], [f"{output}_wide"], to=TensorProto.FLOAT),
        node("Mul", [f"{output}_wide", "scales"], [output]),
    ]


def in_loop(output):
    flag = info("go", TensorProto.BOOL, [])
    body = helper.make_graph(
        [*product("turn"), node("Identity", ["go"], ["again"])],
        "body",
        [info("i", TensorProto.INT64, []), flag],
        [info("again", TensorProto.BOOL, []), info("turn", TensorProto.FLOAT, None)],
    )
    return [
        node("Loop", ["once", "yes"], ["turns"], body=body),
        node("Squeeze", ["turns", "first"], [output]),
    ]


def contrib(op_type, inputs, output, **attributes):
    return [node(op_type, inputs, [output], domain="com.microsoft", **attributes)]


def as_convolution(output, operands):
    """The rows become positions, and the weights a kernel of size 1."""
    codes, *others = operands
    return [
        node("Transpose", [codes], [f"{output}_image"], perm=[0, 2, 1]),
        node("ConvInteger", [f"{output}_image", *others], [f"{output}_map"]),
        node("Transpose", [f"{output}_map"], [f"{output}_sums"], perm=[0, 2, 1]),
        *product(output)[1:],
    ]


FORMS = {
    "plain": product("plain"),
    "shared_weights": product("shared_weights"),
    "shared_zero_point": product("shared_zero_point", "copy"),
    "no_zero_point": product("no_zero_point", zero_point=()),
    "computed": [node("Transpose", ["transposed"], ["back"]), *product("computed", "back")],
    "looped": in_loop("looped"),
    "fused": contrib("DynamicQuantizeMatMul", ["x", "w", "step"], "fused"),
    "gemm": [
        node("Squeeze", ["codes", "first"], ["rows"]),
        *contrib("QGemm", ["rows", "scale", "offset", "w", "step", "zero"], "matrix"),
        node("Unsqueeze", ["matrix", "first"], ["gemm"]),
    ],
    "conv": as_convolution("conv", ["codes", "kernel", "offset", "zero"]),
    "signed_conv": [
        node("QuantizeLinear", ["x", "scale", "lowest"], ["signed"]),
        *as_convolution("signed_conv", ["signed", "unsigned_kernel", "lowest", "middle"]),
    ],
    "to_float": contrib(
        "MatMulIntegerToFloat", ["codes", "w", "scale", "step", "offset", "zero"], "to_float"
    ),
}


def sqnr_by_output(*arguments):
    command = ["valgrind", "-q", "--tool=none", CLI, "compare", *map(str, arguments)]
    flags = ["--no-diagnosis", "--json", "--quiet"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return {output["name"]: output["sqnr_db"] for output in json.loads(done.stdout)["outputs"]}


@pytest.fixture
def sides(tmp_path, rng):
    """Inputs and weights lie on their grids, so exact products give the float model's results."""
    codes = rng.integers(-127, 128, (SIDE, SIDE)).astype(np.int8)
    x = rng.integers(0, 256, (2, 1, 4, SIDE))
    x[..., :2] = 0, 255
    np.save(tmp_path / "x.npy", np.float32(x))

    def save(forms, **more_constants):
        source = model_of(
            [node("MatMul", ["x", "w"], [name]) for name in forms], forms, w=np.float32(codes) / 64
        )
        nodes = [
            node("DynamicQuantizeLinear", ["x"], ["codes", "scale", "offset"]),
            node("Mul", ["scale", "step"], ["scales"]),
            *(each for name in forms for each in forms[name]),
        ]
        constants = {"w": codes, "copy": codes, "transposed": codes.T, "zero": np.int8(0)}
        constants |= {"step": np.float32(1 / 64), "once": 1, "yes": True, "first": [0]}
        constants["padded"] = np.pad(codes, [(0, 0), (0, 2048)])
        constants |= {"kernel": codes.T[..., None], "lowest": np.int8(-128)}
        constants |= {"unsigned_kernel": np.uint8(codes.T[..., None] + np.int32(128))}
        constants |= {"middle": np.uint8(128)}
        twin = model_of(nodes, forms, **constants, **more_constants)
        paths = models.save(source, tmp_path / "f.onnx"), models.save(twin, tmp_path / "q.onnx")
        return *paths, "--data", tmp_path / "x.npy"

    return save


def test_this_processor_saturates_when_the_kernels_run_as_deployed(sides):
    assert sqnr_by_output(*sides({"plain": FORMS["plain"]}), "--fusion", "on")["plain"] < 30


def test_every_form_is_exact(sides):
    figures = sqnr_by_output(*sides(FORMS))
    assert {name for name, sqnr_db in figures.items() if sqnr_db > 100} == set(FORMS)


def test_recurrent_layers_and_attention_are_as_close_as_8_bits_allow(tmp_path, rng):
    nodes = [
        node("LSTM", ["x", "input_weights", "state_weights"], ["lstm"], hidden_size=SIDE),
        *contrib("Attention", ["x", "projection", "bias"], "attention", num_heads=2),
    ]
    shapes = {"input_weights": (1, 4 * SIDE, SIDE), "state_weights": (1, 4 * SIDE, SIDE)}
    shapes |= {"projection": (SIDE, 3 * SIDE), "bias": (3 * SIDE,)}
    weights = {name: np.float32(rng.uniform(-0.1, 0.1, shape)) for name, shape in shapes.items()}
    source = models.save(model_of(nodes, ["lstm", "attention"], **weights), tmp_path / "f.onnx")
    quantize_dynamic(source, tmp_path / "q.onnx")
    operators = {each.op_type for each in onnx.load(tmp_path / "q.onnx").graph.node}
    assert operators >= {"DynamicQuantizeLSTM", "QAttention"}
    np.save(tmp_path / "x.npy", np.float32(rng.uniform(0, 1, (2, 1, 4, SIDE))))
    figures = sqnr_by_output(source, tmp_path / "q.onnx", "--data", tmp_path / "x.npy")
    assert min(figures["lstm"], figures["attention"]) > 40


def test_a_model_whose_weights_are_fed_is_exact(sides):
    """From 100 million weights on, the large ones are inputs of the runtime's sessions."""
    nodes = [
        node("Gather", ["table", "first"], ["row"]),
        node("Cast", ["row"], ["nothing"], to=TensorProto.FLOAT),
        *product("all_columns", "padded"),
        node("Slice", ["all_columns", "first", "side", "last"], ["cut"]),
        node("Add", ["cut", "nothing"], ["heavy"]),
    ]
    constants = {"side": [SIDE], "last": [2]}
    table = np.zeros((1_600_000, SIDE), np.uint8)
    assert sqnr_by_output(*sides({"heavy": nodes}, table=table, **constants))["heavy"] > 100
