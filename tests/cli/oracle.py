"""The figures of a comparison, computed with NumPy and one ONNX Runtime session per question."""

import numpy as np
import onnx
import onnxruntime


def run(model, samples, outputs=None):
    """Each of `outputs`, stacked over the samples. The model is cut at the tensors that are fed."""
    given = samples[0]
    outputs = outputs or [output.name for output in model.graph.output]
    needed, nodes = set(outputs) - set(given), []
    producers = {name: node for node in model.graph.node for name in node.output}
    open_names = list(needed)
    while open_names:
        node = producers.get(open_names.pop())
        if node is not None and node not in nodes:
            nodes.append(node)
            unseen = set(node.input) - needed - set(given)
            needed |= unseen
            open_names += unseen
    read = {name for node in nodes for name in node.input}
    graph = onnx.helper.make_graph(
        nodes,
        "part",
        [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), None
            )
            for name, value in given.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [tensor for tensor in model.graph.initializer if tensor.name in read],
    )
    part = onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    options.add_session_config_entry("session.disable_double_qdq_remover", "1")
    session = onnxruntime.InferenceSession(part.SerializeToString(), options)
    results = [session.run(outputs, sample) for sample in samples]
    return {name: np.stack([each[i] for each in results]) for i, name in enumerate(outputs)}


def figures(reference, candidate, axis=None):
    """Over everything, or for each index along `axis`."""
    a, b = np.asarray(reference, np.float64), np.asarray(candidate, np.float64)
    over = None if axis is None else tuple(i for i in range(a.ndim) if i != axis % a.ndim)
    error = b - a
    signal, noise = (a * a).sum(over), (error * error).sum(over)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "sqnr_db": np.where(noise == 0, 200, np.clip(10 * np.log10(signal / noise), -200, 200)),
            "cosine": (a * b).sum(over) / np.sqrt(signal * (b * b).sum(over)),
            "noise_to_signal": noise / signal,
            "mse": (error * error).mean(over),
            "mean_abs": np.abs(error).mean(over),
            "max_abs": np.abs(error).max(over),
            "mean_shift": error.mean(over),
        }


def sqnr_db(reference, candidate):
    return float(figures(reference, candidate)["sqnr_db"])


def dequantized_name(candidate, tensor):
    """ONNX Runtime's quantizer keeps a tensor's name for what goes into its QuantizeLinear, or, for
    an output of the model, for what comes out of its DequantizeLinear."""
    readers = {node.input[0]: node for node in candidate.graph.node if "Linear" in node.op_type}
    while tensor in readers:
        tensor = readers[tensor].output[0]
    return tensor


def layer_errors(reference, candidate, samples, layers):
    """For ONNX Runtime's Q/DQ twin: each layer's reference, accumulated and isolated tensors."""
    taps = {name: dequantized_name(candidate, name) for name in layers}
    expected = run(reference, samples, list(layers))
    expected |= {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    accumulated = run(candidate, samples, list(taps.values()))
    result = {}
    for name, inputs in layers.items():
        fed = [{each: expected[each][i] for each in inputs} for i in range(len(samples))]
        isolated = run(candidate, fed, [taps[name]])
        result[name] = expected[name], accumulated[taps[name]], isolated[taps[name]]
    return result


# The positions of the codes and the zero points of an integer product's weights.
_WEIGHT_OPERANDS = {
    "QLinearConv": (3, 5),
    "QLinearMatMul": (3, 5),
    "QGemm": (3, 5),
    "QAttention": (1, 7),
    "MatMulInteger": (1, 3),
    "DynamicQuantizeMatMul": (1, 3),
    "DynamicQuantizeLSTM": (1, 9, 2, 11),
}


def with_unsigned_weights(model):
    """The same numbers. Without VNNI, the products of uint8 and int8 codes would saturate."""
    changed = onnx.ModelProto()
    changed.CopyFrom(model)
    signed = {
        tensor.name: onnx.numpy_helper.to_array(tensor)
        for tensor in model.graph.initializer
        if tensor.data_type == onnx.TensorProto.INT8
    }
    for at, node in enumerate(changed.graph.node):
        operands = _WEIGHT_OPERANDS.get(node.op_type, ())
        is_signed = {i for i, name in enumerate(node.input) if name in signed}
        # Where the input's zero point is signed too, nothing saturates.
        if is_signed != set(operands):
            continue
        for each in operands:
            unsigned = np.uint8(np.int16(signed[node.input[each]]) + 128)
            node.input[each] = f"unsigned_{at}_{each}"
            changed.graph.initializer.append(
                onnx.numpy_helper.from_array(unsigned, node.input[each])
            )
    return changed
