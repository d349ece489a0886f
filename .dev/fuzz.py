"""`./dev fuzz`: libFuzzer on each parser, under ASan and UBSan."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import build
import toolchain
from shell import BUILD, CLI, ROOT, StepError, announce, run

TARGETS = "dumps data bundles statistics configs side_files models".split()
FOLDER = BUILD / "fuzz"


def _survives(target: str, seconds: int) -> bool:
    log = FOLDER / f"{target}.log"
    flags = [f"-max_total_time={seconds}", "-max_len=40000", "-timeout=30", "-print_final_stats=1"]
    flags += [f"-artifact_prefix={FOLDER / target}-", f"--target={target}"]
    program = BUILD / "asan/tests/fuzz_parsers"
    # Each refusal is an exception, which this check makes slow.
    env = {**build.sanitizer_environment(), "ASAN_OPTIONS": "detect_stack_use_after_return=0"}
    try:
        run(program, *flags, FOLDER / target, env=env, log=log)
    except StepError:
        print(f"{target}: a finding, in {log}", flush=True)
        return False
    runs = next(line for line in log.read_text().splitlines() if "executed_units" in line)
    print(f"{target}: nothing found in {int(runs.split()[-1]):,} inputs", flush=True)
    return True


def search(targets: Sequence[str], seconds: int) -> None:
    if unknown := [target for target in targets if target not in TARGETS]:
        raise StepError(f"there is no target {unknown[0]}; choose from {', '.join(TARGETS)}")
    if seconds < 1:
        raise StepError("--seconds must be at least 1")
    build.native("quantscope")
    build.sanitized("asan", "fuzz_parsers", "dumps_test")
    run(toolchain.python() / "python", ROOT / "tests/fuzz/seeds.py", CLI, FOLDER)
    seeds = {"QUANTSCOPE_FUZZ_SEEDS": str(FOLDER / "dumps")}
    run(BUILD / "asan/tests/dumps_test", env=seeds, quiet=True)
    announce(f"Fuzzing for {seconds} s each")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if not all(list(pool.map(lambda target: _survives(target, seconds), targets or TARGETS))):
            raise StepError("the fuzzer has findings")
