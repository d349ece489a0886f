"""`--redact`."""

import json
import re

import numpy as np
import pytest

import device
import models
from bundles import Bundle


def leaves(value, key=""):
    if isinstance(value, dict):
        return [leaf for name, item in value.items() for leaf in leaves(item, name)]
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item, key)]
    return [(key, value)]


@pytest.fixture(scope="module")
def scaled(compare, tmp_path_factory):
    """Saves a comparison in which every input, weight and tensor is `factor` times as large."""

    def save(factor, *flags):
        rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("scaled")
        model = models.parse(
            """g (float[1, 3, 8, 8] x) => (float[1, 4, 8, 8] y) {
                raw = Conv(x, w)
                hidden = Relu(raw)
                y = Mul(hidden, gain)
            }""",
            w=factor * rng.normal(size=(4, 3, 1, 1)),
            gain=factor * rng.normal(size=(1, 4, 1, 1)),
        )
        # All alike, as their checksums would decide which of them a remedy is proved on.
        batch = np.float32(factor * rng.normal(size=(1, 1, 3, 8, 8))).repeat(6, axis=0)
        np.save(folder / f"patient_{factor}.npy", batch)
        source = models.save(model, folder / "float.onnx")
        twin = models.quantize(source, folder / "int8.onnx", [{"x": batch[0] / 2}])
        data = folder / f"patient_{factor}.npy"
        printed = compare(source, twin, "--data", data, "-o", folder / "out", *flags)
        return folder / "out", printed

    return save


def test_no_file_depends_on_how_large_the_values_are(scaled):
    # A power of two changes every value, scale and range, and no ratio even in its last bit.
    def contents(factor, *flags):
        folder, printed = scaled(factor, *flags)
        return printed, {path.name: path.read_bytes() for path in folder.iterdir()}

    assert contents(1, "--redact") == contents(4, "--redact")
    assert contents(1)[1]["layers.csv"] != contents(4)[1]["layers.csv"]


def test_no_histogram_excerpt_or_picture_is_left(scaled):
    whole, redacted = (Bundle(scaled(1, *f)[0] / "analysis.qscope") for f in ([], ["--redact"]))
    for pool in ("counts", "pixels"):
        assert whole.pools[pool].size > 0 == redacted.pools[pool].size
    assert whole.layers["y"]["isolated_excerpts"]["planes"]
    assert redacted.layers["y"]["isolated_excerpts"] == {"planes": [], "worst_elements": []}


def test_the_diagnosis_remains(scaled):
    whole, redacted = scaled(1)[1], scaled(1, "--redact")[1]
    assert redacted["verdict"]["status"] == whole["verdict"]["status"] == "degraded"
    assert redacted["first_divergence"] == whole["first_divergence"]
    for key in ("tensor", "sqnr_db", "cosine", "clipped", "codes_used"):
        kept, all_of_them = ([v for k, v in leaves(of) if k == key] for of in (redacted, whole))
        assert kept == all_of_them != []


def test_a_saved_bundle_can_be_redacted_later(quantscope, scaled, tmp_path):
    later = tmp_path / "later.qscope"
    assert quantscope("report", scaled(1)[0], "--redact", "-o", later).returncode == 0
    assert later.read_bytes() == (scaled(1, "--redact")[0] / "analysis.qscope").read_bytes()


def test_a_dumps_scales_are_left_out(quantscope, compare, npu, rng, tmp_path):
    dump = tmp_path / "dump"
    device.write_nameless(npu.run(faults={"mixed": device.wrong_scale(2)}), dump, rng)
    whole = compare(npu.float, dump, *npu.data)
    scales = {f"{line['scale']:.2g}" for line in whole["map"] if line["scale"]}
    assert len(scales) > 3

    redacted = compare(npu.float, dump, *npu.data, "--redact", "-o", tmp_path / "out")
    assert {value for key, value in leaves(redacted) if key in ("scale", "zero_point")} == {None}
    texts = " ".join(value for _, value in leaves(redacted) if isinstance(value, str))
    assert not scales & {f"{float(number):.2g}" for number in re.findall(r"0\.\d+", texts)}
    assert json.loads(quantscope("report", tmp_path / "out", "--json").stdout) == redacted


def test_it_is_refused_where_it_would_do_nothing(refusal, cnn):
    assert "--redact" in refusal(cnn.path, cnn.path, "--redact")
