"""Tiny transformers with random weights, as Optimum exports them. No name tells a role."""

import json
import wave

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer, decoders, normalizers, pre_tokenizers, processors, trainers
from tokenizers.models import BPE, Unigram, WordPiece

WIDTH, HEADS, BLOCKS, POSITIONS = 32, 2, 3, 160
HEAD = WIDTH // HEADS
WORDS = """the a cat dog bird river stone walks sings sleeps over under near quickly slowly green
old small and but never always house garden letter writes reads finds Mary's don't 42""".split()


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, rng.integers(4, 14))) + "." for _ in range(count)]


def tokenizer_of(kind, texts=None):
    """Set up as BERT's, GPT-2's, Llama's or T5's."""
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    options = {"vocab_size": 400, "special_tokens": special, "show_progress": False}
    if kind == "wordpiece":
        result = Tokenizer(WordPiece(unk_token="[UNK]"))
        result.normalizer = normalizers.BertNormalizer()
        result.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        result.post_processor = processors.TemplateProcessing(
            "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 2), ("[SEP]", 3)]
        )
        result.decoder, trainer = decoders.WordPiece(), trainers.WordPieceTrainer(**options)
    elif kind == "byte-level":
        result = Tokenizer(BPE())
        result.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(initial_alphabet=alphabet, **options)
        result.decoder = decoders.ByteLevel()
    else:
        result = Tokenizer(
            Unigram() if kind == "unigram" else BPE(unk_token="[UNK]", fuse_unk=True)
        )
        result.normalizer = normalizers.NFKC()
        result.pre_tokenizer, result.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = (
            trainers.UnigramTrainer(unk_token="[UNK]", **options)
            if kind == "unigram"
            else trainers.BpeTrainer(**options)
        )
    result.train_from_iterator(texts or sentences(300), trainer)
    return result


