"""Text models, judged by their own metrics. The expected figures are NumPy's."""

import numpy as np
import onnx
import pytest

import language_models as lm
import models
from models import by_tensor

CLASSES = ["sad", "calm", "glad"]


def log_softmax(logits):
    shifted = np.float64(logits) - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def divergences(reference, candidate):
    p, q = log_softmax(reference), log_softmax(candidate)
    return (np.exp(p) * (p - q)).sum(-1)


def with_role(builder, *roles):
    return [name for name, role in builder.roles.items() if role[1] in roles]


class Decoder:
    """A language model, with a sound twin and one whose head is coarse."""

    def __init__(self, folder):
        self.tokenizer = lm.tokenizer_of("byte-level")
        self.builder = lm.decoder(self.tokenizer.get_vocab_size())
        self.float = lm.save(self.builder, folder / "model.onnx", self.tokenizer)
        self.sound = lm.dynamic_twin(self.float, folder / "sound.onnx")
        self.coarse = lm.dynamic_twin(self.float, folder / "coarse.onnx", ["logits"])
        text = " ".join(lm.sentences(200, seed=2))
        (folder / "text.txt").write_text(text)
        self.chunks = np.reshape(self.tokenizer.encode(text).ids[: 32 * 40], (32, 40)).tolist()
        self.data = ("--data", folder / "text.txt", "--sequence-length", 40)


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return Decoder(tmp_path_factory.mktemp("decoder"))


@pytest.fixture(scope="module")
def coarse(compare, decoder):
    return compare(decoder.float, decoder.coarse, *decoder.data)


def test_kl_perplexity_and_top_tokens_are_of_the_second_half_of_each_chunk(decoder, coarse):
    sides = [lm.Session(path) for path in (decoder.float, decoder.coarse)]
    logits = [np.array([side.run(ids)[0][20:-1] for ids in decoder.chunks]) for side in sides]
    targets = np.array(decoder.chunks)[:, 21:, None]
    output, kl = coarse["outputs"][0], divergences(*logits)
    assert output["task"] == "language-model"
    assert output["kl"] == pytest.approx(kl.mean(), rel=0.01)
    assert output["kl_interval"][0] < kl.mean() < output["kl_interval"][1]
    assert output["kl_tail"]["p99"] == pytest.approx(np.quantile(kl, 0.99), rel=0.02)
    same = (logits[0].argmax(-1) == logits[1].argmax(-1)).mean()
    assert output["agreement"] == pytest.approx(same, abs=0.01)
    for side, each in zip(("reference", "candidate"), logits, strict=True):
        surprise = -np.take_along_axis(log_softmax(each), targets, -1).mean()
        assert output["perplexity"][side] == pytest.approx(np.exp(surprise), rel=0.01)
    worst = next(each for each in coarse["examples"] if each["kind"] == "token")
    assert worst["difference"] == pytest.approx(kl.max(), rel=0.02)


def test_both_sides_continue_the_text_on_their_own_caches(decoder, coarse):
    example = next(each for each in coarse["examples"] if each["kind"] == "continuation")
    tokens = lm.Session(decoder.float).greedy(decoder.chunks[0][:20], 20)
    assert example["reference"] == decoder.tokenizer.decode(tokens, False).strip()
    assert example["candidate"] != example["reference"]


def test_the_verdict_goes_by_kl_and_not_by_the_caches(compare, decoder, coarse):
    assert compare(decoder.float, decoder.sound, *decoder.data)["verdict"]["status"] == "fine"
    assert coarse["verdict"]["status"] in ("degraded", "broken")
    assert [output["name"] for output in coarse["outputs"] if output["main"]] == ["logits"]


def test_a_fault_of_the_cache_shows_only_step_by_step(compare, decoder, tmp_path):
    model = onnx.load(decoder.float)
    concat = next(node for node in model.graph.node if node.output[0] == "present.0.value")
    model.graph.node.insert(0, onnx.helper.make_node("Neg", [concat.input[0]], ["wrong_past"]))
    concat.input[0] = "wrong_past"
    result = compare(decoder.float, models.save(model, tmp_path / "twin.onnx"), *decoder.data)
    assert result["outputs"][0]["kl"] < 1e-6 < 0.1 < result["outputs"][0]["stepwise"]["kl"]
    assert result["verdict"]["status"] in ("degraded", "broken")


