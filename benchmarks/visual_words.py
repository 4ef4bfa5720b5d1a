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

from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.papers.engine.fiksvm import visual_words
from training import captions
from training.datasets import read_table
from training.labelled_sets import COLLECTIONS

SPLITS = ("train", "test")
FLICKR8K_PHOTOS = 2500  # at most, of a split


def split(data: Path, name: str, concepts: bool = False) -> tuple[Photos, Photos, Vocabulary]:
    """A set's training and test photos, with visual words and no embeddings.

    MIRFLICKR has its users' tags, or else its `concepts`.
    """
    if not all(_cache(name, part).exists() for part in SPLITS):
        compute(data, name)
    tag_sets = {part: _read(data, name, part, concepts)[1] for part in SPLITS}
    names = sorted({tag for part in SPLITS for tags in tag_sets[part] for tag in tags})
    columns = {tag: column for column, tag in enumerate(names)}

    def photos(part: str, first_id: int) -> Photos:
        count = len(tag_sets[part])
        return Photos.of(
            np.zeros((count, 1), np.float32),
            tag_matrix(([columns[tag] for tag in tags] for tags in tag_sets[part]), len(names)),
            ids=first_id + np.arange(count),
            extra_features=sparse.load_npz(_cache(name, part)),
        )

    vocabulary = Vocabulary.of(names, np.zeros((len(names), 1), np.float32))
    return photos("train", 0), photos("test", len(tag_sets["train"])), vocabulary


def compute(data: Path, name: str) -> None:
    files = {part: _read(data, name, part)[0] for part in SPLITS}
    start = time.process_time()
    sample = np.random.default_rng(0).permutation(files["train"])[: visual_words.CODEBOOK_PHOTOS]
    codebook = visual_words.make_codebook(_images(sample))
    print(f"{name}: the codebook took {time.process_time() - start:.0f} s", flush=True)
    for part in SPLITS:
        start = time.process_time()
        descriptions = [visual_words.count_words(image, codebook) for image in _images(files[part])]
        seconds = time.process_time() - start
        print(f"{name}: {len(descriptions)} {part} photos took {seconds:.0f} s", flush=True)
        sparse.save_npz(_cache(name, part), visual_words.histograms(descriptions), compressed=False)


def _read(data: Path, name: str, part: str, concepts: bool = False) -> tuple[list[Path], list[list[str]]]:
    if name == "flickr8k":
        return captions.read_keywords(data, part, FLICKR8K_PHOTOS)
    return read_table(data / name / f"{part}{'-concepts' if concepts else ''}.csv")


def _images(files: Sequence[Path]) -> Iterator[Image.Image]:
    for file in files:
        with Image.open(file) as image:
            yield image


def _cache(name: str, part: str) -> Path:
    return user_cache_path("tagsite", ensure_exists=True) / f"visual-words-{name}-{part}.npz"


def main() -> None:
    parser = argparse.ArgumentParser(description="Computes the visual words of the sets' photos.")
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+", choices=COLLECTIONS)
    arguments = parser.parse_args()
    for name in arguments.sets:
        compute(arguments.data, name)


if __name__ == "__main__":
    main()
