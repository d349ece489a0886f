"""Slips that would pass in silence, or mislead, get a message."""

import shutil

import numpy as np
import pytest
from PIL import Image

import models
import oracle


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("-c misspelt.json", "The nearest is 'precision_level'"),
        ("--keep-float stem_ndoe", "The nearest is 'stem_node'"),
        ("--data empty.txt", "empty.txt"),
        ("--data comments.txt", "comments.txt"),
    ],
)
def test_slips_that_stop_a_quantization(quantscope, cnn, tmp_path, flags, phrase):
    (tmp_path / "misspelt.json").write_text('{"quantization_parameters": {"precison_level": 1}}')
    (tmp_path / "empty.txt").touch()
    (tmp_path / "comments.txt").write_text("# to be filled\n\n")
    result = quantscope("quantize", cnn.path, *flags.split(), "-o", "out/q.onnx", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "out").exists()) == (2, False)
    assert phrase in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "quantize m.onnx -o",
        "tune m.onnx --data x.npy -o",
        "transform m.onnx --pass simplify -o",
        "audit m.onnx --fix",
    ],
)
def test_an_output_that_is_the_input(quantscope, cnn, tmp_path, command):
    shutil.copy(cnn.path, tmp_path / "m.onnx")
    result = quantscope(*command.split(), "./m.onnx", cwd=tmp_path)
    assert (result.returncode, "it is an input" in result.stderr) == (2, True)
    assert (tmp_path / "m.onnx").read_bytes() == cnn.path.read_bytes()


def test_a_nan_in_one_sample(quantscope, quantize, cnn, tmp_path):
    batch = np.load(cnn.data[1])
    batch[7, 0, 1, 2, 3] = np.nan
    np.save(tmp_path / "x.npy", batch)
    result = quantize(cnn.path, "--data", tmp_path / "x.npy")
    assert any("NaN" in warning for warning in result.analysis["warnings"])
    assert all(np.isfinite(value).all() for value in models.constants(result.model).values())

    files = cnn.path, "--data", tmp_path / "x.npy", "-o", tmp_path / "other.onnx"
    tuned = quantscope("tune", *files)
    assert (tuned.returncode, "x.npy[7]: it holds NaN" in tuned.stderr) == (2, True)
    assert "The data holds NaN" in quantscope("transform", *files, "--pass", "simplify").stdout


def test_data_255_times_too_small(quantscope, compare, quantize, demo, tmp_path):
    pixels = np.float32(
        [np.asarray(Image.open(path))[None] for path in sorted(demo.glob("images/*"))[:40]]
    )
    np.save(tmp_path / "right.npy", pixels)
    np.save(tmp_path / "small.npy", pixels / 255)

    def remarks(analysis):
        return [*analysis["warnings"], *(finding["summary"] for finding in analysis["findings"])]

    for name, is_told in ("right.npy", False), ("small.npy", True):
        data = "--data", tmp_path / name
        compared = compare(demo / "float.onnx", demo / "quantized.onnx", *data)
        quantized = quantize(demo / "float.onnx", *data).analysis
        for analysis in compared, quantized:
            assert (analysis["verdict"]["status"] == "inconclusive") or not is_told
            assert any("255" in remark for remark in remarks(analysis)) == is_told, remarks(
                analysis
            )
        dumped = quantscope(
            "dump", demo / "float.onnx", *data, "--samples", 4, "-o", tmp_path / name[:-4]
        )
        assert ("255 times" in dumped.stdout) == is_told


def test_an_agreement_in_per_cent(refusal, cnn):
    assert "from 0 to 1" in refusal(cnn.path, cnn.path, "--fail-if", "agreement<98")


def test_a_misspelt_command_or_flag(quantscope, refusal, cnn):
    assert "The nearest is 'compare'" in quantscope("comprae").stderr
    assert "The nearest is '--labels'" in refusal(cnn.path, cnn.path, "--lables=a.txt")


def test_a_misspelt_task(quantize_refusal, cnn):
    assert "detection" in quantize_refusal(cnn.path, *cnn.data, "--task", "detektion")


@pytest.mark.parametrize("command", ["dump", "quantize", "transform --pass simplify"])
def test_a_setting_for_the_candidate_of_a_single_model(quantscope, demo, tmp_path, command):
    data = "--data", demo / "images", "--samples", 2, "--std", "candidate:255"
    result = quantscope(*command.split(), demo / "float.onnx", *data, "-o", tmp_path / "out.onnx")
    assert "'candidate:255' has no effect" in result.stdout


def test_a_dump_that_stops_early_does_not_clear_the_device(compare, cnn, tmp_path):
    np.save(tmp_path / "image.npy", cnn.samples[0]["image"])
    np.save(tmp_path / "stem.npy", oracle.run(cnn.model, cnn.samples[:1], ["stem"])["stem"][0])
    analysis = compare(cnn.path, tmp_path)
    assert "no file for the output 'logits'" in analysis["gaps"][0]["reason"]
    assert "the host's" not in analysis["verdict"]["summary"]


def test_statistics_without_data_risk_no_step_and_remove_the_stale_report(quantize, compare, demo):
    model, data = (
        demo / "float.onnx",
        ("--data", demo / "images", "--normalize=none", "--no-diagnosis"),
    )
    checked = quantize(model, *data)
    saved = shutil.copy(checked.path.with_suffix(".qstats"), checked.path.with_name("kept.qstats"))
    reports = [checked.path.with_name(name) for name in ("out.qscope", "out_report.html")]
    assert all(path.exists() for path in reports)
    blind = quantize(model, "--statistics", saved)
    assert not any(path.exists() for path in reports)
    assert compare(model, blind.path, *data)["outputs"][0]["sqnr_db"] > 30


def test_a_misspelt_key_of_an_input_that_has_a_default(compare, tmp_path):
    graph = """g (float[1, 4] x, float[1, 4] attention_mask) => (float[1, 4] y) {
        y = Mul(x, attention_mask)
    }"""
    models.save(models.parse(graph), tmp_path / "m.onnx")
    ones = np.ones((1, 4), np.float32)
    np.savez(tmp_path / "x.npz", x=ones, atention_mask=ones)
    analysis = compare(*[tmp_path / "m.onnx"] * 2, "--data", tmp_path / "x.npz")
    assert any("atention_mask" in warning for warning in analysis["warnings"])
