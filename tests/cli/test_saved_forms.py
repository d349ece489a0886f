"""Text and paths as people save them give the results of clean ones, and slips get a message."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import models
import vendor_files

FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "notepad's unicode": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "trailing blanks": lambda text: (text.replace("\n", " \t \n") + "\n \n").encode(),
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
FOLDER = "我的 照片"


def figures(analysis):
    return [analysis.get(key) for key in ("samples", "outputs", "accuracy", "layers")]


@pytest.fixture(scope="module")
def photos(demo, compare, tmp_path_factory):
    """A few of the demo's images as Windows might hold them, and the figures of clean ones."""
    root = tmp_path_factory.mktemp("photos")
    lines = [line.split() for line in (demo / "labels.txt").read_text().splitlines()[:12]]
    (root / FOLDER).mkdir()
    labels = {f"图 {name.upper()}": label for name, label in lines}
    for (name, _), copy in zip(lines, labels, strict=True):
        shutil.copy(demo / "images" / name, root / FOLDER / copy)
    for litter in ".DS_Store", "Thumbs.db", "desktop.ini", f"._{next(iter(labels))}":
        (root / FOLDER / litter).write_bytes(b"\0\5\26\7")
    pair = [
        shutil.copy(demo / name, root / f"模型 {name.upper()}")
        for name in ("float.onnx", "quantized.onnx")
    ]
    data = "--data", demo / "images", "--labels", demo / "labels.txt", "--samples", 12
    clean = compare(demo / "float.onnx", demo / "quantized.onnx", *data, "--no-diagnosis")
    return root, (*pair, "--no-diagnosis"), labels, figures(clean)


@every_form
def test_lists_and_labels(compare, photos, form):
    root, pair, labels, clean = photos
    (root / "LIST.TXT").write_bytes(form("".join(f".\\{FOLDER}\\{name}\n" for name in labels)))
    rows = "".join(f"{FOLDER}\\{name} {label}\n" for name, label in labels.items())
    (root / "LABELS.TXT").write_bytes(form(rows))
    for data in "LIST.TXT", FOLDER:
        assert (
            figures(compare(*pair, "--data", root / data, "--labels", root / "LABELS.TXT")) == clean
        )


@every_form
def test_configs(quantscope, cnn, tmp_path, form):
    (tmp_path / FOLDER).mkdir()
    shutil.copy(cnn.path, tmp_path / FOLDER / "M.ONNX")
    for index, sample in enumerate(cnn.samples[:4]):
        with (tmp_path / FOLDER / f"{index}.NPY").open("wb") as file:
            np.save(file, sample["image"])

    def results(save, slash):
        model, listing = f"{FOLDER}{slash}M.ONNX", f"{FOLDER}{slash}LIST.TXT"
        inputs = [{"file_type": "npy", "data_list_path": listing}]
        xslim = {
            "model_parameters": {"onnx_model": model},
            "calibration_parameters": {"input_parameters": inputs},
        }
        texts = {
            f"{FOLDER}/LIST.TXT": "".join(f"{FOLDER}{slash}{index}.NPY\n" for index in range(4)),
            "X.JSON": json.dumps(xslim, indent=2, ensure_ascii=False),
            "S.YAML": f"input_model_path: {model}\npasses:\n  onnx_simplify:\n    simplify: true\n",
            "T.JSON": '{\n  "name": "mine",\n  "extends": "dpu"\n}\n',
        }
        for name, text in texts.items():
            (tmp_path / name).write_bytes(save(text))
        made = []
        for words in (
            "quantize -c X.JSON",
            "quantize -c X.JSON --target T.JSON",
            "transform S.YAML",
        ):
            result = quantscope(*words.split(), "-o", "out.onnx", "--quiet", cwd=tmp_path)
            assert result.returncode == 0, result.stderr
            made.append((tmp_path / "out.onnx").read_bytes())
        return made

    assert results(form, "\\") == results(str.encode, "/")


