"""The visual words of a data set's photos, computed once and kept in the cache folder.

python -m benchmarks.visual_words DATA_FOLDER SET...    computes them afresh, and says how long it took
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from platformdirs import user_cache_path
from scipy import sparse

from annotation.engine.fiksvm import visual_words
from benchmarks.datasets import read_table

SPLITS = ("train", "test")


def load(data: Path, name: str) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The histograms of the training and test photos of "corel5k" or "mirflickr"."""
    if not all(_cache(name, split).exists() for split in SPLITS):
        compute(data, name)
    return sparse.load_npz(_cache(name, "train")), sparse.load_npz(_cache(name, "test"))


def compute(data: Path, name: str) -> None:
    files = {split: read_table(data / name / f"{split}.csv")[0] for split in SPLITS}
    start = time.process_time()
    sample = np.random.default_rng(0).permutation(files["train"])[: visual_words.CODEBOOK_PHOTOS]
    codebook = visual_words.make_codebook(_images(sample))
    print(f"{name}: the codebook took {time.process_time() - start:.0f} s", flush=True)
    for split in SPLITS:
        start = time.process_time()
        descriptions = [visual_words.describe(image, codebook) for image in _images(files[split])]
        seconds = time.process_time() - start
        print(f"{name}: {len(descriptions)} {split} photos took {seconds:.0f} s", flush=True)
        sparse.save_npz(_cache(name, split), visual_words.histograms(descriptions), compressed=False)


def _images(files: Sequence[Path]) -> Iterator[Image.Image]:
    for file in files:
        with Image.open(file) as image:
            yield image


def _cache(name: str, split: str) -> Path:
    return user_cache_path("tagsite", ensure_exists=True) / f"visual-words-{name}-{split}.npz"


def main() -> None:
    parser = argparse.ArgumentParser(description="Computes the visual words of the sets' photos.")
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+", choices=["corel5k", "mirflickr"])
    arguments = parser.parse_args()
    for name in arguments.sets:
        compute(arguments.data, name)


if __name__ == "__main__":
    main()
