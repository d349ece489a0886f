"""Which layer of a device is wrong, and that a sound device has none."""

import numpy as np
import pytest

import device
import models
import oracle
from device import gaps
from models import by_tensor


def faulty_layer(analysis):
    tensor = analysis["first_divergence"]
    return tensor and device.SUFFIX.sub("", tensor)


@pytest.fixture
def run(compare, npu, rng, tmp_path):
    """Compares a model with nameless files of the codes."""

    def run(reference, codes, *flags):
        device.write_nameless(codes, tmp_path / "dump", rng)
        return compare(getattr(npu, reference), tmp_path / "dump", *flags)

    return run


@pytest.mark.parametrize("reference", ["float", "int8"])
@pytest.mark.parametrize("rounding", device.ROUNDINGS)
def test_no_rounding_rule_is_a_fault(run, npu, reference, rounding):
    analysis = run(reference, npu.run(rounding=rounding), *npu.data)
    assert analysis["first_divergence"] is None
    assert "the host's pre- or post-processing" in analysis["verdict"]["summary"]


@pytest.mark.parametrize("per_channel", [True, False])
def test_rounded_weights_are_no_fault_and_hide_none(compare, cnn, rng, tmp_path, per_channel):
    """One wide filter makes a shared scale so coarse that it moves results by many codes."""
    weights = models.constants(cnn.model)["spread_w"].copy()
    weights[0] = -40 * np.abs(weights[0])
    uneven = cnn.save("uneven_filters", models.with_constants(cnn.model, spread_w=weights))
    npu = device.Device(cnn.quantize(f"uneven_{per_channel}", uneven, per_channel=per_channel))
    for name, faults in {"sound": {}, "faulty": {"spread": device.off_by_codes(rng)}}.items():
        device.write_nameless(npu.run(cnn.samples[0], faults=faults), tmp_path / name, rng)
        assert faulty_layer(compare(uneven, tmp_path / name)) == next(iter(faults), None)


@pytest.mark.parametrize("reference", ["float", "int8"])
@pytest.mark.parametrize(
    ("layer", "kind", "sentence"),
    [
        ("mixed", "off", "It is off in 5.0% of its elements, by up to"),
        ("spread", "scale", "Its values are 0.5 times what they should be"),
        ("right", "channel", "Only 1 of its 24 channels is wrong (7)"),
    ],
)
def test_the_faulty_layer_is_named_and_not_its_heirs(
    run, npu, rng, reference, layer, kind, sentence
):
    def spoil_channel(quantizer):
        codes = quantizer.codes()
        codes[:, 7] = np.clip(codes[:, 7] + 30, -128, 127)
        return codes

    fault = {
        "off": device.off_by_codes(rng),
        "scale": device.wrong_scale(0.5),
        "channel": spoil_channel,
    }
    analysis = run(reference, npu.run(faults={layer: fault[kind]}), *npu.data)
    assert faulty_layer(analysis) == layer
    assert sentence in analysis["verdict"]["summary"]
    assert sum(row["replay"]["diverges"] for row in analysis["layers"]) == 1


@pytest.mark.parametrize("wraps", [False, True])
def test_overflow_may_saturate_but_not_wrap(compare, npu, rng, tmp_path, wraps):
    scale = npu.device.constants["mixed_scale"]
    narrow = models.with_constants(npu.device.model, mixed_scale=scale / 4)
    faults = {"mixed": lambda q: (np.rint(q.exact) + 128) % 256 - 128} if wraps else {}
    codes = device.Device(models.save(narrow, tmp_path / "narrow.onnx")).run(
        npu.sample, faults=faults
    )
    device.write_nameless(codes, tmp_path / "dump", rng)
    analysis = compare(npu.float, tmp_path / "dump", *npu.data)
    assert faulty_layer(analysis) == ("mixed" if wraps else None)
    assert ("wraps around" in analysis["verdict"]["summary"]) == wraps


def test_one_scale_unlike_the_models_is_a_fault_even_if_its_readers_know(
    compare, npu, rng, tmp_path
):
    other = models.with_constants(
        npu.device.model, left_scale=2 * npu.device.constants["left_scale"]
    )
    codes = device.Device(models.save(other, tmp_path / "other.onnx")).run(npu.sample)
    device.write_nameless(codes, tmp_path / "dump", rng)
    analysis = compare(npu.int8, tmp_path / "dump")
    assert faulty_layer(analysis) == "left"
    assert "the other layers keep the model's" in analysis["verdict"]["summary"]


