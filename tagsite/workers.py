"""The Celery workers that `tagsite serve` and `tagsite worker` start, restart and stop."""

import gc
import logging
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import IO, cast

from tagsite import processes
from tagsite.memory import use_one_malloc_arena

logger = logging.getLogger(__name__)

# Threads and niceness. Each queue has a process to itself, so that none can hold up another.
QUEUES = {"interactive": (4, 0), "import": (6, 5), "training": (2, 10)}
SECONDS_TO_STOP = 8
SECONDS_TO_ANSWER = 60
NO_ANSWER = (
    "The %s worker has not answered for %d seconds, so its work waits. "
    "Any error above says why. If it stays silent, start Tagsite again."
)


class Workers:
    def __init__(self, queues: Iterable[str] = QUEUES) -> None:
        self._processes = {queue: _start(queue) for queue in queues}
        # Checks are counted, not timed, so that a laptop's sleep does not pass for silence.
        self._silent_seconds = dict.fromkeys(self._processes, 0)

    def check(self, answering: Collection[str] | None) -> None:
        """Report the workers that do not answer, and restart those that have ended. Call it every second.

        `answering` are the queues whose worker has a heartbeat, or None if the database is away.
        """
        for queue, process in self._processes.items():
            silent = 0 if answering is None or queue in answering else self._silent_seconds[queue] + 1
            self._silent_seconds[queue] = silent
            if silent == SECONDS_TO_ANSWER:
                logger.error(NO_ANSWER, queue, SECONDS_TO_ANSWER)
            # One that cannot start must not keep the processor busy, and the terminal full, with its tries.
            is_due = silent < SECONDS_TO_ANSWER or silent % SECONDS_TO_ANSWER == 0
            if process.poll() is not None and is_due:
                logger.warning(
                    "The %s worker ended with status %s. Starting another.", queue, process.returncode
                )
                self._processes[queue] = _start(queue)

    def stop(self) -> None:
        for process in self._processes.values():
            cast(IO[bytes], process.stdin).close()  # Windows has no signal that asks a process to stop.
        deadline = time.monotonic() + SECONDS_TO_STOP
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            process.kill()  # Its work is in rows, and is picked up at the next start.
            process.wait()


def _start(queue: str) -> subprocess.Popen[bytes]:
    blas_threads = max(1, (os.cpu_count() or 1) - 1) if queue == "training" else 1
    # Photos and texts have a thread a core already, and learning must leave the pages a core.
    defaults = {"OPENBLAS_NUM_THREADS": str(blas_threads)}
    _, niceness = QUEUES[queue]
    return processes.start_module(
        __name__, queue, defaults=defaults, in_background=niceness > 0, stdout=sys.stderr
    )


def _end_with_parent(pipe: int) -> None:
    """Stop this worker when its parent closes the pipe, which even `kill -9` does."""
    os.read(pipe, 1)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(SECONDS_TO_STOP)
    os._exit(1)


def _work(queue: str) -> None:
    threads, niceness = QUEUES[queue]
    use_one_malloc_arena()
    if hasattr(os, "nice"):
        os.nice(niceness)
    threading.Thread(target=_end_with_parent, args=[processes.detach_stdin()], daemon=True).start()
    # Its advice is for options that `tagsite serve` does not have, and its risk is pickle, which is off.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    gc.disable()  # What is loaded at the start stays for good, so the collector need never look at it.
    from tagsite.celery import app

    # Not through Celery's command line, which is slow to load.
    worker = app.Worker(
        pool_cls="threads",
        concurrency=threads,
        queues=[queue],
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    gc.freeze()
    gc.enable()
    worker.start()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    _work(*sys.argv[1:])