def test_blocks_and_roles_come_from_the_structure(decoder, coarse):
    layers = by_tensor(coarse["layers"])
    found = {name: (layers[name]["block"], layers[name]["role"]) for name in decoder.builder.roles}
    assert found == decoder.builder.roles
    worst = max(coarse["impact_by_role"], key=lambda row: row["share"])
    assert (worst["name"], worst["share"] > 0.9) == ("head", True)


def test_a_remedy_is_proved_by_kl_and_its_flags_repair_the_model(
    compare, quantize, decoder, coarse
):
    finding = coarse["findings"][0]
    assert finding["proof"]["kl"]["after"] < finding["proof"]["kl"]["before"] / 10
    mended = quantize(
        decoder.float, "--amend", decoder.coarse, "--remedy", "float=head", *decoder.data
    )
    assert compare(decoder.float, mended.path, *decoder.data)["verdict"]["status"] == "fine"


def test_tune_and_gates_go_by_kl(quantscope, decoder, tmp_path):
    models_and_data = (decoder.float, decoder.coarse, *decoder.data, "--quiet")
    assert quantscope("compare", *models_and_data, "--fail-if", "kl>0.02").returncode == 1
    assert quantscope("compare", *models_and_data, "--fail-if", "kl>100").returncode == 0
    result = quantscope("tune", *models_and_data, "--allow", "float", "-o", tmp_path / "t.onnx")
    assert result.returncode == 0, result.stderr
    assert "kl<=0.02" in result.stdout


def test_a_merged_decoder_has_the_figures_of_the_plain_one(compare, decoder, tmp_path):
    size = decoder.tokenizer.get_vocab_size()
    both = lm.merged(lambda side: lm.decoder(size, prefix=side))
    model = lm.save(both, tmp_path / "merged.onnx", decoder.tokenizer)
    twin = lm.dynamic_twin(model, tmp_path / "twin.onnx")
    merged, plain = (
        compare(*pair, *decoder.data, "--no-diagnosis")["outputs"][0]
        for pair in [(model, twin), (decoder.float, decoder.sound)]
    )
    assert merged["kl"] == pytest.approx(plain["kl"], rel=0.05)
    assert merged["stepwise"]["kl"] == pytest.approx(plain["stepwise"]["kl"], rel=0.05)


class Encoder:
    def __init__(self, folder, task, **options):
        self.tokenizer, self.texts = lm.tokenizer_of("wordpiece"), lm.sentences(60, seed=3)
        self.builder = lm.encoder(self.tokenizer.get_vocab_size(), task, **options)
        config = {"id2label": dict(enumerate(CLASSES))} if task == "text" else {}
        self.float = lm.save(self.builder, folder / "model.onnx", self.tokenizer, config=config)
        self.twin = lm.dynamic_twin(
            self.float, folder / "twin.onnx", with_role(self.builder, "down")
        )
        self.ids = [self.tokenizer.encode(text).ids for text in self.texts]
        self.labels = np.arange(60) % 3
        rows = zip(self.texts, self.labels, strict=True)
        (folder / "texts.tsv").write_text("".join(f"{text}\t{label}\n" for text, label in rows))
        self.data = ("--data", folder / "texts.tsv")

    def outputs(self):
        sides = [lm.Session(self.float), lm.Session(self.twin)]
        return [[side.run(ids)[0] for ids in self.ids] for side in sides]


