"""XSlim's configs, flags and report, and the project that `quantscope init` writes."""

import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image

import models
import oracle
from quantized import Quantized


@pytest.fixture
def project(quantscope, cnn, tmp_path):
    """Runs a config in a folder with the CNN and lists of its samples, as arrays and as images."""
    models.save(cnn.model, tmp_path / "cnn.onnx")
    (tmp_path / "data").mkdir()
    rng = np.random.default_rng(4)
    for i, sample in enumerate(cnn.samples):
        np.save(tmp_path / f"data/{i}.npy", sample["image"])
        pixels = rng.integers(0, (90, 160, 256), (45, 61, 3), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"data/{i}.png")
    for kind in ("npy", "png"):
        (tmp_path / f"data/{kind}.txt").write_text("".join(f"{i}.{kind}\n" for i in range(24)))

    def run(*flags, model=None, calibration=None, entry=None, quantization=None, out="cnn.q.onnx"):
        entry = entry or {"file_type": "npy", "data_list_path": "data/npy.txt"}
        config = {
            "model_parameters": {"onnx_model": "cnn.onnx", **(model or {})},
            "calibration_parameters": calibration or {"input_parameters": [entry]},
            "quantization_parameters": quantization or {},
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
        done = quantscope("quantize", "-c", "config.json", "--json", *flags, cwd=tmp_path)
        assert done.returncode in (0, 2), done.stderr
        return Quantized(tmp_path / out, done.stdout) if done.returncode == 0 else done.stderr

    return run


def test_a_config_does_what_the_flags_do(project, quantize, cnn):
    entry = {"input_name": "image", "input_shape": [1, 3, 16, 16], "dtype": "float32"}
    entry |= {"file_type": "npy", "data_list_path": "data/npy.txt"}
    result = project(
        model={"working_dir": "out/deep", "output_prefix": "small", "opset": 22},
        calibration={
            "calibration_step": 12,
            "calibration_type": "mse",
            "input_parametres": [entry],
        },
        quantization={"finetune_level": 2, "ignore_op_types": ["Gemm"], "_comment": "none"},
        out="out/deep/small.onnx",
    )
    flags = "--samples 12 --method mse --finetune-level 2 --keep-float Gemm --opset 22".split()
    flags += ["--activations", "int8", "--coverage", "all"]  # XSlim's defaults
    assert result.path.read_bytes() == quantize(cnn.path, *cnn.data, *flags).path.read_bytes()
    assert result.path.with_name("small_report.md").exists()


def test_flags_overrule_the_config(project, tmp_path):
    result = project("--fp16", quantization={"precision_level": 0, "analysis_enable": False})
    assert "convert_to_float16" in result.steps
    assert not list(tmp_path.glob("*report*"))


def test_a_flag_replaces_its_own_setting_alone(project, tmp_path):
    def entry(listed, std):
        return {"data_list_path": f"data/{listed}.txt", "mean_value": [90], "std_value": [std]}

    expected = project(entry=entry("png", 50)).path.read_bytes()
    assert project(entry=entry("png", 7)).path.read_bytes() != expected
    assert project("--std", 50, entry=entry("png", 7)).path.read_bytes() == expected
    assert project("--data", "data/png.txt", entry=entry("npy", 50)).path.read_bytes() == expected


def area_crop(image):
    height, width = image.shape[:2]
    scaled = cv2.resize(image, (18 * width // height, 18), interpolation=cv2.INTER_AREA)
    left = (scaled.shape[1] - 16) // 2
    return scaled[1:17, left : left + 16]


def pytorch_crop(image):
    scaled = np.asarray(Image.fromarray(image).resize((24, 18), Image.BILINEAR))
    return scaled[1:17, 4:20]


@pytest.mark.parametrize(
    ("entry", "prepare"),
    [
        (
            {"mean_value": [10, 20, 30], "std_value": [50, 60, 70]},
            lambda bgr: (
                (cv2.resize(bgr, (16, 16), interpolation=cv2.INTER_AREA) - [10, 20, 30])
                / [50, 60, 70]
            ),
        ),
        (
            {"preprocess_file": "IMAGENET", "color_format": "rgb"},
            lambda bgr: area_crop(bgr)[..., ::-1],
        ),
        (
            {"preprocess_file": "PT_IMAGENET"},
            lambda bgr: (
                (pytorch_crop(bgr)[..., ::-1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
            ),
        ),
    ],
)
def test_images_are_prepared_as_documented(project, cnn, tmp_path, entry, prepare):
    result = project(
        "--samples",
        8,
        entry={"data_list_path": "data/png.txt", **entry},
        quantization={"finetune_level": 0},
    )
    images = [prepare(cv2.imread(str(tmp_path / f"data/{i}.png"))) for i in range(8)]
    samples = [{"image": np.float32(image.transpose(2, 0, 1)[None])} for image in images]
    logits = oracle.run(cnn.model, samples)["logits"]
    extremes = result.analysis["outputs"][0]["reference_range"]
    assert extremes == pytest.approx([logits.min(), logits.max()], rel=1e-4)


def test_a_python_function_prepares_the_inputs(project, tmp_path):
    (tmp_path / "helper.py").write_text("FACTOR = 1\n")
    (tmp_path / "pre.py").write_text(
        "import numpy as np\nfrom helper import FACTOR\n"
        "def load(paths, settings):\n"
        "    print('chatter')\n"
        "    assert settings['input_shape'] == [1, 3, 16, 16]\n"
        "    batch = np.concatenate([np.load(p) for p in paths])\n"
        "    return batch * FACTOR * settings['std_value'][0]\n"
        "def fail(paths, settings):\n"
        "    raise ValueError('no good')\n"
    )
    expected = project().path.read_bytes()

    def run(function, *flags, listed="data/npy.txt"):
        entry = {"data_list_path": listed, "std_value": [1], "preprocess_file": function}
        calibration = {"calibration_batch_size": 5, "input_parameters": [entry]}
        return project("--python", sys.executable, *flags, calibration=calibration)

    assert run("pre.py:load").path.read_bytes() == expected
    assert run("pre.py:load", "--data", "data/npy.txt", listed="no").path.read_bytes() == expected
    assert "ValueError: no good" in run("pre.py:fail")
    assert "has no function 'laod'" in run("pre.py:laod")
    assert "no such file" in run("absent.py:load")


def test_regions_and_truncation(project, cnn):
    region = {"input_names": ["stem"], "output_names": ["spread"], "precision_level": 3}
    local = {"input_names": ["mixed"], "output_names": ["left"], "calibration_type": "percentile"}
    settings = {"custom_setting": [region, local | {"max_percentile": 0.99}], "finetune_level": 0}
    result = project(quantization=settings | {"truncate_var_names": ["sum", "right"]})
    encoded = [name for name in models.constants(cnn.model) if result.is_encoded(name)]
    assert encoded == ["stem_w", "stem_b", "mixed_w", "mixed_b", "left_w", "right_w"]
    assert not result.is_encoded("gate")
    left = oracle.run(cnn.model, cnn.samples, ["left"])["left"]
    assert result.reach("left") == pytest.approx(np.quantile(left, [0.01, 0.99]), rel=0.03)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quantization": {"precison_level": 1}}, "nearest is 'precision_level'"),
        ({"quantization": {"precision_level": "1"}}, "the text '1' is not a whole number"),
        ({"quantization": {"ignore_op_names": ["lft_node"]}}, "nearest is 'left_node'"),
        ({"quantization": {"ignore_op_types": ["Sofmax"]}}, "nearest is 'Softmax'"),
        (
            {
                "quantization": {
                    "custom_setting": [{"input_names": ["sum"], "output_names": ["stem"]}]
                }
            },
            "no node lies between",
        ),
        ({"model": {"precision_level": 1}}, "Move it into quantization_parameters"),
        ({"entry": {"data_list": "x"}}, "input_parameters[0].data_list: there is no such key"),
        ({"entry": {"input_name": "imag"}}, "nearest is 'image'"),
        ({"entry": {"data_list_path": "absent.txt"}}, "there is no file absent.txt"),
        ({"entry": {"preprocess_file": "PT_IMAGNET"}}, "nearest preset is 'PT_IMAGENET'"),
        ({"calibration": {"calibration_type": "kld"}}, "nearest is 'kl'"),
        ({"calibration": {"calibration_step": 10}}, "static quantization needs data"),
        ({"calibration": {"input_parameters": [{}, {}]}}, "2 items for the model's 1 input"),
    ],
)
def test_mistakes_are_named(project, tmp_path, settings, message):
    assert message in project(**settings)
    assert not (tmp_path / "cnn.q.onnx").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"model_parameters": {,}}', "line 1, column 23"),
        ('{"model_parameters": {}, "model_parameters": {}}', "given twice"),
        ("[]", "not a JSON object"),
    ],
)
def test_broken_json(quantize_refusal, tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    assert message in quantize_refusal("-c", tmp_path / "config.json")


def test_xslims_flags_and_names(quantscope, cnn, tmp_path):
    source = models.save(cnn.model, tmp_path / "cnn.onnx")

    def run(folder, name, *flags):
        done = quantscope("quantize", "-i", source, "-o", folder, "--json", *flags)
        return Quantized(folder / name, done.stdout)

    result = run(
        tmp_path / "out", "cnn.onnx", "--dynq", "--ignore_op_names", "left_node, stem_node"
    )
    assert [result.is_encoded(f"{name}_w") for name in ("stem", "left", "right")] == [0, 0, 1]
    assert "only simplified" in run(tmp_path, "cnn.q.onnx").warnings
    assert source.read_bytes() == cnn.model.SerializeToString()


def test_the_graphwise_report(quantscope, cnn, tmp_path):
    twin = cnn.quantize("graphwise", calibration=1)
    quantscope("compare", cnn.path, twin, *cnn.data, "-o", tmp_path)
    lines = quantscope("report", tmp_path, "--format", "xslim").stdout.splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    assert header == ["", "Op", "Var", "SNR", "MSE", "Cosine", "Q.MinMax", "F.MinMax", "F.Hist"]
    by_name = {row[2]: dict(zip(header, row, strict=True)) for row in rows}
    assert by_name["mixed_w[Constant]"]["Op"] == "mixed_node[Conv]"

    def plain(cell):
        return float(cell.removeprefix('<font color="red">').removesuffix("</font>"))

    noise = [plain(row[3]) for row in rows if "[Constant]" not in row[2]]
    assert noise == sorted(noise, reverse=True)
    assert all(("red" in row[3]) == (plain(row[3]) > 0.1) for row in rows)
    assert any("red" in row[3] for row in rows)

    reference = oracle.run(cnn.model, cnn.samples, ["mixed"])["mixed"]
    model = onnx.load(twin)
    tap = oracle.dequantized_name(model, "mixed")
    expected = oracle.figures(reference, oracle.run(model, cnn.samples, [tap])[tap])
    row = by_name["mixed"]
    for column, key in [("SNR", "noise_to_signal"), ("MSE", "mse"), ("Cosine", "cosine")]:
        assert plain(row[column]) == pytest.approx(expected[key], abs=1e-4)
    assert row["F.MinMax"] == f"{reference.min():.3f}, {reference.max():.3f}"
    counts = np.array(row["F.Hist"].split(","), int)
    assert counts.sum() == reference.size
    assert np.abs(counts - np.histogram(reference, 32)[0]).sum() < 0.01 * reference.size


@pytest.mark.parametrize("mode", ["int8", "dynq", "fp16"])
@pytest.mark.parametrize("bench", ["cnn", "encoder"])
def test_a_new_project_runs_as_written(quantscope, request, tmp_path, bench, mode):
    folder = tmp_path / "it's here"
    path = request.getfixturevalue(bench).path
    flags = ["--normalize", "unit"] if (bench, mode) == ("cnn", "int8") else []
    assert quantscope("init", path, "-o", folder, "--mode", mode, *flags).returncode == 0
    done = subprocess.run([sys.executable, folder / "demo.py"], capture_output=True, text=True)
    if mode == "int8":
        assert "--random-inputs" in done.stderr
        trial = [folder / "demo.sh", "--random-inputs"]
        done = subprocess.run(trial, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ("lists no files yet" in " ".join(done.stdout.split())) == (mode == "int8")
    assert (folder / "output/float.q.onnx").exists()
    levels = json.loads((folder / "xslim_config.json").read_text())["quantization_parameters"]
    assert (
        levels["precision_level"] == {"int8": int(bench == "encoder"), "dynq": 3, "fp16": 4}[mode]
    )


def test_init_fills_lists_and_keeps_them(quantscope, project, tmp_path):
    for array in tmp_path.glob("data/*.npy"):
        array.unlink()
    arguments = "init", "cnn.onnx", "-o", "new", "--normalize", "signed"
    assert quantscope(*arguments, "--data", "data", cwd=tmp_path).returncode == 0
    assert "not empty" in quantscope(*arguments, cwd=tmp_path).stderr
    assert quantscope(*arguments, "--force", cwd=tmp_path).returncode == 0
    done = subprocess.run([tmp_path / "new/demo.sh", "--json"], capture_output=True, check=True)
    assert "24 images" in " ".join(json.loads(done.stdout)["provenance"]["notes"])
    assert "mean 127.5,127.5,127.5" in " ".join(json.loads(done.stdout)["provenance"]["notes"])
    assert "unknown-normalization" not in [gap["kind"] for gap in json.loads(done.stdout)["gaps"]]


def test_init_takes_the_normalization_from_a_flag_or_from_evidence(quantscope, cnn, tmp_path):
    models.save(cnn.model, tmp_path / "cnn.onnx")

    def init(*flags):
        done = quantscope("init", "cnn.onnx", "-o", "new", "--force", *flags, cwd=tmp_path)
        if done.returncode != 0:
            return done.stderr
        config = json.loads((tmp_path / "new/xslim_config.json").read_text())
        entry = config["calibration_parameters"]["input_parameters"][0]
        return entry["mean_value"], entry["std_value"], entry.get("preprocess_file")

    assert "Add --normalize imagenet|unit|signed|none" in init()
    assert "no such normalization" in init("--normalize", "torch")
    assert "reads no images" in init("--normalize", "unit", "--mode", "fp16")
    assert not (tmp_path / "new/xslim_config.json").exists()
    assert init("--normalize", "unit") == ([0] * 3, [255] * 3, None)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"image_mean": 0.5, "image_std": 0.5, "crop_pct": 0.875}'
    )
    assert init() == ([127.5] * 3, [127.5] * 3, "PT_IMAGENET")
    assert init("--normalize", "signed") == init()


@pytest.mark.parametrize("mode", ["int8", "fp16"])
def test_init_keeps_a_number_for_an_input(quantscope, test_data, tmp_path, mode):
    model = test_data / "corpus/float/silero_vad.onnx"
    arguments = "init", model, "-o", tmp_path / "new", "--mode", mode
    assert "--data sr=" in quantscope(*arguments).stderr
    assert quantscope(*arguments, "--data", "sr=16000").returncode == 0
    assert np.load(tmp_path / "new/calib_data/sr.npy") == 16000
    # The model runs with that number. Its layers all lie inside an If.
    trial = [tmp_path / "new/demo.sh", "--random-inputs"]
    assert "nothing was quantized" in subprocess.run(trial, capture_output=True, text=True).stderr


def test_init_refuses_a_quantized_model(quantscope, cnn, tmp_path):
    done = quantscope("init", cnn.quantize("for_init"), "-o", tmp_path / "new")
    assert "quantized already" in done.stderr
