"""Shards on executors give the very result of a single run."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import quantscope as qs
from models import untimed

pytestmark = pytest.mark.filterwarnings("ignore::quantscope.AnalysisWarning")


@pytest.fixture(scope="module")
def twin(cnn):
    return cnn.quantize("for-shards")


def test_threads_compare_and_the_merge_writes_and_gates(cnn, twin, tmp_path):
    steps = []
    with ThreadPoolExecutor(2) as pool:
        flags = {
            "output": tmp_path,
            "fail_if": "sqnr_db<150",
            "progress": lambda *at: steps.append(at),
        }
        merged = qs.compare(cnn.model, twin, iter(cnn.samples), executor=pool, shards=5, **flags)
    assert untimed(merged.to_dict()) == untimed(qs.compare(cnn.model, twin, cnn.samples).to_dict())
    assert not merged.passed
    assert (tmp_path / "report.html").exists()
    assert steps[:5] == [("Running shards", done, 5) for done in range(1, 6)]


def test_processes_in_another_folder_calibrate(cnn, monkeypatch):
    monkeypatch.chdir(cnn.folder)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, spawn, os.chdir, ("/",)) as pool:
        merged = qs.quantize("float.onnx", "samples.npy", executor=pool, shards=3)
    assert merged.model == qs.quantize("float.onnx", "samples.npy").model


def test_processes_get_protos_and_arrays(cnn, twin):
    arguments = cnn.model, twin, cnn.samples
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        merged = qs.compare(*arguments, executor=pool, shards=2, no_diagnosis=True)
    assert merged.to_dict() == qs.compare(*arguments, no_diagnosis=True).to_dict()


def test_encodings_are_written_after_the_merge(cnn, quantize, tmp_path):
    expected, actual = tmp_path / "expected.encodings", tmp_path / "actual.encodings"
    quantize(cnn.path, *cnn.data, "--write-encodings", expected)
    with ThreadPoolExecutor(2) as pool:
        qs.quantize(cnn.path, cnn.data[1], executor=pool, shards=2, write_encodings=actual)
    assert actual.read_text() == expected.read_text()


def test_ctrl_c_stops_the_shards_that_are_under_way(cnn, twin):
    calls = itertools.count()

    def metric(*_):
        if next(calls) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        time.sleep(0.01)
        return 1

    # Not SIGINT, which a shell's background jobs ignore.
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with ThreadPoolExecutor(2) as pool, pytest.raises(KeyboardInterrupt):
        qs.compare(cnn.path, twin, samples=2000, metric=metric, executor=pool, shards=2)
    signal.signal(signal.SIGUSR1, usual)
    assert next(calls) < 1000


def test_a_shards_error_is_the_callers(cnn, twin):
    with ThreadPoolExecutor(2) as pool, pytest.raises(qs.InputError, match=r"missing\.npy"):
        qs.compare(cnn.path, twin, "missing.npy", executor=pool, shards=2)


def test_a_dask_worker_is_killed_in_the_middle_of_its_shard(cnn, twin, tmp_path):
    caller, victim, calls = os.getpid(), tmp_path / "victim", []

    def metric(reference, candidate):
        calls.append(None)
        if os.getpid() != caller and len(calls) == 3:
            with contextlib.suppress(FileExistsError):
                victim.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
        return float(np.exp(-np.abs(reference["logits"] - candidate["logits"]).mean()))

    arguments = cnn.path, twin, cnn.data[1]
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        merged = qs.compare(
            *arguments, metric=metric, executor=client.get_executor(), shards=4, threads=1
        )
    assert victim.exists()
    assert untimed(merged.to_dict()) == untimed(qs.compare(*arguments, metric=metric).to_dict())
