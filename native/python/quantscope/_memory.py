"""Protos and arrays as files that the native module reads from memory.

A job reads its samples several times, on several threads, and accepts and refuses the same
whether they are in memory or on disk. So they reach it in their usual formats, under `<memory>`.
"""

import bisect
import functools
import tempfile
import threading
import weakref
from collections.abc import Callable
from itertools import accumulate

FOLDER = "<memory>"
#: Copies beyond this size go to a nameless temporary file, so that a reader may be of any length.
MOST_COPIED_BYTES = 256 << 20


class LazyPart:
    """Bytes that are fetched when they are read."""

    def __init__(self, size: int, read: Callable[[int, int], bytes]) -> None:
        self._size, self._read = size, read

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        return self._read(*span.indices(self._size)[:2])


type Part = bytes | memoryview | LazyPart


class _Copies:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MOST_COPIED_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, parts: tuple[Part, ...]) -> LazyPart:
        offset = self._file.seek(0, 2)
        size = sum(self._file.write(part[:]) for part in parts)
        return LazyPart(size, functools.partial(self._read, offset))

    def _read(self, offset: int, start: int, stop: int) -> bytes:
        with self._lock:
            self._file.seek(offset + start)
            return self._file.read(stop - start)


class Memory:
    """Files by path. Each is a sequence of parts, so that a header and an array need no copy."""

    def __init__(self, contents: dict[str, bytes] | None = None) -> None:
        self._parts: dict[str, tuple[Part, ...]] = {}
        self._starts: dict[str, list[int]] = {}  # of each part, and then the file's size
        self._copies: _Copies | None = None
        for path, content in (contents or {}).items():
            self.add(path.removeprefix(f"{FOLDER}/"), content)

    def add(self, name: str, *parts: Part, copy: bool = False) -> str:
        """Returns its path. `copy` is for parts that may be overwritten, or be too many to hold."""
        if copy:
            self._copies = self._copies or _Copies()
            parts = (self._copies.add(parts),)
        path = f"{FOLDER}/{name}"
        self._parts[path] = parts
        self._starts[path] = list(accumulate(map(len, parts), initial=0))
        return path

    def extension(self) -> Memory:
        """The same files, to which more can be added without changing this object."""
        other = Memory()
        other._parts, other._starts = dict(self._parts), dict(self._starts)
        return other

    def sizes(self) -> dict[str, int]:
        return {path: starts[-1] for path, starts in self._starts.items()}

    def read(self, path: str, offset: int, count: int) -> bytes:
        parts, starts, end = self._parts[path], self._starts[path], offset + count
        first, last = bisect.bisect_right(starts, offset) - 1, bisect.bisect_left(starts, end)
        return b"".join(
            parts[index][max(offset - starts[index], 0) : end - starts[index]]
            for index in range(first, min(last, len(parts)))
        )

    def __reduce__(self) -> tuple[object, ...]:
        """For a worker in another process."""
        return Memory, ({path: self.read(path, 0, size) for path, size in self.sizes().items()},)
