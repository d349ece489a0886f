"""Real runs of vendors' tools, and seeded trials on third parties' models. They need
QUANTSCOPE_TEST_DATA. QUANTSCOPE_TRIALS sets the number of faults for each model."""

import csv
import os
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

import device
from corpus_devices import CorpusDevice

TRIALS = int(os.environ.get("QUANTSCOPE_TRIALS", 3))
FLOAT = "../../corpus/float/mlperf_resnet8.onnx"
INT8 = "qnn/mlperf_resnet8_qdq.onnx"
CORPUS = ["resnet8", "kws", "squeezenet", "selfie", "ppocr_cls"]


@pytest.mark.parametrize(
    ("reference", "candidate", "rows"),
    [
        (INT8, "qnn/htp_tensors", 18),
        (FLOAT, "qnn/htp_tensors", 18),
        (FLOAT, "rknn/snapshot", 17),
        (FLOAT, "rknn/snapshot/golden", 17),
        (FLOAT, "msprobe/output", 19),
        (FLOAT, "aimet/layer_outputs_fp32", 19),
        (FLOAT, "aimet/layer_outputs_quantsim", 18),
        (FLOAT, "polygraphy/float_outputs.json", 19),
        (FLOAT, "polygraphy/qdq_outputs.json", 19),
        (INT8, "polygraphy/qdq_outputs.json", 19),
    ],
)
def test_healthy_runs_of_vendors_tools_have_no_divergence(
    compare, test_data, reference, candidate, rows
):
    folder = test_data / "samples/resnet8"
    analysis = compare(folder / reference, folder / candidate)
    assert (analysis["first_divergence"], len(analysis["layers"])) == (None, rows)


@pytest.mark.parametrize(
    ("candidate", "encodings"),
    [
        ("aimet", None),
        ("aimet/layer_outputs_fp32", None),
        ("aimet/layer_outputs_quantsim", "aimet/export/trash_classifier_v1.0.0.encodings"),
        ("msprobe", None),
        ("polygraphy", None),
        ("qnn/htp_tensors", None),
        ("rknn", None),
    ],
)
def test_healthy_runs_of_a_second_model_are_read_whole_and_not_blamed(
    compare, test_data, candidate, encodings
):
    folder = test_data / "samples/trash"
    flags = ["--side-file", folder / encodings] if encodings else []
    analysis = compare(test_data / "corpus/float/trash_classifier.onnx", folder / candidate, *flags)
    assert (analysis["first_divergence"], analysis["findings"]) == (None, [])
    assert (len(analysis["layers"]), device.gaps(analysis).get("partial-dump")) == (30, None)


def test_a_qualcomm_npu_drifts_while_every_layer_is_within_a_code(compare, test_data):
    """The table came with the files, from the script that wrote them."""
    folder = test_data / "samples/resnet8/qnn"
    table = list(csv.DictReader((folder / "htp_tensors.csv").read_text().splitlines()))
    analysis = compare(
        folder / "mlperf_resnet8_qdq.onnx", folder / "htp_tensors", "--data", folder / "input.npy"
    )
    rows = {row["candidate_tensor"]: row for row in analysis["layers"]}
    for line in table[1:]:
        row = rows[line["file"]]
        assert row["accumulated"]["sqnr_db"] == pytest.approx(
            float(line["sqnr_db_vs_cpu"]), abs=0.06
        )
        assert row["replay"]["largest"] < 1.01


@pytest.fixture(scope="module", params=CORPUS)
def corpus(request, test_data, tmp_path_factory):
    return CorpusDevice(request.param, test_data, tmp_path_factory.mktemp(request.param))