class Builder:
    def __init__(self, seed=0, prefix="t"):
        self.rng, self.prefix = np.random.default_rng(seed), prefix
        self.nodes, self.constants, self.inputs, self.outputs = [], [], [], []
        self.roles = {}  # by the last tensor of a layer: its block and role

    def op(self, kind, *operands, name=None, **attributes):
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                array = np.asarray(operand)
                array = np.float32(array) if array.dtype.kind == "f" else array
                self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        name = name or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], f"{name}_node", **attributes))
        return name

    def input(self, name, shape, kind=TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def ids(self, name):
        return self.input(name, ["batch", "length"], TensorProto.INT64)

    def output(self, name, shape):
        self.outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def linear(self, x, rows, columns, role=None, gain=1, name=None):
        product = self.op("MatMul", x, self.rng.normal(0, gain / rows**0.5, (rows, columns)))
        result = self.op("Add", product, self.rng.normal(0, 0.1, columns), name=name)
        self.roles |= {result: role} if role else {}
        return result

    def norm(self, x, name=None):
        return self.op("LayerNormalization", x, np.ones(WIDTH), np.zeros(WIDTH), name=name)

    def embed(self, ids, rows):
        return self.op("Gather", self.rng.normal(size=(rows, WIDTH)), ids)

    def heads(self, x):
        return self.op("Transpose", self.op("Reshape", x, [0, 0, HEADS, HEAD]), perm=[0, 2, 1, 3])

    def with_cache(self, x, name):
        past = self.input(f"past_key_values.{name}", ["batch", HEADS, "past", HEAD])
        self.output(f"present.{name}", ["batch", HEADS, "all", HEAD])
        return self.op("Concat", past, x, axis=2, name=f"present.{name}")

    def attention(self, x, source, mask, block, has_cache=False, prefix=""):
        query, key, value = (
            self.heads(self.linear(each, WIDTH, WIDTH, (block, prefix + role)))
            for each, role in [(x, "query"), (source, "key"), (source, "value")]
        )
        if has_cache:
            key, value = (
                self.with_cache(key, f"{block}.key"),
                self.with_cache(value, f"{block}.value"),
            )
        scores = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = self.op("Mul", scores, HEAD**-0.5)
        weights = self.op("Softmax", self.op("Add", scores, mask) if mask else scores)
        mixed = self.op("Transpose", self.op("MatMul", weights, value), perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, [0, 0, WIDTH])
        return self.linear(mixed, WIDTH, WIDTH, (block, prefix + "attention_output"))

    def blocks(self, x, mask=None, has_cache=False, states=None):
        for block in range(BLOCKS):
            normal = self.norm(x)
            x = self.op("Add", x, self.attention(normal, normal, mask, block, has_cache))
            if states:
                heard = self.attention(self.norm(x), states, None, block, prefix="cross_")
                x = self.op("Add", x, heard)
            up = self.op("Relu", self.linear(self.norm(x), WIDTH, 2 * WIDTH))
            self.roles[up] = (block, "up")
            x = self.op("Add", x, self.linear(up, 2 * WIDTH, WIDTH, (block, "down")))
        return x

    def hiding(self, is_seen):
        return self.op("Where", is_seen, 0.0, -1e4)

    def count_to(self, tensor, axis):
        return self.op("Range", 0, self.op("Gather", self.op("Shape", tensor), axis), 1)

    def model(self):
        graph = helper.make_graph(self.nodes, "g", self.inputs, self.outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def encoder(vocabulary, task, outlier=None):
    """With `outlier`, that token's features are huge at one place."""
    b = Builder()
    x = b.op("Add", b.embed(b.ids("input_ids"), vocabulary), b.embed(b.ids("token_type_ids"), 2))
    if outlier is not None:
        spikes = np.zeros((vocabulary, WIDTH))
        spikes[outlier, :] = 300
        x = b.op("Add", x, b.op("Gather", spikes, "input_ids"))
    is_seen = b.op("Cast", b.op("Unsqueeze", b.ids("attention_mask"), [1, 2]), to=TensorProto.BOOL)
    x = b.blocks(x, b.hiding(is_seen))
    if task == "embedding":
        b.output(b.norm(x, "last_hidden_state"), ["batch", "length", WIDTH])
    elif task == "tokens":
        b.output(b.linear(b.norm(x), WIDTH, 5, name="logits"), ["batch", "length", 5])
    else:
        first = b.op("Gather", b.norm(x), 1, axis=1)
        b.output(b.linear(first, WIDTH, 3, name="logits"), ["batch", 3])
    return b


def decoder(vocabulary, hears=False, prefix="t"):
    b = Builder(1, prefix)
    x = b.embed(b.ids("input_ids"), vocabulary)
    past = b.op("Gather", b.op("Shape", "past_key_values.0.key"), 2)
    positions = b.op("Add", b.count_to("input_ids", 1), past) if hears else b.ids("position_ids")
    x = b.op("Add", x, b.embed(positions, POSITIONS))
    rows = b.op("Unsqueeze", b.op("Add", b.count_to("input_ids", 1), past), [1])
    total = b.op("Add", past, b.op("Gather", b.op("Shape", "input_ids"), 1))
    is_seen = b.op("LessOrEqual", b.op("Range", 0, total, 1), rows)
    states = b.input("encoder_hidden_states", ["batch", "frames", WIDTH]) if hears else None
    if not hears:
        mask = b.input("attention_mask", ["batch", "all"], TensorProto.INT64)
        is_real = b.op("Cast", b.op("Unsqueeze", mask, [1, 2]), to=TensorProto.BOOL)
        is_seen = b.op("And", is_seen, is_real)
    b.output("logits", ["batch", "length", vocabulary])
    x = b.norm(b.blocks(x, b.hiding(is_seen), True, states))
    b.linear(x, WIDTH, vocabulary, (None, "head"), gain=3, name="logits")
    return b


def merged(build):
    """One If over shared weights, as Optimum merges a decoder's two graphs."""
    branches = {}
    for side in ("then", "else"):
        b = build(side)
        for node in b.nodes:
            for names in (node.input, node.output):
                ends = {output.name for output in b.outputs}
                names[:] = [f"{side}_{name}" if name in ends else name for name in names]
        results = [helper.make_value_info(f"{side}_{each.name}", each.type) for each in b.outputs]
        branches[f"{side}_branch"] = helper.make_graph(b.nodes, side, [], results)
    b.input("use_cache_branch", [1], TensorProto.BOOL)
    b.nodes = [
        helper.make_node("If", ["use_cache_branch"], [o.name for o in b.outputs], **branches)
    ]
    return b


def speech_encoder(frames):
    b = Builder(2)
    features = b.op("Transpose", b.input("input_features", ["batch", 80, frames]), perm=[0, 2, 1])
    x = b.blocks(b.linear(features, 80, WIDTH, gain=3))
    b.output(b.norm(x, "last_hidden_state"), ["batch", frames, WIDTH])
    return b


def save(builder, path, tokenizer=None, **configs):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(builder.model(), path)
    if tokenizer:
        tokenizer.save(str(path.parent / "tokenizer.json"))
    for name, content in configs.items():
        (path.parent / f"{name}.json").write_text(json.dumps(content))
    return path


def dynamic_twin(source, target, coarse=()):
    """The products that write the `coarse` tensors keep only the top two bits of their weights."""
    target.parent.mkdir(exist_ok=True)
    quantize_dynamic(
        source, target, op_types_to_quantize=["MatMul"], extra_options={"EnableSubgraph": True}
    )
    model = onnx.load(target)
    nodes = onnx.load(source).graph.node
    products = {node.input[0] for node in nodes if node.output[0] in coarse}
    weights = {f"{node.input[1]}_quantized" for node in nodes if node.output[0] in products}
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            codes = np.round(numpy_helper.to_array(tensor) / 63).astype(np.int8)
            tensor.CopyFrom(numpy_helper.from_array(codes, tensor.name))
        if tensor.name.replace("_scale", "_quantized") in weights and "_scale" in tensor.name:
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor) * 63, tensor.name)
            )
    onnx.save(model, target)
    return target


