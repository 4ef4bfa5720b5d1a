"""A large library that follows edits without being copied: a fixed base, and the photos changed since."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from annotation.engine.corpus import TAG_MATRICES, CachesDerived, Photos, entries_of, lengths_of, positions

# With more changed photos than this share of the base, or than this number, the two are merged.
MAX_RECENT_SHARE, MAX_RECENT = 0.5, 30_000


@dataclass(frozen=True, eq=False)
class RevisedLibrary(CachesDerived):
    """The `base` without its `replaced` rows, and the `recent` photos. Both are by ascending id.

    Their vectors share a table. The base may lack the last columns and judged sets, and has no label there.
    """

    base: Photos
    replaced: np.ndarray  # ascending
    recent: Photos  # Its judged sets, `own_since` and store are the library's.

    @classmethod
    def of(cls, photos: Photos) -> RevisedLibrary:
        return cls(photos, np.zeros(0, int), photos.take(slice(0)))

    def __len__(self) -> int:
        return len(self.base) - len(self.replaced) + len(self.recent)

    @cached_property
    def whole(self) -> Photos:
        """The library as plain photos, by ascending id. That takes time in proportion to its size."""
        parts = [self.recent, self.widened_base]
        ids = np.concatenate([part.ids for part in parts])
        rows = np.delete(np.arange(len(ids)), len(self.recent) + self.replaced)
        if len(rows) == len(self.base) and not len(self.recent):
            return self.widened_base
        return Photos.joined(parts).take(rows[np.argsort(ids[rows], kind="stable")])

    @cached_property
    def widened_base(self) -> Photos:
        """The base with all the library's columns and judged sets. No array is copied."""
        width, shared = (
            self.recent.tags.shape[1],
            ("judged_sets", "judged_set_revisions", "own_since", "store"),
        )
        matrices = {name: widened(getattr(self.base, name), width) for name in TAG_MATRICES}
        return replace(self.base, **matrices | {name: getattr(self.recent, name) for name in shared})

    @property
    def label_count(self) -> int:
        """How many taggings and rejections it has."""
        return sum(
            getattr(self.base, name).nnz
            - int(lengths_of(getattr(self.base, name), self.replaced).sum())
            + getattr(self.recent, name).nnz
            for name in ("tags", "rejected")
        )

    def ids_where(self, rows_of: Callable[[Photos], np.ndarray]) -> np.ndarray:
        """Return the ascending ids of the photos whose ascending rows the function gives for each part."""
        rows = rows_of(self.widened_base)
        in_base = self.base.ids[rows[positions(self.replaced, rows) < 0]]
        return np.sort(np.append(in_base, self.recent.ids[rows_of(self.recent)]), kind="stable")

    def holds(self, photo_ids: np.ndarray) -> np.ndarray:
        rows = positions(self.base.ids, photo_ids)
        return (rows >= 0) & (positions(self.replaced, rows) < 0) | (
            positions(self.recent.ids, photo_ids) >= 0
        )

    def revised(self, changed_ids: np.ndarray, fresh: Photos) -> RevisedLibrary:
        """Drop the photos with those ids, and add the `fresh` ones, which may have further columns."""
        rows, width = positions(self.base.ids, changed_ids), fresh.tags.shape[1]
        kept = self.recent.take(np.flatnonzero(~np.isin(self.recent.ids, changed_ids)))
        if kept.tags.shape[1] < width:
            kept = replace(kept, **{name: widened(getattr(kept, name), width) for name in TAG_MATRICES})
        recent = Photos.joined([fresh, kept]) if len(kept) else fresh
        if (np.diff(recent.ids) < 0).any():
            recent = recent.take(np.argsort(recent.ids))
        library = RevisedLibrary(self.base, np.union1d(self.replaced, rows[rows >= 0]), recent)
        return library if library._can_keep_base() else RevisedLibrary.of(library.whole)

    def _can_keep_base(self) -> bool:
        """Whether few photos have changed, and nothing that alters what the base's labels mean."""
        base, recent = self.base, self.recent
        if max(len(self.replaced), len(recent)) > min(MAX_RECENT_SHARE * len(base), MAX_RECENT):
            return False
        # Evidence is scaled by each tag's best photo.
        for name in ("search_relevance", "click_relevance"):
            before, now = getattr(base, name), getattr(recent, name)
            if _entries(before, self.replaced) != _entries(now, np.arange(len(recent))):
                return False
        if base.own_since is None or recent.own_since is None or base.judged_set_revisions is None:
            return True
        # A tag that ceases to be the collection's own is no longer judged on complete photos.
        revisions, own_since = np.sort(base.judged_set_revisions), recent.own_since[: len(base.own_since)]
        moved = base.own_since != own_since
        return np.array_equal(
            *(revisions.searchsorted(since[moved]) for since in (base.own_since, own_since))
        )


Library = Photos | RevisedLibrary


class StackedArrays:
    """Two arrays that are indexed as if they were concatenated."""

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        self._first, self._second = first, second

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        values, is_second = self._first.take(rows, axis=0, mode="clip"), rows >= len(self._first)
        values[is_second] = self._second[rows[is_second] - len(self._first)]
        return values


class StackedMatrices:
    """Two sparse matrices whose rows are taken as if they were stacked, and `width` columns wide."""

    def __init__(self, first: sparse.csr_array, second: sparse.csr_array | None, width: int) -> None:
        self._first, self._second = first, sparse.csr_array((0, width)) if second is None else second
        self.nnz, self.shape = first.nnz + self._second.nnz, (first.shape[0] + self._second.shape[0], width)

    def __getitem__(self, rows: np.ndarray) -> sparse.csr_array:
        is_second = rows >= self._first.shape[0]
        parts = [
            (self._first, rows[~is_second], ~is_second),
            (self._second, rows[is_second] - self._first.shape[0], is_second),
        ]
        starts = np.zeros(len(rows) + 1, np.int32)
        for matrix, own_rows, places in parts:
            starts[1:][places] = lengths_of(matrix, own_rows)
        lengths, count = starts[1:].copy(), starts.sum()
        data, indices = np.empty(count, np.float32), np.empty(count, np.int32)
        for matrix, own_rows, places in parts:
            entries, targets = entries_of(matrix, own_rows), np.repeat(places, lengths)
            data[targets], indices[targets] = matrix.data[entries], matrix.indices[entries]
        return sparse.csr_array((data, indices, np.cumsum(starts, out=starts)), (len(rows), self.shape[1]))


def widened(matrix: sparse.csr_array, width: int) -> sparse.csr_array:
    """Add empty columns, without a copy."""
    if matrix.shape[1] == width:
        return matrix
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))


def _entries(matrix: sparse.csr_array, rows: np.ndarray) -> Sequence[tuple[Any, Any]]:
    """Return the columns and values in those rows, sorted."""
    entries = entries_of(matrix, rows) if matrix.nnz else rows[:0]
    return sorted(zip(matrix.indices[entries].tolist(), matrix.data[entries].tolist(), strict=True))
