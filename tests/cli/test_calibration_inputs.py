"""What calibrates needs real samples for every input, or `--random-inputs`."""

import numpy as np
import pytest

import models


@pytest.fixture
def pair(tmp_path, rng):
    """A model with two inputs, its twin, and a --data flag for each input."""
    model = models.parse(
        """pair (float[1, 4, 16] a, float[1, 4, 16] b) => (float[1, 4, 16] y) {
            left = MatMul(a, w) right = MatMul(b, v) y = Add(left, right)
        }""",
        w=rng.normal(size=(16, 16)),
        v=rng.normal(size=(16, 16)),
    )
    batches = {name: np.float32(rng.normal(size=(16, 1, 4, 16))) for name in "ab"}
    for name, batch in batches.items():
        np.save(tmp_path / f"{name}.npy", batch)
    source = models.save(model, tmp_path / "float.onnx")
    samples = [{name: batch[i] for name, batch in batches.items()} for i in range(16)]
    twin = models.quantize(source, tmp_path / "twin.onnx", samples)
    return {"float": source, "twin": twin} | {n: f"--data={n}={tmp_path}/{n}.npy" for n in "ab"}


CALIBRATING = {
    "no data": ("quantize {float} -o out/m.onnx", "'a', 'b'"),
    "one input": ("quantize {float} {a} -o out/m.onnx", "'b'"),
    "constants": ("quantize {float} --data a=0 --data b=1 -o out/m.onnx", "constant values"),
    "shard": ("quantize {float} {a} --shard 1/2 -o out", "'b'"),
    "remedy": ("quantize {float} {a} --amend {twin} --remedy ranges -o out/m.onnx", "'b'"),
    "tune": ("tune {float} {twin} {a} --goal sqnr_db>=20 -o out/m.onnx", "'b'"),
    "audit": ("audit {twin} {a} --target dpu --fix out/m.onnx", "'b'"),
    "audit without data": ("audit {twin} --samples 16 --target dpu --fix out/m.onnx", "'a', 'b'"),
}


@pytest.mark.parametrize("name", CALIBRATING)
def test_random_values_are_refused_unless_allowed(quantscope, pair, tmp_path, name):
    command, lacking = CALIBRATING[name]
    words = command.format(**pair).split()
    done = quantscope(*words, cwd=tmp_path)
    assert done.returncode == 2
    assert lacking in done.stderr
    assert "--random-inputs" in done.stderr
    assert not (tmp_path / "out").exists()

    done = quantscope(*words, "--random-inputs", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert list((tmp_path / "out").iterdir())


def test_a_new_project_is_refused_until_its_lists_are_filled(
    quantscope, quantize_refusal, quantize, pair, tmp_path
):
    assert quantscope("init", pair["float"], "-o", tmp_path / "project").returncode == 0
    config = tmp_path / "project/xslim_config.json"
    assert "--random-inputs" in quantize_refusal("-c", config)
    assert "only a trial" in quantize("-c", config, "--random-inputs").warnings


@pytest.mark.parametrize(
    "flags", ["--dynq", "--fp16", "--amend {twin} --remedy 16-bit", "{a} --data b=0"]
)
def test_what_calibrates_on_no_random_values_needs_no_flag(quantize, pair, flags):
    words = pair["float"], *flags.format(**pair).split()
    assert "--random-inputs has no effect" not in quantize(*words).warnings
    assert "--random-inputs has no effect" in quantize(*words, "--random-inputs").warnings


@pytest.mark.parametrize("mode", [[], ["--dynq"], ["--fp16"]])
def test_a_result_that_is_all_float_is_an_error(quantize_refusal, pair, mode):
    kept = "--keep-float", "MatMul", "--keep-float", "Add"
    message = quantize_refusal(pair["float"], pair["a"], pair["b"], *kept, *mode)
    assert "nothing was quantized" in message
    assert "Keep fewer layers in float" in message


def test_dynamic_quantization_goes_on_without_usable_inputs(quantize, tmp_path, rng):
    model = models.parse(
        """g (float[4, 16] x, int64[2] shape) => (float[?, ?] y) {
            product = MatMul(x, w) y = Reshape(product, shape)
        }""",
        w=rng.normal(size=(16, 16)),
    )
    result = quantize(models.save(model, tmp_path / "float.onnx"), "--dynq")
    assert result.analysis["verdict"]["status"] == "unmeasured"
    assert "random inputs do not do" in result.warnings


def test_tunes_config_remembers_that_random_inputs_are_allowed(
    quantscope, quantize, pair, tmp_path
):
    flags = pair["a"], "--random-inputs", "--goal", "sqnr_db>=20", "-o", tmp_path / "t.onnx"
    assert quantscope("tune", pair["float"], *flags).returncode == 0
    assert "only a trial" in quantize("-c", tmp_path / "t_config.json").warnings
