"""Every figure of a comparison against an independent calculation."""

import numpy as np
import onnx
import pytest

import models
import oracle
from models import CNN_LAYERS, by_tensor


@pytest.fixture(scope="module")
def twin(cnn):
    """Calibrated on a few samples, so that the others are clipped here and there."""
    return cnn.quantize("per_channel", calibration=4, per_channel=True)


@pytest.fixture(scope="module")
def analysis(compare, cnn, twin):
    return compare(cnn.path, twin, *cnn.data, "--detail")


@pytest.fixture(scope="module")
def tensors(cnn, twin):
    return oracle.layer_errors(cnn.model, onnx.load(twin), cnn.samples, CNN_LAYERS)


def assert_figures(actual, expected):
    for key, value in expected.items():
        if key in actual:
            close = {"abs": 0.01} if key == "sqnr_db" else {"rel": 1e-3, "abs": 1e-7}
            known = np.isfinite(value)
            got = np.array(actual[key], np.float64)[known]
            assert got == pytest.approx(np.asarray(value)[known], **close), key
    assert {"sqnr_db", "cosine", "mse", "mean_abs", "max_abs", "mean_shift"} <= set(actual)


def test_a_row_for_each_layer_in_graph_order(analysis):
    assert [row["tensor"] for row in analysis["layers"]] == ["image", *CNN_LAYERS]
    stem = analysis["layers"][1]
    assert (stem["node"], stem["op_type"]) == ("stem_raw_node", "Conv")
    assert stem["nodes"] == ["stem_raw_node", "stem_node"]
    assert {row["tensor"]: row["inputs"] for row in analysis["layers"][1:]} == CNN_LAYERS


@pytest.mark.parametrize("layer", CNN_LAYERS)
def test_layer_errors(analysis, tensors, layer):
    row = by_tensor(analysis["layers"])[layer]
    reference, accumulated, isolated = tensors[layer]
    assert_figures(row["accumulated"], oracle.figures(reference, accumulated))
    assert_figures(row["isolated"], oracle.figures(reference, isolated))
    assert row["accumulated"]["reference_range"] == pytest.approx(
        [reference.min(), reference.max()]
    )
    assert row["isolated"]["candidate_range"] == pytest.approx([isolated.min(), isolated.max()])
    assert row["channels"]["axis"] == 1
    assert_figures(row["channels"]["error"], oracle.figures(reference, accumulated, axis=2))
    assert_figures(row["channels"]["isolated"], oracle.figures(reference, isolated, axis=2))


@pytest.mark.parametrize("layer", ["stem", "mixed", "logits"])
def test_distributions(analysis, tensors, twin, layer):
    row = by_tensor(analysis["layers"])[layer]
    reference, candidate, _ = tensors[layer]
    stored = models.constants(onnx.load(twin))
    scale, zero_point = stored[f"{layer}_scale"], int(stored[f"{layer}_zero_point"])
    assert (row["match"]["scale"], row["match"]["zero_point"]) == (pytest.approx(scale), zero_point)

    codes = np.rint(reference / scale) + zero_point
    clipped = (codes < -128) | (codes > 127)
    per_channel = np.moveaxis(clipped, 2, 0).reshape(clipped.shape[2], -1).mean(1)
    assert clipped.any()
    assert row["clipped"] == pytest.approx(clipped.mean(), rel=1e-3)
    assert row["channels"]["clipped"] == pytest.approx(per_channel, abs=1e-6)
    assert (row["codes_used"], row["codes_available"]) == (len(np.unique(candidate)), 256)
    channels = np.moveaxis(candidate, 2, 0)
    assert row["channels"]["codes_used"] == [len(np.unique(each)) for each in channels]

    worst = row["channels"]["worst"][0]
    for histograms, select in ((row["histograms"], ...), (worst["histograms"], worst["index"])):
        for side, values in (("reference", reference), ("candidate", candidate)):
            bins = histograms[side]
            edges = bins["start"] + bins["width"] * np.arange(len(bins["counts"]) + 1)
            chosen = np.moveaxis(values, 2, 0)[select]
            assert bins["counts"] == np.histogram(chosen.astype(np.float64), edges)[0].tolist()
            assert sum(bins["counts"]) == chosen.size


