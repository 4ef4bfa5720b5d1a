"""A library's positive and negative labels, indexed so that scoring a photo reads only a small part of them.

An annotated photo has a label for every tag. Any other has labels only for the tags that were given, rejected
or judged on it.

A `RevisedLibrary` has three segments: its base, which keeps its index from edit to edit, the replaced photos,
whose sums are taken away, and the recent ones. Rows count through the base and then the recent photos.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from annotation.engine.corpus import Photos, positions
from annotation.engine.nearest import highest
from annotation.engine.revised_library import Library, RevisedLibrary, StackedArrays, StackedMatrices
from annotation.engine.scorers.learned.annotated import AnnotationRule, tag_usage
from annotation.engine.scorers.learned.label_segment import LabelSegment
from annotation.engine.scorers.learned.tag_sums import EXEMPLARS, RevisedSums, sums_of_rows
from annotation.engine.vector_table import Vectors


class VoteSums(NamedTuple):
    """Weighted counts of library photos, for each tag. They count the photos that:"""

    yes: np.ndarray  # have it
    labelled: np.ndarray  # have a label for it, yes or no
    rejected: np.ndarray  # have it rejected
    evidence: np.ndarray  # have outside evidence for it, by its strength
    with_evidence: np.ndarray  # have outside evidence for any tag

    def at(self, columns: np.ndarray) -> np.ndarray:
        return np.array([field[columns] for field in self], np.float32)


class LabelIndex:
    """Fields by photo, such as `given` and `taken_at`, may only be indexed by an array of rows."""

    def __init__(self, library: Library) -> None:
        library = library if isinstance(library, RevisedLibrary) else RevisedLibrary.of(library)
        self._replaced, self._count, self._width = (
            library.replaced,
            len(library),
            library.recent.tags.shape[1],
        )
        self._judged_sets = library.recent.judged_by_set
        self._base, self._removed, self._recent = self._segments(library)
        signed = ((1, self._base), (-1, self._removed), (1, self._recent))
        self.segments = [(sign, segment) for sign, segment in signed if segment is not None]

        self.annotated = self.joined(lambda segment: segment.annotated)
        self.only_judged = self.joined(lambda segment: segment.only_judged)
        self.has_evidence = self.joined(lambda segment: segment.has_evidence)
        self.vectors = Vectors(self._base.vectors.table, self.joined(lambda segment: segment.vectors.rows))
        self.ids, self.taken_at, self.cedd = map(self.field, ("ids", "taken_at", "cedd"))
        self.judged_set_rows = self.field("judged")
        self.given = self._matrix(lambda segment: segment.photos.tags)
        self.rejected = self._matrix(lambda segment: segment.photos.rejected)
        self.partial = self._matrix(lambda segment: segment.partial)
        self.evidence = self._matrix(lambda segment: segment.evidence)

        self.sums = self.sums_over([segment.sums for _, segment in self.segments])
        self.among_annotated, self.among_others = (
            self._vote_sums((sign, segment.among_halves[half]) for sign, segment in self.segments)
            for half in (0, 1)
        )
        self.annotated_count = sum(sign * len(segment.halves[0]) for sign, segment in self.segments)
        self.judged_annotated_count = sum(sign * one.judged_annotated_count for sign, one in self.segments)
        self.judged = self._added((sign, segment.judged_counts) for sign, segment in self.segments)
        # (T,) examples and outside evidence
        self.support = self.sums.counts + self._added(
            (sign, one.evidence_counts) for sign, one in self.segments
        )
        self.rejections = self.among_annotated.rejected + self.among_others.rejected
        self.last_fitted: Any = None  # a cache of `ridge`
        self._exemplar_sums: dict[int, np.ndarray] = {}

    def field(self, name: str) -> Any:
        """Return a field of the photos."""
        values = getattr(self._base.photos, name)
        return StackedArrays(values, getattr(self._recent.photos, name)) if self._recent else values

    def joined(self, values_of: Callable[[LabelSegment], np.ndarray]) -> np.ndarray:
        """Return an array with a value for each row."""
        values = values_of(self._base)
        return np.concatenate([values, values_of(self._recent)]) if self._recent else values

    def sums_over(self, by_segment: list[Any]) -> RevisedSums:
        """Add up a `TagSums` for each of the `segments`."""
        changes = [(sign, sums) for (sign, _), sums in zip(self.segments, by_segment, strict=True)][1:]
        return RevisedSums(by_segment[0], changes, self._width)

    def are_judged(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Whether each photo was judged on the tag beside it. The two arrays are broadcast."""
        return self._judged_sets.pairs(self.judged_set_rows[rows], columns)

    def rows_of(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the photos' rows, and whether they have one."""
        rows, found = self._base.rows_of(ids)
        found &= positions(self._replaced, rows) < 0
        if not self._recent:
            return rows, found
        recent_rows, is_recent = self._recent.rows_of(ids)
        return np.where(is_recent, len(self._base) + recent_rows, rows), found | is_recent

    def closest(self, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and cosines of the `count` nearest annotated photos, and of as many others.

        The two are searched apart, so that no review of one tag crowds the annotated ones out.
        """
        rows, cosines = zip(*(self._closest_in(half, vectors, count) for half in (0, 1)), strict=True)
        return np.hstack(rows), np.hstack(cosines)

    def around(self, times: np.ndarray, count: int) -> np.ndarray:
        """Return the (B, count) rows of the photos that were taken just before and after each time."""
        count = min(count, self._count)
        earlier = sum(sign * segment.count_until(times) for sign, segment in self.segments)
        places = np.clip(earlier - count // 2, 0, self._count - count)[:, None] + np.arange(count)
        gaps, insertions = self._changes_in_time
        inserted_before = np.searchsorted(insertions, places)
        in_base = places - inserted_before
        rows = self._base.by_time.take(in_base + np.searchsorted(gaps, in_base, "right"), mode="clip")
        if self._recent:
            is_recent = insertions.take(inserted_before, mode="clip") == places
            rows[is_recent] = len(self._base) + self._recent.by_time[inserted_before[is_recent]]
        return rows

    def group(self, field: str, value: int) -> tuple[int, VoteSums]:
        """Return how many photos have that value in a field, such as `folders`, and their (T,) sums."""
        found = [(sign, *group) for sign, one in self.segments if (group := one.group(field, value))]
        size = sum(sign * count for sign, count, _ in found)
        return size, self._vote_sums((sign, sums) for sign, _, sums in found)

    def together(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns of the tags that occur with this one on annotated photos, and how often."""
        having = [(sign, one) for sign, one in self.segments if one.sums.counts[column : column + 1].any()]
        if len(having) == 1:  # A replaced photo is in the base too, so this one is not taken away.
            return having[0][1].together(column)
        counts = np.zeros(self._width, int)
        for sign, segment in having:
            columns, values = segment.together(column)
            counts[columns] += sign * values
        return np.flatnonzero(counts), counts[counts > 0]

    def exemplars(self, columns: np.ndarray) -> np.ndarray:
        """Return the (K, EXEMPLARS) rows of each tag's latest photos. -1 fills the places that are left."""
        if len(self.segments) == 1:
            return self._base.sums.latest(columns)
        removed = self._removed.sums.counts.take(columns, mode="clip").max(initial=0) if self._removed else 0
        rows = self._base.sums.latest(columns, EXEMPLARS + removed)
        rows[positions(self._replaced, rows.ravel()).reshape(rows.shape) >= 0] = -1
        if self._recent:
            recent = self._recent.sums.latest(columns)
            rows = np.hstack([rows, np.where(recent < 0, -1, len(self._base) + recent)])
        ids = np.where(rows < 0, np.iinfo(np.int64).min, self.ids[rows])
        return np.take_along_axis(rows, np.argsort(ids, axis=1)[:, -EXEMPLARS:], axis=1)

    def tag_sums(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (K, D) sums of the vectors of each tag's photos, and of its exemplars."""
        whole, known = self.sums.of(columns), self._exemplar_sums
        is_long = self.sums.counts[columns] > EXEMPLARS
        if unknown := [column for column in columns[is_long].tolist() if column not in known]:
            known.update(
                zip(unknown, sums_of_rows(self.vectors, self.exemplars(np.array(unknown))), strict=True)
            )
        latest = whole.copy()
        if is_long.any():
            latest[is_long] = [known[column] for column in columns[is_long].tolist()]
        return whole, latest

    def _segments(
        self, library: RevisedLibrary
    ) -> tuple[LabelSegment, LabelSegment | None, LabelSegment | None]:
        """Return the segments of the base, which caches its own, and of the replaced and recent photos."""
        base, recent = library.base, library.recent
        removed = base.take(library.replaced)
        changes = [(sign, tag_usage(photos)) for sign, photos in ((-1, removed), (1, recent)) if len(photos)]
        rule = AnnotationRule.of(self._added([(1, base.derived(tag_usage)), *changes]), self._judged_sets)

        def segment(photos: Photos) -> LabelSegment:
            return LabelSegment(photos, rule.applied_to(photos), photos.evidence_scaled_as_in(base))

        cached, key = (
            base.derived(_cache),
            (rule.is_filed, rule.is_broad[: base.judged_sets.shape[0]].tobytes()),
        )
        if (of_base := cached.get(key)) is None:
            cached.clear()
            of_base = cached[key] = segment(base)
        return of_base, segment(removed) if len(removed) else None, segment(recent) if len(recent) else None

    def _matrix(self, matrix_of: Callable[[LabelSegment], Any]) -> Any:
        matrix = matrix_of(self._base)
        if not self._recent and matrix.shape[1] == self._width:
            return matrix
        return StackedMatrices(matrix, matrix_of(self._recent) if self._recent else None, self._width)

    def _added(self, signed: Iterable[tuple[int, np.ndarray]]) -> np.ndarray:
        """Add up arrays by tag, which may lack the last columns."""
        (_, first), *others = signed
        total = np.zeros((*first.shape[:-1], self._width), first.dtype)
        for sign, values in ((1, first), *others):
            total[..., : values.shape[-1]] += sign * values
        return total

    def _vote_sums(self, signed: Iterable[tuple[int, np.ndarray]]) -> VoteSums:
        """Add up segments' sums."""
        parts = list(signed)
        if len(parts) == 1 and parts[0][1].shape[1] > self._width:
            return VoteSums(*parts[0][1][:, :-1])
        total = np.zeros((5, self._width), np.float32)
        for sign, sums in parts:
            known, combine = sums.shape[1] - 1, np.add if sign > 0 else np.subtract
            for part, values in ((total[:, :known], sums[:, :-1]), (total[:, known:], sums[:, -1:])):
                combine(part, values, out=part)
        return VoteSums(*total)

    def _closest_in(self, half: int, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        members, replaced = self._base.halves[half], None
        if self._removed:
            replaced = np.zeros(len(members), bool)
            replaced[members.searchsorted(self._replaced[self._removed.halves[half]])] = True
        places, cosines = self._base.searches[half].find(vectors, count, without=replaced)
        if not (self._recent and len(self._recent.halves[half])):
            return members[places], cosines
        recent_places, recent_cosines = self._recent.searches[half].find(vectors, count)
        rows = np.hstack([members[places], len(self._base) + self._recent.halves[half][recent_places]])
        cosines = np.hstack([cosines, recent_cosines])
        best = highest(cosines, min(count, cosines.shape[1]))
        return np.take_along_axis(rows, best, axis=1), np.take_along_axis(cosines, best, axis=1)

    @cached_property
    def _changes_in_time(self) -> tuple[np.ndarray, np.ndarray]:
        """Two ascending arrays, which turn the base's order by time into the library's.

        For each replaced photo: how many that stay come before it. For each recent one: its new place.
        """
        gaps = insertions = np.zeros(0, int)
        if self._removed:
            places = np.sort(self._base.places_in_time[self._replaced])
            gaps = places - np.arange(len(places))
        if self._recent:
            times = self._recent.photos.taken_at[self._recent.by_time]
            earlier = sum(sign * segment.count_until(times) for sign, segment in self.segments[:-1])
            insertions = earlier + np.arange(len(times))
        return gaps, insertions


def _cache(photos: Photos) -> dict[Any, LabelSegment]:
    return {}
