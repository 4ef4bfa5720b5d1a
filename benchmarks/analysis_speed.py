"""CPU time a photo of the whole of `tagsite add`, against a transformers script that only embeds them.

python -m benchmarks.analysis_speed DATA_FOLDER --reference-python PYTHON_WITH_TRANSFORMERS

The two take turns, each computing on one thread, so the figures hold on a busy machine. Both are started and
have loaded their model before the first run.
"""

import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from uuid import uuid4

import numpy as np
import psutil
from django.core.management import call_command
from PIL import Image, ImageChops, ImageFilter

import benchmarks.home  # noqa: F401

from annotation.models import Regions
from annotation.services.photos import inference
from benchmarks import reference
from training import datasets

RUNS = 3
TWELVE_MEGAPIXELS = (4000, 3000)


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


def cpu_seconds() -> float:
    """The CPU time of this process and of its decoders so far. The baseline's process rests meanwhile."""
    children = (child.cpu_times() for child in psutil.Process().children())
    return time.process_time() + sum(used.user + used.system for used in children)


def add_seconds(files: Sequence[Path], collection: str) -> float:
    """The CPU time of adding the photos."""
    started = cpu_seconds()
    with redirect_stderr(StringIO()):
        call_command("add", *files, collection=collection)
    return cpu_seconds() - started


def tagsite_seconds(files: Sequence[Path]) -> float:
    """CPU time a photo. The first photo makes a collection, and the second shows what any command costs."""
    collection = uuid4().hex
    _, one, many = (add_seconds(part, collection) for part in (files[:1], files[1:2], files[2:]))
    assert Regions.objects.filter(photo__collection__name=collection).count() == len(files)
    return (many - one) / (len(files[2:]) - 1)


def one_run(baseline: reference.Baseline, files: Sequence[Path]) -> list[float]:
    """CPU time a photo, of Tagsite and then of each of the baseline's precisions."""
    timed = files[2:]
    theirs = [baseline.embed(timed, precision)[0] / len(timed) for precision in baseline.precisions]
    return [tagsite_seconds(files), *theirs]


def with_spread(values: np.ndarray, digits: int) -> str:
    return f"{np.median(values):.{digits}f} ({values.min():.{digits}f} to {values.max():.{digits}f})"


def compare(baseline: reference.Baseline, name: str, files: Sequence[Path]) -> None:
    ours, *theirs = np.transpose([one_run(baseline, files) for _ in range(RUNS)])
    cells = [
        name,
        f"{np.mean([file.stat().st_size for file in files]) / 1e6:.2f}",
        with_spread(1000 * ours, 0),
    ]
    for seconds in theirs:
        cells += [with_spread(1000 * seconds, 0), with_spread(seconds / ours, 2)]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = reference.argument_parser("Times `tagsite add` against a transformers script.", photos=32)
    arguments = parser.parse_args()
    photos = datasets.read_table(arguments.data / "mirflickr-500px/concepts.csv")[0][: 2 + arguments.photos]
    inference.MAX_THREADS = 1
    with reference.baseline(arguments.reference_python) as baseline, tempfile.TemporaryDirectory() as folder:
        one_run(baseline, photos[:4])
        headings = ["photos", "MB each", "tagsite add, ms"]
        for precision in baseline.precisions:
            headings += [f"transformers in {precision}, ms", "ratio"]
        print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
        compare(baseline, "mirflickr-500px", photos)
        grain = Image.effect_noise(TWELVE_MEGAPIXELS, 3).convert("RGB")
        compare(baseline, "12 MP JPEGs", [enlarge(file, Path(folder), grain) for file in photos])


if __name__ == "__main__":
    main()
