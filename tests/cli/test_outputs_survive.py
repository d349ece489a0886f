"""A full disk, a kill or Ctrl-C leaves no half-written output, and destroys no earlier one."""

import resource
import signal
import subprocess

import pytest

import stopping
from conftest import CLI


def content_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def nearly_full():
    """To a program, a limit on the size of files is a disk with that much room."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))


COMMANDS = {
    "compare": "compare {model} {model} -o out",
    "shard": "compare {model} {model} --shard 1/2 -o out",
    "quantize": "quantize {model} --data {data} -o out/q.onnx",
    "tune": "tune {model} --data {data} --goal sqnr_db>=10 -o out/t.onnx",
    "transform": "transform {model} --pass simplify -o out/t.onnx",
    "inspect": "inspect {model} -o out",
    "dump": "dump {model} -o out/dump",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk(quantscope, cnn, tmp_path, command):
    words = COMMANDS[command].format(model=cnn.path, data=cnn.data[1]).split()

    def fails_and_changes_nothing():
        before = content_of(tmp_path)
        result = quantscope(*words, cwd=tmp_path, preexec_fn=nearly_full)
        assert (result.returncode, "cannot be written" in result.stderr) == (2, True), result.stderr
        assert content_of(tmp_path) == before

    fails_and_changes_nothing()
    assert quantscope(*words, cwd=tmp_path).returncode == 0
    if command != "dump":  # which replaces nothing anyway
        fails_and_changes_nothing()


def stop(words, stage, how):
    assert stopping.stop([CLI, *words], stage, how)[0] in (-how, 130)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_comparison_leaves_the_last_one(compare, cnn, tmp_path, how):
    compare(cnn.path, cnn.path, "-o", tmp_path)
    before = content_of(tmp_path)
    stop(["compare", cnn.path, cnn.path, "--samples", 10**7, "-o", tmp_path], "Comparing:", how)
    assert content_of(tmp_path) == before


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_dump_shows_no_file_and_blocks_no_later_one(
    quantscope, cnn, tmp_path, how, exists
):
    folder = tmp_path / "dump"
    if exists:
        folder.mkdir()
    stop(["dump", cnn.path, "--samples", 100_000, "-o", folder], "Writing:", how)
    visible = [
        path for path in content_of(tmp_path) if "/." not in str(path.relative_to(tmp_path.parent))
    ]
    assert (visible, folder.exists()) == ([], exists)
    if how == signal.SIGINT:
        assert content_of(tmp_path) == {}
    assert quantscope("dump", cnn.path, "-o", folder).returncode == 0
    assert list(tmp_path.rglob(".*")) == []
    assert list(folder.rglob("*.npy")) != []


def test_only_the_drafts_of_dead_runs_are_cleared_away(compare, cnn, tmp_path):
    with subprocess.Popen(["true"]) as dead:
        pass
    names = f".report.md.{dead.pid}.part", ".report.md.1.part", ".report.md.mine.part"
    for name in names:
        (tmp_path / name).touch()
    compare(cnn.path, cnn.path, "-o", tmp_path)
    assert {path.name for path in tmp_path.glob(".*")} == set(names[1:])
