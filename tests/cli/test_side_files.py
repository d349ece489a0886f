"""Encodings in vendors' side files, read by `--encodings` and written by `--write-encodings`."""

import json
import re
import struct

import numpy as np
import onnx
import pytest

import models
import oracle


@pytest.fixture
def applied(audit, tmp_path):
    """The Q/DQ model that a float model and a side file make."""

    def run(model, side_file, *flags):
        audit(model, "--encodings", side_file, *flags, "--fix", tmp_path / "applied.onnx")
        return onnx.load(tmp_path / "applied.onnx")

    return run


def outputs(model, samples):
    return next(iter(oracle.run(model, samples).values()))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("model.encodings", ()),
        ("quant_info.json", ("--target", "dpu")),
        ("calibration.cache", ("--symmetric",)),
    ],
)
def test_a_file_and_the_float_model_make_the_quantized_one(
    applied, quantize, cnn, tmp_path, name, flags
):
    written = quantize(
        cnn.path, *cnn.data, *flags, "--finetune-level", 0, "--write-encodings", tmp_path / name
    )
    again = applied(cnn.path, tmp_path / name, *(flags if "--target" in flags else ()))
    constants = models.constants(again)
    for tensor in ("image", "stem", "mixed", "sum", "logits"):
        assert constants[f"{tensor}_scale"] == written.encoding(tensor)[0]
    assert oracle.sqnr_db(outputs(written.model, cnn.samples), outputs(again, cnn.samples)) > 33


def test_tidl_derives_the_same_scales_from_its_prototxt(applied, audit, cnn, tmp_path):
    target, file = ("--target", "tidl-symmetric"), tmp_path / "params.prototxt"
    audit(cnn.quantize("for_tidl"), *target, "--write-encodings", file)
    text = file.read_text()
    assert text.startswith(f"num_layers: {text.count('layer_name')}\nquant_type: SYMMETRIC")
    written = dict(re.findall(r'layer_name: "(\w+)".*?scale: (\S+)', text, re.DOTALL))
    constants = models.constants(applied(cnn.path, file, *target))
    for tensor in ("image", "stem", "mixed"):
        assert 1 / constants[f"{tensor}_scale"] == pytest.approx(float(written[tensor]), rel=0.02)


def test_a_cache_has_the_bits_of_each_scale(applied, cnn, tmp_path):
    scales = {"image": 0.05, "stem": 0.031}
    lines = [f"{name}: {struct.pack('>f', scale).hex()}" for name, scale in scales.items()]
    (tmp_path / "given.cache").write_text("\n".join(["TRT-8601-EntropyCalibration2", *lines]))
    constants = models.constants(applied(cnn.path, tmp_path / "given.cache"))
    assert {name: constants[f"{name}_scale"] for name in scales} == pytest.approx(scales)


@pytest.mark.parametrize("version", ["0.6.1", "1.0.0", "2.0.0"])
def test_aimets_encodings_make_aimets_own_model(applied, test_data, tmp_path, version):
    folder = test_data / "samples/resnet8/aimet/export"
    given = json.loads((folder / f"mlperf_resnet8_v{version}.encodings").read_text())
    if version == "2.0.0":  # it lists the biases, which AIMET's model has in float
        given["encodings"] = [e for e in given["encodings"] if e["output_dtype"] != "int32"]
    (tmp_path / "given.encodings").write_text(json.dumps(given))
    ours = applied(folder / "mlperf_resnet8_v1.0.0.onnx", tmp_path / "given.encodings")
    theirs = onnx.load(folder / "mlperf_resnet8_aimet_qdq.onnx")
    sample = {theirs.graph.input[0].name: np.load(test_data / "samples/resnet8/quark/input.npy")}
    np.testing.assert_array_equal(outputs(ours, [sample]), outputs(theirs, [sample]))


def test_aimets_encodings_are_written_as_aimet_wrote_them(audit, test_data, tmp_path):
    folder = test_data / "samples/resnet8/aimet/export"
    flags = ("--encodings", folder / "mlperf_resnet8_v0.6.1.encodings")
    audit(
        folder / "mlperf_resnet8_v1.0.0.onnx",
        *flags,
        "--write-encodings",
        tmp_path / "out.encodings",
    )
    ours = json.loads((tmp_path / "out.encodings").read_text())
    theirs = json.loads((folder / "mlperf_resnet8_v1.0.0.encodings").read_text())
    for section in ("activation_encodings", "param_encodings"):
        written = {entry["name"]: entry for entry in ours[section]}
        for entry in theirs[section]:
            assert written[entry["name"]]["offset"] == entry["offset"]
            assert written[entry["name"]]["scale"] == pytest.approx(entry["scale"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("TRT-8601-EntropyCalibration2\nimage: 3c01", "line 2"),
        ("TRT-8601-EntropyCalibration2\nother: 3c010a14", "none of its encodings fits"),
        ('layers { layer_name: "stem" outputs { min: 2 max: 1 } }', "min is above max"),
        (
            'num_layers: 2 layers { layer_name: "stem" outputs { min: 0 max: 1 } }',
            "num_layers is 2",
        ),
        ('{"activation_encodings": [', "damaged"),
        ("hello", "no encodings in a known format"),
    ],
)
def test_a_faulty_file_is_refused(quantscope, cnn, tmp_path, text, cause):
    (tmp_path / "side.txt").write_text(text)
    done = quantscope("audit", cnn.path, "--encodings", tmp_path / "side.txt")
    assert done.returncode == 2
    assert cause in done.stderr


