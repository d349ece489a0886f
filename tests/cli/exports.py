"""Quantized models in the forms that other tools write, each with its float model and samples."""

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization as ortq
from onnxruntime.quantization import matmul_bnb4_quantizer, matmul_nbits_quantizer
from onnxruntime.transformers.float16 import convert_float_to_float16

import models

WIDTH = 64
MLP = f"""g (float[1, 4, {WIDTH}] x) => (float[1, 4, 16] y) {{
    a = MatMul(x, w1)
    biased = Add(a, b1)
    r = Relu(biased)
    y = MatMul(r, w2)
}}"""


def mlp(rng, opset=21):
    weights = {"w1": rng.normal(size=(WIDTH, WIDTH)) / 8, "w2": rng.normal(size=(WIDTH, 16)) / 8}
    return models.parse(MLP, opset, b1=rng.normal(size=WIDTH) / 8, **weights)


def mlp_bench(bench, rng, opset=21):
    return bench(mlp(rng, opset), rng.normal(size=(48, 1, 4, WIDTH)))


def convolutions(bench, rng, channels=6):
    graph = """g (float[1, 3, 8, 8] x) => (float[1, 4, 8, 8] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
        r = Relu(a)
        b = Conv(r, w2)
        sum = Add(b, r)
        y = Conv(sum, w3)
    }"""
    shapes = {"w1": (channels, 3, 3, 3), "b1": channels, "w2": (channels, channels, 1, 1)}
    weights = {name: rng.normal(size=shape) / 4 for name, shape in shapes.items()}
    model = models.parse(graph, 17, w3=rng.normal(size=(4, channels, 1, 1)), **weights)
    return bench(model, rng.normal(size=(48, 1, 3, 8, 8)))


def dynamic(work, name="dynamic", **options):
    ortq.quantize_dynamic(work.path, work.folder / f"{name}.onnx", **options)
    return work.folder / f"{name}.onnx"


def optimized(path, level):
    models.optimize(path, path.with_name("optimized.onnx"), level)
    return path.with_name("optimized.onnx")


def n_bits(work, bits=4, **options):
    config = matmul_nbits_quantizer.DefaultWeightOnlyQuantConfig(
        **{"block_size": 32, "bits": bits, **options}
    )
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(str(work.path), algo_config=config)
    quantizer.process()
    return work.save("n_bits", quantizer.model.model)


def bnb(work, kind, block_size):
    quantizer = matmul_bnb4_quantizer.MatMulBnb4Quantizer(onnx.load(work.path), kind, block_size)
    quantizer.process()
    return work.save("bnb", quantizer.model.model)


def in_float16(work, model=None, **options):
    half = convert_float_to_float16(model or onnx.load(work.path), keep_io_types=True, **options)
    return work.save("half", half)


def two_per_byte(codes):
    return codes[..., ::2] | codes[..., 1::2] << 4


def by_hand(work, first_layer, **constants):
    """The MLP with other nodes from `x` to `a`. They may read `w1`."""
    text = MLP.replace("a = MatMul(x, w1)", first_layer)
    all_constants = models.constants(work.model) | constants
    used = {name: value for name, value in all_constants.items() if name in text}
    return work.save("by_hand", models.parse(text, work.model.opset_import[0].version, **used))


def dynamic_pair(work):
    first_layer = """
        codes, scale, zero = DynamicQuantizeLinear(x)
        rounded = DequantizeLinear(codes, scale, zero)
        a = MatMul(rounded, w1)"""
    return by_hand(work, first_layer)


def packed_by_hand(work, rng, scattered):
    """With a block for each row that `g_idx` names, or with zero points between the codes."""
    w = models.constants(work.model)["w1"]
    groups = (rng.permutation(WIDTH) if scattered else np.arange(WIDTH)) // 16
    scales = np.stack([np.abs(w[groups == k]).max(0) for k in range(4)]) / 7
    zeros = np.full_like(scales, 8) if scattered else rng.uniform(7.2, 7.8, scales.shape)
    codes = np.round(w / scales[groups] + zeros[groups]).astype(np.uint8)
    attributes = f"K = {WIDTH}, N = {WIDTH}, bits = 4, block_size = 16"
    more = '"", groups' if scattered else "zeros"
    return by_hand(
        work,
        f"a = com.microsoft.MatMulNBits<{attributes}>(x, codes, scales, {more})",
        codes=two_per_byte(codes.T.reshape(WIDTH, 4, 16)),
        scales=scales.T.copy(),
        zeros=zeros.T.copy(),
        groups=groups.astype(np.int32),
    )


