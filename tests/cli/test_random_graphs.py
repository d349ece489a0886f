"""Random chains of quantized operators are lifted and written back, and run on the `onnx` target.

ONNX Runtime is the judge. A result may differ by a code where a float and an integer kernel round
a tie differently, so the test allows that for a few elements.
"""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import models

MICROSOFT = "com.microsoft"
SIDE = 6


class Chain:
    """Codes of the shape [1, SIDE, SIDE, SIDE], which each step takes on to other codes."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants = [], []
        self.dtype = self.pick(np.uint8, np.int8)
        self.encoding = self.new_encoding()
        self.codes = self.add("QuantizeLinear", "x", *self.encoding)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def new_encoding(self):
        zero = self.rng.integers(100, 156) + np.iinfo(self.dtype).min
        return np.float32(self.rng.uniform(0.02, 0.05)), self.dtype(zero)

    def weight(self, shape, channels):
        """Within 7 bits, so that no processor saturates."""
        count = self.pick((), (channels,))
        scale = np.float32(self.rng.uniform(0.5, 1, count) / 20 / np.prod(shape) ** 0.5)
        return self.rng.integers(-63, 64, shape, np.int8), scale, np.zeros(count, np.int8)

    def requantized(self, operator, *operands, tail=(), **attributes):
        before, self.encoding = (self.codes, *self.encoding), self.new_encoding()
        self.codes = self.add(operator, *before, *operands, *self.encoding, *tail, **attributes)

    def reshape(self, *shape):
        self.codes = self.add("Reshape", self.codes, np.array(shape))

    def step_convolution(self):
        group, size, dilation = self.pick(1, 2, SIDE), self.pick(1, 3), self.pick(1, 2)
        bias = self.pick((), (self.rng.integers(-999, 999, SIDE, np.int32),))
        layout = self.pick({}, {"domain": MICROSOFT, "channels_last": 1})
        self.requantized(
            "QLinearConv",
            *self.weight((SIDE, SIDE // group, size, size), SIDE),
            tail=bias,
            group=group,
            dilations=[dilation] * 2,
            pads=[size // 2 * dilation] * 4,
            **layout,
        )

    def step_matrix_product(self):
        self.requantized("QLinearMatMul", *self.weight((SIDE, SIDE), SIDE))

    def step_gemm(self):
        turns_input = self.pick(0, 1)
        self.reshape(*((SIDE, -1) if turns_input else (-1, SIDE)))
        self.requantized(
            "QGemm",
            *self.weight((SIDE, SIDE), SIDE),
            self.pick("", self.rng.integers(-999, 999, SIDE, np.int32)),
            domain=MICROSOFT,
            alpha=self.pick(1.0, 0.5, 1.5),
            transA=turns_input,
            transB=self.pick(0, 1),
        )
        self.reshape(1, SIDE, SIDE, SIDE)

    def step_elementwise(self):
        scale, zero = self.new_encoding()
        shape = self.pick((), (SIDE,), (SIDE, 1, 1))
        fixed = self.dtype(int(zero) + self.rng.integers(10, 40, shape)), scale, zero
        other = self.pick(fixed, (self.codes, *self.encoding))
        self.requantized(self.pick("QLinearAdd", "QLinearMul"), *other, domain=MICROSOFT)

    def step_activation(self):
        operator, attributes = self.pick(
            ("QLinearSigmoid", {}), ("QLinearLeakyRelu", {}), ("QLinearLeakyRelu", {"alpha": 0.3})
        )
        self.requantized(operator, domain=MICROSOFT, **attributes)

    def step_average(self):
        self.requantized(
            "QLinearAveragePool",
            domain=MICROSOFT,
            kernel_shape=[3, 3],
            pads=[1] * 4,
            count_include_pad=self.pick(0, 1),
            channels_last=self.pick(0, 1),
        )

    def step_concat(self):
        axis, part = self.pick(1, 2, -1), (self.codes, *self.encoding)
        self.encoding = self.new_encoding()
        both = self.add("QLinearConcat", *self.encoding, *part, *part, domain=MICROSOFT, axis=axis)
        self.codes = self.add("Slice", both, *np.array([[2], [2 + SIDE], [axis]]))

    def step_move(self):
        zero = int(self.encoding[1])
        pads = np.array([0, 0, 1, 0, 0, 0, -1, 0])
        operator, operands, attributes = self.pick(
            ("Transpose", (), {"perm": [0, *self.rng.permutation([1, 2, 3])]}),
            ("MaxPool", (), {"kernel_shape": [3, 3], "pads": [1] * 4}),
            ("Clip", (self.dtype(zero - 20), self.dtype(zero + 30)), {}),
            ("Clip", ("", self.dtype(zero + 30)), {}),
            ("Pad", (pads,), {}),
            ("Pad", (pads, self.dtype(zero + 9)), {}),
            ("Cast", (), {"to": helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))}),
        )
        self.codes = self.add(operator, self.codes, *operands, **attributes)

    def in_float(self, make):
        result = make(self.add("DequantizeLinear", self.codes, *self.encoding))
        self.encoding = self.new_encoding()
        self.codes = self.add("QuantizeLinear", result, *self.encoding)

    def step_pair_by_axis(self):
        axis, size = self.pick(1, 3, -2), self.pick(0, 2, 4)
        shape = [1, SIDE, SIDE, SIDE]
        shape[axis] = -(-SIDE // max(size, 1))
        scales = np.float32(self.rng.uniform(0.02, 0.05, shape if size else SIDE))
        zeros = np.zeros(scales.shape, self.pick(np.int8, np.int16))
        attributes = {"axis": axis, "block_size": size}

        def make(x):
            codes = self.add("QuantizeLinear", x, scales, zeros, **attributes)
            return self.add(
                "Tanh", self.add("DequantizeLinear", codes, scales, zeros, **attributes)
            )

        self.in_float(make)

    def step_decoded_weight(self):
        axis, is_turned = self.pick(0, 1), self.pick(False, True)
        codes, scale, zero = self.weight((SIDE, SIDE), SIDE)
        weight = self.add("DequantizeLinear", codes, scale, *self.pick((), (zero,)), axis=axis)
        weight = self.add("Transpose", weight) if is_turned else weight
        self.in_float(lambda x: self.add("MatMul", x, weight))

    def step_dynamic(self):
        codes, scale, zero = self.weight((SIDE, SIDE), SIDE)
        tail = self.pick((), (zero,), (zero, np.float32(self.rng.normal(size=SIDE))))
        self.in_float(
            lambda x: self.add("DynamicQuantizeMatMul", x, codes, scale, *tail, domain=MICROSOFT)
        )

    def step_packed(self):
        bits = self.pick(2, 4, 8)
        codes = self.rng.integers(256, size=(SIDE, 1, 2 * bits), dtype=np.uint8)
        scales = np.float32(self.rng.uniform(-1, 1, SIDE) / 2**bits)
        zeros = self.pick("", self.rng.integers(256, size=SIDE, dtype=np.uint8))
        bias = self.pick((), ("", np.float32(self.rng.normal(size=SIDE))))
        sizes = {"K": SIDE, "N": SIDE, "bits": bits, "block_size": 16, "domain": MICROSOFT}
        self.in_float(lambda x: self.add("MatMulNBits", x, codes, scales, zeros, *bias, **sizes))

    def model(self):
        self.nodes.append(
            helper.make_node(
                "DequantizeLinear", [self.codes, *map(self.constant, self.encoding)], ["y"]
            )
        )
        x, y = (helper.make_tensor_value_info(name, 1, [1, SIDE, SIDE, SIDE]) for name in "xy")
        graph = helper.make_graph(self.nodes, "chain", [x], [y], self.constants)
        imports = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)


def run(path, batch):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return np.stack([session.run(None, {"x": x})[0] for x in batch])


@pytest.mark.parametrize("seed", range(int(os.environ.get("QUANTSCOPE_TRIALS", "100"))))
def test_a_random_chain_computes_the_same(audit, compare, tmp_path, seed):
    chain = Chain(seed)
    steps = [getattr(chain, name) for name in dir(chain) if name.startswith("step_")]
    for _ in range(3):
        chain.pick(*steps)()
    given = models.save(chain.model(), tmp_path / "given.onnx")
    batch = np.float32(chain.rng.normal(size=(4, 1, SIDE, SIDE, SIDE)))
    np.save(tmp_path / "x.npy", batch)
    expected, step = run(given, batch), chain.encoding[0]

    audit(given, "--target", "onnx", "--fix", tmp_path / "written.onnx")
    onnx.checker.check_model(tmp_path / "written.onnx", full_check=True)
    differences = np.abs(run(tmp_path / "written.onnx", batch) - expected) / step
    assert np.mean(differences > 0.5) < 0.02

    analysis = compare(given, given, "--data", tmp_path / "x.npy", "--target", "onnx")
    assert analysis["outputs"][0]["mean_abs"] < 0.05 * step
