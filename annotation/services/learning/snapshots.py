"""Each process keeps the collections that it works on in memory, and reads only what changed.

A snapshot is never altered, so threads share it freely.
"""

import threading
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, Q
from scipy import sparse

from annotation.engine.corpus import Photos
from annotation.models import Collection, Rejection
from annotation.models.evidence import Evidence
from annotation.services.batches import ROWS_A_QUERY, batched
from annotation.services.learning import photo_arrays
from annotation.services.learning.words import Words
from annotation.services.learning.words import load as load_words

COLLECTIONS_IN_MEMORY = 8

_LEARNED_FROM = (
    Q(tag_count__gt=0)
    | Q(scope__isnull=False)
    | Q(Exists(Rejection.objects.filter(photo=OuterRef("pk"))))
    | Q(Exists(Evidence.objects.filter(photo=OuterRef("pk"))))
)
_BY_TAG = ("tags", "rejected", "search_relevance", "click_relevance")
# Room to add photos without copying every embedding. Pages that are never written cost no memory.
_SPARE_ROWS = 20_000


@dataclass(frozen=True)
class Snapshot:
    revision: int
    words: Words
    photos: Photos
    scope_ids: list[int]


class _Memory:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.words: Words | None = None
        self.snapshots: dict[str, Snapshot] = {}


@lru_cache(COLLECTIONS_IN_MEMORY)
def _memory(collection_id: int) -> _Memory:
    return _Memory()


def forget_all() -> None:
    _memory.cache_clear()


def words(collection: Collection) -> Words:
    memory = _memory(collection.pk)
    with memory.lock:
        if memory.words is None or memory.words.revision < collection.vocabulary_revision:
            memory.words = load_words(collection, memory.words)
        return memory.words


def library(collection: Collection) -> Snapshot:
    """The photos that there is something to learn from, at least as new as `collection` is."""
    return _current(collection, "library", _LEARNED_FROM)


def all_photos(collection: Collection) -> Snapshot:
    return _current(collection, "all", Q())


def _current(collection: Collection, name: str, condition: Q) -> Snapshot:
    memory = _memory(collection.pk)
    with memory.lock:
        now = words(collection)
        old = memory.snapshots.get(name)
        if old and old.revision >= collection.revision and old.words is now:
            return old
        if old and old.revision < collection.purge_revision:
            old = None
        wanted = photo_arrays.analysed(collection.photos.filter(condition, trashed_at=None))
        scope_ids = list(collection.scopes.order_by("id").values_list("id", flat=True))
        if old is None:
            photos = photo_arrays.load(list(wanted.values_list("id", flat=True)), now, scope_ids, _SPARE_ROWS)
        else:
            since = _changed_since(old, now)
            changed = list(collection.photos.filter(since).values_list("id", flat=True))
            fresh = photo_arrays.load(list(wanted.filter(since).values_list("id", flat=True)), now, scope_ids)
            photos = _patched(_with_columns(old, now), changed, fresh)
        scopes_stand = old and old.words is now and old.scope_ids == scope_ids
        scopes = old.photos.scopes if old and scopes_stand else _scopes(collection, scope_ids, now)
        revision = max(collection.revision, old.revision if old else 0)
        memory.snapshots[name] = Snapshot(revision, now, replace(photos, scopes=scopes), scope_ids)
        return memory.snapshots[name]


def _changed_since(old: Snapshot, now: Words) -> Q:
    since = Q(revision__gt=old.revision)
    if old.words is now:
        return since
    # A tag that comes back into use brings along what was said against it meanwhile.
    entered = np.setdiff1d(now.vocabulary.ids, old.words.vocabulary.ids).tolist()
    mentioned = {
        photo_id
        for batch in batched(entered)
        for model in (Rejection, Evidence)
        for photo_id in model.objects.filter(tag_id__in=batch).values_list("photo_id", flat=True)
    }
    if len(mentioned) > ROWS_A_QUERY:
        return Q()
    return since | Q(pk__in=mentioned)


def _scopes(collection: Collection, scope_ids: list[int], now: Words) -> sparse.csr_array:
    tag_ids = list(collection.scopes.order_by("id").values_list("tag_ids", flat=True)[: len(scope_ids)])
    rows = np.repeat(np.arange(len(tag_ids)), [len(ids) for ids in tag_ids])
    return now.matrix(rows, np.array([tag_id for ids in tag_ids for tag_id in ids], np.int64), len(tag_ids))


def _with_columns(old: Snapshot, now: Words) -> Photos:
    ids = old.words.vocabulary.ids
    if np.array_equal(ids, now.vocabulary.ids):
        return old.photos
    mapping = now.matrix(np.arange(len(ids)), ids, len(ids))
    return replace(
        old.photos, **{name: (getattr(old.photos, name) @ mapping).sorted_indices() for name in _BY_TAG}
    )


def _patched(old: Photos, changed_ids: list[int], fresh: Photos) -> Photos:
    """`old` without the changed photos and with the `fresh` ones, which keep their rows if they had any."""
    stale = np.flatnonzero(np.isin(old.ids, [*changed_ids, *fresh.ids]))
    if not len(stale) and not len(fresh):
        return old
    _, staying, from_fresh = np.intersect1d(old.ids[stale], fresh.ids, return_indices=True)
    added = np.setdiff1d(np.arange(len(fresh)), from_fresh)
    # Rows of `old` followed by `fresh`.
    order = np.concatenate([np.arange(len(old)), len(old) + added])
    order[stale[staying]] = len(old) + from_fresh
    order = np.delete(order, np.delete(stale, staying))

    def joined(name: str) -> Any:
        parts = [getattr(old, name), getattr(fresh, name)]
        return (sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts))[
            order
        ]

    buffer = old.embeddings.base
    rows_stand = len(staying) == len(stale) and np.array_equal(
        old.embeddings[stale[staying]], fresh.embeddings[from_fresh]
    )
    if buffer is not None and rows_stand and len(order) <= len(buffer):
        buffer[len(old) : len(order)] = fresh.embeddings[added]  # past what earlier snapshots see
    else:
        buffer = np.empty((len(order) + _SPARE_ROWS, old.embeddings.shape[1]), np.float32)
        for start in range(0, len(order), 4096):
            rows = order[start : start + 4096]
            target, is_old = buffer[start : start + len(rows)], rows < len(old)
            target[is_old] = old.embeddings[rows[is_old]]
            target[~is_old] = fresh.embeddings[rows[~is_old] - len(old)]
    small = {
        field.name: joined(field.name) for field in fields(old) if field.name not in ("embeddings", "scopes")
    }
    return Photos(embeddings=buffer[: len(order)], scopes=old.scopes, **small)
