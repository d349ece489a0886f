"""A marker in every string that describes the samples reaches no redacted file, and no site."""

import base64
import io
import json
import re
import shutil
import sys
import zipfile

import numpy as np
import onnx
import pytest
from PIL import Image

import device
import models
from bundles import Bundle

MARKER = "SECRET"
MEAN, STD, VALUE = "123.456", "65.432", 77.625
# A figure may have the same digits by chance, but not as its first ones.
NUMBERS = "|".join(re.escape(str(number)) for number in (MEAN, STD, VALUE))
NEEDLES = re.compile(rf"{MARKER}|(?<![\d.])({NUMBERS})".encode())


def texts_in(content):
    """The bytes themselves, an archive's members, and a bundle that a page embeds."""
    yield content
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from (archive.read(name) for name in archive.namelist())
    for embedded in re.findall(rb"UEsDB[A-Za-z0-9+/]{200,}=*", content):
        yield from texts_in(base64.b64decode(embedded))


def leaks(folder, printed=""):
    """Each file but a model that holds a needle, in its name or its content."""
    files = {"stdout": printed.encode()} | {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".onnx"
    }
    assert len(files) > 1
    return {
        name
        for name, content in files.items()
        if MARKER.lower() in name.lower() or any(map(NEEDLES.search, texts_in(content)))
    }


@pytest.fixture(scope="module")
def clinic(cnn, tmp_path_factory):
    """Images with labels, and arrays of which one holds NaN."""
    root, rng = tmp_path_factory.mktemp("data") / f"{MARKER}_clinic", np.random.default_rng(0)
    (root / "images").mkdir(parents=True)
    (root / "arrays").mkdir()
    for i in range(24):
        pixels = rng.integers(0, 256, (16, 16, 3), np.uint8)
        Image.fromarray(pixels).save(root / f"images/{MARKER}_{i:02}.png")
        array = cnn.samples[i]["image"].copy()
        array[0, 0, 0, 0] = np.nan if i == 7 else VALUE
        np.save(root / f"arrays/{MARKER}_{i:02}.npy", array)
    (root / f"images/{MARKER}_consent.pdf").write_text("no image")
    labels = root / f"{MARKER}_labels.txt"
    labels.write_text("".join(f"{MARKER}_{i:02}.png {i % 10}\n" for i in range(24)))
    shutil.copy(cnn.path, root / "float.onnx")
    shutil.copy(cnn.quantize("for_leaks"), root / "int8.onnx")
    return root


def images(clinic):
    labels = clinic / f"{MARKER}_labels.txt"
    return "--data", clinic / "images", "--labels", labels, "--mean", MEAN, "--std", STD


@pytest.fixture
def assert_redacts(quantscope, tmp_path):
    """The command leaks without --redact, which shows that the search finds the needles."""

    def check(*words, output=""):
        analyses = []
        for folder, flags in [(tmp_path / "whole", []), (tmp_path / "shared", ["--redact"])]:
            done = quantscope(*words, "-o", folder / output, "--json", "--detail", *flags)
            assert done.returncode in (0, 1), done.stderr
            assert bool(leaks(folder, done.stdout)) != bool(flags), leaks(folder, done.stdout)
            analyses.append(json.loads(done.stdout))
        whole, shared = analyses
        assert shared["verdict"]["status"] == whole["verdict"]["status"]
        assert shared["verdict"]["summary"] != "The summary is redacted."
        return shared

    return check


def test_a_comparison_on_images(assert_redacts, clinic):
    assert_redacts("compare", clinic / "float.onnx", clinic / "int8.onnx", *images(clinic))


def test_a_warning_about_a_sample(assert_redacts, clinic):
    sides = clinic / "float.onnx", clinic / "int8.onnx"
    assert assert_redacts("compare", *sides, "--data", clinic / "arrays")["warnings"]


