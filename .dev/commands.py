"""The commands of `./dev`."""

from __future__ import annotations

import argparse
import sys

import build
import toolchain
from shell import StepError


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev")
    commands = parser.add_subparsers(dest="command", required=True)
    building = commands.add_parser("build", help="build the CLI and the page")
    building.add_argument("part", nargs="?", choices=["native", "web"])
    building.add_argument("targets", nargs="*", help="CMake targets, to build just those")
    commands.add_parser("lock", help="solve the toolchain's .in files anew")
    arguments = parser.parse_args()
    try:
        if arguments.command == "lock":
            toolchain.update_locks()
        else:
            if arguments.part != "web":
                build.native(*arguments.targets or ["quantscope"])
            if arguments.part != "native":
                build.web(*arguments.targets or ["page"])
    except StepError as error:
        print(f"./dev: {error}", file=sys.stderr)
        return 1
    return 0
