"""Picks the C tags worth a close look for each of B photos, and tallies the library's verdicts on them.

A tally gives each library photo a weight, and gives a tag the weights of the photos that carry it.
"""

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.nearest import highest
from annotation.engine.scorers.learned.company import Company
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.scorers.learned.verdicts import Tally, Verdicts
from annotation.engine.scorers.learned.weights import Weights, totals
from annotation.engine.scorers.zero_shot import chances, remembered_logits

LENGTH = 64
_PHOTOS_AT_ONCE = 48


def batches(count: int) -> list[slice]:
    """Runs of photos short enough that arrays of vocabulary size by run length stay small."""
    return [slice(start, start + _PHOTOS_AT_ONCE) for start in range(0, count, _PHOTOS_AT_ONCE)]


class Shortlist:
    def __init__(self, photos: Photos, library: Photos, vocabulary: Vocabulary, ridge: Ridge) -> None:
        self.photos, self.library, self.vocabulary, self.ridge = photos, library, vocabulary, ridge
        self.verdicts = verdicts = Verdicts.of(library)
        self.weights = weights = Weights(photos, library)
        self.company = Company(photos, verdicts, weights)
        self._groups = {field: self._groups_by(field) for field in ("folders", "taggers")}
        self.unused = self._unused()  # (B, T) starter words of which nobody has said anything
        self.text = remembered_logits(weights.vectors, vocabulary)  # (B, T)
        self.text_chances = chances(self.text)
        self.promise = self._votes() + 0.2 * self.text_chances  # (B, T) a rough score
        np.multiply(self.promise, 1e-6, out=self.promise, where=self.unused | ~vocabulary.suggestible)
        self.columns = highest(self.promise, min(LENGTH, len(vocabulary)))  # (B, C)
        # The K columns on any photo's list, and where each photo's own are among them.
        self.wanted, self.places = np.unique(self.columns, return_inverse=True)
        self.in_scopes = np.zeros((*self.columns.shape, library.scopes.shape[0]), np.float32)  # (B, C, S)
        if library.scopes.nnz:
            self.in_scopes = library.scopes[:, self.wanted].T.toarray()[self.places]
        self.sums, self.exemplar_sums = verdicts.sums.of(self.wanted, vocabulary.ids[self.wanted])  # (K, D)
        self.texts = vocabulary.text_vectors[self.wanted]  # (K, D)

        self._numbers = numbers = np.full(self.text.shape, self.columns.size, np.int32)
        np.put_along_axis(
            numbers, self.columns, np.arange(self.columns.size).reshape(len(photos), -1), axis=1
        )
        self._in_look, self._in_time, in_own = (
            circle.tallier(numbers, self.columns.size, self.in_scopes)
            for circle in (weights.look, weights.time, weights.own)
        )
        self._own = in_own(weights.is_own)
        self.own = Tally(*self._own)  # what the photo's own row adds to sums over the library
        is_kind = (weights.own.described, ~weights.own.described)
        self._by_kind = [
            (self._listed(tally, self.columns) - self._own * own).clip(0)
            for tally, own in zip(verdicts.by_kind, is_kind, strict=True)
        ]
        self.in_descriptions = Tally(*self._by_kind[0])
        self.overall = everyone = Tally(*np.add(*self._by_kind))
        self.experience = everyone.yes + everyone.refused + everyone.hinted + everyone.either / 10
        self.alike = {name: self._alike(name) for name in weights.alike}

    def listed(self, values: np.ndarray) -> np.ndarray:
        """(B, T) values to (B, C)."""
        return np.take_along_axis(values, self.columns, axis=1)

    def pick(self, values: np.ndarray) -> np.ndarray:
        """(K, B) values to (B, C)."""
        return np.take_along_axis(values.T, self.places, axis=1)

    def marks(self, matrix: sparse.csr_array) -> np.ndarray:
        """A (B·n, T) matrix, of n rows for each photo, to (B, n, C)."""
        (count, length), entries = self.columns.shape, matrix.tocoo()
        numbers = self._numbers[entries.row // (matrix.shape[0] // count), entries.col]
        is_listed = numbers < self.columns.size
        marks = np.zeros((matrix.shape[0], length), np.float32)
        marks[entries.row[is_listed], numbers[is_listed] % length] = 1
        return marks.reshape(count, -1, length)

    def in_look(self, weights: np.ndarray) -> Tally:
        return Tally(*self._in_look(weights))

    def in_time(self, weights: np.ndarray) -> Tally:
        return Tally(*self._in_time(weights))

    def in_group(self, field: str) -> Tally:
        """Among the photos that share the value of that field of `Photos`."""
        fields = np.zeros_like(self._own)
        for rows, _, tally in self._groups[field]:
            fields[:, rows] = self._listed(tally, self.columns[rows])
        return Tally(*(fields - self._own * self._is_in_group(field)).clip(0))

    def _alike(self, name: str) -> Tally:
        far = self.weights.far[name]
        rest = self._by_kind[0] * far[:, :1] + self._by_kind[1] * far[:, 1:]
        return Tally(*self._in_look(self.weights.above_far[name]) + rest)

    def _groups_by(self, field: str) -> list[tuple[np.ndarray, int, Tally]]:
        ours, theirs = getattr(self.photos, field), getattr(self.library, field)
        return [
            (np.flatnonzero(ours == value), *self.verdicts.group(field, theirs, value))
            for value in np.unique(ours[ours >= 0]).tolist()
        ]

    def _is_in_group(self, field: str) -> np.ndarray:
        """(B, 1) ones where the photo's own row is in its group."""
        ours = getattr(self.photos, field)[:, None]
        return (
            self.weights.is_own * (getattr(self.library, field)[self.weights.own.rows] == ours) * (ours >= 0)
        )

    @staticmethod
    def _listed(tally: Tally, columns: np.ndarray) -> np.ndarray:
        return np.array([field[columns] for field in tally], np.float32)

    def _unused(self) -> np.ndarray:
        mentions, starter = self.verdicts.mentions, self.vocabulary.starter
        unused = np.tile(starter & (mentions == 0), (len(self.photos), 1))
        if (
            len(rare := np.flatnonzero(starter & (mentions > 0) & (mentions <= 3)))
            and self.weights.is_own.any()
        ):
            said = (self.verdicts.given, self.verdicts.refused, self.verdicts.hinted)
            own = sum(matrix[self.weights.own.rows[:, 0]][:, rare].toarray() > 0 for matrix in said)
            unused[:, rare] = own * self.weights.is_own == mentions[rare]
        return unused

    def _votes(self) -> np.ndarray:
        weights, look = self.weights, self.weights.look
        # One vote is among described photos alone, so that no review of a tag crowds the others out.
        broad, near = weights.alike["broad"] * look.described, weights.alike["near"]
        near = near / (totals(near) + 1e-9)
        votes = self.company.votes + look.votes(near + broad / (totals(broad) + 1e-9), look.given)
        votes += look.votes(near, look.hinted)
        in_time = sum(kernel / (totals(kernel) + 1) for kernel in weights.times.values())
        votes += weights.time.votes(in_time, weights.time.given)
        own_share = self._is_in_group("folders")
        for rows, size, tally in self._groups["folders"]:
            share = 1 / (size + 1 - own_share[rows])
            votes[rows] += tally.yes * share
            own_share[rows] *= share
        if own_share.any():
            votes -= weights.own.votes(own_share, weights.own.given)
        return votes.clip(0, out=votes)
