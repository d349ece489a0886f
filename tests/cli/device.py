"""A make-believe NPU. It runs a Q/DQ model node by node, does the quantizers in NumPy, and so can
round by other rules and go wrong at any layer."""

import re
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import oracle

ROUNDINGS = {
    "even": np.rint,
    "half up": lambda x: np.floor(x + 0.5),
    "half away": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "down": np.floor,
    "toward zero": np.trunc,
}
# What ONNX Runtime's quantizer appends to a tensor's name.
SUFFIX = re.compile(r"(_QuantizeLinear_Input|_QuantizeLinear_Output|_DequantizeLinear_Output)+$")


@dataclass
class Quantizer:
    """One tensor on its way into int8."""

    exact: np.ndarray  # in codes, before rounding and saturation
    zero_point: int
    rounding: object

    def codes(self, gain=1):
        rounded = self.rounding((self.exact - self.zero_point) * gain) + self.zero_point
        return np.clip(rounded, -128, 127)


def off_by_codes(rng, least=8, share=0.05):
    """Moves a share of the elements by `least` codes, in the direction that has room."""

    def fault(quantizer):
        codes = quantizer.codes().ravel()
        chosen = rng.choice(codes.size, max(1, round(share * codes.size)), replace=False)
        step = least * rng.choice([-1, 1], chosen.size)
        moved = codes[chosen] + step
        codes[chosen] = np.where((moved < -128) | (moved > 127), codes[chosen] - step, moved)
        return codes.reshape(quantizer.exact.shape)

    return fault


def wraparound(share=0.05):
    """The largest values overflow, and come back in at the other end."""

    def fault(quantizer):
        codes = quantizer.codes()
        limit = min(np.quantile(codes, 1 - share), codes.max() - 1)
        return np.where(codes > limit, codes - limit - 129, codes)

    return fault


def wrong_scale(gain):
    """The layer writes with another scale than the next one reads with."""
    return lambda quantizer: quantizer.codes(gain)


def noise(rng):
    return lambda quantizer: rng.integers(-128, 128, quantizer.exact.shape)


class Device:
    def __init__(self, path):
        self.model = onnx.load(path)
        self.constants = {t.name: numpy_helper.to_array(t) for t in self.model.graph.initializer}
        self.sessions = {}

    def run(self, inputs, rounding="even", faults=None):
        """Every activation's codes, by the float model's name for it, as in `faults`."""
        values, codes = {**self.constants, **inputs}, {}
        for node in self.model.graph.node:
            operands = [values[name] for name in node.input if name]
            name = SUFFIX.sub("", node.input[0]) if node.input else ""
            if node.op_type == "QuantizeLinear" and operands[1].size == 1:
                x, scale, zero_point = operands
                rule = ROUNDINGS[rounding]
                quantizer = Quantizer(x / scale + zero_point, int(zero_point), rule)
                fault = (faults or {}).get(name, Quantizer.codes)
                values[node.output[0]] = np.asarray(fault(quantizer), np.int8)
                if node.input[0] not in self.constants:
                    codes[name] = values[node.output[0]]
            else:
                values.update(zip(node.output, self._compute(node, values), strict=True))
            if all(name in self.constants for name in node.input if name):
                self.constants.update({name: values[name] for name in node.output})
                codes.pop(name, None)
        return codes

    def _compute(self, node, values):
        if node.output[0] in self.constants:
            return [self.constants[name] for name in node.output]
        feeds = {name: np.asarray(values[name]) for name in node.input if name}
        if node.output[0] not in self.sessions:
            kind = onnx.helper.np_dtype_to_tensor_dtype
            graph = onnx.helper.make_graph(
                [node],
                "node",
                [
                    onnx.helper.make_tensor_value_info(k, kind(v.dtype), None)
                    for k, v in feeds.items()
                ],
                [onnx.ValueInfoProto(name=name) for name in node.output],
            )
            model = onnx.helper.make_model(
                graph, opset_imports=self.model.opset_import, ir_version=10
            )
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            options.enable_cpu_mem_arena = False
            self.sessions[node.output[0]] = onnxruntime.InferenceSession(
                model.SerializeToString(), options
            )
        return self.sessions[node.output[0]].run(None, feeds)


