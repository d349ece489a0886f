"""A device is faulty only if no rounding, rescaling or misreading explains the difference."""

import json

import numpy as np
import pytest

import device
import models
import oracle
from device import write
from models import by_tensor

BLOCK = """g (float[1, 3, 12, 12] x) => (float[1, 6] y) {
    c1 = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
    r1 = Relu(c1)
    c2 = Conv<pads = [1, 1, 1, 1], group = 12>(r1, w2, b2)
    r2 = Relu(c2)
    c3 = Conv(r2, w3, b3)
    r3 = Relu(c3)
    pooled = GlobalAveragePool(r3)
    flat = Flatten(pooled)
    y = Gemm(flat, w4)
}"""
SHAPES = {"w1": (12, 3, 3, 3), "w2": (12, 1, 3, 3), "w3": (16, 12, 1, 1), "w4": (16, 6)}
SHAPES |= {"b1": (12,), "b2": (12,), "b3": (16,)}


@pytest.fixture
def equalized(rng, tmp_path):
    """Compares a float model with a device that runs an equalized copy of it."""
    weights = {name: rng.normal(0, 0.4, shape) for name, shape in SHAPES.items()}
    g1, g2, g3 = (np.exp(rng.uniform(-1, 1, size)) for size in (12, 12, 16))
    gains = {"w1": g1[:, None, None, None], "w2": (g2 / g1)[:, None, None, None]}
    gains |= {"w3": np.outer(g3, 1 / g2)[..., None, None], "w4": 1 / g3[:, None]}
    gains |= {"b1": g1, "b2": g2, "b3": g3}
    plain = models.parse(BLOCK, **{k: np.float32(v) for k, v in weights.items()})
    twin = models.parse(BLOCK, **{k: np.float32(v * gains[k]) for k, v in weights.items()})
    samples = [{"x": np.float32(rng.normal(size=(1, 3, 12, 12)))} for _ in range(8)]
    np.save(tmp_path / "x.npy", samples[0]["x"])

    def dump(faults, named, equalizes=True):
        stored = device.store_every_tensor(twin if equalizes else plain, samples, fuse=["Relu"])
        npu = device.Device(models.save(stored, tmp_path / "int8.onnx"))
        codes = npu.run(samples[0], faults=faults)
        if named:
            scale, zero = (
                {k: npu.constants[f"{k}_{part}"] for k in codes} for part in ("scale", "zero_point")
            )
            write(
                tmp_path / "d", {k: (np.float32(v) - zero[k]) * scale[k] for k, v in codes.items()}
            )
        else:
            device.write_nameless(codes, tmp_path / "d", rng)
        path = models.save(plain, tmp_path / "float.onnx")
        return path, tmp_path / "d", "--data", tmp_path / "x.npy"

    dump.gains = g1
    return dump


@pytest.mark.parametrize("named", [True, False])
def test_an_equalized_device_has_no_fault(compare, equalized, named):
    analysis = compare(*equalized({}, named))
    assert (analysis["first_divergence"], analysis["findings"]) == (None, [])
    row = by_tensor(analysis["layers"])["r1"]
    assert row["accumulated"]["sqnr_db"] > 25
    low, high = row["rescaled"]
    assert high / low == pytest.approx(equalized.gains.max() / equalized.gains.min(), rel=0.03)


@pytest.mark.parametrize("kind", ["elements", "channel"])
def test_equalization_hides_no_fault(compare, equalized, rng, kind):
    def lose_a_channel(quantizer):
        codes = quantizer.codes()
        codes[:, codes.sum(axis=(0, 2, 3)).argmax()] = quantizer.zero_point
        return codes

    fault = device.off_by_codes(rng, 20) if kind == "elements" else lose_a_channel
    assert compare(*equalized({"r2": fault}, named=True))["first_divergence"] == "r2"


@pytest.mark.parametrize("named", [True, False])
def test_gains_that_no_layer_undoes_are_a_fault(compare, equalized, named):
    gains = np.linspace(0.4, 1, 12).reshape(1, 12, 1, 1)
    flags = equalized({"r1": device.wrong_scale(gains)}, named, equalizes=False)
    assert compare(*flags)["first_divergence"] == "r1"