class Trial:
    """One photo through the device, and the comparison of its nameless files with a model."""

    def __init__(self, corpus, seed, folder):
        self.corpus, self.folder, self.rng = corpus, folder, np.random.default_rng(seed)
        self.sample = corpus.sample(self.rng.integers(300))

    def run(self, compare, reference, **options):
        self.codes = self.corpus.device.run(self.sample, **options)
        shutil.rmtree(self.folder / "dump", ignore_errors=True)
        self.truth = device.write_nameless(self.codes, self.folder / "dump", self.rng)
        self.model = onnx.load(reference)
        shape = ",".join(map(str, self.sample[self.corpus.input].shape))
        return compare(
            reference, self.folder / "dump", "--input-shape", f"{self.corpus.input}:{shape}"
        )

    def is_at(self, row, layer):
        return layer in device.tensors_of(row, self.model) | {self.truth[row["candidate_tensor"]]}

    def is_right(self, row):
        """The file is one of the row's, or has the same codes as one of them, in whatever order."""
        held = np.sort(self.codes[self.truth[row["candidate_tensor"]]], axis=None)
        own = device.tensors_of(row, self.model) & set(self.codes)
        if not own:  # the device stored it only after it had moved or scaled it
            own = device.next_stored(row["tensor"], self.model, self.codes)
        return any(np.array_equal(held, np.sort(self.codes[name], axis=None)) for name in own)


@pytest.mark.parametrize("rounding", ["even", "half away", "down"])
def test_nameless_files_are_paired_and_no_rounding_is_a_fault(compare, corpus, tmp_path, rounding):
    trial = Trial(corpus, 0, tmp_path)
    analysis = trial.run(compare, corpus.int8, rounding=rounding)
    assert [row["tensor"] for row in analysis["layers"] if not trial.is_right(row)] == []
    paired = sum(bool(line["tensor"]) for line in analysis["map"])
    print(f"paired {paired} of {len(trial.truth)}")
    assert paired >= 0.95 * len(trial.truth)
    assert analysis["first_divergence"] is None


@pytest.mark.parametrize("scheme", ["per channel", "per tensor", "unfused", "symmetric"])
@pytest.mark.parametrize("name", CORPUS)
def test_a_healthy_device_is_not_blamed_against_the_float_model(
    compare, test_data, tmp_path, name, scheme
):
    corpus = CorpusDevice(name, test_data, tmp_path, scheme)
    for seed, rounding in [(0, "down"), (1, "even")]:
        analysis = Trial(corpus, seed, tmp_path).run(compare, corpus.float, rounding=rounding)
        assert (analysis["first_divergence"], analysis["findings"]) == (None, [])


@pytest.mark.parametrize("reference", ["int8", "float"])
def test_a_corrupted_layer_is_found(compare, corpus, tmp_path, reference):
    """Fitted scales take up a gain, and say little of small tensors, so against the float model
    the faults are wrong elements of larger ones."""
    kinds, fewest, allowed = (3, 10, 0.05) if reference == "int8" else (2, 256, 0.15)
    missed = []
    for seed in range(TRIALS):
        trial = Trial(corpus, seed, tmp_path)
        rng, healthy = trial.rng, corpus.device.run(trial.sample)
        layer = str(
            rng.choice([name for name in list(healthy)[1:] if healthy[name].size >= fewest])
        )
        gain = rng.choice([0.5, 0.75, 1.5, 2])
        faults = [device.off_by_codes(rng), device.wraparound(), device.wrong_scale(gain)]
        analysis = trial.run(
            compare, getattr(corpus, reference), faults={layer: faults[seed % kinds]}
        )
        rows = [row for row in analysis["layers"] if row["tensor"] == analysis["first_divergence"]]
        if not rows or not trial.is_at(rows[0], layer):
            missed.append((seed, layer, analysis["first_divergence"]))
    print(f"found {TRIALS - len(missed)} of {TRIALS}", missed)
    assert len(missed) <= allowed * TRIALS, missed


def test_codes_that_are_all_negative_are_not_taken_for_uint8(compare, test_data, tmp_path, rng):
    model, layer = test_data / "corpus/derived/squeezenet_qdq.onnx", "fire4/squeeze1x1_2"
    photo = Image.open(test_data / "corpus/imagenet300/n01440764_tench.jpg").resize((224, 224))
    sample = {"data_0": np.float32(photo).transpose(2, 0, 1)[None] - 110}
    codes = device.Device(model).run(sample, faults={layer: device.wraparound()})
    assert codes[layer].max() < 0
    device.write_nameless(codes, tmp_path / "dump", rng)

    analysis = compare(model, tmp_path / "dump")
    assert {line["type"] for line in analysis["map"]} == {"int8"}
    assert analysis["first_divergence"].startswith(layer)
    assert sum(bool(row["replay"] and row["replay"]["diverges"]) for row in analysis["layers"]) == 1
