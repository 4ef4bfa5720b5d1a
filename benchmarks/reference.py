"""Running the published model through `transformers_baseline.py`, in an interpreter of its own."""

import argparse
import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from annotation.image_model import checkpoint


def argument_parser(description: str, photos: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--reference-python", required=True, help="an interpreter with torch and transformers"
    )
    parser.add_argument("--photos", type=int, default=photos, help=f"of each set; default: {photos}")
    return parser


class Baseline:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.precisions: list[str] = self._answer()

    def embed(self, files: Sequence[Path], precision: str = "float32") -> tuple[float, np.ndarray]:
        """Return the seconds of CPU time that the photos took, and their vectors."""
        print(json.dumps([precision, list(map(str, files))]), file=self._process.stdin, flush=True)
        seconds, vectors = self._answer()
        return seconds, np.array(vectors, np.float32)

    def _answer(self) -> Any:
        if not (line := self._process.stdout.readline()):
            raise SystemExit("The transformers script has ended. Its error is above.")
        return json.loads(line)


@contextmanager
def baseline(python: str) -> Iterator[Baseline]:
    script = Path(__file__).with_name("transformers_baseline.py")
    command = [python, script, checkpoint.REPOSITORY, checkpoint.REVISION]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Baseline(process)