class Session:
    """Fills in what a text model takes besides its ids."""

    def __init__(self, path):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(path, options)

    def run(self, ids, past=None, **given):
        length = past[0].shape[2] if past else 0
        feed = {
            "input_ids": np.int64([ids]),
            "token_type_ids": np.zeros((1, len(ids)), np.int64),
            "attention_mask": np.ones((1, length + len(ids)), np.int64),
            "position_ids": np.arange(length, length + len(ids))[None],
            "use_cache_branch": np.array([length > 0]),
        } | given
        names = [each.name for each in self.session.get_inputs()]
        caches = [name for name in names if name.startswith("past")]
        empty = [np.zeros((1, HEADS, 0, HEAD), np.float32)] * len(caches)
        feed |= dict(zip(caches, past or empty, strict=True))
        first, *presents = self.session.run(None, {name: feed[name] for name in names})
        return first[0], presents

    def greedy(self, prompt, count, **given):
        tokens, past = list(prompt), None
        for _ in range(count):
            logits, past = self.run(tokens[-1:] if past else tokens, past, **given)
            tokens.append(int(logits[-1].argmax()))
        return tokens[len(prompt) :]


def write_wav(path, values, rate=16000):
    with wave.open(str(path), "wb") as file:
        file.setparams((values.shape[1] if values.ndim > 1 else 1, 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(values * 32768).astype("<i2").tobytes())
    return path


def log_mel(values, frames):
    """Whisper's features by their definition: Slaney's 80 filters over a Hann window of 400."""
    padded = np.pad(np.pad(values, (0, frames * 160 - len(values))), 200, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:frames]
    power = np.abs(np.fft.rfft(windows * np.hanning(401)[:-1])) ** 2
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    filters = [
        np.interp(np.arange(201) * 40, corners, [0, 2 / (corners[2] - corners[0]), 0])
        for corners in np.lib.stride_tricks.sliding_window_view(edges, 3)
    ]
    level = np.log10(np.maximum(np.array(filters) @ power.T, 1e-10))
    return np.float32((np.maximum(level, level.max() - 8) + 4) / 4)[None]
