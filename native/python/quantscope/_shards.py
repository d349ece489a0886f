"""Spreads a command's samples over an executor, as `--shard` does over a job scheduler."""

from concurrent.futures import CancelledError, Executor, as_completed
from pathlib import Path

from ._errors import InputError
from ._keywords import TABLE, Values, anchored
from ._memory import FOLDER, Memory
from ._run import Metric, Progress, run
from ._scratch import Scratch


def _file_from(
    command: str,
    values: Values,
    memory: Memory,
    name: str,
    metric: Metric | None = None,
    progress: Progress | None = None,
) -> bytes:
    """It leaves nothing behind, so an executor may run it again on another worker."""
    with Scratch() as scratch:
        run(command, {**values, "output": [str(scratch.path / name)]}, memory, metric, progress)
        return (scratch.path / name).read_bytes()


def _run_shard(
    command: str, values: Values, memory: Memory, metric: Metric | None, folder: Path
) -> bytes:
    def stop_if_abandoned(*_: object) -> None:
        if not folder.exists():
            raise CancelledError

    # No executor can stop a call that is under way. But a caller that has given up removes its
    # folder, which the workers on its machine can see.
    progress = stop_if_abandoned if folder.exists() else None
    return _file_from(command, values, memory, "shard.qshard", metric, progress)


def run_shards(
    command: str,
    values: Values,
    memory: Memory,
    executor: Executor | None,
    shards: int | None,
    metric: Metric | None,
    progress: Progress | None,
) -> tuple[Values, Memory]:
    """Returns the options for `merge`, and the files of `memory` together with the shards."""
    if executor is None or shards is None or shards < 1:
        raise InputError("executor, shards: each needs the other. Give both, and 1 shard or more.")
    options = TABLE[command].options
    own = anchored(command, {name: values[name] for name in values if options[name].in_shards})
    with_shards = memory.extension()
    with Scratch() as alive:
        futures = [
            executor.submit(
                _run_shard,
                command,
                {**own, "shard": [f"{number}/{shards}"]},
                memory,
                metric,
                alive.path,
            )
            for number in range(1, shards + 1)
        ]
        try:
            for done, future in enumerate(as_completed(futures), start=1):
                with_shards.add(f"shards/{done}.qshard", future.result(), copy=True)
                if progress:
                    progress("Running shards", done, shards)
        finally:
            for future in futures:
                future.cancel()
    return {"shards": [f"{FOLDER}/shards"]}, with_shards


def merged_statistics(shards: Values, memory: Memory) -> bytes:
    return _file_from("merge", shards, memory, "shards.qstats")
