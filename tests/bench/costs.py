"""The time and the peak memory of a process.

Whoever uses this imports nothing large: on Linux, a child's peak starts out at its parent's.
"""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

CORES = len(os.sched_getaffinity(0))
SAMPLES = 256


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    cpu_seconds: float = 0


def measure(*command: object) -> tuple[Cost, bytes]:
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if code := os.waitstatus_to_exitcode(status):
        sys.exit(f"{' '.join(words)} exited with {code}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e9, usage.ru_utime + usage.ru_stime), output