def test_our_own_equalized_model_has_no_fault(compare, quantscope, quantize, rng, tmp_path):
    gains = np.logspace(-0.5, 0.5, 8)
    model = models.parse(
        """g (float[1, 3, 8, 8] x) => (float[1, 4, 6, 6] y) {
            a = Conv(x, w1) r = Relu(a) y = Conv(r, w2)
        }""",
        w1=np.float32(rng.normal(size=(8, 3, 3, 3)) * gains[:, None, None, None]),
        w2=np.float32(rng.normal(size=(4, 8, 1, 1)) / gains[:, None, None]),
    )
    path, data = models.save(model, tmp_path / "float.onnx"), tmp_path / "x.npy"
    np.save(data, np.float32(rng.normal(size=(64, 3, 8, 8))))
    quantize(path, "--data", data)
    int8 = tmp_path / "quantized/out.onnx"
    quantscope("dump", int8, "--data", data, "--samples", 4, "-o", tmp_path / "d")
    analysis = compare(path, tmp_path / "d")
    assert by_tensor(analysis["layers"])["r"]["rescaled"]
    assert (analysis["first_divergence"], analysis["findings"]) == (None, [])


@pytest.mark.parametrize("classes", [1, 2, 5])
@pytest.mark.parametrize("with_encodings", [False, True])
@pytest.mark.parametrize("codes_off", [0, 25])
def test_a_few_logits_are_judged_in_their_codes(
    compare, rng, tmp_path, classes, with_encodings, codes_off
):
    """They span a small part of their range, and are too few for any grid to stand out."""
    weights = np.float32(rng.normal(0, 0.05, (64, classes)))
    model = models.parse(
        f"g (float[1, 64] x) => (float[1, {classes}] y) {{ a = Tanh(x) y = MatMul(a, w) }}",
        w=weights,
    )
    x = np.float32(np.round(rng.normal(size=(1, 64)) * 40) / 40)
    a = np.float32(np.round(np.tanh(x) * 127) / 127)
    step = np.float32(0.0237)
    codes = np.round(a @ weights / step)
    codes[0, 0] += codes_off
    write(tmp_path / "d", {"x": x, "a": a, "y": np.float32(codes * step)})
    if with_encodings:
        entry = {"name": "y", "output_dtype": "int8", "y_scale": float(step)}
        (tmp_path / "d/m.encodings").write_text(
            json.dumps({"version": "2.0.0", "encodings": [entry]})
        )
    analysis = compare(models.save(model, tmp_path / "m.onnx"), tmp_path / "d")
    assert analysis["first_divergence"] == ("y" if codes_off else None)


def test_an_inputs_guessed_scale_blames_no_later_layer(compare, rng, tmp_path):
    """Layers without a bias fit any scale, so the Sigmoid is the first to depend on it."""
    model = models.parse(
        """g (float[1, 3, 16, 16] x) => (float[1, 8, 16, 16] y) {
            a = Conv(x, w0) b = Conv(a, w1) c = Conv(b, w2) d = Conv(c, w3) y = Sigmoid(d)
        }""",
        **{f"w{i}": np.float32(rng.normal(0, 0.4, (8, 8 if i else 3, 1, 1))) for i in range(4)},
    )
    sample = {"x": np.float32(rng.uniform(-5, 5, (1, 3, 16, 16)))}
    int8 = models.save(device.store_every_tensor(model, [sample]), tmp_path / "int8.onnx")
    device.write_nameless(device.Device(int8).run(sample), tmp_path / "d", rng)
    analysis = compare(models.save(model, tmp_path / "float.onnx"), tmp_path / "d")
    assert (analysis["first_divergence"], analysis["findings"]) == (None, [])


@pytest.fixture
def coded(rng, tmp_path):
    """A model and a dump of it, whose names start like formulas."""
    weights, x = np.float32(rng.normal(size=(32, 32))), np.float32(rng.normal(size=(16, 32)))
    model = models.parse(
        "g (float[16, 32] x) => (float[16, 32] y) { a = MatMul(x, w) y = Relu(a) }", w=weights
    )
    model.graph.node[-1].output[0] = model.graph.output[0].name = "-y"
    write(tmp_path / "d", {"x": x})
    write(tmp_path / "d", {"-y": np.int8(np.round(np.maximum(x @ weights, 0) / 0.1) - 128)}, "bin")
    return models.save(model, tmp_path / "m.onnx"), tmp_path / "d"


