"""A rescan of unchanged files against a bare `os.scandir` walk with `stat`.

    python -m benchmarks.rescan_speed DATA_FOLDER

It makes a library of small JPEGs from one of Corel5k's, and a site to index it, in a temporary folder.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import benchmarks.home  # noqa: F401

from annotation.formats.metadata.xmp_writing import write_xmp
from annotation.services.core import access
from annotation.services.photos import scanning
from annotation.services.site.accounts import collections
from annotation.services.site.backup import database

FILES_A_FOLDER = 200
ONE_SIDECAR_IN = 5
ROUNDS = 9


def make_library(root: Path, jpeg: bytes, count: int) -> None:
    sidecar = write_xmp(None, [("Places", "Paris"), ("street",)])
    for number in range(count):
        folder = root / str(2000 + number // 5000) / f"shoot {number // FILES_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"IMG_{number:05}.jpg").write_bytes(jpeg + str(number).encode())  # No two are copies.
        if number % ONE_SIDECAR_IN == 0:
            (folder / f"IMG_{number:05}.xmp").write_bytes(sidecar)


def bare_walk(folder: str | Path) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                bare_walk(entry.path)
            else:
                entry.stat()


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(root: Path, count: int) -> None:
    database.prepare()
    folder = scanning.remember(access.operator(collections.default()), root)

    def scan() -> None:
        scanning.scan_folder(folder, lambda *_: None)

    print(f"first scan: {1000 * cpu_seconds(scan) / count:.2f} ms of CPU a file")
    assert folder.collection.photos.count() == count

    rounds = [(cpu_seconds(lambda: bare_walk(root)), cpu_seconds(scan)) for _ in range(ROUNDS)]
    bare, rescan = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(
        f"bare walk {bare:.3f} s, rescan {rescan:.3f} s: {rescan / bare:.2f}× (medians of {ROUNDS}, CPU time)"
    )

    opened: list[str] = []
    sys.addaudithook(lambda event, arguments: opened.append(str(arguments[0])) if event == "open" else None)
    scan()
    print(f"files opened by a rescan: {sum(path.startswith(str(root)) for path in opened)} of {count:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--files", type=int, default=10_000)
    options = parser.parse_args()
    jpeg = min((options.data / "corel5k").rglob("*.jp*g"), key=lambda path: path.stat().st_size).read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / "Pictures"
        make_library(root, jpeg, options.files)
        measure(root, options.files)


if __name__ == "__main__":
    main()