def test_a_classifier_shows_its_accuracy_and_the_sentences_that_flipped(compare, tmp_path):
    encoder = Encoder(tmp_path, "text")
    result = compare(encoder.float, encoder.twin, *encoder.data)
    was, now = np.argmax(encoder.outputs(), -1)
    assert result["outputs"][0]["agreement"] == pytest.approx((was == now).mean())
    assert result["accuracy"]["candidate"] == pytest.approx((now == encoder.labels).mean())
    flipped = {
        (encoder.texts[i], CLASSES[was[i]], CLASSES[now[i]]) for i in np.flatnonzero(was != now)
    }
    shown = {(each["input"], each["reference"], each["candidate"]) for each in result["examples"]}
    assert shown
    assert shown <= flipped
    assert max(result["impact_by_role"], key=lambda row: row["share"])["name"] == "down"


def test_a_tagger_agrees_by_tokens(compare, tmp_path):
    encoder = Encoder(tmp_path, "tokens")
    output = compare(encoder.float, encoder.twin, *encoder.data, "--no-diagnosis")["outputs"][0]
    was, now = (np.concatenate(side).argmax(-1) for side in encoder.outputs())
    assert output["task"] == "token-classification"
    assert output["agreement"] == pytest.approx((was == now).mean(), abs=0.005)


def test_embeddings_are_pooled_and_their_neighbours_compared(compare, tmp_path):
    encoder = Encoder(tmp_path, "embedding")
    result = compare(encoder.float, encoder.twin, *encoder.data)
    pooled = np.array([[each.mean(0) for each in side] for side in encoder.outputs()])
    was, now = pooled / np.linalg.norm(pooled, axis=-1, keepdims=True)
    assert result["outputs"][0]["pooled_cosine"] == pytest.approx(
        (was * now).sum(1).mean(), abs=1e-3
    )
    nearest = [np.argsort(-side @ side.T)[:, 1:11] for side in (was, now)]
    recall = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*nearest, strict=True)])
    assert result["outputs"][0]["agreement"] == pytest.approx(recall, abs=0.01)
    assert {each["input"] for each in result["examples"]} <= set(encoder.texts)
    change = result["findings"][0]["proof"]["pooled_cosine"]
    assert change["after"] > change["before"]


def test_padding_counts_in_no_figure_and_no_range(compare, quantize, tmp_path):
    encoder = Encoder(tmp_path, "embedding")
    table = next(each for each in encoder.builder.constants if each.name == "c0")
    loud = onnx.numpy_helper.to_array(table).copy()
    loud[0] *= 1000
    reference = models.save(models.with_constants(encoder.builder.model(), c0=loud), encoder.float)
    ids = np.array([[np.pad(each, (0, 40 - len(each)))] for each in encoder.ids])
    np.savez(
        tmp_path / "padded.npz",
        input_ids=ids,
        attention_mask=np.int64(ids > 0),
        token_type_ids=0 * ids,
    )

    twin = quantize(reference, "--data", tmp_path / "padded.npz", "--no-diagnosis").path
    padded, plain = (
        compare(reference, twin, "--data", data, "--no-diagnosis")
        for data in (tmp_path / "padded.npz", tmp_path / "texts.tsv")
    )
    tensor = next(node.output[0] for node in encoder.builder.nodes if node.op_type == "Add")
    assert by_tensor(padded["layers"])[tensor]["isolated"]["sqnr_db"] > 30
    for name, layer in by_tensor(plain["layers"]).items():
        if layer["role"] in ("query", "softmax", "down"):
            same = pytest.approx(layer["isolated"]["sqnr_db"], abs=0.5)
            assert by_tensor(padded["layers"])[name]["isolated"]["sqnr_db"] == same, name


def test_a_token_with_huge_activations_is_named(compare, tmp_path):
    encoder = Encoder(tmp_path, "text", outlier=3)
    samples = [
        {"input_ids": ids, "attention_mask": 1 + 0 * ids, "token_type_ids": 0 * ids}
        for ids in (np.int64([each]) for each in encoder.ids)
    ]
    kinds = ["MatMul", "LayerNormalization"]
    twin = models.quantize(
        encoder.float, tmp_path / "qdq.onnx", samples, op_types_to_quantize=kinds
    )
    finding = compare(encoder.float, twin, *encoder.data)["findings"][0]
    assert finding["cause"] == "token-outliers"
    assert "'[SEP]'" in finding["summary"]
