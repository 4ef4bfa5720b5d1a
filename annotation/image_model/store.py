"""Where the converted model lives, and making it. Light to import."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from annotation.image_model import ModelError, checkpoint, manifest
from annotation.image_model.checkpoint import Progress

__all__ = ["DIMENSIONS", "MODEL_ID", "REGIONS", "ModelError", "default_folder", "is_ready", "prepare"]

# Vectors of different ids are never compared, so a new id has every stored photo analysed again.
MODEL_ID = f"siglip2-base-224-{checkpoint.REVISION[:7]}-int8-1"
# Raise this with any change to the converted files. Recipes of one id give vectors that may be mixed.
RECIPE = 4
DIMENSIONS = 768
REGIONS = 8
# In the order in which they are made. The starter words need only the first, a quarter of the download.
TOWERS = ("image", "text")
CONVERTED_BYTES = {"image": 150_000_000, "text": 500_000_000}


def cache_folder() -> Path:
    """Return the folder for files that all of a user's sites share, and that can be made again."""
    root = os.environ.get("TAGSITE_MODEL_CACHE") or platformdirs.user_cache_path("tagsite", appauthor=False)
    return Path(root).expanduser()


def default_folder() -> Path:
    return cache_folder() / f"{MODEL_ID}-recipe-{RECIPE}"


def is_ready(folder: Path, towers: Sequence[str] = TOWERS) -> bool:
    return all(manifest.has_tower(folder, tower) for tower in towers)


def prepare(
    folder: Path,
    source: Path | None = None,
    progress: Progress = lambda *_: None,
    towers: Sequence[str] = TOWERS,
) -> None:
    """Make the towers ready in `folder`: from the checkpoint in `source`, or else from the hub.

    Safe to interrupt at any moment, and to call from several processes: one works while the rest wait.
    """
    folder = folder.resolve()
    try:
        for tower in towers:
            with _turn_to_build(folder, tower, progress) as is_missing:
                if is_missing:
                    _build(folder, tower, source, progress)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise ModelError(
                f"The disk that holds {folder.parent} is full. Preparing the image model takes up to 1.8 GB."
            ) from error
        raise ModelError(f"The image model could not be prepared in {folder}: {error}.") from error


@contextmanager
def _turn_to_build(folder: Path, tower: str, progress: Progress) -> Iterator[bool]:
    """Wait for the folder's lock or for the tower, and yield whether the tower is still missing.

    The process that holds the lock may go on to the next tower, which this caller need not wait for.
    """
    lock = FileLock(folder.with_name(f"{folder.name}.lock"))
    while not lock.is_locked and not manifest.has_tower(folder, tower):
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            progress(f"Waiting for the {tower} model, which another process is setting up", 0, 0)
    try:
        yield lock.is_locked and not manifest.has_tower(folder, tower)
    finally:
        lock.release()


def _build(folder: Path, tower: str, source: Path | None, progress: Progress) -> None:
    if folder.exists() and not _holds_only_a_model(folder):
        raise ModelError(f"{folder} holds other files than the image model's. Name a new or empty folder.")
    work = folder.with_name(f"{folder.name}.partial")
    work.mkdir(exist_ok=True)
    for abandoned in work.glob("converting-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    progress(f"Fetching the {tower} model", 0, 1)
    # A new name each time, as a converter may briefly outlive a caller that was killed.
    with tempfile.TemporaryDirectory(prefix="converting-", dir=work) as name:
        staging = Path(name)
        if tower == "text":
            shutil.copyfile(_tokenizer(source, work), staging / manifest.TOKENIZER)
        weights = _weights(tower, source, work, progress)
        if shutil.disk_usage(work).free < CONVERTED_BYTES[tower]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        _convert(tower, weights.absolute(), staging, progress)
        manifest.publish(staging, folder, tower)
    if weights.parent == work:
        weights.unlink()
    if is_ready(folder):
        shutil.rmtree(work, ignore_errors=True)
    if folder.name == default_folder().name:
        _remove_earlier_recipes(folder.parent)


def _tokenizer(source: Path | None, work: Path) -> Path:
    from annotation.image_model import download

    return _local_copy(checkpoint.TOKENIZER, source) or download.tokenizer(work)


def _weights(tower: str, source: Path | None, work: Path, progress: Progress) -> Path:
    from annotation.image_model import download

    report = partial(progress, f"Downloading the {tower} model")
    return _local_copy(checkpoint.WEIGHTS, source) or download.weights(tower, work, report)


def _local_copy(file: checkpoint.File, source: Path | None) -> Path | None:
    return checkpoint.from_folder(file, source) if source else checkpoint.from_hub_cache(file)


def _remove_earlier_recipes(root: Path) -> None:
    """Delete the caches that earlier versions converted. They are made again, never upgraded."""
    for name in (MODEL_ID, *(f"{MODEL_ID}-recipe-{recipe}" for recipe in range(2, RECIPE))):
        earlier, download = root / name, root / f"{name}.partial"
        if earlier.exists() or download.exists():
            with FileLock(f"{earlier}.lock"):  # An older Tagsite may be making it.
                if _holds_only_a_model(earlier):
                    shutil.rmtree(earlier, ignore_errors=True)
                shutil.rmtree(download, ignore_errors=True)


def _holds_only_a_model(folder: Path) -> bool:
    return folder.is_dir() and {path.name for path in folder.iterdir()} <= manifest.NAMES


def _convert(tower: str, weights: Path, staging: Path, progress: Progress) -> None:
    """Converts in a process of its own, which gives all of its memory back."""
    command = [sys.executable, "-m", "annotation.image_model.convert", tower, str(weights), str(staging)]
    last_line = "it was stopped, perhaps for lack of memory"
    with subprocess.Popen(
        command,
        cwd=Path(__file__).resolve().parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as converter:
        for line in converter.stdout or ():
            match line.split():
                case ["progress", done, total]:
                    progress(f"Converting the {tower} model", int(done), int(total))
                case [_, *_]:
                    last_line = line.strip()
    if converter.returncode:
        raise ModelError(f"Converting the {tower} model failed: {last_line}.")
