"""Quantizes two encoders and a language model with Quantscope and its peers.

usage: language_accuracy.py QUANTSCOPE CORPUS MODELS [NAME...]

MODELS is a folder that keeps the exports. The results are scored on text that nothing was fitted
to, in stock ONNX Runtime with its default options, on one thread.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import nncf
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.quantization import matmul_nbits_quantizer as nbits
from tokenizers import Tokenizer

EXPORTS = {
    "sst2": ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "text-classification"),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "feature-extraction"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"),
}
CHUNK = 128
Maker = Callable[[Path], object]


class Model:
    def __init__(self, path: Path, scratch: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.optimized_model_filepath = str(scratch / "optimized.onnx")
        self.session = onnxruntime.InferenceSession(path, options)
        self.megabytes = path.stat().st_size / 1e6
        nodes = onnx.load(options.optimized_model_filepath).graph.node
        self.float_products = sum(
            node.op_type.removeprefix("Fused") in ("MatMul", "Gemm") for node in nodes
        )

    def feed(self, ids: list[int]) -> dict[str, NDArray[np.generic]]:
        row = np.array([ids], np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": 0 * row}
        given["position_ids"] = np.arange(len(ids))[None]
        return {
            each.name: given[each.name]
            if each.name in given
            else np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)
            for each in self.session.get_inputs()
        }

    def run(self, ids: list[int]) -> NDArray[np.float32]:
        return np.asarray(self.session.run(None, self.feed(ids))[0][0])

    def milliseconds(self, ids: list[int]) -> float:
        def once() -> float:
            start = time.thread_time()
            self.run(ids)
            return time.thread_time() - start

        return 1e3 * min(once() for _ in range(10))


def exported(name: str, models: Path) -> Path:
    if not (models / name / "model.onnx").exists():
        repository, task = EXPORTS[name]
        command = [sys.executable, "-m", "optimum.commands.optimum_cli", "export", "onnx"]
        flags = ["--model", repository, "--task", task, "--library-name", "transformers"]
        subprocess.run([*command, *flags, str(models / name)], check=True, capture_output=True)
    return models / name / "model.onnx"


class Case:
    def __init__(self, cli: Path, path: Path, scratch: Path) -> None:
        self.cli, self.path, self.scratch = cli, path, scratch
        self.calibration = scratch / "calibration.txt"
        self.tokenizer = Tokenizer.from_file(str(path.with_name("tokenizer.json")))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.float = Model(path, scratch)

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text).ids)

    def ours(self, out: Path, flags: str = "") -> None:
        command = [self.cli, "quantize", self.path, "--data", self.calibration, "-o", out]
        words = [*map(str, command), "--no-analysis", *flags.split()]
        subprocess.run(words, check=True, capture_output=True)

    def results(self, makers: dict[str, Maker], timed: list[int]) -> Iterator[tuple[str, Model]]:
        """Each model, with the start of its line in the table."""
        out = self.scratch / "quantized.onnx"
        for name, make in makers.items():
            start = time.perf_counter()
            make(out)
            seconds, model = time.perf_counter() - start, Model(out, self.scratch)
            share = model.milliseconds(timed) / self.float.milliseconds(timed)
            cost = f"{seconds:4.0f} s {model.megabytes:6.1f} MB  {share:.2f} of float's latency"
            yield f"  {name:30}{cost}  {model.float_products:2} products in float ", model


def run_encoder(case: Case, corpus: Path) -> None:
    """The output of an embedding model is the mean over its tokens."""
    lines = [row.split("\t")[0] for row in (corpus / "text/sst2_dev.tsv").read_text().splitlines()]
    case.calibration.write_text("\n".join(lines[:128]))
    scored = [case.ids(line) for line in lines[-400:]]

    def outputs(model: Model) -> NDArray[np.float64]:
        return np.array([np.atleast_2d(model.run(ids)).mean(0) for ids in scored], np.float64)

    def with_nncf(out: Path) -> None:
        feeds = [case.float.feed((case.ids(line) + [0] * 64)[:64]) for line in lines[:128]]
        for feed in feeds:
            feed["attention_mask"] = np.not_equal(feed["input_ids"], 0).astype(np.int64)
        kind = nncf.ModelType.TRANSFORMER
        onnx.save(nncf.quantize(onnx.load(case.path), nncf.Dataset(feeds), model_type=kind), out)

    expected = outputs(case.float)
    makers: dict[str, Maker] = {"NNCF": with_nncf, "Quantscope": case.ours}
    for line, model in case.results(makers, case.ids(" ".join(lines[:9]))[:64]):
        noise = np.sum((outputs(model) - expected) ** 2)
        print(line, f"{10 * np.log10(np.sum(expected**2) / noise):.1f} dB", flush=True)


def log_probabilities(model: Model, ids: list[int]) -> NDArray[np.float32]:
    logits = model.run(ids)[CHUNK // 2 - 1 : -1]
    logits -= logits.max(1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))


def run_language_model(case: Case, corpus: Path) -> None:
    wiki = (corpus / "text/wikitext2_valid.txt").read_text()
    rows = (corpus / "text/sst2_dev.tsv").read_text().splitlines()
    case.calibration.write_text(wiki[:900_000])

    def chunks(text: str, count: int) -> list[list[int]]:
        ids = case.ids(text)
        starts = np.linspace(0, len(ids) - CHUNK, count).astype(int)
        return [ids[start : start + CHUNK] for start in starts]

    def with_onnxruntime(out: Path, config: object = None) -> None:
        quantizer = nbits.MatMulNBitsQuantizer(
            onnx.load(case.path), block_size=32, is_symmetric=False, algo_config=config
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(out), False)

    texts = {
        "articles": chunks(wiki[1_000_000:], 32),
        "reviews": chunks(". ".join(row.split("\t")[0] for row in rows), 16),
        "Python": chunks(Path(argparse.__file__).read_text(), 16),
    }
    expected = {name: [log_probabilities(case.float, ids) for ids in texts[name]] for name in texts}
    flags = (
        f"--sequence-length {CHUNK} --samples 300 --weights-only --weights uint4 --block-size 32"
    )
    makers: dict[str, Maker] = {
        "ONNX Runtime, nearest": with_onnxruntime,
        "ONNX Runtime, HQQ": partial(with_onnxruntime, config=nbits.HQQWeightOnlyQuantConfig(32)),
        "Quantscope, --head float": partial(case.ours, flags=f"{flags} --head float"),
        "Quantscope": partial(case.ours, flags=flags),
    }
    for line, model in case.results(makers, texts["articles"][0]):
        divergences = {
            name: np.mean(
                [
                    (np.exp(p) * (p - log_probabilities(model, ids))).sum(1)
                    for p, ids in zip(expected[name], text, strict=True)
                ]
            )
            for name, text in texts.items()
        }
        print(line, "KL:", *(f"{name} {kl:.4f}" for name, kl in divergences.items()), flush=True)


def main(cli: str, corpus: str, models: str, *names: str) -> None:
    for name in names or EXPORTS:
        print(f"\n{EXPORTS[name][0]}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            case = Case(Path(cli), exported(name, Path(models)), Path(scratch))
            (run_language_model if name == "smollm2" else run_encoder)(case, Path(corpus))


if __name__ == "__main__":
    main(*sys.argv[1:])
