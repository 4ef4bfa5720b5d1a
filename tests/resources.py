"""What some tests need and a fresh machine lacks. Each finder skips the test, with its reason."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("TAGSITE_TEST_DATA", REPOSITORY.parent / "shared" / "data"))


def missing(reason):
    # CI has everything, so a skip there would hide a broken set-up.
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def data_set(name):
    if not (DATA / name).exists():
        missing(f"needs the data set {name}; set TAGSITE_TEST_DATA to the folder that holds it")
    return DATA / name


def program(name):
    return shutil.which(name) or missing(f"needs {name} on PATH")
