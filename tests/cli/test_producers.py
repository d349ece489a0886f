"""The results of other makers' quantizers. `./dev test producers` makes them anew."""

import os
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import models
import oracle
import produced

ARCHIVE = os.environ.get("QUANTSCOPE_TEST_PRODUCED", Path(__file__).with_name("produced.tar.xz"))
with tarfile.open(ARCHIVE) as listing:
    FILES = sorted(Path(name) for name in listing.getnames() if name.endswith(".onnx"))
RESULTS = [str(path.with_suffix("")) for path in FILES if path.stem != "float"]

# These say that a scheme is coarse or that a calibration clips, which is true of some results.
OF_THE_METHOD = set("diffuse-noise needs-more-bits sensitive-op clipping weak-calibration".split())
# Neural Compressor gives the constant 0.25 the scale 1, which rounds it to 0.
OWN_FAULTS = {"neural_compressor/transformer/int8": {"degenerate-range"}}


class Result:
    def __init__(self, folder, name, compare):
        self.name, path = name, folder / f"{name}.onnx"
        self.path, self.reference = path, path.with_name("float.onnx")
        self.model = onnx.load(path)
        self.data = "--data", path.with_name("samples.npz")
        arrays = dict(np.load(self.data[1]))
        self.samples = [
            dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)
        ]
        self.expected = produced.run(onnx.load(self.reference), self.samples)
        self.analysis = compare(self.reference, path, *self.data)

    def sqnr_db(self, model):
        return oracle.sqnr_db(self.expected, produced.run(model, self.samples))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("produced")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(unpacked, filter="data")
    return unpacked


@pytest.fixture(scope="module", params=RESULTS)
def result(request, folder, compare):
    return Result(folder, request.param, compare)


def check_loading(path):
    onnxruntime.InferenceSession(path)
    if newest := os.environ.get("QUANTSCOPE_TEST_NEWEST_RUNTIME"):
        program = "import sys, onnxruntime; onnxruntime.InferenceSession(sys.argv[1])"
        subprocess.run([newest, "-c", program, path], check=True)


def test_writing_back_reproduces_the_outputs(quantize, result):
    made = quantize(result.reference, *result.data, "--amend", result.path, "--no-analysis")
    check_loading(made.path)
    before, after = (produced.run(each, result.samples) for each in (result.model, made.model))
    # A float and an integer kernel round a few ties differently.
    assert oracle.sqnr_db(before, after) > min(result.sqnr_db(result.model) + 10, 60)


def test_the_layers_pair_and_the_output_has_the_runtimes_figure(result):
    layers = [each for each in result.analysis["layers"] if each["op_type"] != "Input"]
    nodes = onnx.load(result.reference).graph.node
    products = {node.output[0] for node in nodes if node.op_type in produced.PRODUCTS}
    lost = {each["name"] for each in result.analysis["unmatched"] if each["side"] == "reference"}
    is_fused = any(node.op_type.endswith("Attention") for node in result.model.graph.node)
    assert len(lost) <= 0.05 * (len(layers) + len(lost)) or is_fused, result.analysis["unmatched"]
    assert len(layers) >= len(products - lost) - 5 * is_fused
    truth = result.sqnr_db(result.model)
    # The runtime by itself computes chains of float16 in float32.
    allowed = 10 if result.analysis["provenance"]["candidate"]["form"] == "float16" else 0.3
    assert result.analysis["outputs"][0]["sqnr_db"] == pytest.approx(truth, abs=allowed)


def test_every_weight_has_numpys_figure(result):
    rows = models.by_tensor(result.analysis["weights"])
    used = [weight for _, weight in produced.weights_of(result.model)]
    for name, exact in produced.weights_of(onnx.load(result.reference)):
        weight, cosine = produced.counterpart(exact, used)
        assert cosine > 0.5, name
        expected = oracle.sqnr_db(exact, weight)
        if rows[name].get("rescaled"):
            assert rows[name]["sqnr_db"] > expected - 0.05, name
        else:
            assert rows[name]["sqnr_db"] == pytest.approx(expected, abs=0.05) or expected > 100, (
                name
            )


def test_no_finding_is_false(quantize, result):
    findings = result.analysis["findings"]
    assert {each["cause"] for each in findings} - OF_THE_METHOD == OWN_FAULTS.get(
        result.name, set()
    )
    for finding in findings:
        made = quantize(result.reference, *result.data, *finding["remedy"]["args"], "--no-analysis")
        assert result.sqnr_db(made.model) > result.sqnr_db(result.model) + 1
    assert not [each for each in result.analysis["warnings"] if "internal error" in each]


def test_a_planted_fault_is_named_and_repaired(compare, quantize, result, tmp_path):
    faulty, causes = produced.with_a_fault(result.model)
    sound_db = result.sqnr_db(result.model)
    assert result.sqnr_db(faulty) < sound_db - 6
    analysis = compare(
        result.reference, models.save(faulty, tmp_path / "faulty.onnx"), *result.data
    )
    assert analysis["findings"], analysis["verdict"]["summary"]
    finding = analysis["findings"][0]
    assert finding["cause"] in causes, finding["summary"]
    made = quantize(result.reference, *result.data, *finding["remedy"]["args"], "--no-analysis")
    check_loading(made.path)
    assert result.sqnr_db(made.model) > min(sound_db - 3, 40)
