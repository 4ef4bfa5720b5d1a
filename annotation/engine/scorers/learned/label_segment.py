"""The labels of a fixed set of photos, indexed. A `LabelIndex` adds up one or several of these."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, columns_of, entries_of
from annotation.engine.nearest import NearestNeighbours
from annotation.engine.scorers.learned.tag_sums import TagSums
from annotation.engine.vector_table import Vectors

# A set of photos with more than this share of the segment is summed in one pass over all of it.
_LARGE = 1 / 8
_MAX_UNCACHED = 100


class LabelSegment:
    """Sums are (5, T + 1): the fields of a `VoteSums`. The last column is for any tag that came later."""

    def __init__(self, photos: Photos, annotated: np.ndarray, evidence: sparse.csr_array) -> None:
        # A copy, since the photos hold this segment, and holding them in turn would delay freeing both.
        self.photos = replace(photos, embeddings=Vectors.of(photos.embeddings))
        self.vectors, self.annotated, self.evidence = Vectors.of(self.photos.embeddings), annotated, evidence
        self.has_evidence = np.diff(evidence.indptr) > 0
        self.only_judged = ~annotated & (photos.judged >= 0)
        self.partial = self._partial()
        self.sums = TagSums(self.vectors, photos.tags)
        self.halves = [np.flatnonzero(annotated), np.flatnonzero(~annotated)]
        self.searches = [NearestNeighbours(self.vectors.select(rows)) for rows in self.halves]
        self.among_halves = [self._among(rows) for rows in self.halves]
        self.evidence_counts = tag_counts(evidence)
        self.judged_annotated_count = np.count_nonzero(annotated & (photos.judged >= 0))
        self._together: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._large_groups: dict[Hashable, tuple[int, np.ndarray]] = {}
        self._last_split: tuple[np.ndarray, np.ndarray, TagSums] | None = None

    def __len__(self) -> int:
        return len(self.photos)

    @cached_property
    def judged_counts(self) -> np.ndarray:
        """(T,) the photos that were judged on each tag."""
        if not (self.photos.judged >= 0).any():
            return np.zeros(self.photos.tags.shape[1], np.float32)
        return self.photos.judged_tags.count_by_tag(slice(None))

    @cached_property
    def by_time(self) -> np.ndarray:
        return np.argsort(self.photos.taken_at, kind="stable")

    @cached_property
    def places_in_time(self) -> np.ndarray:
        """Each row's place in `by_time`."""
        places = np.empty(len(self), np.int32)
        places[self.by_time] = np.arange(len(self))
        return places

    @cached_property
    def total(self) -> np.ndarray:
        """(D,) the sum of the annotated photos' vectors."""
        return self.searches[0].vectors.total()

    def rows_of(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the photos' rows, and whether they have one."""
        own = self.photos.ids
        rows = self._by_id[np.searchsorted(own, ids, sorter=self._by_id).clip(max=len(own) - 1)]
        return rows, own[rows] == ids

    def count_until(self, times: np.ndarray) -> np.ndarray:
        """Count the photos that were taken before each time."""
        return np.searchsorted(self.photos.taken_at, times, sorter=self.by_time)

    def group(self, field: str, value: int) -> tuple[int, np.ndarray] | None:
        """Return how many photos have that value in a field, and their sums. None if there are none."""
        if known := self._large_groups.get((field, value)):
            return known
        if not len(rows := np.flatnonzero(getattr(self.photos, field) == value)):
            return None
        known = len(rows), self._among(rows)
        if len(rows) > _LARGE * len(self):
            self._large_groups[field, value] = known
        return known

    def together(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns of the tags that occur with this one on annotated photos, and how often."""
        if not (known := self._together.get(column)):
            rows, given = columns_of(self.sums.photos_by_tag, column), self.photos.tags
            columns = given.indices[entries_of(given, rows[self.annotated[rows]])]
            if len(rows) <= _MAX_UNCACHED:
                return np.unique(columns, return_counts=True)
            counts = np.bincount(columns)
            known = self._together[column] = np.flatnonzero(counts), counts[counts > 0]
        return known

    def split(self, photo_ids: np.ndarray) -> tuple[np.ndarray, TagSums]:
        """Return the mask of the annotated photos among those ids, and the sums over all other photos."""
        last = self._last_split
        if last is None or last[0] is not photo_ids:
            mask = np.isin(self.photos.ids, photo_ids) & self.annotated
            others = np.flatnonzero(~mask)  # They are mostly the fewer.
            sums = TagSums(self.vectors.select(others), self.photos.tags[others]) if mask.any() else self.sums
            last = self._last_split = photo_ids, mask, sums
        return last[1:]

    def _among(self, rows: np.ndarray) -> np.ndarray:
        sums = np.zeros((5, self.photos.tags.shape[1] + 1), np.float32)
        matrices = (self.photos.tags, self.partial, self.photos.rejected, self.evidence)
        for field, matrix in zip(sums[:, :-1], matrices, strict=False):
            if not (matrix.nnz and len(rows)):
                continue
            if len(rows) <= _LARGE * len(self):
                entries = entries_of(matrix, rows)
                np.add.at(field, matrix.indices[entries], matrix.data[entries])
            else:
                field += np.bincount(rows, minlength=len(self)).astype(np.float32) @ matrix
        sums[1] += np.count_nonzero(self.annotated[rows])
        if len(judged := rows[self.only_judged[rows]]):
            sums[1, :-1] += self.photos.judged_tags.count_by_tag(judged)
        sums[4] = np.count_nonzero(self.has_evidence[rows])
        return sums

    def _partial(self) -> sparse.csr_array:
        """Return the (N, T) labels that are neither of annotated photos nor in a judged set."""
        given, rejected = self.photos.tags, self.photos.rejected
        others = np.flatnonzero(~self.annotated)
        width, cells = given.shape[1], []
        for matrix in (given, rejected):
            rows = np.repeat(others, np.diff(matrix.indptr)[others])
            cells.append(rows * width + matrix.indices[entries_of(matrix, others)])
        rows, columns = np.divmod(np.union1d(*cells), max(width, 1))
        if self.only_judged.any():
            kept = ~self.photos.judged_tags.pairs(rows, columns)
            rows, columns = rows[kept], columns[kept]
        starts = np.append(0, np.cumsum(np.bincount(rows, minlength=len(self)))).astype(np.int32)
        return sparse.csr_array(
            (np.ones(len(rows), np.float32), columns.astype(np.int32), starts), given.shape
        )

    @cached_property
    def _by_id(self) -> np.ndarray:
        return np.argsort(self.photos.ids, kind="stable")
