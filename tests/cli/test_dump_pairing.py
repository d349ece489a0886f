"""Which file of a dump holds which tensor of a model."""

import csv

import numpy as np
import pytest

import device
import models
import oracle
from models import by_tensor


def files_of(analysis):
    return {
        device.SUFFIX.sub("", row["tensor"]): row["candidate_tensor"] for row in analysis["layers"]
    }


def unpaired(analysis):
    return {u["name"]: u["reason"] for u in analysis["unmatched"] if u["side"] == "candidate"}


def save_all(tensors, folder, name=lambda tensor: tensor):
    folder.mkdir(parents=True)
    for tensor, values in tensors.items():
        np.save(folder / f"{name(tensor)}.npy", values)
    return folder


def floats_of(cnn, index=0):
    names = [node.output[0] for node in cnn.model.graph.node if not node.output[0].endswith("_raw")]
    tensors = oracle.run(cnn.model, cnn.samples[index : index + 1], names)
    return {**cnn.samples[index], **{name: stack[0] for name, stack in tensors.items()}}


def test_finds_tensor_layout_and_scale_without_names(compare, npu, rng, tmp_path):
    codes = npu.run()
    truth = device.write_nameless(codes, tmp_path / "dump", rng)
    analysis = compare(npu.float, tmp_path / "dump")

    constants = npu.device.constants
    rows = by_tensor(analysis["layers"])
    assert set(rows) == set(truth.values())
    for name, row in rows.items():
        assert codes[truth[row["candidate_tensor"]]].tobytes() == codes[name].tobytes()
        assert row["match"]["scale"] == pytest.approx(constants[f"{name}_scale"], rel=0.02)
        assert abs(row["match"]["zero_point"] - int(constants[f"{name}_zero_point"])) <= 2
    match = rows["mixed"]["match"]
    assert (match["method"], match["layout"], match["type"]) == ("value", "NHWC", "int8")
    assert match["confidence"] > 0.95
    assert (rows["stem"]["op_type"], rows["stem"]["node"]) == ("Conv", "stem_raw_node")


def test_errors_are_those_of_the_decoded_codes(compare, npu, rng, tmp_path):
    codes = npu.run()
    device.write_nameless(codes, tmp_path / "dump", rng)
    np.save(tmp_path / "input.npy", npu.sample["image"])
    rows = by_tensor(
        compare(npu.float, tmp_path / "dump", "--data", tmp_path / "input.npy")["layers"]
    )

    def decoded(name):
        match = rows[name]["match"]
        return np.float32((codes[name].astype(int) - match["zero_point"]) * match["scale"])

    accumulated = oracle.run(npu.model, [npu.sample], ["mixed"])["mixed"][0]
    replayed = oracle.run(npu.model, [{"spread": decoded("spread")}], ["mixed"])["mixed"][0]
    for view, expected in {"accumulated": accumulated, "isolated": replayed}.items():
        assert rows["mixed"][view]["sqnr_db"] == pytest.approx(
            oracle.sqnr_db(expected, decoded("mixed")), abs=0.01
        )


def blocked(codes):
    n, c, h, w = codes.shape
    padded = np.pad(codes, [(0, 0), (0, -c % 16), (0, 0), (0, 0)])
    return padded.reshape(n, -1, 16, h, w).transpose(0, 1, 3, 4, 2)


def padded(codes):
    return np.pad(codes, [(0, 0), (0, -codes.shape[1] % 32), (0, 0), (0, 0)]).transpose(0, 2, 3, 1)


@pytest.mark.parametrize(
    ("store", "layout", "element"),
    [
        (lambda codes: codes, "NCHW", "int8"),
        (blocked, "NC1HWC0", "int8"),
        (padded, "NHWC:16", "int8"),
        (lambda codes: np.uint8(codes.astype(int) + 128), "NCHW", "uint8"),
        (lambda codes: np.int16(codes), "NCHW", "int16"),
    ],
)
def test_finds_type_and_layout_of_headerless_files(compare, npu, tmp_path, store, layout, element):
    (tmp_path / "dump").mkdir()
    for index, (name, codes) in enumerate(npu.run().items()):
        if codes.ndim == 4 and name != "pooled":
            np.ascontiguousarray(store(codes)).tofile(tmp_path / f"dump/{99 - index}.bin")
    analysis = compare(npu.float, tmp_path / "dump", *npu.data)
    match = by_tensor(analysis["layers"])["mixed"]["match"]
    assert (match["layout"], match["type"]) == (layout, element)
    assert analysis["first_divergence"] is None
    assert not unpaired(analysis)


