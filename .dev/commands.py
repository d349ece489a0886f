"""The commands of `./dev`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import bench
import build
import demo
import fuzz
import lint
import package
import testing
import toolchain
from shell import StepError

Action = Callable[[argparse.Namespace], None]


def _build(arguments: argparse.Namespace) -> None:
    if arguments.part != "web":
        build.native(*arguments.targets or ["quantscope"])
    if arguments.part != "native":
        build.web(*arguments.targets or ["page"])


def _test(arguments: argparse.Namespace) -> None:
    suites = testing.USUAL | testing.ON_REQUEST
    for name in [arguments.part] if arguments.part else testing.USUAL:
        suites[name]()


def _bench(arguments: argparse.Namespace) -> None:
    if arguments.part in (None, "compare"):
        bench.compare(arguments.runs, not arguments.no_xslim)
    if arguments.part in (None, "scale"):
        bench.scale()
    if arguments.part in (None, "accuracy"):
        bench.accuracy(not arguments.no_xslim)
    if arguments.part in (None, "verdicts"):
        bench.verdicts(arguments.seed)
    if arguments.part in (None, "causes"):
        bench.causes()
    if arguments.part in (None, "tune"):
        bench.tune()
    if arguments.part in (None, "simplify"):
        bench.simplify(arguments.runs)
    if arguments.part in (None, "targets"):
        bench.targets()
    if arguments.part in (None, "dumps"):
        bench.dumps(arguments.gigabytes)
    if arguments.part in (None, "page"):
        bench.page(arguments.photos)
    if arguments.part in (None, "browser"):
        bench.browser(arguments.runs, arguments.samples)
    if arguments.part in (None, "kernels"):
        bench.kernels()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, action: Action, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(action=action)
        return added

    command("demo", lambda _: demo.show(), "build everything and compare the demo pair")

    building = command("build", _build, "build the CLI and the page")
    building.add_argument("part", nargs="?", choices=["native", "web"])
    building.add_argument("targets", nargs="*", help="CMake targets, to build just those")

    tests = command("test", _test, "build and run the tests")
    tests.add_argument("part", nargs="?", choices=[*testing.USUAL, *testing.ON_REQUEST])

    packing = command("package", lambda given: package.make(given.machine), "make what is shipped")
    packing.add_argument("machine", nargs="?", choices=["x86_64", "aarch64"], default="x86_64")

    fuzzing = command(
        "fuzz", lambda given: fuzz.search(given.targets, given.seconds), "fuzz parsers"
    )
    fuzzing.add_argument("targets", nargs="*", help=f"just these: {', '.join(fuzz.TARGETS)}")
    fuzzing.add_argument("--seconds", type=int, default=600, help="for each target")

    linting = command("lint", lambda given: lint.check(given.checks), "run the linters")
    linting.add_argument("checks", nargs="*", help=f"just these: {', '.join(lint.CHECKS)}")
    command("format", lambda _: lint.reformat(), "apply the formatters")

    measuring = command("bench", _bench, "measure accuracy, time, memory and sizes")
    parts = (
        "compare scale accuracy verdicts causes tune simplify targets dumps page browser kernels"
    )
    measuring.add_argument("part", nargs="?", choices=parts.split())
    measuring.add_argument("--photos", type=Path, metavar="DIR", help="64 photos or more, for page")
    measuring.add_argument("--runs", type=int, default=3, help="how often to run each contender")
    measuring.add_argument("--samples", type=int, default=256, help="of each model, for browser")
    measuring.add_argument("--seed", type=int, default=1, help="deals the samples, for verdicts")
    measuring.add_argument("--no-xslim", action="store_true", help="leave out the slowest peer")
    measuring.add_argument("--gigabytes", type=float, default=5, help="the size of each dump")

    command("lock", lambda _: toolchain.update_locks(), "solve the toolchain's .in files anew")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    try:
        arguments.action(arguments)
    except StepError as error:
        print(f"./dev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