@every_form
def test_text_dumps_and_their_map(compare, cnn, tmp_path, form):
    dump = tmp_path / FOLDER
    vendor_files.caffe_golden(
        vendor_files.Folder(dump), vendor_files.run_fixed(cnn.model, cnn.samples[0]["image"])
    )
    clean = compare(cnn.path, dump, "-o", tmp_path / "clean")
    mapped = compare(cnn.path, dump, "--map", tmp_path / "clean/map.csv")
    for path in dump.rglob("*.txt"):
        path.write_bytes(form(path.read_text()))
    assert figures(compare(cnn.path, dump)) == figures(clean)
    rows = (tmp_path / "clean/map.csv").read_text("utf-8-sig").replace("dump_gpu/", "dump_gpu\\")
    (tmp_path / "MAP.CSV").write_bytes(form(rows))
    assert figures(compare(cnn.path, dump, "--map", tmp_path / "MAP.CSV")) == figures(mapped)
    for path in list(dump.rglob("*.txt")):
        path.rename(path.with_suffix(".TXT"))
    assert compare(cnn.path, dump)["outputs"][0]["sqnr_db"] == clean["outputs"][0]["sqnr_db"]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("-c misspelt.json", "The nearest is 'precision_level'"),
        ("--keep-float stem_ndoe", "The nearest is 'stem_node'"),
        ("--data empty.txt", "empty.txt"),
        ("--data comments.txt", "comments.txt"),
    ],
)
def test_slips_that_stop_a_quantization(quantscope, cnn, tmp_path, flags, phrase):
    (tmp_path / "misspelt.json").write_text('{"quantization_parameters": {"precison_level": 1}}')
    (tmp_path / "empty.txt").touch()
    (tmp_path / "comments.txt").write_text("# to be filled\n\n")
    result = quantscope("quantize", cnn.path, *flags.split(), "-o", "out/q.onnx", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "out").exists()) == (2, False)
    assert phrase in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "quantize m.onnx -o",
        "tune m.onnx --data x.npy -o",
        "transform m.onnx --pass simplify -o",
        "audit m.onnx --fix",
    ],
)
def test_an_output_that_is_the_input(quantscope, cnn, tmp_path, command):
    shutil.copy(cnn.path, tmp_path / "m.onnx")
    result = quantscope(*command.split(), "./m.onnx", cwd=tmp_path)
    assert (result.returncode, "it is an input" in result.stderr) == (2, True)
    assert (tmp_path / "m.onnx").read_bytes() == cnn.path.read_bytes()


def test_a_nan_in_one_calibration_sample(quantize, cnn, tmp_path):
    batch = np.load(cnn.data[1])
    batch[7, 0, 1, 2, 3] = np.nan
    np.save(tmp_path / "x.npy", batch)
    result = quantize(cnn.path, "--data", tmp_path / "x.npy")
    assert any("NaN" in warning for warning in result.analysis["warnings"])
    assert all(np.isfinite(value).all() for value in models.constants(result.model).values())


def test_data_255_times_too_small(compare, quantize, demo, tmp_path):
    pixels = np.float32(
        [np.asarray(Image.open(path))[None] for path in sorted(demo.glob("images/*"))[:40]]
    )
    np.save(tmp_path / "right.npy", pixels)
    np.save(tmp_path / "small.npy", pixels / 255)

    def remarks(analysis):
        return [*analysis["warnings"], *(finding["summary"] for finding in analysis["findings"])]

    for name, is_told in ("right.npy", False), ("small.npy", True):
        data = "--data", tmp_path / name
        compared = compare(demo / "float.onnx", demo / "quantized.onnx", *data)
        quantized = quantize(demo / "float.onnx", *data).analysis
        for analysis in compared, quantized:
            assert any("255" in remark for remark in remarks(analysis)) == is_told, remarks(
                analysis
            )
