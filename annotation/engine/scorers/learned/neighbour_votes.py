"""M library photos for each of the B photos to score, and votes of what they say."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from annotation.engine.scorers.learned.label_index import LabelIndex


class NeighbourVotes:
    """Weights are (B, M), as the `rows` are."""

    def __init__(self, labels: LabelIndex, rows: np.ndarray) -> None:
        self.rows, self._labels = rows, labels
        self.described = labels.described[rows]
        said = (labels.given, labels.loose, labels.refused, labels.hinted)
        self.given, self._loose, self.refused, self.hinted = map(self._spread, said)

    def votes(self, weights: np.ndarray, said: sparse.csc_array | None) -> np.ndarray | float:
        """(B, T) the weight of the photos that have each tag in `said`: `given`, `refused` or `hinted`."""
        return 0.0 if said is None else (said @ weights.ravel()).reshape(len(weights), -1)

    def carrying(self, values: np.ndarray) -> np.ndarray:
        """(B, M) each photo's sum of the (B, T) values of its tags."""
        if self.given is None:
            return np.zeros(self.rows.shape, np.float32)
        return (self.given.T @ values.ravel()).reshape(self.rows.shape)

    def counter(self, numbers: np.ndarray, columns: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from weights to the fields of a `VoteSums`, as (5, B, C), for C listed tags a photo.

        `numbers` and `columns` are a `Shortlist`'s.
        """
        batch, length = columns.shape
        listed = {
            field: sparse.csc_array(
                (said.data, numbers.ravel()[said.indices], said.indptr), (batch * length + 1, self.rows.size)
            )
            for field, said in enumerate((self.given, self._loose, self.refused, self.hinted))
            if said is not None
        }
        asked, places = np.nonzero(self._labels.only_judged[self.rows])
        judged = self._labels.judged_tags.pairs(self.rows[asked, places, None], columns[asked])
        has_hints = self._labels.has_hints[self.rows]

        def tally(weights: np.ndarray) -> np.ndarray:
            fields = np.zeros((5, batch, length), np.float32)
            for field, said in listed.items():
                fields[field] = (said @ weights.ravel())[:-1].reshape(batch, -1)
            fields[1] += np.sum(weights * self.described, axis=1, keepdims=True)
            if len(asked):
                by_photo = (weights[asked, places], (asked, np.arange(len(asked))))
                fields[1] += sparse.csr_array(by_photo, (batch, len(asked))) @ judged
            fields[4] = np.sum(weights * has_hints, axis=1, keepdims=True)
            return fields

        return tally

    def _spread(self, matrix: sparse.csr_array) -> sparse.csc_array | None:
        """(B·T, B·M), so that one product gives each photo the sums over its own circle. None if empty."""
        if not matrix.nnz:
            return None
        (batch, size), width = self.rows.shape, matrix.shape[1]
        theirs = matrix[self.rows.ravel()]
        offsets = np.repeat(np.arange(batch, dtype=np.int32) * width, np.diff(theirs.indptr[::size]))
        return sparse.csc_array(
            (theirs.data, theirs.indices + offsets, theirs.indptr), (batch * width, batch * size)
        )