def pair(work, top, dtype=np.int8, between="codes = Identity(q)", **constants):
    """The input goes through Q and DQ, with codes that reach `top`."""
    largest = constants.get("most", float(finfo_or_iinfo(dtype).max))
    nodes = f"""q = QuantizeLinear(x, step, zero) {between}
        seen = DequantizeLinear(codes, step, zero) a = MatMul(seen, w1)"""
    step = np.float32(top / largest)
    return by_hand(work, nodes, step=step, zero=np.zeros((), dtype), **constants)


def finfo_or_iinfo(dtype):
    return np.iinfo(dtype) if np.issubdtype(dtype, np.integer) else ml_dtypes.finfo(dtype)


def pair_in_float16(work, top):
    nodes = """narrow = Cast<to = 10>(x) q = QuantizeLinear(narrow, step, zero)
        seen = DequantizeLinear(q, step, zero) wq = QuantizeLinear<axis = 1>(half, steps, zeros)
        weight = DequantizeLinear<axis = 1>(wq, steps, zeros) product = MatMul(seen, weight)
        a = Cast<to = 1>(product)"""
    w = models.constants(work.model)["w1"]
    return by_hand(
        work,
        nodes,
        half=np.float16(w),
        steps=np.float16(np.abs(w).max(0) / 127),
        zeros=np.zeros(WIDTH, np.int8),
        step=np.float16(top / 127),
        zero=np.int8(0),
    )


# Each takes how far the codes of the input reach.
PAIRS = {
    "cast": lambda work, top: pair(work, top, between="codes = Cast<to = 3>(q)"),
    "clip": lambda work, top: pair(
        work, top, between="codes = Clip(q, least, most)", least=np.int8(-63), most=np.int8(63)
    ),
    "int16": lambda work, top: pair(work, top, np.int16),
    "float8e4m3fn": lambda work, top: pair(work, top, ml_dtypes.float8_e4m3fn),
    "float8e5m2": lambda work, top: pair(work, top, ml_dtypes.float8_e5m2),
    "float16": pair_in_float16,
}


def transposed_weight(work):
    w = models.constants(work.model)["w1"].T.copy()
    nodes = """q = QuantizeLinear<axis = 0>(rows, steps, zeros)
        seen = DequantizeLinear<axis = 0>(q, steps, zeros) turned = Transpose(seen)
        a = MatMul(x, turned)"""
    steps = np.abs(w).max(1) / 127
    return by_hand(work, nodes, rows=w, steps=steps, zeros=np.zeros(WIDTH, np.int8))


def blocked_input(work):
    nodes = """q = QuantizeLinear<axis = 2, block_size = 16>(x, steps, zeros)
        seen = DequantizeLinear<axis = 2, block_size = 16>(q, steps, zeros) a = MatMul(seen, w1)"""
    steps = np.linspace(0.03, 0.06, 16).reshape(1, 4, 4)
    return by_hand(work, nodes, steps=steps, zeros=np.zeros((1, 4, 4), np.int8))


def two_bits(work):
    w = models.constants(work.model)["w1"]
    nodes = "q = QuantizeLinear(w1, step, zero) seen = DequantizeLinear(q, step, zero)"
    step, zero = np.float32(w.std()), np.zeros((), ml_dtypes.int2)
    return by_hand(work, nodes + " a = MatMul(x, seen)", step=step, zero=zero)


def lookup(bench, rng):
    graph = """g (int64[1, 12] x) => (float[1, 12, 16] y) {
        rows = Gather(table, x)
        y = MatMul(rows, w)
    }"""
    weights = {"table": rng.normal(size=(50, WIDTH)), "w": rng.normal(size=(WIDTH, 16))}
    return bench(models.parse(graph, **weights), rng.integers(50, size=(48, 1, 12)))


def table_in_bytes(work, bits):
    """As onnxruntime-genai writes an embedding that is tied to the head's packed weights."""
    weights = models.constants(work.model)
    blocks = weights["table"].reshape(50, 2, 32)
    scales = np.abs(blocks).max(2) / (2 ** (bits - 1) - 1)
    codes = (np.round(blocks / scales[..., None]) + 2 ** (bits - 1)).astype(np.uint8)
    graph = f"""g (int64[1, 12] x) => (float[1, 12, 16] y) {{
        flat = Reshape(codes, shape)
        rows = com.microsoft.GatherBlockQuantized<bits = {bits}, block_size = 32>(flat, x, scales)
        y = MatMul(rows, w)
    }}"""
    codes = codes if bits == 8 else two_per_byte(codes)
    constants = {"codes": codes, "shape": np.array([50, -1]), "scales": scales, "w": weights["w"]}
    return work.save("table", models.parse(graph, **constants))


