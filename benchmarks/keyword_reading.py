"""Reading keywords, against one batched ExifTool run.

python -m benchmarks.keyword_reading FOLDER [--repeat N]
"""

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from annotation.formats.containers.kinds import is_photo_name

FIELDS = (
    *("Subject", "HierarchicalSubject", "TagsList", "Keywords", "XPKeywords", "Title", "Description"),
    *("Rating", "Make", "Model", "LensModel", "DateTimeOriginal"),
)
# A process of its own, so that both sides pay for their start-up.
READER = """
import sys
from annotation.formats.metadata.reading import read_metadata, read_sidecar
for name in sys.stdin.read().splitlines():
    with open(name, "rb") as file:
        print(read_sidecar(file.read()) if name.lower().endswith(".xmp") else read_metadata(file))
"""


def cpu_seconds(action: Callable[[], object]) -> float:
    """The least of three runs, child processes included."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    def once() -> float:
        start = used()
        action()
        return used() - start

    return min(once() for _ in range(3))


def compare_reading(folder: Path, repeat: int) -> None:
    files = [path for path in folder.rglob("*") if is_photo_name(path.name) or path.suffix.lower() == ".xmp"]
    names = "\n".join(map(str, files * repeat))

    def seconds(*command: str) -> float:
        return cpu_seconds(
            lambda: subprocess.run(command, input=names, text=True, capture_output=True, check=True)
        )

    ours = seconds(sys.executable, "-c", READER)
    theirs = seconds("exiftool", "-json", "-n", "-fast", *(f"-{field}" for field in FIELDS), "-@", "-")
    count = len(files) * repeat
    print(f"{count:,} files: Tagsite {ours:.2f} s, ExifTool {theirs:.2f} s, {theirs / ours:.1f}× as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeat", type=int, default=10, help="times to read each file")
    arguments = parser.parse_args()
    compare_reading(arguments.folder, arguments.repeat)


if __name__ == "__main__":
    main()
