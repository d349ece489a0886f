"""Models as the newest exporters stamp them."""

import numpy as np
import onnx
import onnxruntime
import pytest

import models

NEWEST_OPSET = 28


def stamped(folder, opset):
    model = models.cnn()
    model.ir_version = 14
    next(each for each in model.opset_import if not each.domain).version = opset
    onnx.save(model, folder / "new.onnx")
    return folder / "new.onnx"


@pytest.mark.parametrize("opset", [19, NEWEST_OPSET])
def test_ir_version_14_runs(compare, cnn, tmp_path, opset):
    assert (
        compare(cnn.path, stamped(tmp_path, opset), *cnn.data)["verdict"]["status"] == "identical"
    )


@pytest.mark.parametrize("opset", [19, NEWEST_OPSET])
@pytest.mark.parametrize(
    "command", ["quantize", "quantize --fp16", "quantize --dynq", "transform --pass simplify"]
)
def test_what_is_written_of_it_runs_in_onnx_runtime(quantscope, cnn, tmp_path, opset, command):
    out = tmp_path / "out.onnx"
    result = quantscope(*command.split(), stamped(tmp_path, opset), *cnn.data, "-o", out)
    assert result.returncode == 0, result.stderr
    onnx.checker.check_model(out)
    expected, actual = (
        onnxruntime.InferenceSession(path).run(None, cnn.samples[0])[0] for path in (cnn.path, out)
    )
    assert np.linalg.norm(actual - expected) < 0.1 * np.linalg.norm(expected)


def test_an_opset_that_the_runtime_lacks_is_refused_with_a_way_out(
    quantscope, compare, refusal, quantize_refusal, cnn, tmp_path
):
    new, out = stamped(tmp_path, NEWEST_OPSET + 1), tmp_path / "out.onnx"
    conversion = f"convert_opset_version:target_opset_version={NEWEST_OPSET}"
    assert conversion in refusal(new, new, *cnn.data)
    assert quantscope("transform", new, "--pass", conversion, "-o", out).returncode == 0
    assert compare(cnn.path, out, *cnn.data)["verdict"]["status"] == "identical"
    assert "Give 27 or less" in quantize_refusal(cnn.path, *cnn.data, "--opset", NEWEST_OPSET + 1)


def test_a_provider_is_found_however_the_runtime_spells_it(refusal, cnn):
    """Azure's is the only one in the stock runtime. It takes no node, and opens no connection."""
    assert "took none of the nodes" in refusal(cnn.path, cnn.path, *cnn.data, "--provider", "Azure")
