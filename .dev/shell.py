"""What every step shares: the folders, announcing a step, and running a program."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PINS = ROOT / ".dev" / "pins"
CLI = BUILD / "bin" / "quantscope"

# Outside the checkout, so that a second clone reuses it.
HOME = Path(
    os.environ.get("QUANTSCOPE_HOME")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "quantscope"
).absolute()


class StepError(Exception):
    """A step failed; the message says which, and what to do."""


def announce(step: str) -> None:
    print(f"==> {step}", file=sys.stderr, flush=True)


def run(
    *command: object,
    env: Mapping[str, str] | None = None,
    quiet: bool = False,
    log: Path | None = None,
    folder: Path = ROOT,
) -> str:
    """Runs a program in `folder`. `quiet` returns its output, and `log` saves it."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        cwd=folder,
        env={**os.environ, "ORT_DISABLE_TELEMETRY": "1", **(env or {})},
        capture_output=quiet or log is not None,
        text=True,
        errors="replace",
        check=False,
    )
    if log:
        log.write_text(result.stdout + result.stderr)
    if result.returncode != 0:
        output = f"\n{result.stdout}{result.stderr}" if quiet else ""
        raise StepError(f"{Path(words[0]).name} exited with {result.returncode}{output}")
    return result.stdout or ""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits until no other `./dev` is writing the folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def path_with(*folders: Path) -> str:
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])


def sources(*patterns: str) -> list[str]:
    """The checkout's files that match, new ones too, as paths from its root."""
    listing = "git ls-files -z --cached --others --exclude-standard --".split()
    paths = run(*listing, *patterns, quiet=True).split("\0")
    return sorted({path for path in paths if (ROOT / path).is_file()})
