"""A side file and the float model that goes with it make the model that was measured."""

import numpy as np
import onnx
import pytest

import models
import oracle


@pytest.fixture(params=["plain", "batch norm"])
def uneven(request, bench, rng):
    """Its channels differ so much in size that equalizing them pays."""
    gain = np.logspace(-0.6, 0.6, 8)
    weights = {"first": rng.normal(size=(8, 3, 3, 3)), "second": rng.normal(size=(4, 8, 1, 1))}
    weights["second"] /= gain.reshape(1, 8, 1, 1)
    if request.param == "plain":
        weights["first"] *= gain.reshape(8, 1, 1, 1)
        head = "raw = Conv(x, first)"
    else:
        weights |= {"gain": gain, "zeros": np.zeros(8), "ones": np.ones(8)}
        head = "conv = Conv(x, first) raw = BatchNormalization(conv, gain, zeros, zeros, ones)"
    model = models.parse(
        f"""g (float[1, 3, 8, 8] x) => (float[1, 4, 6, 6] y) {{
            {head} hidden = Relu(raw) y = Conv(hidden, second)
        }}""",
        **weights,
    )
    net = bench(model, rng.normal(size=(60, 1, 3, 8, 8)))
    net.is_plain = request.param == "plain"
    return net


@pytest.fixture
def applied_db(audit, uneven, tmp_path):
    """The SQNR of a float model with a side file, against the original."""

    def measure(model, side_file):
        audit(model, "--encodings", side_file, "--fix", tmp_path / "applied.onnx")
        expected, actual = (
            oracle.run(each, uneven.samples)["y"]
            for each in (uneven.model, onnx.load(tmp_path / "applied.onnx"))
        )
        return oracle.sqnr_db(expected, actual)

    return measure


@pytest.mark.parametrize("flags", [[], ["--finetune-level", 1]])
def test_it_fits_the_given_model(quantize, uneven, applied_db, tmp_path, flags):
    assert quantize(uneven.path, *uneven.data).steps["equalize"]["kept"]
    side_file = tmp_path / "q.encodings"
    (tmp_path / "q.encodings.onnx").write_text("of an earlier run")
    written = quantize(uneven.path, *uneven.data, *flags, "--write-encodings", side_file)
    own_db = written.sqnr_db(uneven.model, uneven.samples)
    assert own_db > 28
    assert applied_db(uneven.path, side_file) == pytest.approx(own_db, abs=1 if flags else 0.1)
    needs_another_model = bool(flags) or not uneven.is_plain
    assert (tmp_path / "q.encodings.onnx").exists() == needs_another_model


@pytest.mark.parametrize("remedy", ["equalize", "round"])
def test_other_weights_come_with_their_float_model(quantize, uneven, applied_db, tmp_path, remedy):
    side_file = tmp_path / "q.encodings"
    flags = "--amend", uneven.quantize("twin"), "--remedy", remedy, "--write-encodings", side_file
    written = quantize(uneven.path, *uneven.data, *flags)
    assert "with the float model q.encodings.onnx" in written.warnings
    onnx.checker.check_model(tmp_path / "q.encodings.onnx", full_check=True)
    assert applied_db(tmp_path / "q.encodings.onnx", side_file) == pytest.approx(
        written.sqnr_db(uneven.model, uneven.samples), abs=0.1
    )


def test_an_audit_writes_the_float_model_of_a_quantized_one(audit, uneven, applied_db, tmp_path):
    twin, side_file = uneven.quantize("twin"), tmp_path / "q.encodings"
    audit(twin, "--write-encodings", side_file)
    expected, actual = (
        oracle.run(each, uneven.samples)["y"] for each in (uneven.model, onnx.load(twin))
    )
    assert applied_db(tmp_path / "q.encodings.onnx", side_file) == pytest.approx(
        oracle.sqnr_db(expected, actual), abs=0.1
    )
