"""Files that hold a part of a large collection's index. Processes map them into memory, and so share them.

A snapshot is a folder of arrays in the home, and counts only while its row exists. So a database that was put
back to an earlier day never meets a snapshot of its lost future.
"""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db.models import F, QuerySet
from filelock import FileLock, Timeout

from annotation.engine.vector_table import Vectors
from annotation.image_model.store import MODEL_ID
from annotation.models import Collection, IndexSnapshot

FORMAT_VERSION = 2
_ROWS_PER_WRITE = 4096

Arrays = dict[str, Any]  # `Vectors` are written as their table holds them, and come back as an array.


@dataclass(frozen=True)
class Snapshot:
    token: str
    revision: int
    arrays: dict[str, np.ndarray]


def newest(collection: Collection, part: str, other_than: str = "") -> Snapshot | None:
    """Map this machine's snapshot of the part, if it has a readable one that is not `other_than`."""
    folder = _root() / f"{collection.pk}-{part}"
    tokens = [path.name for path in _children(folder) if path.name != other_than]
    if not tokens or not (row := _readable().filter(token__in=tokens).order_by("revision", "id").last()):
        return None
    try:
        files = {name: folder / row.token / f"{name}.npy" for name in row.arrays}
        # Copy-on-write, as some libraries refuse read-only arrays.
        arrays = {name: np.asarray(np.load(file, mmap_mode="c")) for name, file in files.items()}
    except (OSError, ValueError, EOFError):  # It is damaged, or was replaced just now.
        return None
    return Snapshot(row.token, row.revision, arrays)


def save(collection_id: int, part: str, revision: int, make_arrays: Callable[[], Arrays]) -> None:
    """Store a snapshot in place of the earlier one, unless another process is doing so."""
    folder, token = _root() / f"{collection_id}-{part}", uuid.uuid4().hex
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(Timeout), _locked(folder):
        try:
            arrays = make_arrays()
            (folder / token).mkdir()
            for name, array in arrays.items():
                _write(folder / token / f"{name}.npy", array)
            facts = {"revision": revision, "made_with": _made_with(), "arrays": list(arrays)}
            IndexSnapshot.objects.create(collection_id=collection_id, token=token, **facts)
        finally:
            _delete_outdated(folder)


def exist(collection: Collection) -> bool:
    return any(folder.name.startswith(f"{collection.pk}-") for folder in _children(_root()))


def delete_outdated() -> None:
    """Delete the snapshots that were replaced, or that hold photos which were deleted for good."""
    for folder in _children(_root()):
        with suppress(Timeout), _locked(folder):  # The process that holds it does this when it is done.
            _delete_outdated(folder)


def discard(collection: Collection) -> None:
    """Have the collection's index read from the database again."""
    IndexSnapshot.objects.filter(collection=collection).delete()
    delete_outdated()


def _delete_outdated(folder: Path) -> None:
    tokens = [path.name for path in _children(folder)]
    usable = _readable().filter(token__in=tokens, revision__gte=F("collection__purge_revision"))
    kept = usable.order_by("revision", "id").values_list("token", flat=True).last()
    outdated = [token for token in tokens if token != kept]
    IndexSnapshot.objects.filter(token__in=outdated).delete()
    for token in outdated:
        # Windows deletes no file that a process has mapped. The sweep tries again.
        shutil.rmtree(folder / token, ignore_errors=True)


def _write(path: Path, array: np.ndarray | Vectors) -> None:
    with path.open("wb") as file:
        if isinstance(array, Vectors):  # In pieces, as a copy of them all would double the memory.
            dtype = array.table.values(array.rows[:1]).dtype
            header = {"descr": dtype.str, "fortran_order": False, "shape": array.shape}
            np.lib.format.write_array_header_1_0(file, header)
            for start in range(0, len(array), _ROWS_PER_WRITE):
                file.write(array.table.values(array.rows[start : start + _ROWS_PER_WRITE]).data)
        else:
            np.save(file, array, allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with FileLock(folder / "lock", timeout=0):
        yield


def _readable() -> QuerySet[IndexSnapshot]:
    return IndexSnapshot.objects.filter(made_with=_made_with())


def _made_with() -> str:
    return f"{version('tagsite')} {FORMAT_VERSION} {MODEL_ID}"


def _children(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.is_dir()]


def _root() -> Path:
    return Path(settings.HOME) / "index"
