"""Solves and installs conda-forge packages. Runs in a process of its own, with py-rattler.

usage: conda.py lock SPECS CACHE      prints the solved set, one `name ==version build` a line
       conda.py install LOCK CACHE PREFIX

A first line like `# platform: linux-aarch64` takes another platform's packages.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, Platform, VirtualPackage, install, solve

PLATFORM_MARK = "# platform: "


async def main(action: str, specs: Path, cache: Path, prefix: Path | None = None) -> None:
    lines = specs.read_text().splitlines()
    marks = [line for line in lines[:1] if line.startswith(PLATFORM_MARK)]
    platform = Platform(marks[0].removeprefix(PLATFORM_MARK)) if marks else Platform.current()
    records = await solve(
        ["conda-forge"],
        [line for line in lines if line and line[0] != "#"],
        gateway=Gateway(cache_dir=cache / "repodata"),
        platforms=[platform, Platform("noarch")],
        virtual_packages=VirtualPackage.detect(),
    )
    if prefix and action == "install":
        packages = cache / "packages"
        await install(records, prefix, cache_dir=packages, platform=platform, show_progress=False)
    else:
        pins = sorted(f"{r.name.normalized} =={r.version} {r.build}" for r in records)
        print(*marks, *pins, sep="\n")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], *map(Path, sys.argv[2:])))
    sys.stdout.flush()
    os._exit(0)  # rattler's threads can abort the interpreter while it shuts down