def test_quantize_writes_no_statistics(assert_redacts, clinic, tmp_path):
    assert_redacts("quantize", clinic / "float.onnx", *images(clinic), output="q.onnx")
    assert (tmp_path / "whole/q.qstats").exists()
    assert not (tmp_path / "shared/q.qstats").exists()


def test_an_audit(assert_redacts, clinic):
    assert_redacts("audit", clinic / "int8.onnx", "--target", "dpu", *images(clinic))


def test_tunes_config_makes_the_model_once_the_data_is_given(
    assert_redacts, quantize, clinic, tmp_path
):
    source, twin = clinic / "float.onnx", clinic / "int8.onnx"
    assert_redacts("tune", source, twin, *images(clinic), "--goal", "sqnr_db>=45", output="t.onnx")
    config = tmp_path / "shared/t_config.json"
    again = quantize(source, "--amend", twin, "-c", config, *images(clinic))
    tuned = models.constants(onnx.load(tmp_path / "shared/t.onnx"))
    assert again.constants.keys() == tuned.keys()
    assert all(np.array_equal(again.constants[name], tuned[name]) for name in tuned)


def test_merged_shards(assert_redacts, quantscope, clinic, tmp_path):
    words = "compare", clinic / "float.onnx", clinic / "int8.onnx", *images(clinic)
    shards = tmp_path / "shards"
    assert quantscope(*words, "--shard", "1/2", "-o", shards, "--redact").returncode == 2
    for part in ("1/2", "2/2"):
        assert quantscope(*words, "--shard", part, "-o", shards).returncode == 0
    assert_redacts("merge", shards)


@pytest.fixture
def dumps(npu, tmp_path):
    """A healthy dump and a faulty one, whose folders and files all have marked names."""

    def write(name, codes):
        for sample in (f"{MARKER}_patient_0", f"{MARKER}_patient_1"):
            folder = tmp_path / f"{MARKER}_{name}" / sample
            folder.mkdir(parents=True)
            for number, array in enumerate(codes.values()):
                np.save(folder / f"{number:02}_{MARKER}.npy", array)
            np.save(folder / f"{MARKER}_{name}_extra.npy", np.arange(len(name), dtype="f4"))
            (folder / f"{MARKER}_cut.npy").write_bytes(b"\x93NUMPY")
        return folder.parent

    faulty = npu.run(faults={"mixed": device.wrong_scale(2)})
    np.save(tmp_path / f"{MARKER}_inputs.npy", np.stack([npu.sample["image"]] * 2))
    data = "--data", tmp_path / f"{MARKER}_inputs.npy"
    return write("golden", npu.run()), write("board", faulty), data


def test_a_model_against_a_dump(assert_redacts, npu, dumps):
    _, board, data = dumps
    shared = assert_redacts("compare", npu.float, board, *data)
    assert shared["first_divergence"] in [node.output[0] for node in npu.model.graph.node]
    assert shared["unmatched"]


@pytest.mark.parametrize("has_model", [False, True])
def test_two_dumps(assert_redacts, npu, dumps, has_model):
    golden, board, data = dumps
    model = ("--model", npu.float, *data) if has_model else ()
    shared = assert_redacts("compare", golden, board, *model)
    assert shared["first_divergence"] in [layer["tensor"] for layer in shared["layers"]]
    assert shared["first_divergence"].startswith("tensor ") != has_model


def test_redacted_and_whole_results_serve_as_each_others_baseline(quantscope, dumps, tmp_path):
    words = "compare", *dumps[:2], "--json"
    for saved, checked in [([], ["--redact"]), (["--redact"], [])]:
        assert quantscope(*words, *saved, "-o", tmp_path / "base").returncode == 0
        done = quantscope(*words, *checked, "--baseline", tmp_path / "base")
        assert done.returncode == 0, done.stderr


