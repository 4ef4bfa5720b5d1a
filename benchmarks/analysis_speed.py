"""Photos a second of the whole of `tagsite add`, against a transformers script that only embeds them.

python -m benchmarks.analysis_speed DATA_FOLDER --reference-python PYTHON_WITH_TRANSFORMERS

Each side runs on a small folder and on a large one; the difference leaves start-up out.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from benchmarks.reference import parse_arguments, run_baseline, run_quietly
from training import datasets

SMALL_FOLDER = 16
PHOTOS, LARGE_PHOTOS = 208, 80  # whole batches of the baseline
TWELVE_MEGAPIXELS = (4000, 3000)
SERVERS = {"DATABASE_URL", "CELERY_BROKER_URL", "TAGSITE_S3_BUCKET"}


def enlarge(file: Path, folder: Path, grain: Image.Image) -> Path:
    """A 12 MP JPEG of a camera's file size: the photo, its own fine detail tiled over it, and grain."""
    photo = Image.open(file).convert("RGB")
    detail = np.asarray(ImageChops.subtract(photo, photo.filter(ImageFilter.BoxBlur(1)), scale=2, offset=128))
    width, height = TWELVE_MEGAPIXELS
    tiled = np.pad(detail, [(0, height - photo.height), (0, width - photo.width), (0, 0)], mode="symmetric")
    large = photo.resize(TWELVE_MEGAPIXELS, Image.Resampling.BICUBIC)
    for texture in (Image.fromarray(tiled), grain):
        large = ImageChops.add(large, texture, offset=-128)
    large.save(folder / file.name, quality=92, subsampling="4:2:2")
    return folder / file.name


def tagsite_add(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        # Never the user's own database or broker.
        env = {name: os.environ[name] for name in os.environ.keys() - SERVERS}
        tagsite = Path(sys.executable).with_name("tagsite")
        run_quietly(tagsite, "add", folder, env=env | {"TAGSITE_HOME": home})


def baseline(python: str, folder: Path) -> None:
    run_baseline(python, sorted(folder.iterdir()), folder / "embeddings.npy")


def seconds(run: Callable[[Path], None], files: Sequence[Path]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shutil.copy(file, folder)
        start = time.perf_counter()
        run(Path(folder))
        return time.perf_counter() - start


def photos_a_second(run: Callable[[Path], None], files: Sequence[Path]) -> float:
    # The quicker of two, as the first run also reads the model and the libraries from disk.
    small = min(seconds(run, files[:SMALL_FOLDER]) for _ in range(2))
    return (len(files) - SMALL_FOLDER) / (seconds(run, files) - small)


def main() -> None:
    arguments = parse_arguments("Times `tagsite add` against a transformers script.")
    datasets.model_folder()
    photos, _ = datasets.read_table(arguments.data / "mirflickr-500px/concepts.csv")
    print("| photos | MB each | transformers, photos/s | tagsite add, photos/s | ratio |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        grain = Image.effect_noise(TWELVE_MEGAPIXELS, 3).convert("RGB")
        with ThreadPoolExecutor(datasets.THREADS) as pool:
            enlarged = list(pool.map(lambda file: enlarge(file, Path(folder), grain), photos[:LARGE_PHOTOS]))
        for name, files in {"mirflickr-500px": photos[:PHOTOS], "12 MP JPEGs": enlarged}.items():
            theirs = photos_a_second(partial(baseline, arguments.reference_python), files)
            ours = photos_a_second(tagsite_add, files)
            megabytes = np.mean([file.stat().st_size for file in files]) / 1e6
            print(
                f"| {name} | {megabytes:.1f} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
