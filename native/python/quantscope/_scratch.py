import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child inherits the finalizer, and not the folder
        shutil.rmtree(folder, ignore_errors=True)


class Scratch:
    """A temporary folder for results, which lasts until it is closed or no longer referred to."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="quantscope-"))
        self.close = weakref.finalize(self, _remove, self.path, os.getpid())

    def __enter__(self) -> Scratch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        """A copy, which may be in another process, gets a folder of its own."""
        return Scratch, (), {path.name: path.read_bytes() for path in self.path.iterdir()}

    def __setstate__(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self.path / name).write_bytes(content)