@pytest.mark.parametrize(
    "mangle", ["{}", "{}_node", "0007_{}_out_fix", "_{}_0", "{}_quantized"], ids=str
)
def test_pairs_mangled_names(compare, cnn, tmp_path, mangle):
    dump = save_all(floats_of(cnn), tmp_path / "dump", mangle.format)
    analysis = compare(cnn.path, dump)
    assert files_of(analysis) == {name: mangle.format(name) + ".npy" for name in floats_of(cnn)}
    assert {row["match"]["method"] for row in analysis["layers"][1:]} == {"name"}


def test_a_fused_layer_may_go_by_its_first_node(compare, cnn, tmp_path):
    first_nodes = {name: f"{name}_raw_node" for name in ("stem", "spread", "sum")}
    dump = save_all(
        floats_of(cnn), tmp_path / "dump", lambda name: first_nodes.get(name, f"{name}_node")
    )
    analysis = compare(cnn.path, dump)
    assert files_of(analysis)["spread"] == "spread_raw_node.npy"
    assert analysis["first_divergence"] is None


def test_values_overrule_names_that_are_swapped(compare, cnn, tmp_path):
    swapped = {"left": "right", "right": "left"}
    analysis = compare(
        cnn.path, save_all(floats_of(cnn), tmp_path / "dump", lambda name: swapped.get(name, name))
    )
    assert (files_of(analysis)["left"], files_of(analysis)["right"]) == ("right.npy", "left.npy")
    assert analysis["first_divergence"] is None


@pytest.mark.parametrize("reference", ["float", "int8"])
@pytest.mark.parametrize("kind", ["noise", "constant"])
def test_a_destroyed_tensor_is_paired_by_its_place(compare, npu, rng, tmp_path, reference, kind):
    fault = device.noise(rng) if kind == "noise" else lambda q: np.full(q.exact.shape, -100)
    truth = device.write_nameless(npu.run(faults={"spread": fault}), tmp_path / "dump", rng)
    analysis = compare(getattr(npu, reference), tmp_path / "dump", *npu.data)
    row = by_tensor(analysis["layers"])[analysis["first_divergence"]]
    assert (truth[row["candidate_tensor"]], row["node"]) == ("spread", "spread_raw_node")
    assert row["match"]["method"] == "structure"


def test_a_file_that_was_spoilt_afterwards_is_paired_by_elimination(compare, npu, rng, tmp_path):
    codes = npu.run()
    codes["small"] = rng.permutation(codes["small"].ravel()).reshape(codes["small"].shape)
    truth = device.write_nameless(codes, tmp_path / "dump", rng)
    analysis = compare(npu.float, tmp_path / "dump", *npu.data)
    assert truth[files_of(analysis)["small"]] == analysis["first_divergence"] == "small"


def test_two_spoilt_files_of_one_size_stay_unpaired(compare, npu, rng, tmp_path):
    codes = npu.run()
    for name in ("left", "right"):
        codes[name] = rng.integers(-128, 128, codes[name].shape, np.int8)
    truth = device.write_nameless(codes, tmp_path / "dump", rng)
    analysis = compare(npu.float, tmp_path / "dump", *npu.data)
    assert {truth[file] for file in unpaired(analysis)} == {"left", "right"}
    assert not {"left", "right"} & set(files_of(analysis))
    assert "2 files could not be paired" in device.gaps(analysis)["partial-dump"]
    assert "host" not in analysis["verdict"]["summary"]


def test_a_truncated_or_stray_file_costs_only_itself(compare, cnn, rng, tmp_path):
    dump = save_all(floats_of(cnn), tmp_path / "dump")
    (dump / "left.npy").write_bytes((dump / "left.npy").read_bytes()[:300])
    np.save(dump / "scratch.npy", rng.normal(size=(1, 24, 16, 16)).astype(np.float32))
    analysis = compare(cnn.path, dump)
    assert set(unpaired(analysis)) == {"left.npy", "scratch.npy"}
    assert set(files_of(analysis)) == set(floats_of(cnn)) - {"left"}
    assert analysis["first_divergence"] is None


