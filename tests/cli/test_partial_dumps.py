"""A device is cleared only for what was read, and a reference run never stands in for its own."""

import io
import shutil
import tarfile

import numpy as np
import pytest

import device
import models
import oracle
from device import gaps, write

LAYERS = ["a", "b", "y"]


class Chain:
    """x -> a -> b -> y, three samples for it, and their tensors."""

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        self.model = models.parse(
            """g (float[1, 3, 8, 6] x) => (float[1, 4, 8, 6] y) {
                a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
                b = Conv(a, w2)
                y = Conv(b, w3)
            }""",
            w1=np.float32(rng.normal(size=(8, 3, 3, 3))),
            b1=np.float32(rng.normal(size=8)),
            w2=np.float32(rng.normal(size=(6, 8, 1, 1))),
            w3=np.float32(rng.normal(size=(4, 6, 1, 1))),
        )
        self.path = models.save(self.model, folder / "chain.onnx")
        self.inputs = np.float32(rng.normal(size=(3, 1, 3, 8, 6)))
        self.data = folder / "inputs.npy"
        np.save(self.data, self.inputs)

    def run(self, index=0, faulty=False):
        """A faulty device loses one channel of b."""
        tensors = {"x": self.inputs[index]}
        for source, layer in zip(["x", *LAYERS], LAYERS, strict=False):
            tensors[layer] = oracle.run(self.model, [{source: tensors[source]}], [layer])[layer][0]
            if faulty and layer == "b":
                tensors[layer][:, 2] = 0
        return tensors


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return Chain(tmp_path_factory.mktemp("chain"))


def assert_not_cleared(analysis, cause):
    assert cause in gaps(analysis)["partial-dump"]
    assert analysis["verdict"]["status"] not in ("fine", "identical")
    assert "Every layer matches" not in analysis["verdict"]["summary"]
    assert analysis["first_divergence"] is None


def test_a_whole_dump_has_no_gap_whatever_lies_beside_it(compare, chain, tmp_path):
    dump = write(tmp_path / "dump", chain.run())
    (dump / "notes.txt").write_text("Second board, after the update.")
    (dump / "run.log").write_text("done")
    analysis = compare(chain.path, dump)
    assert analysis["gaps"] == []
    assert "(3 layers checked in 1 sample)" in analysis["verdict"]["summary"]


@pytest.mark.parametrize("sides", ["model", "dumps", "dumps and model"])
def test_a_missing_output_has_no_figure(compare, chain, tmp_path, sides):
    cut = write(tmp_path / "cut", chain.run(), without="y")
    reference = chain.path if sides == "model" else write(tmp_path / "whole", chain.run())
    flags = ["--model", chain.path] if sides == "dumps and model" else []
    analysis = compare(reference, cut, *flags)
    assert_not_cleared(analysis, "output")
    [output] = analysis["outputs"]
    assert (output["candidate_name"], output["sqnr_db"]) == ("", None)
    assert (analysis["ladder"], analysis["worst_samples"]) == ([], [])


def test_an_output_that_only_reshapes_a_file_is_measured(compare, chain, tmp_path):
    model = models.parse(
        "g (float[1, 3, 8, 6] x) => (float[1, 144] y) { a = Tanh(x) y = Flatten(a) }"
    )
    dump = write(tmp_path / "dump", {"x": chain.inputs[0], "a": np.tanh(chain.inputs[0])})
    analysis = compare(models.save(model, tmp_path / "flat.onnx"), dump)
    assert (analysis["gaps"], analysis["outputs"][0]["candidate_name"]) == ([], "a.npy")


@pytest.mark.parametrize("ending", ["npy", "bin"])
def test_a_cut_file_is_a_gap_and_no_fault(compare, chain, tmp_path, ending):
    file = write(tmp_path / "dump", chain.run(), ending) / f"b.{ending}"
    file.write_bytes(file.read_bytes()[:700])
    assert_not_cleared(compare(chain.path, tmp_path / "dump"), file.name)


@pytest.mark.parametrize("index", [0, 1])
def test_a_file_that_one_sample_lacks_is_a_gap(compare, chain, tmp_path, index):
    for each in range(2):
        write(tmp_path / f"d/sample_{each}", chain.run(each), without="b" * (each == index))
    assert_not_cleared(compare(chain.path, tmp_path / "d"), "b.npy")


