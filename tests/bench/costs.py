"""The time and the peak memory of a process.

Whoever uses this imports nothing large: on Linux, a child's peak starts out at its parent's.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

CORES = len(os.sched_getaffinity(0))
SAMPLES = 256


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    cpu_seconds: float = 0
    was_stopped: bool = False


def measure(*command: object, most_seconds: float = threading.TIMEOUT_MAX) -> tuple[Cost, bytes]:
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
        alarm = threading.Timer(most_seconds, os.kill, [child.pid, signal.SIGKILL])
        alarm.daemon = True
        alarm.start()
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
        alarm.cancel()
    seconds = time.perf_counter() - start
    was_stopped = seconds >= most_seconds
    if (code := os.waitstatus_to_exitcode(status)) and not was_stopped:
        sys.exit(f"{' '.join(words)} exited with {code}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e9, cpu_seconds, was_stopped), output