def recurrent(bench, rng, directions):
    direction = "bidirectional" if directions == 2 else "forward"
    graph = f"""g (float[5, 1, 32] x) => (float[5, {directions}, 1, 8] y) {{
        y = LSTM<hidden_size = 8, direction = "{direction}">(x, w, r)
    }}"""
    weights = {"w": (directions, 32, 32), "r": (directions, 32, 8)}
    weights = {name: rng.normal(size=shape) / 4 for name, shape in weights.items()}
    return bench(models.parse(graph, 17, **weights), rng.normal(size=(48, 5, 1, 32)))


def fused_bert(bench, rng):
    graph = """g (int32[1, 12] x) => (float[1, 12, 8] y)
    <float[1, 12, 32] embedded, float[1, 12, 32] attended> {
        embedded, lengths = com.microsoft.EmbedLayerNormalization(
            x, x, words, places, segments, gamma, beta)
        attended = com.microsoft.Attention<num_heads = 2>(embedded, qkv, qkv_bias)
        y = MatMul(attended, w)
    }"""
    shapes = {"words": (50, 32), "places": (12, 32), "segments": (50, 32), "beta": 32}
    shapes |= {"qkv": (32, 96), "qkv_bias": 96, "w": (32, 8)}
    weights = {name: rng.normal(size=shape) / 5 for name, shape in shapes.items()}
    model = models.parse(graph, 17, gamma=rng.uniform(0.8, 1.2, 32), **weights)
    return bench(model, rng.integers(50, size=(48, 1, 12), dtype=np.int32))


def merged(rng):
    """Both branches use the same weights and the same names, as Optimum's decoders do."""

    def branch(name, last):
        body = f"a = MatMul(x, w1) t = Tanh(a) high = Add(t, two) z = {last}"
        return f"{name} () => (float[1, 4, 16] z) {{ {body} }}"

    graph = f"""g (float[1, 4, {WIDTH}] x, bool[1] cached) => (float[1, 4, 16] y) {{
        y = If(cached) <then_branch = {branch("later", "MatMul(high, w2)")},
                        else_branch = {branch("first", "MatMul(t, w2)")}>
    }}"""
    weights = {name: value for name, value in models.constants(mlp(rng)).items() if name != "b1"}
    model = models.parse(graph, 17, two=np.float32(2), **weights)
    for attribute in model.graph.node[0].attribute:
        for node in attribute.g.node:
            node.name = f"{node.output[0]}_node"
    return model


def with_channels_last(work):
    """As converters from TensorFlow leave it: NHWC everywhere but in the convolutions."""
    graph = """g (float[1, 8, 8, 3] x) => (float[1, 8, 8, 4] y) {
        x1 = Transpose<perm = [0, 3, 1, 2]>(x)
        a = Conv<pads = [1, 1, 1, 1]>(x1, w1, b1)
        r1 = Relu(a)
        r = Transpose<perm = [0, 2, 3, 1]>(r1)
        b1_ = Conv(r1, w2)
        b = Transpose<perm = [0, 2, 3, 1]>(b1_)
        total = Add(b, r)
        total1 = Transpose<perm = [0, 3, 1, 2]>(total)
        y1 = Conv(total1, w3)
        y = Transpose<perm = [0, 2, 3, 1]>(y1)
    }"""
    source = work.save("nhwc", models.parse(graph, 17, **models.constants(work.model)))
    samples = [{"x": each["x"].transpose(0, 2, 3, 1)} for each in work.samples]
    return models.quantize(source, work.folder / "nhwc8.onnx", samples)


def in_a_function(work):
    """A local function that imports an older opset than the model."""
    w = models.constants(work.model)["w1"]
    nodes = "seen = DequantizeLinear(codes, step) a = test.quantscope.Linear(x, seen)"
    path = by_hand(work, nodes, codes=np.int8(np.round(w * 200)), step=np.float32(1 / 200))
    model = onnx.load(path)
    product = helper.make_node("MatMul", ["left", "right"], ["result"])
    ends = ["left", "right"], ["result"]
    imports = [helper.make_opsetid("", 18)]
    model.functions.append(
        helper.make_function("test.quantscope", "Linear", *ends, [product], imports)
    )
    return models.save(model, path)


def all_constants(model):
    """Of nested graphs too."""
    found = models.constants(model)
    for node in model.graph.node:
        for attribute in node.attribute:
            found |= {each.name: numpy_helper.to_array(each) for each in attribute.g.initializer}
    return found


