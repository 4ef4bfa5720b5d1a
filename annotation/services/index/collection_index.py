"""The in-memory index of a collection, and each process's cache of them.

An index has parts, such as `search_index`, `tag_index` and `library_index`. A part is loaded on first use,
and then follows edits by reading the rows with a newer revision. Its value never changes, so threads read it
without a lock. Each part is refreshed under a lock of its own, so that a search does not wait for a library
to load.

A part that is slow to read starts from its snapshot, if the collection is large enough to have one.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from cachetools import LRUCache
from django.db import connection

from annotation.models import Collection
from annotation.services.index import snapshots
from annotation.services.index.snapshots import Arrays, Snapshot
from annotation.services.jobs import outages

logger = logging.getLogger(__name__)

MAX_COLLECTIONS = 32
IDLE_SECONDS = 30
# A snapshot is saved once so many photos or tags were read from the database, and that share of them all.
MIN_UNSAVED, MIN_UNSAVED_SHARE = 2000, 0.01
SECONDS_BETWEEN_SNAPSHOTS = 300

Value = TypeVar("Value")


@dataclass(frozen=True)
class SnapshotFormat(Generic[Value]):
    """How a part is stored. Its value has a `revision`, a `size` and a count of `unsaved` rows."""

    name: str
    to_arrays: Callable[[Value], Arrays]
    from_snapshot: Callable[[Snapshot, Collection], Value]


@dataclass(frozen=True, eq=False)
class Part(Generic[Value]):
    """The definition of one part of every index."""

    # Takes the value in memory (or None) and the collection, and returns a value that is up to date.
    refresh: Callable[..., Value]
    stored_as: SnapshotFormat[Value] | None = None

    def of(self, collection: Collection, **options: Any) -> Value:
        """Return this part of the collection's index, at least as new as `collection` is."""
        slot = _slot(self, collection)
        with slot.lock:
            if self.stored_as and (slot.value is None or slot.needs_snapshot(collection)):
                slot.take_newer_snapshot(self.stored_as, collection)
            slot.value = self.refresh(slot.value, collection, **options)
            if self.stored_as and slot.needs_snapshot(collection):
                slot.start_saving(self.stored_as, collection)
            return slot.value


@dataclass
class _Slot:
    value: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    # Of the snapshot that the value started from.
    token: str = ""
    snapshot_revision: int = -1
    # Of the last attempt to save one.
    saving: threading.Thread | None = None
    saved_at: float = -math.inf
    saved_revision: int = -1

    def needs_snapshot(self, collection: Collection) -> bool:
        count = self.value.size
        holds_deleted = self.token and self.snapshot_revision < collection.purge_revision
        is_behind = self.value.unsaved >= max(MIN_UNSAVED, MIN_UNSAVED_SHARE * count)
        return count >= MIN_UNSAVED and bool(holds_deleted or is_behind)

    def take_newer_snapshot(self, stored_as: SnapshotFormat, collection: Collection) -> None:
        found = snapshots.newest(collection, stored_as.name, other_than=self.token)
        if found and found.revision >= self.snapshot_revision:
            self.value = stored_as.from_snapshot(found, collection)
            self.token, self.snapshot_revision = found.token, found.revision

    def start_saving(self, stored_as: SnapshotFormat, collection: Collection) -> None:
        """Save the value in a thread, so that no request waits for the disk."""
        if self.saving and self.saving.is_alive():
            return
        is_soon = time.monotonic() < self.saved_at + SECONDS_BETWEEN_SNAPSHOTS
        # What a transaction has read may yet be rolled back.
        if connection.in_atomic_block or (is_soon and self.saved_revision >= collection.purge_revision):
            return
        # A part that the deletion of photos did not concern is as good as one from after it.
        self.saved_at, self.saved_revision = (
            time.monotonic(),
            max(self.value.revision, collection.purge_revision),
        )
        self.saving = threading.Thread(
            target=_save, args=[stored_as, self.value, collection.pk, self.saved_revision], daemon=False
        )
        self.saving.start()


@dataclass
class CollectionIndex:
    """The parts of one collection that this process has loaded."""

    slots: dict[Part, _Slot] = field(default_factory=dict)
    used_at: float = -math.inf


_indexes: LRUCache[int, CollectionIndex] = LRUCache(MAX_COLLECTIONS)
_lock = threading.Lock()  # Guards the cache and which slots exist. It is never held during a query.


def wait_for_snapshots() -> None:
    """Wait until those that this process is saving are whole."""
    with _lock:
        threads = [slot.saving for index in _indexes.values() for slot in index.slots.values()]
    for thread in filter(None, threads):
        thread.join()


def forget_all() -> None:
    wait_for_snapshots()
    with _lock:
        _indexes.clear()


def forget_if_idle() -> None:
    """Free the memory if no index was used lately. Workers call it: nobody waits while they load."""
    with _lock:
        last_use = max((index.used_at for index in _indexes.values()), default=-math.inf)
        if time.perf_counter() - last_use >= IDLE_SECONDS:
            _indexes.clear()


def _slot(part: Part, collection: Collection) -> _Slot:
    with _lock:
        index = _indexes.setdefault(collection.pk, CollectionIndex())
        index.used_at = time.perf_counter()
        return index.slots.setdefault(part, _Slot())


def _save(stored_as: SnapshotFormat, value: Any, collection_id: int, revision: int) -> None:
    try:
        snapshots.save(collection_id, stored_as.name, revision, lambda: stored_as.to_arrays(value))
    except Exception as error:  # The index in memory goes on serving.
        outages.log(logger, error, "Saving the collection's index failed")
    finally:
        connection.close()
