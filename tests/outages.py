"""Drives that are away, fail or hang."""

import errno
import os
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tagsite import drives


@contextmanager
def unmounted(folder, mount_point_stays=False):
    """Fails at the end if anything was written in the folder's place."""
    folder = Path(folder)
    elsewhere = folder.rename(folder.with_name(f"{folder.name}-away"))
    if mount_point_stays:
        folder.mkdir()
    try:
        yield
    finally:
        if folder.exists():
            folder.rmdir()
        elsewhere.rename(folder)


@contextmanager
def _before_opening(folder, fault):
    real = Path.open

    def open_(path, *arguments, **options):
        if path.is_relative_to(folder):
            fault()
        return real(path, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", open_)
        yield patch


def failing(folder, number=errno.EIO):
    def fail():
        raise OSError(number, os.strerror(number))

    return _before_opening(folder, fail)


@contextmanager
def hung(folder, seconds_to_answer=0.3):
    """Yields a list with an entry for each call that hangs."""
    back, calls = threading.Event(), []

    def hang():
        calls.append(threading.current_thread())
        back.wait()

    try:
        with _before_opening(folder, hang) as patch:
            patch.setattr(drives, "SECONDS_TO_ANSWER", seconds_to_answer)
            yield calls
    finally:
        back.set()
        for thread in calls:
            thread.join()