def test_the_written_map_gives_the_same_result_and_can_be_edited(compare, npu, rng, tmp_path):
    device.write_nameless(npu.run(), tmp_path / "dump", rng)
    first = compare(npu.float, tmp_path / "dump", "-o", tmp_path / "out")
    again = compare(npu.float, tmp_path / "dump", "--map", tmp_path / "out/map.csv")
    assert [row["accumulated"] for row in again["layers"]] == [
        row["accumulated"] for row in first["layers"]
    ]
    assert {row["match"]["method"] for row in again["layers"]} == {"map"}

    with (tmp_path / "out/map.csv").open() as file:
        lines = {line["tensor"]: line for line in csv.DictReader(file)}
    (tmp_path / "edited.csv").write_text(
        f"tensor;file;scale\n;{lines['gated']['file']}\nleft_node;{lines['right']['file']};0,5\n"
    )
    edited = compare(npu.float, tmp_path / "dump", "--map", tmp_path / "edited.csv")
    assert files_of(edited)["left"] == lines["right"]["file"]
    assert by_tensor(edited["layers"])["left"]["match"]["scale"] == 0.5
    assert unpaired(edited)[lines["gated"]["file"]] == "the map leaves it unpaired"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("left.npy,lift", "no layer of float.onnx computes 'lift'"),
        ("lift.npy,left", "has no tensor called 'lift.npy'"),
        ("stem.npy,logits", "'stem.npy' does not hold the [1, 10] of 'logits'"),
        ("left.npy,left\nright.npy,left", "both 'left.npy' and 'right.npy'"),
        ("left.npy,left\nleft.npy,right", "names 'left.npy' twice"),
        ("left.npy,left,int9", "the type 'int9'"),
        ("left.npy,left,,NWHC", "in the layout NWHC"),
        ("image.npy,image,,NWHC", "in the layout NWHC"),
        ("sep=,\nfile,tensor\nleft.npy,lift", "computes 'lift'"),
        ("left.npy,left,,,-1", "the scale '-1'"),
        ("left.npy,left,,,0.5", "no codes"),
        ("file,tensor", "pairs nothing"),
    ],
)
def test_a_wrong_map_is_refused(refusal, cnn, tmp_path, lines, cause):
    (tmp_path / "map.csv").write_text(lines + "\n")
    message = refusal(
        cnn.path, save_all(floats_of(cnn), tmp_path / "dump"), "--map", tmp_path / "map.csv"
    )
    assert "map.csv" in message
    assert cause in message


def test_all_samples_count_and_one_may_lack_a_file(compare, cnn, tmp_path):
    for index in range(3):
        tensors = floats_of(cnn, index)
        tensors["logits"] = tensors["logits"] + np.float32(index == 2)
        save_all(tensors, tmp_path / f"dump/sample_{index}")
    (tmp_path / "dump/sample_1/small.npy").unlink()
    analysis = compare(cnn.path, tmp_path / "dump")
    assert (analysis["samples"], analysis["first_divergence"]) == (3, "logits")
    assert analysis["worst_samples"][0]["name"] == "sample_2"
    assert "missing from sample_1" in "".join(unpaired(analysis).values())
    assert compare(cnn.path, tmp_path / "dump", "--samples", 2)["first_divergence"] is None


def test_indices_are_compared_as_they_are(compare, encoder, tmp_path):
    sample = encoder.samples[0]
    tensors = {
        k: v[0] for k, v in oracle.run(encoder.model, [sample], models.ENCODER_LAYERS).items()
    }
    numbers = {name: str(index) for index, name in enumerate(reversed([*sample, *tensors]))}
    analysis = compare(encoder.path, save_all(sample | tensors, tmp_path / "dump", numbers.get))
    assert files_of(analysis) == {name: f"{number}.npy" for name, number in numbers.items()}
    assert analysis["first_divergence"] is None


def test_a_dump_without_its_input_needs_data(refusal, cnn, tmp_path):
    tensors = floats_of(cnn)
    del tensors["image"]
    message = refusal(cnn.path, save_all(tensors, tmp_path / "dump"))
    assert "input 'image'" in message
    assert "--data" in message


def test_a_dump_of_another_model_is_refused(refusal, cnn, rng, tmp_path):
    dump = save_all(
        {"a": rng.normal(size=77), "b": rng.normal(size=(1, 16, 16, 16))}, tmp_path / "dump"
    )
    assert "none of its tensors is a layer's of float.onnx" in refusal(cnn.path, dump, *cnn.data)


@pytest.mark.parametrize(
    "flags", ["--mean 3", "--labels labels.txt", "--state logits=image", "--model other.onnx"]
)
def test_flags_that_would_do_nothing_are_refused(refusal, cnn, tmp_path, flags):
    dump = save_all(floats_of(cnn), tmp_path / "dump")
    assert f"{flags.split()[0]}: " in refusal(cnn.path, dump, *flags.split())


def test_nameless_nodes_go_by_operator_and_position(compare, cnn, tmp_path):
    model = models.with_constants(cnn.model)
    folder = tmp_path / "dump_data/onnx"
    folder.mkdir(parents=True)
    tensors = floats_of(cnn)
    for position, node in enumerate(model.graph.node):
        node.name = ""
        if node.output[0] in tensors:
            file = f"{node.op_type}_{position}.0.{1700000000000000 + position}.npy"
            np.save(folder / file, tensors[node.output[0]])
    analysis = compare(
        models.save(model, tmp_path / "nameless.onnx"), folder, *cnn.data, "--samples", 1
    )
    assert files_of(analysis)["left"].startswith("Conv_5.0.")
    assert {row["match"]["method"] for row in analysis["layers"]} == {"name"}
