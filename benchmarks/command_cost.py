"""The time and memory that a command takes."""

import subprocess
import sys
from collections.abc import Iterable
from typing import Any

# A child's peak memory starts from its parent's, so a small process of its own measures the command.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


def measure(command: Iterable[object], **options: Any) -> tuple[float, ...]:
    """Seconds, seconds of CPU, and the peak resident MB of its largest process."""
    line = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(line, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return tuple(map(float, done.stdout.split()))
