"""Without flags, the images' normalization comes from evidence, and is never assumed."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

import device
import models
import oracle

IMAGENET = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])
LEVELS = {"none": (0, 1), "unit": (0, 255), "signed": (127.5, 127.5), "imagenet": IMAGENET}


class Project:
    """A classifier that was trained on -1..1, and 100 photos."""

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        self.folder, self.photos = folder, folder / "photos"
        colours = rng.uniform(0, 255, (100, 1, 1, 3))
        self.pixels = np.uint8((colours + rng.normal(size=(100, 16, 16, 3)) * 30).clip(0, 255))
        self.photos.mkdir()
        for index, image in enumerate(self.pixels):
            Image.fromarray(image).save(self.photos / f"{index:03}.png")
        self.data = "--data", self.photos
        self.weights = {
            "w": rng.normal(size=(8, 3, 3, 3)) / 5,
            "b": rng.normal(size=8) / 2,
            "head": rng.normal(size=(8, 5)),
        }
        self.float = self.save("float")

    def save(self, name, prologue="x = Identity(image)", kind="float", metadata=None, **constants):
        model = models.parse(
            f"""g ({kind}[1, 3, 16, 16] image) => (float[1, 5] logits) {{ {prologue}
                a = Conv(x, w, b) r = Relu(a) p = GlobalAveragePool(r) f = Flatten(p)
                logits = MatMul(f, head) }}""",
            **self.weights,
            **constants,
        )
        onnx.helper.set_model_props(model, metadata or {})
        return models.save(model, self.folder / f"{name}.onnx")

    def samples(self, mean, std):
        planes = ((self.pixels - np.float64(mean)) / std).transpose(0, 3, 1, 2)
        return [{"image": np.float32(each[None])} for each in planes]

    def twin(self, name, **options):
        path = self.folder / f"{name}.onnx"
        return models.quantize(
            self.float, path, self.samples(*LEVELS[name]), per_channel=True, **options
        )

    def logits(self, mean, std, model=None):
        return oracle.run(onnx.load(model or self.float), self.samples(mean, std))["logits"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def assert_fed(analysis, expected, source=None):
    seen = analysis["outputs"][0]["reference_range"]
    assert seen == pytest.approx([expected.min(), expected.max()], rel=1e-4)
    assert source is None or source in analysis["verdict"]["summary"].splitlines()[-1]


def verdict(analysis):
    return analysis["verdict"]["status"], [gap["kind"] for gap in analysis["gaps"]]


@pytest.mark.parametrize("name", LEVELS)
def test_the_named_normalizations(compare, project, name):
    analysis = compare(project.float, project.float, *project.data, "--normalize", name)
    assert_fed(analysis, project.logits(*LEVELS[name]))
    assert analysis["provenance"]["normalization"] == ""


def test_flags_that_cannot_hold_are_refused(refusal, project, cnn):
    pair = project.float, project.float, *project.data
    assert "Use imagenet, unit, signed or none" in refusal(*pair, "--normalize", "torch")
    assert "--std 255 overrides it" in refusal(*pair, "--normalize", "signed", "--std", 255)
    assert "holds no images" in refusal(cnn.path, cnn.path, *cnn.data, "--normalize", "unit")


def test_without_evidence_no_model_is_written(quantscope, quantize_refusal, project, tmp_path):
    assert "--normalize imagenet|unit|signed|none" in quantize_refusal(project.float, *project.data)
    result = quantscope("tune", project.float, *project.data, "-o", tmp_path / "tuned.onnx")
    assert (result.returncode, "--normalize" in result.stderr) == (2, True)
    assert not (tmp_path / "tuned.onnx").exists()


def test_a_mean_for_the_unit_scale_writes_no_model(quantize_refusal, project):
    flags = "--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"
    assert "Multiply --mean and --std by 255" in quantize_refusal(
        project.float, *project.data, *flags
    )


def test_without_evidence_nothing_is_fine(compare, quantize, project):
    dynamic = quantize(project.float, "--precision-level", 3).path
    pair = project.float, dynamic, *project.data
    assert verdict(compare(*pair)) == ("inconclusive", ["unknown-normalization"])
    assert verdict(compare(*pair, "--normalize", "signed")) == ("fine", [])


@pytest.mark.parametrize("name", ["unit", "signed", "imagenet"])
def test_from_the_input_encoding(compare, project, name):
    analysis = compare(project.float, project.twin(name), *project.data, "--no-diagnosis")
    assert_fed(analysis, project.logits(*LEVELS[name]), f"--normalize {name}), from the quantized")


def test_a_symmetric_encoding_does_not_tell_unit_from_signed(compare, project):
    twin = project.twin("unit", extra_options={"ActivationSymmetric": True})
    assert verdict(compare(project.float, twin, *project.data))[1] == ["unknown-normalization"]


def test_an_encoding_that_the_float_model_contradicts_is_no_evidence(quantscope, compare, project):
    pair = project.float, project.twin("none"), *project.data
    analysis = compare(*pair, "--no-diagnosis")
    assert analysis["outputs"][0]["sqnr_db"] > 30
    assert verdict(analysis) == ("inconclusive", ["unknown-normalization"])
    assert quantscope("tune", *pair, "-o", project.folder / "tuned.onnx").returncode == 2


def test_data_that_contradicts_the_encoding(quantscope, compare, project):
    pair = project.float, project.twin("signed"), *project.data
    for name in ("none", "unit", "imagenet"):
        analysis = compare(*pair, "--normalize", name, "--no-diagnosis")
        assert verdict(analysis) == ("inconclusive", ["wrong-inputs"])
    result = quantscope("tune", *pair, "--normalize", "none", "-o", project.folder / "tuned.onnx")
    assert (result.returncode, "was calibrated on values from -1" in result.stderr) == (2, True)


def test_tune_keeps_a_good_model_good(quantscope, project):
    tuned = project.folder / "tuned.onnx"
    flags = "--goal", "sqnr_db>=30", "-o", tuned
    result = quantscope("tune", project.float, project.twin("signed"), *project.data, *flags)
    assert result.returncode == 0, result.stderr
    deployed = (project.logits(*LEVELS["signed"], model) for model in (project.float, tuned))
    assert oracle.figures(*deployed)["sqnr_db"] > 29


def test_from_the_labels_which_also_show_a_wrong_calibration(compare, quantize, project):
    expected = project.logits(*LEVELS["signed"])
    np.save(project.folder / "labels.npy", expected.argmax(-1).ravel())
    data = *project.data, "--labels", project.folder / "labels.npy"
    analysis = compare(project.float, project.twin("none"), *data, "--no-diagnosis")
    assert_fed(analysis, expected, "--normalize signed), from the labels")
    assert verdict(analysis) == ("broken", [])
    made = quantize(project.float, *data).path
    assert oracle.figures(expected, project.logits(*LEVELS["signed"], made))["sqnr_db"] > 30


@pytest.mark.parametrize("flags", [[], ["--no-diagnosis"]])
def test_labels_that_contradict_the_flags(compare, quantize, project, flags):
    np.save(project.folder / "labels.npy", project.logits(*LEVELS["signed"]).argmax(-1).ravel())
    data = *project.data, "--labels", project.folder / "labels.npy", "--normalize", "unit"
    analysis = compare(project.float, project.twin("unit"), *data, *flags)
    assert verdict(analysis) == ("inconclusive", ["wrong-inputs"])
    assert "--mean 127.5 --std 127.5" in analysis["gaps"][0]["next_step"]
    assert verdict(quantize(project.float, *data, *flags).analysis) == verdict(analysis)


def test_the_remedy_names_only_flags_that_were_given(compare, project):
    np.save(project.folder / "labels.npy", project.logits(*LEVELS["signed"]).argmax(-1).ravel())
    (project.folder / "preprocessor_config.json").write_text('{"do_rescale": true}')
    pair = project.float, project.twin("unit"), *project.data
    pair += "--labels", project.folder / "labels.npy"
    for flags, end in ([], ""), (["--normalize", "unit"], ", in place of --normalize unit"):
        analysis = compare(*pair, *flags)
        for text in analysis["gaps"][0]["next_step"], analysis["findings"][0]["remedy"]["summary"]:
            assert text.endswith(f"--mean 127.5 --std 127.5{end}.")


def test_flags_that_contradict_a_config(compare, quantize, project):
    (project.folder / "preprocessor_config.json").write_text(
        '{"image_mean": 0.5, "image_std": 0.5}'
    )
    wrong = *project.data, "--normalize", "unit", "--no-diagnosis"
    made = quantize(project.float, *wrong)
    compared = compare(project.float, made.path, *wrong)
    assert_fed(compared, project.logits(*LEVELS["unit"]))
    for analysis in made.analysis, compared:
        assert verdict(analysis) == ("inconclusive", ["wrong-inputs"])
        assert "preprocessor_config.json says -1 to 1" in analysis["gaps"][0]["reason"]
    right = compare(project.float, project.float, *project.data, "--normalize=signed")
    assert right["warnings"] == []


WHOLE = "s = Div(image, k) x = Sub(s, one)"
BY_COLOUR = """r0, g0, b0 = Split<axis = 1, num_outputs = 3>(image) r1 = Div(r0, k) g1 = Div(g0, k)
    b1 = Div(b0, k) r2 = Sub(r1, one) g2 = Sub(g1, one) b2 = Sub(b1, one)
    x = Concat<axis = 1>(r2, g2, b2)"""


@pytest.mark.parametrize(
    ("prologue", "k", "right", "wrong"),
    [
        (WHOLE, 0.5, "unit", "--normalize imagenet"),
        (WHOLE, 0.5, "unit", "--mean 100 --std 30"),
        (WHOLE, 127.5, "none", "--normalize imagenet"),
        (BY_COLOUR, 0.5, "unit", "--normalize signed"),
    ],
)
def test_flags_that_contradict_the_graph(compare, quantize, project, prologue, k, right, wrong):
    model = project.save("whole", prologue, k=k, one=1.0)
    flags = *project.data, *wrong.split(), "--no-diagnosis"
    made = quantize(model, *flags)
    for analysis in made.analysis, compare(model, made.path, *flags):
        assert verdict(analysis)[0] == "inconclusive"
        assert analysis["gaps"][0]["kind"] == "wrong-inputs"
        assert "the normalization inside the graph" in analysis["gaps"][0]["reason"]
    assert compare(model, model, *project.data, "--normalize", right)["warnings"] == []


def test_normalized_arrays_for_a_graph_that_normalizes(compare, project):
    model = project.save("whole", WHOLE, k=0.5, one=1.0)
    np.save(project.folder / "x.npy", [each["image"] for each in project.samples(*IMAGENET)])
    analysis = compare(model, model, "--data", project.folder / "x.npy")
    assert verdict(analysis) == ("identical", [])
    assert "The arrays give 'image' values from -2.1" in analysis["warnings"][0]


def test_labels_that_tie(compare, quantize, quantize_refusal, project):
    # Without a bias, the top class does not depend on the size of the input.
    project.weights["b"] = np.zeros(8)
    project.pixels[:] = project.pixels // 128 * 255
    for index, image in enumerate(project.pixels):
        Image.fromarray(image).save(project.photos / f"{index:03}.png")
    model = project.save("float")
    np.save(project.folder / "labels.npy", project.logits(*LEVELS["signed"]).argmax(-1).ravel())
    data = *project.data, "--labels", project.folder / "labels.npy", "--samples", 16
    message = quantize_refusal(model, *data)
    assert "the labels were tried" in message
    listed = [name for name in LEVELS if f"--normalize {name}" in message]
    assert listed == ["signed", "imagenet"]
    analysis = compare(model, quantize(model, "--precision-level", 3).path, *data)
    assert verdict(analysis)[0] == "inconclusive"
    assert analysis["gaps"][0]["kind"] == "unknown-normalization"
    assert "(--normalize signed), from the labels" in analysis["provenance"]["normalization"]


def test_from_the_config_of_timm_and_no_other(compare, project):
    config = project.folder / "config.json"
    config.write_text('{"mean": [0.5], "std": [0.5], ')
    analysis = compare(project.float, project.float, *project.data)
    assert_fed(analysis, project.logits(0, 1), "unknown for 'image'")
    config.write_text('{"pretrained_cfg": {"mean": [0.5, 0.4, 0.3], "std": [0.2, 0.2, 0.2]}}')
    analysis = compare(project.float, project.float, *project.data)
    assert_fed(analysis, project.logits([127.5, 102, 76.5], 51), "from config.json")


def test_labels_that_fit_no_normalization_are_no_evidence(quantize_refusal, project, rng):
    np.save(project.folder / "labels.npy", rng.integers(5, size=100))
    flags = *project.data, "--labels", project.folder / "labels.npy"
    assert "--normalize" in quantize_refusal(project.float, *flags)


@pytest.mark.parametrize(
    ("config", "mean", "std"),
    [
        ({"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2] * 3}, [127.5, 102, 76.5], 51),
        ({"do_normalize": False, "do_rescale": True, "image_mean": [0.5] * 3}, 0, 255),
        ({"do_rescale": False, "image_mean": 100, "image_std": 50, "size": None}, 100, 50),
    ],
)
def test_from_a_preprocessor_config(compare, project, config, mean, std):
    (project.folder / "preprocessor_config.json").write_text(json.dumps(config))
    analysis = compare(project.float, project.float, *project.data)
    assert_fed(analysis, project.logits(mean, std), "from preprocessor_config.json")


@pytest.mark.parametrize("text", ["{", "[]", '{"image_mean": [1, 2], "image_std": 1}'])
def test_a_malformed_preprocessor_config_is_named(refusal, compare, project, text):
    (project.folder / "preprocessor_config.json").write_text(text)
    pair = project.float, project.float, *project.data
    assert "preprocessor_config.json" in refusal(*pair)
    assert verdict(compare(*pair, "--normalize", "unit")) == ("identical", [])


@pytest.mark.parametrize(
    ("metadata", "name"),
    [
        ({"Image.NominalPixelRange": "Normalized_1_1"}, "signed"),
        ({"author": "Ultralytics", "task": "classify"}, "unit"),
        ({"mean": "[0.485, 0.456, 0.406]", "std": "[0.229, 0.224, 0.225]"}, "imagenet"),
        ({"input_mean": "127.5", "input_std": "127.5"}, "signed"),
    ],
)
def test_from_the_metadata(compare, project, metadata, name):
    model = project.save("described", metadata=metadata)
    assert_fed(compare(model, model, *project.data), project.logits(*LEVELS[name]), "metadata")


@pytest.mark.parametrize(
    ("prologue", "kind", "constants", "source"),
    [
        ("s = Div(image, k) x = Sub(s, one)", "float", {"k": 127.5}, "inside the graph"),
        ("s = Mul(k, image) x = Sub(s, one)", "float", {"k": 2.0}, "inside the graph"),
        ("c = Cast<to = 1>(image) s = Div(c, k) x = Sub(s, one)", "uint8", {"k": 127.5}, "integer"),
    ],
)
def test_from_the_graph(compare, project, prologue, kind, constants, source):
    model = project.save("whole", prologue, kind, one=1.0, **constants)
    assert_fed(compare(model, model, *project.data), project.logits(*LEVELS["signed"]), source)


def test_a_config_without_a_mean_still_means_pixels_as_stored(quantscope, project):
    config = {
        "model_parameters": {"onnx_model": "float.onnx", "working_dir": "out"},
        "quantscope_parameters": {"data": ["photos"]},
    }
    (project.folder / "config.json").write_text(json.dumps(config))
    result = quantscope("quantize", "-c", "config.json", "--json", cwd=project.folder)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["layers"][0]["accumulated"]["reference_range"] == [0, 255]


def test_arrays_that_saturate_the_first_clamp(compare, bench, rng):
    model = models.parse(
        "g (float[1, 3, 8, 8] x) => (float[] y) { a = Conv(x, w) y = Clip(a, low, high) }",
        w=rng.normal(size=(16, 3, 3, 3)) / 5,
        low=0.0,
        high=6.0,
    )
    raw = bench(model, rng.uniform(0, 255, (20, 1, 3, 8, 8)))
    analysis = compare(raw.path, raw.quantize("int8"), *raw.data, "--no-diagnosis")
    assert verdict(analysis) == ("inconclusive", ["wrong-inputs"])
    assert "beyond its clamp at 6" in analysis["gaps"][0]["reason"]


@pytest.mark.parametrize("name", LEVELS)
@pytest.mark.parametrize("has_input", [True, False])
def test_from_a_dump(compare, project, name, has_input):
    sample = project.samples(*LEVELS[name])[0]
    tensors = oracle.run(onnx.load(project.float), [sample], ["r", "p", "logits"])
    tensors = {key: each[0] for key, each in tensors.items()} | (sample if has_input else {})
    dump = device.write(project.folder / "dump", tensors)
    analysis = compare(project.float, dump, "--data", project.photos / "000.png")
    assert_fed(analysis, tensors["logits"], f"{name}), from the dump's values")
    assert (analysis["gaps"], analysis["faulty_layers"]) == ([], 0)


def test_class_folders_must_be_as_many_as_the_classes(refusal, project):
    for index, photo in enumerate(sorted(project.photos.iterdir())):
        (project.photos / ("cat", "dog")[index % 2]).mkdir(exist_ok=True)
        photo.rename(project.photos / ("cat", "dog")[index % 2] / photo.name)
    flags = *project.data, "--labels", project.photos, "--normalize", "signed"
    assert "2 class folders, but the model has 5" in refusal(project.float, project.float, *flags)


@pytest.mark.parametrize("name", ["unit", "imagenet"])
def test_a_model_for_stored_pixels_doubts_a_small_encoding(compare, project, name):
    weights = project.weights["w"] / 127.5
    project.weights |= {"w": weights, "b": project.weights["b"] - 127.5 * weights.sum((1, 2, 3))}
    # As YOLOX does, it slices its input before anything is quantized.
    project.float = project.save(
        "raw", "x = Slice(image, start, end, axis)", start=[0], end=[8], axis=[3]
    )
    pair = project.float, project.twin(name), *project.data, "--no-diagnosis"
    assert "255 times too small" in compare(*pair)["gaps"][0]["reason"]
    right = compare(project.float, project.twin("none"), *pair[2:])
    assert_fed(right, project.logits(0, 1), "--normalize none")
    assert "unknown-normalization" not in verdict(right)[1]