def _made(make_bench, make_twin):
    def make(bench, rng):
        work = make_bench(bench, rng)
        return work, make_twin(work, rng)

    return make


UNSIGNED = {"weight_type": ortq.QuantType.QUInt8}

# By name: the operator that the form is known by, and what makes its workbench and its model.
FORMS = {
    "ConvInteger": ("ConvInteger", _made(convolutions, lambda w, _: dynamic(w, **UNSIGNED))),
    "fused dynamic": (
        "MatMulInteger",
        _made(mlp_bench, lambda w, _: optimized(dynamic(w, **UNSIGNED), "EXTENDED")),
    ),
    "QAttention": ("QAttention", _made(fused_bert, lambda w, _: dynamic(w, **UNSIGNED))),
    "LSTM": (
        "DynamicQuantizeLSTM",
        _made(lambda b, r: recurrent(b, r, 1), lambda w, _: dynamic(w, **UNSIGNED)),
    ),
    "bidirectional LSTM": (
        "DynamicQuantizeLSTM",
        _made(lambda b, r: recurrent(b, r, 2), lambda w, _: dynamic(w, reduce_range=True)),
    ),
    "bidirectional LSTM, per channel": (
        "DynamicQuantizeLSTM",
        _made(
            lambda b, r: recurrent(b, r, 2),
            lambda w, _: dynamic(w, per_channel=True, reduce_range=True),
        ),
    ),
    "4 bits": ("MatMulNBits", _made(mlp_bench, lambda w, _: n_bits(w, is_symmetric=True))),
    "4 bits, zero points": ("MatMulNBits", _made(mlp_bench, lambda w, _: n_bits(w))),
    "8 bits, int8 inputs": (
        "MatMulNBits",
        _made(mlp_bench, lambda w, _: n_bits(w, 8, accuracy_level=4)),
    ),
    "4 bits, fused bias": (
        "MatMulNBits",
        _made(mlp_bench, lambda w, _: optimized(n_bits(w), "EXTENDED")),
    ),
    "4 bits, float16": (
        "MatMulNBits",
        _made(mlp_bench, lambda w, _: in_float16(w, onnx.load(n_bits(w)))),
    ),
    "4 bits, Q/DQ": (
        "DequantizeLinear",
        _made(mlp_bench, lambda w, _: n_bits(w, quant_format=ortq.QuantFormat.QDQ)),
    ),
    "g_idx": ("MatMulNBits", _made(mlp_bench, lambda w, r: packed_by_hand(w, r, True))),
    "float zero points": (
        "MatMulNBits",
        _made(mlp_bench, lambda w, r: packed_by_hand(w, r, False)),
    ),
    "NF4": ("MatMulBnb4", _made(mlp_bench, lambda w, _: bnb(w, 1, 32))),
    "FP4, long blocks": ("MatMulBnb4", _made(mlp_bench, lambda w, _: bnb(w, 0, 128))),
    "table": (
        "GatherBlockQuantized",
        _made(lookup, lambda w, _: n_bits(w, op_types_to_quantize=("Gather",))),
    ),
    "table in bytes": ("GatherBlockQuantized", _made(lookup, lambda w, _: table_in_bytes(w, 8))),
    "table in half bytes": (
        "GatherBlockQuantized",
        _made(lookup, lambda w, _: table_in_bytes(w, 4)),
    ),
    "transposed weight": ("DequantizeLinear", _made(mlp_bench, lambda w, _: transposed_weight(w))),
    "dynamic pair": ("DynamicQuantizeLinear", _made(mlp_bench, lambda w, _: dynamic_pair(w))),
    "blocked input": ("QuantizeLinear", _made(mlp_bench, lambda w, _: blocked_input(w))),
    "2 bits": (
        "DequantizeLinear",
        _made(lambda b, r: mlp_bench(b, r, 25), lambda w, _: two_bits(w)),
    ),
    "function": ("DequantizeLinear", _made(mlp_bench, lambda w, _: in_a_function(w))),
    "channels last": (
        "QuantizeLinear",
        _made(
            lambda b, r: convolutions(b, r, 8),
            lambda w, _: optimized(
                w.quantize("int8", activation_type=ortq.QuantType.QUInt8, **UNSIGNED), "ALL"
            ),
        ),
    ),
    **{
        f"pair, {name}": ("QuantizeLinear", _made(mlp_bench, lambda w, _, make=make: make(w, 5)))
        for name, make in PAIRS.items()
    },
}
