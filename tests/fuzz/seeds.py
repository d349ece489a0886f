"""Writes the inputs from which each target of parsers.cpp starts: small files that are sound.

usage: seeds.py QUANTSCOPE FOLDER
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))

import models
from test_vendor_dumps import FLOAT16, FORMATS, vendor

LARGEST_FILE = 16_000
TINY = """g (float[1, 3, 4, 4] x) => (float[1, 2] y) {
    c = Conv(x, w, b) r = Relu(c) p = GlobalAveragePool(r) y = Flatten(p)
}"""
IMAGES = {
    "input_name": "x",
    "input_shape": [1, 3, 4, 4],
    "dtype": "float32",
    "file_type": "img",
    "color_format": "bgr",
    "mean_value": [1, 2, 3],
    "std_value": [4, 5, 6],
    "preprocess_file": "PT_IMAGENET",
    "data_list_path": "in/images.txt",
}
OM_OPS = [
    {"name": "x", "type": "Data", "output_desc": [{"dtype": "DT_INT8", "shape": {"dim": [1, 3]}}]},
    {"name": "end", "type": "NetOutput", "input": ["x:0"]},
]
TEXTS = {
    "xslim.json": json.dumps(
        {
            "model_parameters": {"onnx_model": "in/m.onnx", "opset": 19},
            "calibration_parameters": {
                "input_parameters": [{"file_type": "npy", "data_list_path": "in/list.txt"}]
            },
            "quantization_parameters": {
                "custom_setting": [{"input_names": ["x"], "output_names": ["r"]}]
            },
        }
    ),
    "images.json": json.dumps(
        {
            "model_parameters": {"onnx_model": "in/m.onnx"},
            "calibration_parameters": {"calibration_step": 2, "input_parameters": [IMAGES]},
            "quantscope_parameters": {"remedies": ["float=c"], "samples": 1, "symmetric": True},
            "preprocess_passes": {"onnx_simplify": {"simplify": True}},
        }
    ),
    "om.json": json.dumps(
        {
            "name": "net",
            "attr": [{"key": "atc_cmdline", "value": {"s": "--dynamic_batch_size=1,2"}}],
            "graph": [{"name": "net", "op": OM_OPS}],
        }
    ),
    "images.txt": "x.png\n",
    "passes.yaml": "input_model_path: m.onnx\npasses:\n  onnx_simplify: &a {simplify: true}\n",
    "aipp.cfg": "aipp_op {\n aipp_mode: static\n input_format: RGB888_U8\n mean_chn_0: 3\n}\n",
    "list.txt": "x.npy\n",
    "labels.csv": 'file;class\n"x.npy";1\n',
}


def files_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    small = (path for path in paths if path.stat().st_size <= LARGEST_FILE)
    return {str(path.relative_to(folder)): path.read_bytes() for path in small}


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def archives_of(files):
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with (
        zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as z,
        tarfile.open(fileobj=tarred, mode="w") as t,
    ):
        for name, content in files.items():
            z.writestr(name, content)
            member = tarfile.TarInfo("dump/" * 30 + name)
            member.size = len(content)
            t.addfile(member, io.BytesIO(content))
    return [{"d.zip": zipped.getvalue()}, {"d.tar": tarred.getvalue()[:4096]}]


def vendors_dumps(scratch):
    image = np.ones((1, 3, 16, 16), np.float32)
    for kind, write in FORMATS.items():
        run = vendor.run_float16 if kind in FLOAT16 else vendor.run_fixed
        write(vendor.Folder(scratch / kind), run(models.cnn(), image))
        files = sorted(files_in(scratch / kind).items(), key=lambda file: len(file[1]))
        tables = [file for file in files if file[0].endswith((".json", "shape.txt", "info.txt"))]
        yield dict(files[:4] + tables[:2])


def real_files():
    """Three of each folder, as the others are much alike."""
    if root := os.environ.get("QUANTSCOPE_TEST_DATA"):
        for folder, _, names in os.walk(Path(root, "samples")):
            paths = [Path(folder, name) for name in sorted(names) if not name.endswith(".md")]
            small = [path for path in paths if path.stat().st_size <= LARGEST_FILE][:3]
            yield {"/".join(path.parts[-3:]): path.read_bytes() for path in small}


def make_own_files(cli, scratch):
    rng = np.random.default_rng(0)
    samples = np.float32(rng.normal(size=(3, 1, 3, 4, 4)))
    model = models.parse(TINY, w=rng.normal(size=(2, 3, 1, 1)), b=np.ones(2))
    models.save(model, scratch / "m.onnx")
    onnx.save(
        model, scratch / "split.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    np.save(scratch / "x.npy", samples)
    np.save(scratch / "fortran.npy", np.asfortranarray(samples, ">f8"))
    np.savez(scratch / "x.npz", x=samples)
    onnx.save_tensor(onnx.numpy_helper.from_array(samples[0], "x"), scratch / "x.pb")
    for suffix in "png", "jpg", "bmp":
        Image.new("RGB", (5, 3), "red").save(scratch / f"x.{suffix}")
    commands = [
        "quantize m.onnx --data x.npy --weights int4 -o coarse.onnx",
        "quantize m.onnx --data x.npy --target dpu -o q.onnx",
        "quantize m.onnx --data x.npy --shard 1/1 -o calibration.qshard",
        "compare m.onnx q.onnx --data x.npy --shard 1/1 -o comparison.qshard",
        "audit coarse.onnx --target tflite --data x.npy -o audit",
        "dump q.onnx --data x.npy -o dump",
        "compare m.onnx dump -o of_dump",
        *(f"audit q.onnx --write-encodings {name}" for name in SIDE_FILES),
    ]
    for command in commands:
        subprocess.run([cli, *command.split()], cwd=scratch, capture_output=True, check=True)


SIDE_FILES = "e.prototxt", "e.encodings", "e.cache", "quant_info.json"


def seeds(cli, scratch):
    def own(*names):
        return {name: (scratch / name).read_bytes() for name in names}

    make_own_files(cli, scratch)
    for name, text in TEXTS.items():
        (scratch / name).write_text(text)
    arrays = [own(name) for name in ("x.npy", "fortran.npy", "x.npz", "x.pb")]
    real = [files for files in real_files() if files]
    alone = [dict([file]) for files in real for file in files.items()]
    targets = files_in(Path(__file__).parents[2] / "core/targets/builtin")
    return {
        "dumps": [*vendors_dumps(scratch), *arrays, *archives_of(own("x.npy")), *real],
        "data": [
            *arrays,
            own("x.png"),
            own("x.jpg"),
            own("x.bmp"),
            own("list.txt", "x.npy", "labels.csv"),
        ],
        "bundles": [members_of(path) for path in scratch.rglob("*.qscope")],
        "statistics": [
            members_of(path) for path in (*scratch.glob("*.qshard"), scratch / "q.qstats")
        ],
        "configs": [
            own("xslim.json", "m.onnx", "list.txt", "x.npy"),
            own("images.json", "m.onnx", "images.txt", "x.png"),
            *(own(name) for name in ("passes.yaml", "aipp.cfg", "of_dump/map.csv")),
            *(dict([file]) for file in targets.items()),
            *(file for file in alone if next(iter(file)).endswith((".cfg", ".yaml"))),
        ],
        "side_files": [
            *map(own, SIDE_FILES),
            own("om.json"),
            *(file for file in alone if b"\0" not in next(iter(file.values()))),
        ],
        "models": [own("m.onnx"), own("q.onnx"), own("coarse.onnx"), own("split.onnx", "w")],
    }


def main(cli, out):
    with tempfile.TemporaryDirectory() as scratch:
        for target, folders in seeds(cli, Path(scratch)).items():
            (out / target).mkdir(parents=True, exist_ok=True)
            for index, files in enumerate(folders):
                parts = (f"\n@@@ {name}\n".encode() + content for name, content in files.items())
                (out / target / f"seed-{index}").write_bytes(b"".join(parts))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