def test_a_device_may_choose_all_scales_itself(compare, cnn, npu, rng, tmp_path):
    own = device.store_every_tensor(cnn.model, cnn.samples, symmetric=True, fuse=["Relu"])
    codes = device.Device(models.save(own, tmp_path / "own.onnx")).run(npu.sample)
    device.write_nameless(codes, tmp_path / "dump", rng)
    assert compare(npu.int8, tmp_path / "dump", *npu.data)["first_divergence"] is None


@pytest.mark.parametrize("faults", [{}, {"mixed": device.wrong_scale(0.3)}])
def test_layers_without_a_file_count_with_the_next(run, npu, faults):
    codes = npu.run(faults=faults)
    analysis = run("float", {name: codes[name] for name in ("stem", "joined", "logits")}, *npu.data)
    assert faulty_layer(analysis) == ("joined" if faults else None)
    reasons = {entry["name"]: entry["reason"] for entry in analysis["unmatched"]}
    assert "measured as part of 'joined'" in reasons["mixed"]


def test_other_inputs_are_told_from_a_fault(compare, npu, tmp_path):
    (tmp_path / "dump").mkdir()
    swapped = {"image": npu.sample["image"][:, ::-1].copy()}
    for name, codes in npu.device.run(swapped).items():
        np.save(tmp_path / f"dump/{name}.npy", codes)
    analysis = compare(npu.int8, tmp_path / "dump", *npu.data)
    assert "saw different inputs: 'image'" in gaps(analysis)["wrong-inputs"]
    assert analysis["first_divergence"] is None

    (tmp_path / "dump/image.npy").unlink()
    analysis = compare(npu.int8, tmp_path / "dump", *npu.data)
    assert "may have seen different inputs" in gaps(analysis)["wrong-inputs"]
    assert analysis["findings"] == []


def test_a_float16_device_is_sound_until_it_overflows(compare, cnn, tmp_path):
    def dump(name, values):
        (tmp_path / name).mkdir()
        for node in cnn.model.graph.node:
            result = oracle.run(cnn.model, [values], [node.output[0]])[node.output[0]][0]
            if name == "faulty" and node.output[0] == "left":
                result.flat[5] = np.inf
            values = values | {node.output[0]: np.float32(np.float16(result))}
        for tensor, array in values.items():
            np.save(tmp_path / name / f"{tensor}.npy", np.float16(array))
        return compare(cnn.path, tmp_path / name)

    assert dump("sound", cnn.samples[0])["first_divergence"] is None
    faulty = dump("faulty", cnn.samples[0])
    assert faulty["first_divergence"] == "left"
    assert "NaN or infinity in 1 element" in by_tensor(faulty["layers"])["left"]["replay"]["fault"]


def test_a_model_lets_two_nameless_dumps_be_compared_bit_for_bit(compare, npu, rng, tmp_path):
    golden, board = npu.run(), npu.run(faults={"gated": device.off_by_codes(rng, least=1)})
    device.write_nameless(golden, tmp_path / "golden", rng)
    device.write_nameless(board, tmp_path / "board", rng)
    analysis = compare(tmp_path / "golden", tmp_path / "board", "--model", npu.float)
    assert analysis["first_divergence"] == "gated"
    differences = by_tensor(analysis["layers"])["gated"]["code_differences"]
    assert differences["differing"] == np.count_nonzero(golden["gated"] != board["gated"])
    assert (
        differences["first"][0]["at"] == np.argwhere(golden["gated"] != board["gated"])[0].tolist()
    )


@pytest.mark.parametrize("prepare", [lambda x: x / 255, lambda x: x[:, ::-1].copy()])
def test_a_nameless_input_shows_other_preprocessing(run, npu, tmp_path, prepare):
    np.save(tmp_path / "other.npy", prepare(npu.sample["image"]))
    analysis = run("float", npu.run(), "--data", tmp_path / "other.npy")
    assert "saw different inputs: 'image'" in gaps(analysis)["wrong-inputs"]
    assert analysis["first_divergence"] is None


@pytest.mark.parametrize("kind", ["one logit", "constant"])
def test_a_fault_in_the_last_few_elements_is_found(run, npu, rng, kind):
    fault = device.off_by_codes(rng) if kind == "one logit" else lambda q: np.zeros(q.exact.shape)
    assert faulty_layer(run("float", npu.run(faults={"logits": fault}), *npu.data)) == "logits"
