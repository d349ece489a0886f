"""`--baseline`, on twins whose error is known by construction."""

import numpy as np
import pytest

import models


@pytest.fixture
def run(quantscope, tmp_path, rng):
    """Compares a model with a twin whose second layer is off by so many dB."""

    def model(name, gain):
        graph = "g (float[1, 8] x) => (float[1, 8] y) { a = Mul(x, w) b = Mul(a, gain) y = Neg(b) }"
        return models.save(
            models.parse(graph, w=np.full(8, 2.0), gain=np.full(8, gain)), tmp_path / name
        )

    np.save(tmp_path / "x.npy", np.float32(rng.normal(size=(30, 8))))

    def compare(sqnr_db, *flags):
        pair = model("float.onnx", 1.0), model("twin.onnx", 1 + 10 ** (-sqnr_db / 20))
        return quantscope("compare", *pair, "--data", "x.npy", "--quiet", *flags, cwd=tmp_path)

    assert compare(30, "-o", "before").returncode == 0
    return compare


@pytest.mark.parametrize(("sqnr_db", "status"), [(40, 0), (30, 0), (29.1, 0), (28.9, 1)])
def test_one_decibel_is_tolerated(run, sqnr_db, status):
    result = run(sqnr_db, "--baseline", "before")
    assert (result.returncode, bool(result.stderr)) == (status, bool(status))


def test_the_message_names_the_output_and_the_layer(run):
    message = run(20, "--baseline", "before/analysis.qscope").stderr
    assert "At output 'y', the SQNR falls from 30.0 dB to 20.0 dB." in message
    assert "Layer 'b' (Mul) lost most by itself, from 30.0 dB to 20.0 dB." in message


def test_another_tolerance(run):
    flags = "--baseline", "before", "--tolerance"
    assert run(26, *flags, "sqnr_db=5").returncode == 0
    assert run(29.8, *flags, "sqnr_db=0.1").returncode == 1


def test_the_rounding_of_float32_is_no_loss(run):
    run(400, "-o", "identical")
    assert run(100, "--baseline", "identical").returncode == 0
    assert run(70, "--baseline", "identical").returncode == 1


def test_other_samples_are_remarked_on(run):
    result = run(30, "--baseline", "before", "--samples", 7)
    assert result.returncode == 0
    assert "has 30 samples and this result has 7" in result.stderr


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--baseline nowhere", "nowhere"),
        ("--baseline x.npy", "not a Quantscope bundle"),
        ("--baseline before -o before", "it is an input"),
        ("--baseline before --tolerance snr=1", "sqnr_db=2"),
        ("--baseline before --tolerance sqnr_db=-1", "0 or more"),
        ("--baseline before --shard 1/2 -o parts", "--baseline"),
        ("--tolerance sqnr_db=1", "--baseline"),
    ],
)
def test_refusals(run, flags, phrase):
    result = run(30, *flags.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert phrase in result.stderr


def test_agreement_accuracy_and_lost_figures(quantscope, compare, demo, cnn, tmp_path):
    data, labels = ("--data", demo / "images", "--no-diagnosis"), ("--labels", demo / "labels.txt")
    best = compare(demo / "float.onnx", demo / "float.onnx", *data, *labels, "-o", tmp_path / "a")
    now = compare(
        demo / "float.onnx", demo / "quantized.onnx", *data, *labels, "-o", tmp_path / "b"
    )
    baseline = "--baseline", tmp_path / "a"
    message = quantscope("report", tmp_path / "b", *baseline).stderr
    was, is_now = best["accuracy"]["candidate"], now["accuracy"]["candidate"]
    assert f"Accuracy falls from {was:.1%} to {is_now:.1%}." in message
    assert f"top-1 agreement falls from 100.0% to {now['outputs'][0]['agreement']:.1%}" in message
    assert quantscope("report", tmp_path / "a", "--baseline", tmp_path / "b").returncode == 0
    unlabelled = quantscope("compare", demo / "float.onnx", demo / "float.onnx", *data, *baseline)
    assert (unlabelled.returncode, "pass --labels" in unlabelled.stderr) == (1, True)
    other = quantscope("quantize", cnn.path, *cnn.data, *baseline, "-o", tmp_path / "q.onnx")
    assert (other.returncode, (tmp_path / "q.onnx").exists()) == (1, True)


def test_a_baseline_that_would_be_replaced_is_refused_before_the_work(quantscope, quantize, cnn):
    first = quantize(cnn.path, *cnn.data)
    flags = "-o", first.path, "--baseline", first.path.with_suffix(".qscope")
    for command in "quantize", "tune":
        result = quantscope(command, cnn.path, *cnn.data, *flags)
        assert result.returncode == 2
        assert result.stderr.startswith("quantscope: ")
