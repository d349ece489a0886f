"""Text as data: the ids against Hugging Face's `tokenizers`, the file forms, and bad input."""

import csv
import json

import numpy as np
import pytest

import language_models as lm

AWKWARD = [
    "Héllo, WORLD! It's 3.14 o'clock",
    "量化模型的精度下降了。日本語のテキスト",
    "emoji 🙂👩‍👩‍👧 and flags 🇩🇪",
    "ﬁne   spaces\u00a0and e\u0301 combining, ①②",
    "a [SEP] inside, and İstanbul ΟΔΟΣ",
    "x" * 120,
]


@pytest.fixture
def fed(quantscope, tmp_path):
    """What an encoder is given for each sample of a file."""

    def run(tokenizer, data, name="input_ids"):
        model = lm.save(
            lm.encoder(tokenizer.get_vocab_size(), "tokens"), tmp_path / "m.onnx", tokenizer
        )
        result = quantscope("dump", model, "--data", data, "-o", tmp_path / name, "--quiet")
        assert result.returncode == 0, result.stderr
        return [
            np.load(path)[0].tolist() for path in sorted((tmp_path / name).glob(f"*/{name}.npy"))
        ]

    return run


@pytest.mark.parametrize("kind", ["wordpiece", "byte-level", "metaspace", "unigram"])
def test_ids_are_those_of_the_tokenizers_library(fed, tmp_path, kind):
    tokenizer = lm.tokenizer_of(kind, lm.sentences(100) + AWKWARD[:2] * 3)
    texts = AWKWARD + lm.sentences(3, seed=1)
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    assert fed(tokenizer, tmp_path / "texts.txt") == [tokenizer.encode(text).ids for text in texts]


TEXTS = ["the cat, the dog", 'a "green" stone', "Mary's garden never sleeps"]


def write_table(path, rows, encoding="utf-8", **options):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **options).writerows(rows)


FORMS = {
    "lines.txt": lambda path: path.write_text("\n\n".join(TEXTS) + "\n"),
    "windows.txt": lambda path: path.write_text("\r\n".join(TEXTS), "utf-16", newline=""),
    "bare.tsv": lambda path: path.write_text("".join(f"{text}\t1\n" for text in TEXTS)),
    "unlabelled_first.tsv": lambda path: path.write_text(
        f"{TEXTS[0]}\tn/a\n{TEXTS[1]}\t1\n{TEXTS[2]}\t1"
    ),
    "unicode_text.txt": lambda path: write_table(
        path, [("text", "label"), *((text, 0) for text in TEXTS)], "utf-16", delimiter="\t"
    ),
    "one_column.csv": lambda path: write_table(path, [["Customer Review"], *zip(TEXTS)]),
    "excel.csv": lambda path: write_table(
        path, [("idx", "label", "sentence"), *((7, 0, text) for text in TEXTS)], "utf-8-sig"
    ),
    "commas.tsv": lambda path: write_table(
        path, [("text", "label"), *((text, 0) for text in TEXTS)]
    ),
    "semicolons.csv": lambda path: write_table(
        path, [("text", "label"), *((text, 0) for text in TEXTS)], delimiter=";"
    ),
    "titled.csv": lambda path: write_table(
        path,
        [
            ("Reviews", "March 2024"),
            ("text", "label"),
            *((text, 1) for text in TEXTS),
            ("Total", "3 reviews"),
        ],
    ),
    "titled_column.tsv": lambda path: write_table(
        path,
        [["What our customers wrote"], ["sentence"], *zip(TEXTS), ["Total: 3"]],
        delimiter="\t",
    ),
    "rows.jsonl": lambda path: path.write_text(
        "\n".join(json.dumps({"text": text, "label": 1}) for text in TEXTS)
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_file_gives_the_same_ids(fed, tmp_path, name):
    tokenizer = lm.tokenizer_of("wordpiece", lm.sentences(50) + TEXTS)
    FORMS[name](tmp_path / name)
    assert fed(tokenizer, tmp_path / name) == [tokenizer.encode(text).ids for text in TEXTS]


def test_sentences_are_cut_where_the_tokenizer_says(fed, tmp_path):
    tokenizer, texts = lm.tokenizer_of("wordpiece"), lm.sentences(4)
    tokenizer.enable_truncation(6)
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    assert fed(tokenizer, tmp_path / "texts.txt") == [tokenizer.encode(text).ids for text in texts]


def test_labels_under_an_unknown_heading_get_a_warning(compare, tmp_path):
    tokenizer = lm.tokenizer_of("wordpiece")
    model = lm.save(lm.encoder(tokenizer.get_vocab_size(), "text"), tmp_path / "m.onnx", tokenizer)
    write_table(tmp_path / "t.csv", [("Opinion", "Stars"), *((text, 1) for text in TEXTS)])
    result = compare(model, model, "--data", tmp_path / "t.csv")
    assert (result["samples"], result["accuracy"]) == (3, None)
    assert "no column called 'label'" in result["warnings"][0]


def test_an_embedding_model_needs_no_labels(compare, tmp_path):
    tokenizer = lm.tokenizer_of("wordpiece")
    model = lm.save(
        lm.encoder(tokenizer.get_vocab_size(), "embedding"), tmp_path / "m.onnx", tokenizer
    )
    write_table(tmp_path / "t.csv", [("Opinion", "Stars"), *((text, 1) for text in TEXTS)])
    assert compare(model, model, "--data", tmp_path / "t.csv")["warnings"] == []


def test_a_pair_of_sentences_gets_its_token_types(fed, tmp_path):
    tokenizer, pairs = lm.tokenizer_of("wordpiece"), [TEXTS[:2], TEXTS[1:]]
    write_table(tmp_path / "pairs.csv", [("sentence1", "sentence2"), *pairs])
    expected = [tokenizer.encode(*pair) for pair in pairs]
    assert fed(tokenizer, tmp_path / "pairs.csv") == [each.ids for each in expected]
    types = fed(tokenizer, tmp_path / "pairs.csv", "token_type_ids")
    assert types == [each.type_ids for each in expected]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("latin.txt", "caf\xe9 au lait\n".encode("latin-1"), "UTF-8"),
        ("rows.jsonl", b'{"text": "a cat"}\n{"text": \n', "line 2"),
        ("rows.jsonl", b'{"one": "a cat", "two": "a dog", "three": "a b"}\n', "which member"),
        ("wide.csv", b"a cat,a dog,a bird\nthe cat,the dog,the bird\n", "which of its columns"),
    ],
)
def test_unreadable_text_is_refused_with_its_cause(refusal, tmp_path, name, content, cause):
    tokenizer = lm.tokenizer_of("wordpiece")
    model = lm.save(lm.encoder(tokenizer.get_vocab_size(), "text"), tmp_path / "m.onnx", tokenizer)
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(model, model, "--data", tmp_path / name)


def test_a_tokenizer_that_is_missing_foreign_or_unknown_is_refused(refusal, tmp_path):
    (tmp_path / "texts.txt").write_text("the cat sleeps\n")
    model = lm.save(lm.encoder(5000, "text"), tmp_path / "m.onnx")
    arguments = (model, model, "--data", tmp_path / "texts.txt")
    assert "no tokenizer.json beside it" in refusal(*arguments)

    file = json.loads(lm.tokenizer_of("wordpiece").to_str())
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    assert "does not fit the model" in refusal(*arguments)

    (tmp_path / "tokenizer.json").write_text(json.dumps(file | {"normalizer": {"type": "Novel"}}))
    assert "Novel" in refusal(*arguments)
