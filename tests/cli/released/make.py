"""Writes this folder's files with the program of commit c8a82dc: python make.py PROGRAM

They stand for what users of that release have on disk, so never write them with a later program.
"""

import contextlib
import json
import lzma
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

HERE = Path(__file__).resolve().parent
PROGRAM = Path(sys.argv[1]).resolve()
MODEL = """<ir_version: 8, opset_import: ["": 13]>
tiny (float[1, 3, 4, 4] image) => (float[1, 4] logits) {
    wide = Conv<pads = [1, 1, 1, 1]>(image, w1, b1)
    hidden = Relu(wide)
    mixed = Conv(hidden, w2, b2)
    flat = Flatten(mixed)
    logits = Gemm<transB = 1>(flat, w3, b3)
}"""
TARGET = {
    "extends": "tflite",
    "name": "my-chip",
    "activations": {"symmetric": True, "power_of_two": True},
    "arithmetic": {"accumulator_bits": 16},
    "limits": [{"operators": ["Conv"], "max_kernel": 1}],
    "others": "rejected",
}


def run(command):
    return subprocess.check_output([PROGRAM, *command.split(), "--quiet"])


def write_inputs():
    rng = np.random.default_rng(0)
    # One channel's weights are far larger than the others', which gives the diagnosis a cause.
    gains = np.array([60, 1, 1, 1])
    constants = {
        "w1": rng.normal(size=(4, 3, 3, 3)) * gains[:, None, None, None] / 5,
        "w2": rng.normal(size=(2, 4, 1, 1)) / gains[:, None, None],
        "w3": rng.normal(size=(4, 32)) / 5,
        **{f"b{i}": rng.normal(size=size) / 10 for i, size in [(1, 4), (2, 2), (3, 4)]},
    }
    model = onnx.parser.parse_model(MODEL)
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(value), name))
    onnx.save(model, "float.onnx")
    np.save("samples.npy", np.float32(rng.normal(size=(48, 1, 3, 4, 4))))
    Path("labels.txt").write_text("".join(f"{label}\n" for label in rng.integers(4, size=48)))
    Path("photos").mkdir()
    for index in range(3):
        pixels = rng.integers(256, size=(4, 4, 3), dtype=np.uint8)
        pixels[0, :2] = [[0, 0, 0], [255, 255, 255]]  # so that any one photo has the whole range
        Image.fromarray(pixels).save(f"photos/{index}.png")
    Path("target.json").write_text(json.dumps(TARGET, indent=2) + "\n")


def write_dumps():
    """The golden dump, and the board's with one wrong layer and names that mean nothing."""
    run("dump int8.onnx --data samples.npy --samples 1 -o golden")
    Path("board").mkdir()
    for index, file in enumerate(sorted(Path("golden").glob("*.npy"))):
        values = np.load(file)
        np.save(f"board/{index}.npy", values[..., ::-1] if "logits" in file.name else values)


def write_results():
    data = "--data samples.npy"
    run(f"quantize float.onnx {data} --per-tensor --finetune-level 0 -o int8.onnx")
    write_dumps()
    run(f"compare float.onnx int8.onnx {data} --labels labels.txt -o compare")
    run("compare float.onnx int8.onnx --data photos --std 128 --no-diagnosis -o images")
    run(f"compare float.onnx int8.onnx {data} --redact -o redacted")
    run("compare int8.onnx board -o dump")
    run("compare golden board -o two_dumps")
    run(f"audit int8.onnx --target target.json {data} -o audit")
    run("inspect int8.onnx -o inspect")
    run(f"tune float.onnx int8.onnx {data} --goal sqnr_db>=15 -o tuned.onnx")
    run("quantize float.onnx --statistics int8.qstats --finetune-level 0 -o from_statistics.onnx")
    run("init float.onnx --data photos -o project")


def write_xslim_config():
    """As `init` wrote it, but with its absolute paths made relative."""
    for name in ("xslim_config.json", "calib_data/image_list.txt"):
        text = Path("project", name).read_text().replace(f"{Path.cwd()}/", "")
        Path(Path(name).name).write_text(text.replace("project/calib_data/", ""))
    run("quantize -c xslim_config.json -o from_xslim_config.onnx")


def keep_files():
    bundles = {path.parent.name: path for path in Path().glob("*/analysis.qscope")}
    bundles |= {"quantize": Path("int8.qscope"), "tune": Path("tuned.qscope")}
    shown = {}
    for job, path in sorted(bundles.items()):
        shutil.copy(path, HERE / f"{job}.qscope")
        shown[job] = json.loads(run(f"report {path} --json --detail"))
    (HERE / "shown.json.xz").write_bytes(lzma.compress(json.dumps(shown).encode()))
    for pattern in (
        "*.onnx",
        "*.json",
        "image_list.txt",
        "samples.npy",
        "int8.qstats",
        "dump/map.csv",
    ):
        for path in Path().glob(pattern):
            shutil.copy(path, HERE)
    for folder in ("photos", "board"):
        shutil.copytree(folder, HERE / folder, dirs_exist_ok=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs()
        write_results()
        write_xslim_config()
        keep_files()
