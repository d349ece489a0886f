"""Solves and installs conda-forge packages. Runs in a process of its own, with py-rattler.

usage: conda.py lock SPECS CACHE      prints the solved set, one `name ==version build` a line
       conda.py install LOCK CACHE PREFIX
"""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, RepoDataRecord, VirtualPackage, install, solve


async def solved(specs: Path, cache: Path) -> list[RepoDataRecord]:
    lines = [line for line in specs.read_text().splitlines() if line and line[0] != "#"]
    records: list[RepoDataRecord] = await solve(
        ["conda-forge"],
        lines,
        gateway=Gateway(cache_dir=cache / "repodata"),
        virtual_packages=VirtualPackage.detect(),
    )
    return records


async def main(action: str, specs: Path, cache: Path, prefix: Path | None = None) -> None:
    records = await solved(specs, cache)
    if prefix and action == "install":
        await install(records, prefix, cache_dir=cache / "packages", show_progress=False)
    else:
        print("\n".join(sorted(f"{r.name.normalized} =={r.version} {r.build}" for r in records)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], *map(Path, sys.argv[2:])))
    sys.stdout.flush()
    os._exit(0)  # rattler's threads can abort the interpreter while it shuts down