def test_weight_errors(analysis, cnn, twin):
    original, stored = models.constants(cnn.model), models.constants(onnx.load(twin))
    rows = by_tensor(analysis["weights"])
    assert set(rows) == set(original)
    for name, weight in original.items():
        scale = stored.get(f"{name}_scale", stored.get(f"{name}_quantized_scale"))
        codes = stored[f"{name}_quantized"].astype(np.float32)
        values = codes * scale.reshape(-1, *[1] * (weight.ndim - 1))
        assert_figures(rows[name], oracle.figures(weight, values))
        if weight.ndim > 1:
            assert_figures(rows[name]["channels"]["error"], oracle.figures(weight, values, axis=0))


def test_outputs_accuracy_and_worst_samples(compare, cnn, tmp_path):
    coarse = cnn.quantize("coarse", weight_type=models.ortq.QuantType.QInt4)
    reference = oracle.run(cnn.model, cnn.samples)["logits"][:, 0]
    candidate = oracle.run(onnx.load(coarse), cnn.samples)["logits"][:, 0]
    labels = reference.argmax(1)
    labels[:6] = (labels[:6] + 1) % 10
    (tmp_path / "labels.txt").write_text("\n".join(map(str, labels)))

    analysis = compare(cnn.path, coarse, *cnn.data, "--labels", tmp_path / "labels.txt")
    (output,) = analysis["outputs"]
    agreement = (reference.argmax(1) == candidate.argmax(1)).mean()
    assert 0 < agreement < 1
    assert output["top1_agreement"] == output["agreement"] == pytest.approx(agreement)
    assert_figures(output, oracle.figures(reference, candidate))
    accuracy = (candidate.argmax(1) == labels).mean()
    assert analysis["accuracy"] == pytest.approx({"reference": 0.75, "candidate": accuracy})
    per_class = oracle.figures(reference, candidate, axis=1)["sqnr_db"]
    assert output["worst_slice"]["index"] == per_class.argmin()
    assert output["worst_slice"]["sqnr_db"] == pytest.approx(per_class.min(), abs=0.01)
    per_sample = oracle.figures(reference, candidate, axis=0)["sqnr_db"]
    worst = [sample["index"] for sample in analysis["worst_samples"]]
    assert worst == per_sample.argsort()[:10].tolist()


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_threads_do_not_change_a_figure(compare, cnn, twin, analysis, threads):
    assert compare(cnn.path, twin, *cnn.data, "--detail", "--threads", threads) == analysis


@pytest.mark.parametrize("memory", ["200K", "1"])
def test_segments_do_not_change_the_figures(compare, cnn, twin, analysis, memory):
    segmented = compare(cnn.path, twin, *cnn.data, "--memory", memory)
    for row, whole in zip(segmented["layers"], analysis["layers"], strict=True):
        for view in ("accumulated", "isolated"):
            assert row[view]["sqnr_db"] == pytest.approx(whole[view]["sqnr_db"], abs=0.01)


def test_a_fault_is_isolated_to_its_layer(compare, cnn):
    flipped = models.constants(cnn.model)["mixed_w"][::-1]
    faulty = cnn.save("faulty", models.with_constants(cnn.model, mixed_w=flipped))
    analysis = compare(cnn.path, faulty, *cnn.data)
    assert analysis["first_divergence"] == "mixed"
    for name, row in by_tensor(analysis["layers"]).items():
        assert (row["isolated"]["sqnr_db"] < 100) == (name == "mixed")
        assert (row["accumulated"]["sqnr_db"] > 100) == (name in ("stem", "spread"))


def test_integer_tensors_count_mismatches(compare, tmp_path):
    graph = """g (float[1, 40, 4] x) => (int64[1, 40] best) {
        shifted = Add(x, bias)
        best = ArgMax<axis = 2, keepdims = 0>(shifted)
    }"""
    biases = [np.zeros(4), np.array([0.5, 0, 0, 0])]
    paths = [models.save(models.parse(graph, bias=b), tmp_path / f"{b[0]}.onnx") for b in biases]
    x = np.random.default_rng(0).normal(size=(5, 1, 40, 4)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    best = by_tensor(compare(*paths, "--data", tmp_path / "x.npy")["layers"])["best"]
    assert best["accumulated"]["mismatches"] == (x.argmax(3) != (x + biases[1]).argmax(3)).sum() > 0
    assert best["isolated"]["mismatches"] == 0