@pytest.mark.parametrize(
    "text",
    [
        "File,Tensor,Type,Layout,Scale,Zero Point\n-y.bin,-y,INT8,nd,0.1,-128",
        "file name;tensor;dtype;scales;zp\n-y.bin;-y;int8;0,1;-128",
        "file,tensor,type,scale\n-y.bin,-y,int8,0.1",
    ],
)
def test_a_map_is_read_as_people_write_it(compare, coded, tmp_path, text):
    (tmp_path / "map.csv").write_text(text)
    analysis = compare(*coded, "--map", tmp_path / "map.csv")
    match = analysis["layers"][-1]["match"]
    assert (match["scale"], match["zero_point"]) == (pytest.approx(0.1), -128)
    assert (analysis["first_divergence"], analysis["warnings"]) == (None, [])


def test_a_maps_unknown_words_are_named(compare, refusal, coded, tmp_path):
    (tmp_path / "map.csv").write_text("file,tensor,shift\n-y.bin,-y,3")
    assert "'shift' is ignored" in compare(*coded, "--map", tmp_path / "map.csv")["warnings"][0]
    (tmp_path / "map.csv").write_text("-y.bin,-y,int8,rows")
    assert "which is unknown" in refusal(*coded, "--map", tmp_path / "map.csv")


def test_a_written_map_with_formula_marks_is_read_back(compare, coded, tmp_path):
    first = compare(*coded, "-o", tmp_path / "report")
    assert compare(*coded, "--map", tmp_path / "report/map.csv")["outputs"] == first["outputs"]


@pytest.mark.parametrize("stored", ["NHWC", "NCHW"])
@pytest.mark.parametrize("declared", [False, True])
def test_qnns_raw_images_are_in_the_devices_layout(compare, cnn, tmp_path, stored, declared):
    image = cnn.samples[0]["image"]
    raw = image.transpose(0, 2, 3, 1) if stored == "NHWC" else image
    raw.tofile(tmp_path / "0.raw")
    (tmp_path / "list.txt").write_text("image:=0.raw\n")
    tensors = oracle.run(cnn.model, cnn.samples[:1], ["stem", "logits"])
    results = {name: device.channels_last(stack[0]) for name, stack in tensors.items()}
    write(tmp_path / "output/Result_0", results, "raw")
    flags = ["--data", tmp_path / "list.txt"]
    if declared:
        entry = {"type": 0, "data_type": 0x232, "dims": raw.shape, "axis_format": stored}
        graph = {"graph": {"tensors": {"image": entry}}}
        (tmp_path / "m_net.json").write_text(json.dumps(graph))
        flags += ["--side-file", tmp_path / "m_net.json"]
    analysis = compare(cnn.path, tmp_path / "output", *flags)
    assert analysis["first_divergence"] is None
    assert analysis["outputs"][0]["sqnr_db"] > 100


@pytest.mark.parametrize("stored", [np.float32, np.int64])
def test_qnns_raw_indices_are_floats_unless_native(compare, encoder, tmp_path, stored):
    stored(encoder.samples[0]["ids"]).tofile(tmp_path / "0.raw")
    (tmp_path / "list.txt").write_text("ids:=0.raw\n")
    tensors = oracle.run(encoder.model, encoder.samples[:1], models.ENCODER_LAYERS)
    write(tmp_path / "output/Result_0", {k: v[0] for k, v in tensors.items()}, "raw")
    analysis = compare(encoder.path, tmp_path / "output", "--data", tmp_path / "list.txt")
    assert (analysis["samples"], analysis["first_divergence"]) == (1, None)
    assert analysis["outputs"][0]["sqnr_db"] > 100


@pytest.mark.parametrize("first_core", [1, 3])
def test_tidls_cores_may_start_anywhere(compare, cnn, tmp_path, first_core):
    stem = oracle.run(cnn.model, cnn.samples[:1], ["stem"])["stem"][0]
    _, channels, height, width = stem.shape
    name = f"tidl_trace_subgraph_0_0001_0001_0001_00001_{channels:05}_{width:05}x{height // 2:05}"
    bands = enumerate(np.split(stem, 2, axis=2), first_core)
    write(tmp_path / "d", {f"C7x_{core}_{name}_float": rows for core, rows in bands}, "bin")
    analysis = compare(cnn.path, tmp_path / "d", *cnn.data, "--samples", 1)
    assert by_tensor(analysis["layers"])["stem"]["accumulated"]["sqnr_db"] > 100