def aimet(folder, tensors):
    write(folder / "inputs", {"input_0": tensors["x"]}, "raw")
    return write(folder / "outputs/layer_outputs_0", tensors, "raw", without="x")


def test_aimets_simulation_is_read_rather_than_its_float_run(compare, refusal, chain, tmp_path):
    aimet(tmp_path / "d/layer_outputs_fp32", chain.run())
    outputs = aimet(tmp_path / "d/layer_outputs_quantsim", chain.run(faulty=True))
    assert compare(chain.path, tmp_path / "d")["first_divergence"] == "b"

    for file in outputs.iterdir():
        file.write_bytes(b"")
    assert "layer_outputs_quantsim" in refusal(chain.path, tmp_path / "d")
    shutil.rmtree(outputs.parent)
    assert "the device's run cannot be read" in refusal(chain.path, tmp_path / "d")


def test_a_second_run_on_a_device_is_a_gap(compare, chain, tmp_path):
    aimet(tmp_path / "d/monday", chain.run())
    aimet(tmp_path / "d/tuesday", chain.run(faulty=True))
    assert_not_cleared(compare(chain.path, tmp_path / "d"), "tuesday")


def test_a_golden_folder_is_no_sample_of_the_board(compare, chain, tmp_path):
    write(tmp_path / "d/golden", chain.run())
    write(tmp_path / "d/npu", chain.run(faulty=True))
    analysis = compare(chain.path, tmp_path / "d")
    assert (analysis["samples"], analysis["first_divergence"]) == (1, "b")


def snapshot(chain, with_table=True):
    """An RKNN snapshot as a tar file, and where each member's data starts."""
    files = {"error_analysis.txt": b"layer_name simulator_error\n"} if with_table else {}
    for run, noise in {"golden": 0, "simulator": 0.02}.items():
        for name, values in chain.run().items():
            rounded = np.round(values / noise) * noise if noise else values
            files[f"{run}/{name}.txt"] = "".join(f"{v:.6f}\n" for v in rounded.flat).encode()
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"snapshot/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    with tarfile.open(fileobj=io.BytesIO(stream.getvalue())) as archive:
        return stream.getvalue(), {member.name: member.offset_data for member in archive}


@pytest.mark.parametrize("with_table", [True, False])
def test_a_cut_snapshot_is_never_read_as_its_golden_run(
    compare, refusal, chain, tmp_path, with_table
):
    packed, starts = snapshot(chain, with_table)
    path = tmp_path / "snapshot.tar"
    path.write_bytes(packed[: starts["snapshot/golden/y.txt"] + 100])
    assert "cut short" in refusal(chain.path, path)

    path.write_bytes(packed[: starts["snapshot/simulator/b.txt"] + 100])
    analysis = compare(chain.path, path)
    assert_not_cleared(analysis, "cut short")
    assert analysis["layers"][-1]["candidate_tensor"] == "simulator/a.txt"
    assert analysis["outputs"][0]["sqnr_db"] is None


def test_a_folder_with_an_archive_and_its_input_is_a_dump(compare, chain, tmp_path):
    layers = write(tmp_path / "layers", chain.run(faulty=True), without="x")
    folder = write(tmp_path / "dump", {"input": chain.inputs[0]})
    shutil.make_archive(folder / "layers", "gztar", tmp_path, layers.name)
    analysis = compare(chain.path, folder)
    assert (analysis["first_divergence"], analysis["gaps"]) == ("b", [])
    assert analysis["layers"][0]["candidate_tensor"] == "input.npy"


@pytest.mark.parametrize("with_data", [False, True])
def test_sample_folders_need_no_numbers(compare, chain, tmp_path, with_data):
    """The list has them in another order than their names'."""
    names = ["tabby", "golden_retriever", "beagle"]
    for index, name in enumerate(names):
        write(tmp_path / "d" / name, chain.run(index, name == "tabby"), without="x" * with_data)
        np.save(tmp_path / f"{name}.npy", chain.inputs[index])
    (tmp_path / "list.txt").write_text("".join(f"{name}.npy\n" for name in names))
    analysis = compare(chain.path, tmp_path / "d", *["--data", tmp_path / "list.txt"] * with_data)
    assert (analysis["samples"], analysis["first_divergence"]) == (3, "b")
    assert "tabby" in analysis["worst_samples"][0]["name"]


