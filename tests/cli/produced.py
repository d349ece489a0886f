"""What other makers' quantizers have written, with its weights as NumPy decodes them."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import models
import oracle

PRODUCTS = {"Conv", "MatMul", "Gemm"}
# The positions of the codes, the scale and the zero point of a weight.
CODED_OPERANDS = {
    "QLinearConv": (3, 4, 5),
    "QLinearMatMul": (3, 4, 5),
    "QGemm": (3, 4, 5),
    "QAttention": (1, 4, 7),
    "DynamicQuantizeMatMul": (1, 2, 3),
}


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run(model, samples):
    """The first output as numbers. Inputs and outputs may be codes, or have their channels last."""
    session, stored = session_of(oracle.with_unsigned_weights(model)), models.constants(model)

    def encoding_at(name):
        """Of the quantizer that is nearest to an input or an output."""
        nodes = model.graph.node
        node = next(node for node in nodes if name in (*node.input[:1], *node.output))
        if "Linear" not in node.op_type:
            node = next(each for each in nodes if node.output[0] in each.input)
        return [np.float32(stored[each]) for each in node.input[1:]]

    def fitted(value, wanted):
        if value.ndim == 4 and value.shape[1] == wanted.shape[-1] == 3:
            value = value.transpose(0, 2, 3, 1)
        if wanted.type == "tensor(int8)":
            scale, zero = encoding_at(wanted.name)
            return np.int8(np.clip(np.round(value / scale) + zero, -128, 127))
        return np.float16(value) if wanted.type == "tensor(float16)" else value

    inputs = session.get_inputs()
    feeds = [
        {
            each.name: fitted(sample.get(each.name, next(iter(sample.values()))), each)
            for each in inputs
        }
        for sample in samples
    ]
    results = np.stack([session.run(None, feed)[0] for feed in feeds])
    if results.dtype != np.int8:
        return results
    scale, zero = encoding_at(model.graph.output[0].name)
    return (results - zero) * scale


def _evaluated(model, nodes, name, feed=None):
    inputs = [helper.make_tensor_value_info(each, 1, None) for each in feed or {}]
    graph = helper.make_graph(
        nodes, "part", inputs, [onnx.ValueInfoProto(name=name)], model.graph.initializer
    )
    part = helper.make_model(graph, opset_imports=model.opset_import, ir_version=10)
    return session_of(part).run(None, feed or {})[0]


def constant_nodes(model):
    known, nodes = {"", *models.constants(model)}, []
    for node in model.graph.node:
        if known.issuperset(node.input):
            known.update(node.output)
            nodes.append(node)
    return nodes


def _weight_of(node, model, fixed):
    """In float, in the shape in which the node takes it. None if it has none."""
    stored = models.constants(model)
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if node.op_type in ("MatMulNBits", "MatMulBnb4"):
        alone = helper.make_node(
            node.op_type, ["rows", *node.input[1:5]], ["w"], domain=node.domain
        )
        alone.attribute.extend(each for each in node.attribute if each.name != "accuracy_level")
        return _evaluated(model, [*fixed, alone], "w", {"rows": np.eye(attributes["K"], dtype="f")})
    if node.op_type in CODED_OPERANDS or node.op_type.endswith("Integer"):
        if node.input[CODED_OPERANDS.get(node.op_type, [1])[0]] not in stored:
            return None
        if node.op_type in CODED_OPERANDS:
            codes, scale, zero = (stored[node.input[at]] for at in CODED_OPERANDS[node.op_type])
        else:
            codes, zero = stored[node.input[1]], stored[node.input[3]]
            scale = stored[node.input[1].removesuffix("quantized") + "scale"]
        is_by_row = "Conv" in node.op_type or attributes.get("transB")
        shape = (-1, *[1] * (codes.ndim - 1)) if is_by_row else (-1,)
        return (np.float32(codes) - zero.reshape(shape)) * scale.reshape(shape)
    computed = {name for each in fixed for name in each.output}
    if node.op_type in PRODUCTS and node.input[1] in {*stored, *computed}:
        return (
            stored.get(node.input[1])
            if node.input[1] in stored
            else _evaluated(model, fixed, node.input[1])
        )
    return None


def weights_of(model):
    """Of every convolution and matrix product, each with the name of the node's second operand."""
    fixed, found = constant_nodes(model), []
    for node in model.graph.node:
        if (weight := _weight_of(node, model, fixed)) is not None:
            parts = np.split(weight, 3, axis=1) if node.op_type == "QAttention" else [weight]
            found += [(node.input[1], np.float32(part)) for part in parts]
    return found


