"""The command line: what it prints and writes, and what it refuses."""

import contextlib
import csv
import json
import os
import pty
import re
import resource
import shutil
import subprocess
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest

import models
from conftest import CLI

REPORTS = ["analysis.qscope", "layers.csv", "report.html", "report.md"]


@pytest.fixture(scope="module")
def demo_pair(demo):
    data = "--data", demo / "images", "--labels", demo / "labels.txt"
    return demo / "float.onnx", demo / "quantized.onnx", *data


def test_text_goes_to_stdout_and_progress_to_stderr(quantscope, compare, demo_pair, tmp_path):
    result = quantscope("compare", *demo_pair, cwd=tmp_path)
    analysis = compare(*demo_pair)
    assert result.returncode == 0
    assert result.stdout.lower().startswith(analysis["verdict"]["status"])
    assert analysis["first_divergence"] in result.stdout
    assert "of 200" in result.stderr
    assert list(tmp_path.iterdir()) == []
    assert quantscope("compare", *demo_pair, "--quiet").stderr == ""


@pytest.mark.parametrize(
    "command", "compare quantize tune audit transform init dump inspect merge report page".split()
)
def test_help_has_examples_whose_flags_exist(quantscope, command):
    flags, examples = quantscope(command, "--help").stdout.split("Examples:\n")
    own = [
        line for line in examples.replace("\\\n", "").splitlines() if line.split()[1:2] == [command]
    ]
    used = {word for line in own for word in line.split() if word.startswith("-")}
    assert used
    assert "{false}" not in flags
    assert used <= set(flags.replace(",", " ").replace(".", " ").split())
    assert command in quantscope("--help").stdout


def test_the_version_names_the_runtimes(quantscope):
    ours, runtime = quantscope("--version").stdout.splitlines()
    assert re.fullmatch(r"quantscope \d+\.\d+\.\d+", ours)
    assert runtime == f"ONNX Runtime {onnxruntime.__version__}"


@pytest.mark.parametrize(("value", "has_colour"), [("", True), ("1", False)])
def test_no_color(cnn, value, has_colour):
    screen, terminal = pty.openpty()
    command = [CLI, "compare", cnn.path, cnn.path, "--quiet"]
    with subprocess.Popen(command, stdout=terminal, env={"NO_COLOR": value}):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"identical" in shown.lower()
    assert (b"\x1b[" in shown) == has_colour


def test_the_output_folder(quantscope, demo_pair, tmp_path):
    folder = tmp_path / "new" / "folder"
    for _ in range(2):
        result = quantscope("compare", *demo_pair, "--json", "-o", folder)
        assert result.returncode == 0
        assert sorted(path.name for path in folder.iterdir()) == REPORTS
    analysis = json.loads(result.stdout)
    assert zipfile.ZipFile(folder / "analysis.qscope").testzip() is None
    with (folder / "layers.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert [row["tensor"] for row in rows] == [layer["tensor"] for layer in analysis["layers"]]


@pytest.mark.parametrize(("gate", "status"), [("accuracy_drop>5", 1), ("sqnr_db<-50", 0)])
def test_gates_set_the_exit_status(quantscope, demo_pair, gate, status):
    result = quantscope("compare", *demo_pair, "--json", "--quiet", "--fail-if", gate)
    assert result.returncode == status
    assert json.loads(result.stdout)["samples"] == 200
    assert ("accuracy_drop" in result.stderr) == bool(status)


@pytest.mark.parametrize("link", [shutil.copy, os.link, os.symlink])
def test_an_input_is_never_replaced(quantscope, cnn, tmp_path, link):
    link(cnn.path, tmp_path / "report.md")
    model = tmp_path / "report.md" if link is shutil.copy else cnn.path
    result = quantscope("compare", model, cnn.path, "-o", tmp_path)
    assert result.returncode == 2
    assert "report.md: it is an input" in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [cnn.path.read_bytes()]


def test_a_failed_run_writes_nothing(refusal, cnn, tmp_path):
    refusal(cnn.path, cnn.path, "--data", tmp_path / "missing", "-o", tmp_path / "out")
    assert list(tmp_path.iterdir()) == []
    assert "is not a folder" in refusal(cnn.path, cnn.path, "-o", cnn.path / "out")


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--treads", "2"], "--treads: there is no such flag"),
        (["--threads", "0"], "--threads 0"),
        (["--samples", "many"], "--samples many"),
        (["--memory", "lots"], "--memory lots"),
        (["--fusion", "maybe"], "--fusion"),
        (["--fail-if", "sqnr<20"], "sqnr_db"),
        (["--seed", "1", "--seed", "2"], "--seed"),
        (["--tolerance", "sqnr_db=1"], "requires --baseline"),
        (["--detail"], "--json"),
        (["third.onnx"], "third.onnx"),
    ],
)
def test_bad_usage(refusal, cnn, flags, phrase):
    assert phrase in refusal(cnn.path, cnn.path, *flags)