def test_a_devices_inputs_and_dump_are_not_kept(assert_redacts, npu, dumps, tmp_path):
    board = next(dumps[1].iterdir())
    script = tmp_path / f"{MARKER}_board.py"
    script.write_text(
        f"import shutil, sys\nshutil.copytree({str(board)!r}, sys.argv[2], dirs_exist_ok=True)"
    )
    command = f"{sys.executable} {script} {{inputs}} {{dump}}"
    assert_redacts("compare", npu.float, "--run", command, *npu.data)
    assert (tmp_path / "whole/run_1").exists()
    assert not (tmp_path / "shared/run_1").exists()


@pytest.fixture
def saved(compare, clinic, dumps, npu, tmp_path):
    """Three whole analyses."""
    sides = clinic / "float.onnx", clinic / "int8.onnx"
    compare(*sides, *images(clinic), "-o", tmp_path / "images")
    compare(*sides, "--data", clinic / "arrays", "-o", tmp_path / "arrays")
    compare(npu.float, dumps[1], *dumps[2], "-o", tmp_path / "board")
    return [tmp_path / name for name in ("images", "arrays", "board")]


def test_every_format_of_a_saved_bundle(quantscope, saved, tmp_path):
    out = tmp_path / "out"
    for kind in ("text", "html", "md", "csv", "json", "xslim", "map", "qscope"):
        done = quantscope("report", saved[2], "--redact", "--format", kind, "-o", f"{out}/")
        assert done.returncode == 0, done.stderr
    assert leaks(out) == set()


def test_a_site_holds_samples_only_if_asked_to(quantscope, saved, tmp_path):
    def site(name, *flags):
        done = quantscope("report", *saved, "--format", "site", "-o", tmp_path / name, *flags)
        assert done.returncode == 0, done.stderr
        return tmp_path / name, Bundle(tmp_path / name / "images.qscope")

    folder, whole = site("whole", "--with-samples")
    assert leaks(folder) >= {"images.html", "arrays.qscope", "board.qscope"}
    assert whole.pools["pixels"].size > 0

    folder, public = site("public")
    assert leaks(folder) == set()
    assert public.pools["pixels"].size == 0
    assert public.analysis["verdict"]["status"] == whole.analysis["verdict"]["status"]
    for name, layer in public.layers.items():
        assert layer["accumulated_excerpts"] == {"planes": [], "worst_elements": []}
        assert layer["accumulated"]["reference_range"] is None
        assert layer["accumulated"]["sqnr_db"] == whole.layers[name]["accumulated"]["sqnr_db"]
        assert layer["storage"] == whole.layers[name]["storage"]


def test_no_site_is_written_beside_an_earlier_bundle_with_samples(quantscope, saved, tmp_path):
    flags = "--format", "site", "-o", tmp_path / "site"
    assert quantscope("report", *saved, *flags, "--with-samples").returncode == 0
    done = quantscope("report", *saved[:2], *flags)
    assert done.returncode == 2
    assert "board.qscope: it is not in the site's index" in done.stderr


@pytest.mark.parametrize("flags", [["--format", "html"], ["--format", "site", "--redact"]])
def test_with_samples_is_refused_where_it_would_do_nothing(quantscope, tmp_path, flags):
    done = quantscope("report", tmp_path, "--with-samples", *flags, "-o", tmp_path / "out")
    assert done.returncode == 2
    assert "--with-samples" in done.stderr


def test_the_error_of_one_shape_among_several(quantscope, tmp_path):
    model = models.save(
        models.parse("g (float[1, n] x) => (float[1, n] y) { y = Neg(x) }"), tmp_path / "m.onnx"
    )
    np.save(tmp_path / f"{MARKER}.npy", np.ones((1, 4), np.float32))
    flags = "--data", tmp_path / f"{MARKER}.npy", "--shape-range", "x:1,4-5", "--json", "--redact"
    done = quantscope("compare", model, model, *flags, "-o", tmp_path / "out")
    assert done.returncode == 2
    assert MARKER in done.stderr
    assert leaks(tmp_path / "out", done.stdout) == set()
