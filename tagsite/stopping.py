"""Stopping a process on a signal.

Python runs a handler between any two steps of the main thread, and of another handler. So a handler takes no
lock, not even through `threading.Event` or a logger: it would wait for ever for the code that it interrupted.
"""

import signal
import time

_TERMINATE = getattr(signal, "SIGBREAK", signal.SIGTERM)  # Windows sends no SIGTERM.
_POLL_SECONDS = 0.25


class StopFlag:
    """A `threading.Event` with no lock, which a signal handler may set."""

    def __init__(self) -> None:
        self._is_set = False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set

    def wait(self, seconds: float) -> bool:
        """Sleep until the flag is set or the time is over. Return whether it is set."""
        end = time.monotonic() + seconds
        while not self._is_set and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _POLL_SECONDS))
        return self._is_set


def stop_signal() -> StopFlag:
    """A flag that Ctrl-C, SIGTERM or Windows' Ctrl-Break sets."""
    stopping = StopFlag()
    for number in (signal.SIGINT, _TERMINATE):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def treat_sigterm_as_ctrl_c() -> None:
    """Make SIGTERM raise `KeyboardInterrupt`, so that it leaves no half-written file."""

    def interrupt(*_: object) -> None:
        # `timeout` and `uv run` each send one, and the second would interrupt the cleaning up.
        signal.signal(_TERMINATE, lambda *_: None)
        raise KeyboardInterrupt

    signal.signal(_TERMINATE, interrupt)