def test_a_lost_sample_does_not_shift_the_data(compare, chain, tmp_path):
    for index in range(3):
        write(tmp_path / f"d/Result_{index}", chain.run(index), "raw", without="x")
    for file in (tmp_path / "d/Result_1").iterdir():
        file.unlink()
    analysis = compare(chain.path, tmp_path / "d", "--data", chain.data)
    assert analysis["samples"] == 2
    assert_not_cleared(analysis, "Result_1")


def test_samples_without_data_are_a_gap_unless_the_user_leaves_them_out(compare, chain, tmp_path):
    for index in range(2):
        write(tmp_path / f"d/sample_{index}", chain.run(index, faulty=index == 1))
    flags = (chain.path, tmp_path / "d", "--data", tmp_path / "d/sample_0/x.npy")
    assert_not_cleared(compare(*flags), "Only 1 of the dump's 2 samples")
    assert compare(*flags, "--samples", 1)["gaps"] == []


@pytest.mark.parametrize(("least", "is_fault"), [(1, False), (20, True)])
def test_two_dumps_that_differ_by_a_code_have_no_fault(
    compare, npu, rng, tmp_path, least, is_fault
):
    device.write_nameless(npu.run(), tmp_path / "golden", rng)
    board = npu.run(faults={"mixed": device.off_by_codes(rng, least)})
    device.write_nameless(board, tmp_path / "board", rng)
    analysis = compare(tmp_path / "golden", tmp_path / "board", "--model", npu.int8)
    assert analysis["first_divergence"].startswith("mixed")
    assert [finding["cause"] for finding in analysis["findings"]] == ["backend-fault"] * is_fault


def test_a_faulty_layer_is_never_fine(quantscope, compare, chain, tmp_path):
    # The lost channel hardly reaches the output of this model.
    weights = models.constants(chain.model)["w3"] * np.float32([1, 1, 1e-3, 1, 1, 1])[:, None, None]
    model = models.with_constants(chain.model, w3=weights)
    tensors = chain.run(faulty=True)
    tensors["y"] = oracle.run(model, [{"b": tensors["b"]}])["y"][0]
    pair = models.save(model, tmp_path / "model.onnx"), write(tmp_path / "dump", tensors)
    analysis = compare(*pair, "-o", tmp_path / "out")
    assert analysis["outputs"][0]["sqnr_db"] > 40
    assert (analysis["verdict"]["status"], analysis["faulty_layers"]) == ("degraded", 1)
    assert analysis["verdict"]["headline"] == "The device computes 1 layer wrongly."
    assert quantscope("compare", *pair, "--fail-if", "faulty_layers>0").returncode == 1
    assert (
        quantscope(
            "report", tmp_path / "out", "--format", "site", "-o", tmp_path / "site"
        ).returncode
        == 0
    )
    index = (tmp_path / "site/index.html").read_text()
    assert "Degraded" in index
    assert "Fine" not in index


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_an_output_whose_scale_was_fitted(compare, npu, tmp_path, task):
    """The codes are the same under any scale of the output, so a wrong one cannot be seen."""
    dump = write(tmp_path / "dump", npu.run())
    analysis = compare(npu.float, dump, *npu.data, "--task", task)
    assert (analysis["faulty_layers"], analysis["first_divergence"]) == (0, None)
    is_named = "no scale for 'logits'" in gaps(analysis).get("partial-dump", "")
    assert is_named == (task == "regression")
    assert analysis["verdict"]["status"] != "fine" or not is_named
    assert "partial-dump" not in gaps(compare(npu.int8, dump, *npu.data, "--task", task))


def test_data_with_nan_is_named_as_for_two_models(compare, chain, tmp_path):
    for index in range(3):
        write(tmp_path / "dump" / f"sample_{index}", chain.run(index))
    inputs = chain.inputs.copy()
    inputs[2, 0, 0, 0, 0] = np.nan
    np.save(tmp_path / "nan.npy", inputs)
    analysis = compare(chain.path, tmp_path / "dump", "--data", tmp_path / "nan.npy")
    assert any("holds NaN in 1 sample" in warning for warning in analysis["warnings"])
    assert "wrong-inputs" in gaps(analysis)