def product_with(audit, tmp_path, rng, entries, version):
    """What an AIMET file makes of one MatMul: its weights as given and as used, and the model."""
    w = np.float32(rng.uniform(-1, 1, size=(32, 8)))
    model = models.parse("g (float[n, 32] x) => (float[n, 8] y) { y = MatMul(x, w) }", w=w)
    sections = {"activation_encodings": entries[:-1], "param_encodings": entries[-1:]}
    content = {"encodings": entries} if version == "2.0.0" else sections
    (tmp_path / "m.encodings").write_text(json.dumps({"version": version, **content}))
    flags = "--encodings", tmp_path / "m.encodings", "--fix", tmp_path / "fixed.onnx"
    flags += "--write-encodings", tmp_path / "again.encodings"
    audit(models.save(model, tmp_path / "m.onnx"), "--target", "onnx", *flags)
    fixed = onnx.load(tmp_path / "fixed.onnx")
    [name] = [node.input[1] for node in fixed.graph.node if node.op_type == "MatMul"]
    used = (
        oracle.run(fixed, [{"x": np.zeros((1, 32), "f")}], [name]).get(name) if name != "w" else w
    )
    return w, np.reshape(used, w.shape), fixed


def aimet_entry(name, bits, scale, offset, **more):
    scales = np.ravel(scale).tolist()
    entry = {"name": name, "enc_type": "PER_TENSOR", "dtype": "INT", "bw": bits, "scale": scales}
    return entry | {
        "is_sym": offset == -(2 ** (bits - 1)),
        "offset": [offset] * len(scales),
        **more,
    }


def test_widths_that_onnx_has_no_type_for_are_kept(audit, tmp_path, rng):
    entries = [aimet_entry("x", 4, 0.25, -3), aimet_entry("y", 12, 2**-10, -2048)]
    entries.append(aimet_entry("w", 6, 2**-6, -32))
    w, used, fixed = product_with(audit, tmp_path, rng, entries, "1.0.0")
    np.testing.assert_array_equal(used, np.clip(np.round(w * 64), -32, 31) / 64)
    x = np.float32(rng.normal(size=(50, 32)) * 2)
    product = np.clip(np.round(x * 4), -3, 12) / 4 @ used
    expected = np.clip(np.round(product * 1024), -2048, 2047) / 1024
    np.testing.assert_allclose(oracle.run(fixed, [{"x": x}])["y"][0], expected, atol=1e-6)
    again = json.loads((tmp_path / "again.encodings").read_text())
    assert again["activation_encodings"] + again["param_encodings"] == entries


@pytest.mark.parametrize("kind", ["PER_BLOCK", "LPBQ", "2.0.0"])
def test_blocks_are_kept(audit, tmp_path, rng, kind):
    multiples, by_channel = rng.integers(8, 16, size=(2, 8)), 2.0 ** rng.integers(-7, -5, size=8)
    scales = multiples * by_channel
    in_blocks = aimet_entry("w", 4, scales.T, -8, enc_type="PER_BLOCK", block_size=16)
    entry = {
        "PER_BLOCK": in_blocks,
        "LPBQ": aimet_entry("w", 8, by_channel, -128, enc_type="LPBQ", block_size=16)
        | {"compressed_bw": 4, "per_block_int_scale": multiples.T.ravel().tolist()},
        "2.0.0": {"name": "w", "output_dtype": "int4", "y_scale": scales.tolist()}
        | {"axis": 0, "block_size": 16},
    }[kind]
    w, used, _ = product_with(audit, tmp_path, rng, [entry], kind if kind == "2.0.0" else "1.0.0")
    steps = np.repeat(scales, 16, axis=0)
    np.testing.assert_allclose(used, np.clip(np.round(w / steps), -8, 7) * steps)
    assert json.loads((tmp_path / "again.encodings").read_text())["param_encodings"] == [in_blocks]


def test_a_weight_in_float_stays_in_float(audit, tmp_path, rng):
    entries = [aimet_entry(name, 8, 0.05, -128) for name in "xy"]
    entries.append({"name": "w", "enc_type": "PER_TENSOR", "dtype": "FLOAT", "bw": 16})
    w, _, fixed = product_with(audit, tmp_path, rng, entries, "1.0.0")
    np.testing.assert_array_equal(models.constants(fixed)["w"], w)
