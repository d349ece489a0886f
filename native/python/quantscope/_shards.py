"""Spreads a command's samples over an executor, as `--shard` does over a job scheduler."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Executor, as_completed
from pathlib import Path

from ._errors import InputError
from ._flags import flag_words
from ._inputs import Scratch
from ._run import Metric, Progress, run

#: Flags that concern the whole result, and that a shard refuses.
RESULT_FLAGS = frozenset("output fail_if baseline tolerance detail redact write_encodings".split())
#: Flags that concern the machine, and that `merge` needs as well.
HOST_FLAGS = frozenset(
    "threads memory custom_ops runtime provider provider_library provider_option device".split()
)


def _run_shard(words: Sequence[str], shard: str, metric: Metric | None, folder: Path) -> bytes:
    """It leaves nothing behind, so an executor may run it again on another worker."""

    def stop_if_abandoned(*_: object) -> None:
        if not folder.exists():
            raise CancelledError

    # No executor can stop a call that is under way. But a caller that has given up removes its
    # folder, which the workers on its machine can see.
    progress = stop_if_abandoned if folder.exists() else None
    with Scratch() as scratch:
        path = scratch.path / "shard.qshard"
        run([*words, f"--shard={shard}", f"--output={path}"], metric, progress)
        return path.read_bytes()


def _anchored(value: object) -> object:
    """A worker may have another current folder."""
    if isinstance(value, list | tuple):
        return [_anchored(each) for each in value]
    if not isinstance(value, str | os.PathLike):
        return value
    if os.path.lexists(value):
        return Path(value).absolute()
    name, equals, path = os.fspath(value).partition("=")
    return f"{name}={Path(path).absolute()}" if equals and os.path.lexists(path) else value


def run_shards(
    command: str,
    models: Sequence[str],
    flags: Mapping[str, object],
    executor: Executor | None,
    shards: int | None,
    metric: Metric | None,
    progress: Progress | None,
    folder: Path,
) -> None:
    """Fills a new `folder` for `merge`."""
    if executor is None or shards is None or shards < 1:
        raise InputError("executor, shards: each needs the other. Give both, and 1 shard or more.")
    paths = "data labels aipp target config passes custom_ops runtime provider_library".split()
    own = {
        name: _anchored(value) if name in paths else value
        for name, value in flags.items()
        if name not in RESULT_FLAGS
    }
    words = [command, *(str(_anchored(model)) for model in models), *flag_words(own)]
    folder.mkdir()
    futures = [
        executor.submit(_run_shard, words, f"{number}/{shards}", metric, folder)
        for number in range(1, shards + 1)
    ]
    try:
        for done, future in enumerate(as_completed(futures), start=1):
            (folder / f"{done}.qshard").write_bytes(future.result())
            if progress:
                progress("Running shards", done, shards)
    finally:
        for future in futures:
            future.cancel()