def counterpart(weight, candidates):
    """The one that is most alike, turned as the weight is, and their cosine."""
    alike = [
        turned
        for each in candidates
        for turned in (each, each.T)
        if turned.squeeze().shape == weight.squeeze().shape
    ]
    cosines = [abs(np.corrcoef(each.ravel(), weight.ravel())[0, 1]) for each in alike]
    return (alike[np.argmax(cosines)].reshape(weight.shape), max(cosines)) if alike else (None, 0)


def _with_scaled(model, uses, factor):
    """Each use, a node's position and an operand, gets a scaled copy of its constant."""
    changed = onnx.ModelProto()
    changed.CopyFrom(model)
    for at, operand in uses:
        node = changed.graph.node[at]
        value = _evaluated(model, constant_nodes(model), node.input[operand])
        node.input[operand] = f"planted_{at}_{operand}"
        scaled = (value * factor).astype(value.dtype)
        changed.graph.initializer.append(numpy_helper.from_array(scaled, node.input[operand]))
    return changed


def with_a_fault(model):
    """A range that is 8 times too narrow or, where there is none, a weight 3 times too large.

    Also returns the causes that name it.
    """
    nodes, fixed = list(model.graph.node), constant_nodes(model)
    writers = {name: at for at, node in enumerate(nodes) for name in node.output}

    def first(name, operator):
        while name in writers and nodes[writers[name]].op_type != operator:
            name = (nodes[writers[name]].input or [None])[0]
        return writers.get(name)

    constants = {*models.constants(model), *(name for node in fixed for name in node.output)}

    def distance(name):
        """From the output, in nodes."""
        readers = [node.output[0] for node in nodes if name in node.input]
        return 1 + distance(readers[-1]) if readers else 0

    products = [
        at
        for at, node in enumerate(nodes)
        if any(word in node.op_type for word in PRODUCTS) and node.input[1] in constants
    ]
    at = min(products, key=lambda each: distance(nodes[each].output[0]))
    last = nodes[at]
    if last.op_type.startswith("Q"):
        scale = last.input[1]
        uses = [(i, k) for i, n in enumerate(nodes) for k, x in enumerate(n.input) if x == scale]
        # A bias has the product of the two scales as its own.
        biased = _with_scaled(model, [(at, 6)] if last.op_type == "QGemm" else [], 8)
        return _with_scaled(biased, uses, 1 / 8), {"clipping"}
    if (quantizer := first(last.input[0], "QuantizeLinear")) is not None:
        uses = [(quantizer, 1)] + [
            (i, 1)
            for i, node in enumerate(nodes)
            if node.op_type == "DequantizeLinear"
            and first(node.input[0], "QuantizeLinear") == quantizer
        ]
        zero = models.constants(model).get([*nodes[quantizer].input, ""][2])
        # ModelOpt's float8 ranges are this many times as wide as the calibrated ones.
        headroom = (448 / 127) ** 2 if zero is not None and "float8" in zero.dtype.name else 1
        return _with_scaled(model, uses, 1 / 8 / headroom), {"clipping"}
    if last.op_type.endswith("Integer"):
        scale = last.input[1].removesuffix("quantized") + "scale"
        uses = [(i, k) for i, n in enumerate(nodes) for k, x in enumerate(n.input) if x == scale]
    elif last.op_type in PRODUCTS:
        decoder = first(last.input[1], "DequantizeLinear")
        uses = [(at if decoder is None else decoder, 1)]
    else:
        uses = [(at, 2)]
    return _with_scaled(model, uses, 3), {"backend-fault", "different-weights"}
