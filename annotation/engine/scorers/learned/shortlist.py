"""Picks the C tags worth a close look for each of B photos, by a rough vote and by their text."""

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.nearest import highest
from annotation.engine.scorers.learned.company import Company
from annotation.engine.scorers.learned.groups import Groups
from annotation.engine.scorers.learned.verdicts import Verdicts
from annotation.engine.scorers.learned.weights import Weights, totals
from annotation.engine.scorers.zero_shot import chances, remembered_logits

LENGTH = 64
_PHOTOS_AT_ONCE, _CELLS_AT_ONCE = 48, 700_000


def batches(count: int, vocabulary: Vocabulary) -> list[slice]:
    """Runs of photos short enough that arrays of vocabulary size by run length stay small."""
    step = int(np.clip(_CELLS_AT_ONCE // len(vocabulary), 1, _PHOTOS_AT_ONCE))
    return [slice(start, start + step) for start in range(0, count, step)]


class Shortlist:
    def __init__(self, photos: Photos, library: Photos, vocabulary: Vocabulary) -> None:
        self.photos, self.library, self.vocabulary = photos, library, vocabulary
        self.verdicts, self.weights = Verdicts.of(library), Weights(photos, library)
        self.company = Company(photos, self.verdicts, self.weights)
        self.groups = {
            name: Groups(f"{name}s", photos, library, self.weights) for name in ("folder", "tagger")
        }
        self.unused = self._unused()  # (B, T) starter words of which nobody has said anything
        self.text = remembered_logits(self.weights.vectors, vocabulary)  # (B, T)
        self.text_chances = chances(self.text)
        self.promise = self._votes() + 0.2 * self.text_chances  # (B, T) a rough score
        np.multiply(self.promise, 1e-6, out=self.promise, where=self.unused | ~vocabulary.suggestible)
        self.columns = highest(self.promise, min(LENGTH, len(vocabulary)))  # (B, C)
        # (B, T) the listed tags numbered through all the photos, and B·C for the others
        self.numbers = np.full(self.text.shape, self.columns.size, np.int32)
        np.put_along_axis(
            self.numbers, self.columns, np.arange(self.columns.size).reshape(len(photos), -1), 1
        )
        # The K columns on any photo's list, and where each photo's own are among them.
        self.wanted, self.places = np.unique(self.columns, return_inverse=True)
        self.texts = vocabulary.text_vectors[self.wanted]  # (K, D)
        self.sums, self.exemplar_sums = self.verdicts.sums.of(self.wanted, vocabulary.ids[self.wanted])

    def listed(self, values: np.ndarray) -> np.ndarray:
        """(B, T) values to (B, C)."""
        return np.take_along_axis(values, self.columns, axis=1)

    def pick(self, values: np.ndarray) -> np.ndarray:
        """(K, B) values to (B, C)."""
        return np.take_along_axis(values.T, self.places, axis=1)

    def marks(self, matrix: sparse.csr_array) -> np.ndarray:
        """A (B·n, T) matrix of ones, with n rows for each photo, to (B, n, C)."""
        count, length = self.columns.shape
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        numbers = self.numbers[rows // (matrix.shape[0] // count), matrix.indices]
        is_listed = numbers < self.columns.size
        marks = np.zeros((matrix.shape[0], length), np.float32)
        marks[rows[is_listed], numbers[is_listed] % length] = 1
        return marks.reshape(count, -1, length)

    def _unused(self) -> np.ndarray:
        mentions, own = self.verdicts.mentions, self.weights.own
        if self.weights.is_own.any():
            said = (own.given, own.refused, own.hinted)
            mentions = mentions - sum(np.asarray(own.votes(self.weights.is_own, m)) > 0 for m in said)
        return np.broadcast_to(self.vocabulary.starter & (mentions == 0), self.photos.tags.shape)

    def _votes(self) -> np.ndarray:
        weights, look = self.weights, self.weights.look
        # One vote is among described photos alone, so that no review of a tag crowds the others out.
        broad, near = weights.alike["broad"] * look.described, weights.alike["near"]
        near = near / (totals(near) + 1e-9)
        votes = self.company.votes + look.votes(near + broad / (totals(broad) + 1e-9), look.given)
        votes += look.votes(near, look.hinted)
        in_time = np.sum([kernel / (totals(kernel) + 1) for kernel in weights.times.values()], axis=0)
        votes += weights.time.votes(in_time, weights.time.given)
        self.groups["folder"].add_votes(votes)
        return votes.clip(0, out=votes)
