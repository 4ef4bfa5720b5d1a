"""The Celery workers that `tagsite serve` starts, restarts and stops, each in a process of its own."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress

logger = logging.getLogger(__name__)

# Queues, threads and niceness. Apart, so that no import or refit delays someone who is waiting.
EMBEDDED = (("interactive", 4, 0), ("import,training", 4, 10))
SECONDS_TO_STOP = 8


class Workers:
    def __init__(self) -> None:
        self._processes = [_start(arguments) for arguments in EMBEDDED]

    def restart_the_dead(self) -> None:
        for place, process in enumerate(self._processes):
            if process.poll() is not None:
                logger.warning("A worker ended with status %s. Starting another.", process.returncode)
                self._processes[place] = _start(EMBEDDED[place])

    def stop(self) -> None:
        for process in self._processes:
            process.terminate()
        deadline = time.monotonic() + SECONDS_TO_STOP
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            process.kill()  # Its work is in rows, and is picked up at the next start.
            process.wait()


def _start(arguments: Sequence[object]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        # -P: a folder named "annotation" where the user happens to be must not be imported.
        [sys.executable, "-P", "-m", __name__, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=sys.stderr,
        start_new_session=True,  # Ctrl-C reaches only the parent, which stops the workers in order.
    )


def _end_with_parent() -> None:
    """The pipe closes however the parent ends, `kill -9` included."""
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(SECONDS_TO_STOP)
    os._exit(1)


def _work(queues: str, threads: str, niceness: str) -> None:
    if hasattr(os, "nice"):
        os.nice(int(niceness))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Its advice is for options that `tagsite serve` does not have, and its risk is pickle, which is off.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    from tagsite.celery import app

    quiet = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.start(
        ["--quiet", "worker", "--pool=threads", f"--concurrency={threads}", f"--queues={queues}", *quiet]
    )


if __name__ == "__main__":
    _work(*sys.argv[1:])