@pytest.mark.parametrize(
    ("content", "cause", "next_step"),
    [
        (lambda whole: b"", "empty", "again"),
        (lambda whole: b"hello, world\n", "not an ONNX model", ".onnx"),
        (lambda whole: whole[: len(whole) // 2], "truncated", "again"),
        (lambda whole: b"version https://git-lfs.github.com/spec/v1\n", "LFS", "git lfs pull"),
    ],
)
def test_files_that_are_no_models(refusal, cnn, tmp_path, content, cause, next_step):
    (tmp_path / "bad.onnx").write_bytes(content(cnn.path.read_bytes()))
    for pair in ((cnn.path, tmp_path / "bad.onnx"), (tmp_path / "bad.onnx", cnn.path)):
        message = refusal(*pair)
        assert all(phrase in message for phrase in ("bad.onnx", cause, next_step)), message


def test_external_data(compare, refusal, cnn, tmp_path):
    path = tmp_path / "split.onnx"
    onnx.save(models.cnn(), path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert compare(cnn.path, path)["verdict"]["status"] == "identical"
    (tmp_path / "w.bin").unlink()
    assert "w.bin', which is missing. Put that file beside the model" in refusal(cnn.path, path)


@pytest.mark.skipif("QUANTSCOPE_TEST_BUILD" in os.environ, reason="a sanitizer needs more memory")
@pytest.mark.parametrize("command", ["compare {0} {0}", "quantize {0} --random-inputs -o q.onnx"])
def test_the_runtime_running_out_of_memory_says_so(quantscope, tmp_path, command):
    graph = "g (float[1, 64] x) => (float[] y) { wide = Tile(x, times) y = ReduceMax(wide) }"
    model = models.save(models.parse(graph, times=np.array([1 << 23, 1])), tmp_path / "m.onnx")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 29, 1 << 29))

    result = quantscope(*command.format(model).split(), preexec_fn=cap, cwd=tmp_path)
    assert result.returncode == 2
    assert "out of memory. Try a smaller --memory, fewer --threads" in result.stderr


def test_an_unknown_operator(refusal, cnn):
    model = models.cnn()
    model.graph.node[1].op_type = "Squash"
    message = refusal(cnn.path, cnn.save("squash", model))
    assert all(phrase in message for phrase in ("squash.onnx", "Squash", "--custom-ops"))


def test_models_that_do_not_belong_together(refusal, cnn, encoder):
    assert "its input 'ids' is [1, ?], but 'image'" in refusal(cnn.path, encoder.path)
    other = models.parse("g (float[1, 3, 16, 16] image) => (float[] y) { y = Abs(image) }")
    assert "none of its outputs ('y' [1, 3, 16, 16])" in refusal(cnn.path, cnn.save("abs", other))


def test_a_missing_output_is_no_agreement(quantscope, cnn):
    model = models.cnn()
    model.graph.output.add(name="pooled")
    pair = cnn.save("two-outputs", model), cnn.path
    result = quantscope("compare", *pair, "--json", "--fail-if", "sqnr_db<40")
    verdict = json.loads(result.stdout)["verdict"]
    assert (result.returncode, verdict["status"]) == (1, "degraded")
    assert "'pooled' could not be measured" in verdict["summary"]


def test_data_that_holds_nan_or_nothing(compare, refusal, tmp_path):
    model = models.parse("g (float[batch, 2] x) => (float[batch, 2] y) { y = Abs(x) }")
    flags = [models.save(model, tmp_path / "a.onnx")] * 2 + ["--data", tmp_path / "x.npy"]
    np.save(tmp_path / "x.npy", np.float32([[1, 2], [3, np.nan], [np.nan, 4]]))
    assert "NaN in 2 samples, first in 'x.npy[1]'" in compare(*flags)["warnings"][0]
    np.save(tmp_path / "x.npy", np.zeros((0, 2), np.float32))
    assert "x.npy: the array is empty" in refusal(*flags)


def test_a_late_sample_that_the_model_rejects(refusal, encoder, tmp_path):
    ids = np.zeros((9, 1, 4), np.int64)
    ids[[5, 7]] = 50
    np.save(tmp_path / "ids.npy", ids)
    message = refusal(encoder.path, encoder.path, "--data", tmp_path / "ids.npy", "--threads", 4)
    assert "fails on the sample 'ids.npy[5]'" in message
    assert "'ids' is int64 [1, ?]" in message
    assert ".cc" not in message


def test_random_inputs_are_seeded_valid_and_warned_of(compare, encoder):
    twin = encoder.quantize("random")
    first, again, other = (compare(encoder.path, twin, "--seed", seed) for seed in (1, 1, 2))
    assert first == again
    assert first["outputs"] != other["outputs"]
    assert any("random" in warning.lower() for warning in first["warnings"])
