"""Labelled photo sets with their embeddings, which are computed once and kept beside the converted model.

python -m benchmarks.datasets DATA_FOLDER TABLE...    computes them ahead of time
"""

import argparse
import csv
import os
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image
from tqdm import tqdm

from annotation.engine.siglip import store
from annotation.engine.siglip.encoders import ImageEncoder, TextEncoder

THREADS = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


@dataclass(frozen=True)
class DataSet:
    files: list[Path]
    tags: list[list[str]]
    embeddings: np.ndarray


def read_table(table: Path) -> tuple[list[Path], list[list[str]]]:
    with table.open(newline="", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    files = [table.parent / row["file"] for row in rows]
    return files, [[tag for tag in row["tags"].split("|") if tag] for row in rows]


def load(data: Path, table: str, limit: int | None = None) -> DataSet:
    """A table such as "corel5k/train.csv", or its first `limit` photos."""
    files, tags = (column[:limit] for column in read_table(data / table))
    names = [file.relative_to(data).as_posix() for file in files]
    shelf = Path(names[0]).parent.as_posix().replace("/", "-")
    return DataSet(files, tags, _cached(shelf, names, _image_encoder, lambda name: _open(data / name)))


def embed_texts(texts: Sequence[str]) -> np.ndarray:
    return _cached("texts", texts, _text_encoder, lambda text: [text])


def model_folder() -> Path:
    store.prepare(store.default_folder())
    return store.default_folder()


@cache
def _image_encoder() -> ImageEncoder:
    return ImageEncoder(model_folder())


@cache
def _text_encoder() -> TextEncoder:
    return TextEncoder(model_folder())


def _open(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _cached(shelf: str, keys: Sequence[str], encoder: Callable, to_input: Callable) -> np.ndarray:
    """A vector for each key. Processes take turns at short batches, so none is computed twice."""
    folder = Path(f"{store.default_folder()}-benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / f"{shelf}.sqlite3", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")

        def stored(key: str) -> bytes | None:
            rows = database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchall()
            return rows[0][0] if rows else None

        missing = [key for key in dict.fromkeys(keys) if not stored(key)]
        size = 16 * THREADS
        for start in tqdm(
            range(0, len(missing), size), shelf, unit_scale=size, disable=None if missing else True
        ):
            with FileLock(folder / f"{shelf}.lock"), ThreadPoolExecutor(THREADS) as pool, database:
                batch = [key for key in missing[start : start + size] if not stored(key)]
                vectors = list(pool.map(encoder().embed, map(to_input, batch))) if batch else []
                rows = zip(batch, (vector.tobytes() for vector in vectors), strict=True)
                database.executemany("INSERT INTO vectors VALUES (?, ?)", rows)
        content = bytearray().join(stored(key) or b"" for key in keys)
    return np.frombuffer(content, np.float32).reshape(len(keys), store.DIMENSIONS)


def main() -> None:
    parser = argparse.ArgumentParser(description="Computes the embeddings of the tables' photos.")
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="+")
    arguments = parser.parse_args()
    for table in arguments.tables:
        print(f"{table}: {len(load(arguments.data, table).files)} photos", flush=True)


if __name__ == "__main__":
    main()
