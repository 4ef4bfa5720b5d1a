"""The sums of the embeddings of each tag's photos, without reading them all again for a common tag."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from annotation.engine.corpus import columns_of
from annotation.engine.vector_table import Vectors

EXEMPLARS = 24


class TagSums:
    """The sums by tag over a fixed set of photos."""

    def __init__(self, vectors: Vectors, tags: sparse.csr_array) -> None:
        self.vectors, self.photos_by_tag = vectors, tags.T.tocsr()
        self.counts = np.diff(self.photos_by_tag.indptr)
        self._long: dict[int, np.ndarray] = {}

    def of(self, columns: np.ndarray) -> np.ndarray:
        """Return the (K, D) sums. A column past the last has no photo."""
        rows = self.latest(columns)
        is_long = rows[:, 0] >= 0
        rows[is_long] = -1
        sums = sums_of_rows(self.vectors, rows)
        for place, column in zip(np.flatnonzero(is_long).tolist(), columns[is_long].tolist(), strict=True):
            if column not in self._long:
                photos = self.vectors.select(columns_of(self.photos_by_tag, column))
                self._long[column] = photos.total().astype(np.float32)
            sums[place] = self._long[column]
        return sums

    def latest(self, columns: np.ndarray, count: int = EXEMPLARS) -> np.ndarray:
        """Return the (K, count) last rows that have each tag. Where there are fewer, -1 comes before them."""
        starts, indices = self.photos_by_tag.indptr, self.photos_by_tag.indices
        entries = starts.take(columns + 1, mode="clip")[:, None] + np.arange(-count, 0)
        exists = entries >= starts.take(columns, mode="clip")[:, None]
        rows = np.full(entries.shape, -1)
        rows[exists] = indices[entries[exists]]
        return rows


class RevisedSums:
    """The sums by tag over a large set of photos, with small sets taken away (-1) or added (1)."""

    def __init__(self, base: TagSums, changes: Sequence[tuple[int, TagSums]], width: int) -> None:
        self._base, self.counts = base, np.pad(base.counts, (0, width - len(base.counts)))
        parts = []
        for sign, sums in changes:
            self.counts[: len(sums.counts)] += sign * sums.counts
            columns = np.repeat(np.arange(len(sums.counts)), sums.counts)
            parts.append(
                [columns, sums.vectors.rows[sums.photos_by_tag.indices], np.full(len(columns), sign)]
            )
        self._changes = None
        if parts:
            columns, rows, signs = np.hstack(parts)
            table_rows, places = np.unique(rows, return_inverse=True)
            # The tags that a changed photo has kept cancel out here.
            members = sparse.csr_array(
                (signs.astype(np.float32), (columns, places)), (width, len(table_rows))
            )
            members.eliminate_zeros()
            self._changes = Vectors(base.vectors.table, table_rows), members

    def of(self, columns: np.ndarray) -> np.ndarray:
        sums = self._base.of(columns)
        if self._changes:
            vectors, members = self._changes
            changed = np.flatnonzero(members.indptr[columns + 1] > members.indptr[columns])
            if len(changed):
                sums[changed] += vectors.sums(members[columns[changed]])
        return sums


def sums_of_rows(vectors: Vectors, rows: np.ndarray) -> np.ndarray:
    """Sum the vectors at (K, n) rows, as (K, D). A row of -1 adds nothing."""
    exists = rows >= 0
    if not exists.any():
        return np.zeros((len(rows), vectors.shape[1]), np.float32)
    starts = np.append(0, np.cumsum(np.count_nonzero(exists, axis=1)))
    ones = np.ones(starts[-1], np.float32)
    return vectors.sums(sparse.csr_array((ones, rows[exists], starts), (len(rows), len(vectors))))
