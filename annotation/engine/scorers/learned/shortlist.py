"""Picks the C tags worth a close look for each of B photos, and tallies the library's verdicts on them.

A tally gives each library photo a weight, and gives a tag the weights of the photos that carry it.
"""

import numpy as np
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.scorers.learned.verdicts import Verdicts
from annotation.engine.scorers.learned.weights import Weights, totals

LENGTH = 64
_CELLS_AT_ONCE = 1_500_000


def batches(count: int, library: Photos, vocabulary: Vocabulary) -> list[slice]:
    """Runs of photos short enough that arrays of library size by run length stay small."""
    step = int(np.clip(_CELLS_AT_ONCE // (len(library) + len(vocabulary)), 1, 64))
    return [slice(start, start + step) for start in range(0, count, step)]


class Shortlist:
    def __init__(
        self,
        photos: Photos,
        text: np.ndarray,
        library: Photos,
        described: np.ndarray,
        vocabulary: Vocabulary,
        ridge: Ridge,
    ) -> None:
        self.photos, self.library, self.vocabulary, self.ridge = photos, library, vocabulary, ridge
        self.weights = Weights(photos, library, described, ridge)
        self.text = text  # (B, T) zero-shot logits

        said = [matrix for matrix in (library.tags, library.rejected, library.evidence) if matrix.nnz]
        mentions = np.sum([matrix.T @ self.weights.present for matrix in said], axis=0)
        # (B, T) starter words of which nobody has said anything
        self.unused = np.broadcast_to(vocabulary.starter & (mentions.T == 0), self.text.shape)
        self.promise = self._promise()  # (B, T) a rough score

        length = min(LENGTH, len(vocabulary))
        self.columns = np.argpartition(-self.promise, length - 1, axis=1)[:, :length]  # (B, C)
        # The K columns on any photo's list, and where each photo's own are among them.
        self.wanted, self.places = np.unique(self.columns, return_inverse=True)
        self.verdicts = Verdicts(library, described, self.wanted)
        self.examples, self.heard = self.tally(self.weights.present)
        self.refusals = self.pick(self.verdicts.refused @ self.weights.present)
        self.hints = self.pick(self.verdicts.hinted @ self.weights.present)
        self.experience = self.examples + self.refusals + self.hints + self.heard / 10

    def listed(self, values: np.ndarray) -> np.ndarray:
        """(B, T) values to (B, C)."""
        return np.take_along_axis(values, self.columns, axis=1)

    def pick(self, values: np.ndarray) -> np.ndarray:
        """(K, B) values to (B, C)."""
        return np.take_along_axis(values.T, self.places, axis=1)

    def given(self, weights: np.ndarray) -> np.ndarray:
        """(B, C) the weight of the photos that carry each tag."""
        return self.pick(self.verdicts.given @ weights)

    def tally(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weight of the photos that say yes, and of those that say either yes or no."""
        return self.given(weights), self.pick(self.verdicts.heard(weights))

    def _promise(self) -> np.ndarray:
        weights = self.weights
        # One vote is among described photos alone, so that no review of a tag crowds the others out.
        broad, near = weights.alike["broad"] * weights.described, weights.alike["near"]
        near = near / (totals(near) + 1e-9)
        votes = weights.linear / 2 + weights.company + near + broad / (totals(broad) + 1e-9)
        for kernel in (weights.times["minutes"], weights.times["hours"], weights.groups["folder"]):
            votes += kernel / (totals(kernel) + 1)
        shares = self.library.tags.T @ votes
        if self.library.evidence.nnz:
            shares += self.library.evidence.T @ near
        promise = shares.T.clip(0) + 0.2 * expit(self.text)
        return np.where(self.unused | ~self.vocabulary.suggestible, 1e-6 * promise, promise)
