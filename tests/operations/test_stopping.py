"""Signals that arrive together, or at a bad moment."""

import signal
import subprocess
import sys

import pytest

from annotation.services.jobs import runner
from tagsite import stopping
from tests.resources import needs_posix

pytestmark = needs_posix

SIGNAL_AT_EVERY_STEP = """
import signal, sys
from tagsite.stopping import stop_signal

def send(*_):
    signal.raise_signal(signal.SIGTERM)
    return send

flag = stop_signal()
assert not flag.wait(0.01)
sys.settrace(send)
signal.raise_signal(signal.SIGINT)
assert flag.wait(600)
"""


def test_a_signal_at_every_step_of_the_handler_and_of_the_waiting_stops_the_process():
    subprocess.run([sys.executable, "-c", SIGNAL_AT_EVERY_STEP], check=True, timeout=30)


def test_a_workers_handler_sets_the_same_kind_of_flag():
    assert isinstance(runner.stopping, stopping.StopFlag)


def test_a_second_sigterm_does_not_interrupt_the_cleaning_up():
    before = signal.getsignal(signal.SIGTERM)
    stopping.treat_sigterm_as_ctrl_c()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        pytest.fail("The second signal raised too.")
    finally:
        signal.signal(signal.SIGTERM, before)
