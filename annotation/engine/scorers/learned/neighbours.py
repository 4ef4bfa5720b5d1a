"""The library photos nearest to each of the B photos to score, by embedding and by time, and their votes."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos
from annotation.engine.nearest import highest
from annotation.engine.scorers.learned.label_index import LabelIndex

# How fast a vote falls with the cosine: for scenes of a kind, for look-alikes, for all but the same photo.
SHARPNESS = {"broad": 16, "near": 40, "nearest": 100}
TIME_SCALES = {"minutes": 10 * 60, "hours": 6 * 3600}
# Only so many annotated photos vote by similarity, and so many others. More gain nothing measurable.
VISUAL_NEIGHBOURS = 256
TIME_NEIGHBOURS = 256
# The local model: kernel ridge regression on a photo's closest annotated photos.
LOCAL_NEIGHBOURS = 48
LOCAL_PENALTY = 0.25
# Below this cosine, photos have nothing to do with each other.
UNRELATED = 0.35


class NeighbourVotes:
    """Sums the labels of M library photos for each of B photos. `rows` and all weights are (B, M)."""

    def __init__(self, labels: LabelIndex, rows: np.ndarray) -> None:
        self.rows, self._labels = rows, labels
        self.annotated = labels.annotated[rows]
        matrices = (labels.given, labels.partial, labels.rejected, labels.evidence)
        self.given, self._partial, self.rejected, self.evidence = map(self._spread, matrices)

    def votes(self, weights: np.ndarray, matrix: sparse.csc_array | None) -> np.ndarray | float:
        """Return the (B, T) weight of the photos with each tag in `given`, `rejected` or `evidence`."""
        return 0.0 if matrix is None else (matrix @ weights.ravel()).reshape(len(weights), -1)

    def add_votes(self, votes: np.ndarray, weights: np.ndarray, matrix: sparse.csc_array | None) -> None:
        """Add what `votes` returns to a contiguous (B, T) array, touching only the tags that have any."""
        if matrix is not None:
            values = np.repeat(weights.astype(votes.dtype).ravel(), np.diff(matrix.indptr)) * matrix.data
            np.add.at(votes.reshape(-1), matrix.indices, values)

    def cells(self, weights: np.ndarray, matrix: sparse.csc_array | None) -> np.ndarray:
        """Return where photos with any weight vote, as indices into a flat (B, T) array."""
        if matrix is None:
            return np.zeros(0, int)
        return matrix.indices[np.repeat(weights.ravel() > 0, np.diff(matrix.indptr)) & (matrix.data > 0)]

    def sum_over_tags(self, values: np.ndarray) -> np.ndarray:
        """Sum (B, T) values over each library photo's tags, as (B, M)."""
        if self.given is None:
            return np.zeros(self.rows.shape, np.float32)
        return (self.given.T @ values.ravel()).reshape(self.rows.shape)

    def sum_function(self, slots: np.ndarray, columns: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from weights to the (5, B, C) fields of a `VoteSums`.

        `slots` and `columns` are a `Shortlist`'s.
        """
        batch, length = columns.shape
        listed = {}
        for field, matrix in enumerate((self.given, self._partial, self.rejected, self.evidence)):
            if matrix is not None:
                counts = np.diff(matrix.indptr[:: self.rows.shape[1]])
                numbers = np.repeat(np.arange(batch, dtype=np.int32) * (length + 1), counts)
                numbers += slots.take(matrix.indices)
                shape = (batch * (length + 1), self.rows.size)
                listed[field] = sparse.csc_array((matrix.data, numbers, matrix.indptr), shape)
        asked, places = np.nonzero(self._labels.only_judged[self.rows])
        judged = self._labels.are_judged(self.rows[asked, places, None], columns[asked])
        has_evidence = self._labels.has_evidence[self.rows]

        def sums_of(weights: np.ndarray) -> np.ndarray:
            fields = np.zeros((5, batch, length), np.float32)
            for field, matrix in listed.items():
                fields[field] = (matrix @ weights.ravel()).reshape(batch, -1)[:, :-1]
            fields[1] += np.sum(weights * self.annotated, axis=1, keepdims=True)
            if len(asked):
                by_photo = (weights[asked, places], (asked, np.arange(len(asked))))
                fields[1] += sparse.csr_array(by_photo, (batch, len(asked))) @ judged
            fields[4] = np.sum(weights * has_evidence, axis=1, keepdims=True)
            return fields

        return sums_of

    def _spread(self, matrix: sparse.csr_array) -> sparse.csc_array | None:
        """Lay the labels out as (B·T, B·M), so that one product sums each photo's own M. None if empty."""
        if not matrix.nnz:
            return None
        (batch, size), width = self.rows.shape, matrix.shape[1]
        theirs = matrix[self.rows.ravel()]
        offsets = np.repeat(np.arange(batch, dtype=np.int32) * width, np.diff(theirs.indptr[::size]))
        return sparse.csc_array(
            (theirs.data, theirs.indices + offsets, theirs.indptr), (batch * width, batch * size)
        )


class Neighbours:
    """Each photo's neighbours with their kernel weights, and its own row if it is in the library."""

    def __init__(self, photos: Photos, labels: LabelIndex) -> None:
        self.vectors = photos.embeddings[:]
        rows, found = labels.rows_of(photos.ids)
        # A photo is no evidence for itself, so its own row is taken out of every sum over the library.
        self.own = NeighbourVotes(labels, rows[:, None])
        self.is_own = found[:, None].astype(np.float32)
        own_rows = np.where(found, rows, -1)[:, None]

        rows, cosines = labels.closest(self.vectors, VISUAL_NEIGHBOURS)
        self.visual, present = NeighbourVotes(labels, rows), rows != own_rows
        distances = np.maximum(cosines, UNRELATED) - 1
        self.visual_weights = {name: np.exp(rate * distances) * present for name, rate in SHARPNESS.items()}
        self._fit_locally(photos, labels, cosines * present * self.visual.annotated)

        count = 1 if np.isnan(photos.taken_at).all() else TIME_NEIGHBOURS
        self.time = NeighbourVotes(labels, labels.around(photos.taken_at, count))
        gaps = np.abs(labels.taken_at[self.time.rows] - photos.taken_at[:, None]).astype(np.float32)
        self.time_weights = {
            name: np.exp(-np.fmin(gaps / seconds, 50)) * (self.time.rows != own_rows)
            for name, seconds in TIME_SCALES.items()
        }

    def _fit_locally(self, photos: Photos, labels: LabelIndex, cosines: np.ndarray) -> None:
        """Fit kernel ridge regression on each photo's `closest` (B, n), which gives the `local` weights.

        Unlike a plain vote, the model counts a burst of near copies about once.
        """
        count = min(LOCAL_NEIGHBOURS, cosines.shape[1])
        places = highest(cosines, count)
        self.closest = np.take_along_axis(self.visual.rows, places, axis=1)
        self.closeness = np.take_along_axis(cosines, places, axis=1)
        related = self.closeness > UNRELATED
        vectors, palettes = labels.vectors[self.closest], _palettes(labels.cedd[self.closest])
        alike_in_colour = (palettes @ _palettes(photos.cedd)[..., None])[..., 0]
        self.affinity = _kernel(self.closeness, alike_in_colour) * related
        among = _kernel(vectors @ vectors.mT, palettes @ palettes.mT) * related[:, :, None] * related[:, None]
        penalty = LOCAL_PENALTY * np.eye(count, dtype=np.float32)
        self.local = np.linalg.solve(among + penalty, self.affinity[..., None])[..., 0]
        # (B, D) the mean of the closest few: the photo's subject, with less of what is peculiar to it.
        pull = self.affinity**5
        self.local_mean = (pull[:, None] @ vectors)[:, 0] / (pull.sum(axis=1, keepdims=True) + 1e-12)


def totals(values: np.ndarray) -> np.ndarray:
    """Sum each row, as (B, 1)."""
    return values.sum(axis=1, keepdims=True)


def _kernel(in_subject: np.ndarray, in_colour: np.ndarray) -> np.ndarray:
    """Combine two similarities. Colour and texture tell two series of one subject apart."""
    return np.exp(4 * (in_subject - 1) + 1.5 * (in_colour - 1))


def _palettes(cedd: np.ndarray) -> np.ndarray:
    """Turn CEDD levels into unit vectors. Photos that have none are all alike."""
    levels = cedd + np.float32(1e-6)
    return np.sqrt(levels / levels.sum(axis=-1, keepdims=True))
