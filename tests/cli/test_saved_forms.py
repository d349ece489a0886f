"""Text and paths as people save them give the results of clean ones."""

import json
import shutil

import numpy as np
import pytest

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
        own = {"data": [listing], "target": f".{slash}T.JSON"}
        texts = {
            "OWN.JSON": json.dumps({"quantscope_parameters": own}, ensure_ascii=False),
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
            f"quantize -c OWN.JSON -i {cnn.path}",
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
