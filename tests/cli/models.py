"""Small float models with random weights, and what converters do to them."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization as ortq


def parse(graph, opset=21, **constants):
    """A model from a graph in ONNX's text syntax. Nodes are named after their first output."""
    imports = f'"": {opset}, "com.microsoft": 1, "test.quantscope": 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {graph}")
    for node in model.graph.node:
        node.name = f"{node.output[0]}_node"
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def save(model, path):
    onnx.save(model, path)
    return path


def constants(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def with_constants(model, **changed):
    result = onnx.ModelProto()
    result.CopyFrom(model)
    for tensor in result.graph.initializer:
        if tensor.name in changed:
            array = np.asarray(changed.pop(tensor.name), numpy_helper.to_array(tensor).dtype)
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    assert not changed
    return result


def _weights(seed, **shapes):
    rng = np.random.default_rng(seed)
    return {
        name: rng.normal(size=shape) / (np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 4)
        for name, shape in shapes.items()
    }


# Each layer of `cnn` by its last tensor, with the layers that it reads.
CNN_LAYERS = {
    "stem": ["image"],
    "spread": ["stem"],
    "mixed": ["spread"],
    "left": ["mixed"],
    "right": ["mixed"],
    "sum": ["left", "mixed"],
    "gate": ["right"],
    "gated": ["right", "gate"],
    "joined": ["sum", "gated"],
    "small": ["joined"],
    "pooled": ["small"],
    "flat": ["pooled"],
    "logits": ["flat"],
}


def cnn():
    """Its two branches are alike in all but their weights."""
    return parse(
        """cnn (float[1, 3, 16, 16] image) => (float[1, 10] logits) {
            stem_raw = Conv<pads = [1, 1, 1, 1]>(image, stem_w, stem_b)
            stem = Relu(stem_raw)
            spread_raw = Conv<group = 16, pads = [1, 1, 1, 1]>(stem, spread_w, spread_b)
            spread = Relu(spread_raw)
            mixed = Conv(spread, mixed_w, mixed_b)
            left = Conv(mixed, left_w)
            right = Conv(mixed, right_w)
            sum_raw = Add(left, mixed)
            sum = Relu(sum_raw)
            gate = Sigmoid(right)
            gated = Mul(right, gate)
            joined = Concat<axis = 1>(sum, gated)
            small = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(joined)
            pooled = GlobalAveragePool(small)
            flat = Flatten(pooled)
            logits = Gemm<transB = 1>(flat, logits_w, logits_b)
        }""",
        **_weights(
            0,
            stem_w=(16, 3, 3, 3),
            stem_b=(16,),
            spread_w=(16, 1, 3, 3),
            spread_b=(16,),
            mixed_w=(24, 16, 1, 1),
            mixed_b=(24,),
            left_w=(24, 24, 1, 1),
            right_w=(24, 24, 1, 1),
            logits_w=(10, 48),
            logits_b=(10,),
        ),
    )


ENCODER_LAYERS = "embedded normed query key key_t scores attention context up biased down".split()


def encoder():
    """One attention block over a sequence of any length."""
    weights = _weights(
        1,
        table=(50, 64),
        beta=(64,),
        query_w=(64, 64),
        key_w=(64, 64),
        up_w=(64, 96),
        up_b=(96,),
        down_w=(96, 64),
    )
    return parse(
        """encoder (int64[1, length] ids) => (float[1, length, 64] down) {
            embedded = Gather(table, ids)
            normed = LayerNormalization(embedded, gamma, beta)
            query = MatMul(normed, query_w)
            key = MatMul(normed, key_w)
            key_t = Transpose<perm = [0, 2, 1]>(key)
            scores = MatMul(query, key_t)
            attention = Softmax(scores)
            context = MatMul(attention, embedded)
            up = MatMul(context, up_w)
            biased_raw = Add(up, up_b)
            biased = Relu(biased_raw)
            down = MatMul(biased, down_w)
        }""",
        gamma=np.linspace(0.3, 0.8, 64),
        **weights,
    )


class _Reader(ortq.CalibrationDataReader):
    def __init__(self, samples):
        self.samples = iter(samples)

    def get_next(self):
        return next(self.samples, None)


def quantize(source, target, samples, **options):
    """ONNX Runtime's static quantizer."""
    ortq.quantize_static(source, target, _Reader(samples), **options)
    return target


def optimize(source, target, level):
    """The model as ONNX Runtime rewrites it at the level "BASIC", "EXTENDED" or "ALL"."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(
        onnxruntime.GraphOptimizationLevel, f"ORT_ENABLE_{level}"
    )
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)
    return onnx.load(target)


def scramble(model):
    """The same model with no name left, and its nodes in another order. Also the new names."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph, names = result.graph, {"": ""}
    nodes = [helper.make_node("", [], []) for _ in graph.node]
    for copy, node in zip(nodes, reversed(graph.node), strict=True):
        copy.CopyFrom(node)
        copy.name = ""
        for field in (copy.input, copy.output):
            field[:] = [names.setdefault(name, f"t{len(names)}") for name in field]
    del graph.node[:]
    graph.node.extend(nodes)
    for item in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        item.name = names.setdefault(item.name, f"t{len(names)}")
    return result, names


def untimed(analysis):
    """Without the figures that differ from run to run."""
    if analysis.get("deployed"):
        analysis["deployed"] |= dict.fromkeys(["reference_ms", "candidate_ms", "time_by_operator"])
    return analysis


def by_tensor(rows):
    return {row["tensor"]: row for row in rows}