def channels_last(codes):
    """A tensor that ends in 1 or 3 channels is taken to be so already."""
    is_first = codes.ndim == 4 and not (codes.shape[3] <= 3 < codes.shape[1] and codes.shape[2] > 3)
    return codes.transpose(0, 2, 3, 1) if is_first else codes


def write_nameless(codes, folder, rng):
    """Headerless NHWC files with random names. Returns each file's tensor."""
    folder.mkdir()
    truth = {f"{rng.bytes(6).hex()}.bin": name for name in codes}
    for file, name in truth.items():
        np.ascontiguousarray(channels_last(codes[name])).tofile(folder / file)
    return truth


def write(folder, tensors, ending="npy", without=()):
    """A file for each tensor, by its name: npy, or else headerless."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in tensors.items():
        if name not in without:
            file = folder / f"{name}.{ending}"
            np.save(file, values) if ending == "npy" else values.tofile(file)
    return folder


def gaps(analysis):
    """The reasons of each kind of gap, as one text."""
    kinds = {gap["kind"] for gap in analysis["gaps"]}
    return {k: " ".join(g["reason"] for g in analysis["gaps"] if g["kind"] == k) for k in kinds}


def tensors_of(row, model):
    """The float model's names for all that a row's nodes write."""
    nodes = {node.name or node.output[0]: node for node in model.graph.node}
    written = [name for node in row["nodes"] for name in nodes[node].output]
    return {SUFFIX.sub("", name) for name in [row["tensor"], *written]}


def store_every_tensor(model, samples, *, symmetric=False, fuse=()):
    """The float model with an int8 quantizer behind each input and node, but for those that only
    an operator in `fuse` reads. Its weights stay as they are."""
    graph = model.graph
    computed = set(samples[0])
    for node in graph.node:
        if node.op_type != "Shape" and computed & set(node.input):
            computed |= set(node.output)
    names = [name for node in graph.node for name in node.output if name in computed]
    values = oracle.run(model, samples, names)
    values |= {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}

    def is_stored(name):
        readers = [node.op_type for node in graph.node if name in node.input]
        is_fused = len(readers) == 1 and readers[0] in fuse
        return name in values and values[name].dtype == np.float32 and not is_fused

    result = onnx.ModelProto()
    result.CopyFrom(model)
    del result.graph.node[:]

    def store(name, source, target):
        low, high = min(values[name].min(), 0), max(values[name].max(), 1e-6)
        scale = max(-low, high) / 127 if symmetric else (high - low) / 255
        zero_point = 0 if symmetric else round(-128 - low / scale)
        encoding = {f"{name}_scale": np.float32(scale), f"{name}_zero_point": np.int8(zero_point)}
        result.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in encoding.items())
        codes = f"{name}_QuantizeLinear_Output"
        result.graph.node.append(
            onnx.helper.make_node("QuantizeLinear", [source, *encoding], [codes])
        )
        result.graph.node.append(
            onnx.helper.make_node("DequantizeLinear", [codes, *encoding], [target])
        )

    inputs = {name: f"{name}_DequantizeLinear_Output" for name in samples[0] if is_stored(name)}
    for name, target in inputs.items():
        store(name, name, target)
    for node in graph.node:
        stored = {name: f"{name}_QuantizeLinear_Input" for name in node.output if is_stored(name)}
        copy = result.graph.node.add()
        copy.CopyFrom(node)
        copy.input[:] = [inputs.get(name, name) for name in node.input]
        copy.output[:] = [stored.get(name, name) for name in node.output]
        for name, source in stored.items():
            store(name, source, name)
    return result


def next_stored(tensor, model, codes):
    """The tensors with codes that are one node before or behind it."""
    nodes = [node for node in model.graph.node if tensor in [*node.input, *node.output]]
    return {SUFFIX.sub("", name) for node in nodes for name in [*node.input, *node.output]} & set(
        codes
    )
