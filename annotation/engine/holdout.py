"""Choosing the ground-truth photos, and the sample of them that is held out from training."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

import numpy as np
from scipy import sparse

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import TAG_MATRICES, Photos, Vocabulary
from annotation.engine.scorers.base import State
from annotation.engine.shoots import folds_of

# "judged": photos that people judged completely. "tagged": photos that people tagged, where a missing tag may
# still be right, so that precision is only a lower bound.
GroundTruth = Literal["judged", "tagged"]

# Held-out photos fall in three parts. This one decides nothing, so accuracy can be reported on it.
PARTS = 3
REPORTING_PART = 2

MAX_PHOTOS = 2000
MAX_SCORES = 12_000_000  # photos times tags, which bounds the memory
MAX_FOLDS = 5  # so that each fit keeps about four fifths of the library

_MIN_JUDGED = 30
_PHOTOS_PER_SHOOT = 20


def ground_truth(library: Photos) -> tuple[GroundTruth, np.ndarray]:
    """Return the best kind of ground truth that there is enough of, and an (N,) mask of its photos."""
    judged = library.judged >= 0
    tagged = (library.keyworded | judged) & (np.diff(library.tags.indptr) > 0)
    if (judged & tagged).any() and judged.sum() >= min(_MIN_JUDGED, tagged.sum()):
        return "judged", judged
    return "tagged", tagged


def truth_of(library: Photos, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two (len(rows), T) masks: the tags relevant to these photos, and those with a known truth."""
    relevant = library.tags[rows].astype(bool).toarray()
    if ground_truth(library)[0] == "judged":
        known = library.judged_tags.table(rows, slice(None))
    else:
        # That nobody uses a tag says nothing against it.
        known = np.broadcast_to(tag_counts(library.tags) > 0, relevant.shape)
    relevant &= known
    return relevant, known


def most_photos(vocabulary: Vocabulary) -> int:
    """Return how many held-out photos may be scored for a vocabulary."""
    return min(MAX_PHOTOS, MAX_SCORES // max(len(vocabulary), 1))


def without_labels(library: Photos, rows: np.ndarray) -> Photos:
    """Return the library with no label on the photos in the `rows` mask. Only the labels are copied."""

    def emptied(matrix: sparse.csr_array) -> sparse.csr_array:
        if not matrix.nnz:
            return matrix
        lengths = np.diff(matrix.indptr)
        kept, starts = np.repeat(~rows, lengths), np.zeros_like(matrix.indptr)
        np.cumsum(lengths * ~rows, out=starts[1:])
        return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)

    matrices = {name: emptied(getattr(library, name)) for name in TAG_MATRICES if name != "judged_sets"}
    return replace(
        library, keyworded=library.keyworded & ~rows, judged=np.where(rows, -1, library.judged), **matrices
    )


@dataclass(frozen=True)
class Holdout:
    """Ground-truth photos of whole shoots, and the part of each."""

    rows: np.ndarray
    parts: np.ndarray

    @classmethod
    def sample(
        cls, library: Photos, shoots: np.ndarray, limit: int, share: float = 1, seed: int = 0
    ) -> Holdout:
        """Draw at most `limit` photos, from shoots that together make up at most `share` of the library."""
        random = np.random.default_rng(seed)
        sizes = np.bincount(shoots)
        # A model needs most of the library to learn from, so a giant shoot is never held out.
        small = sizes[shoots] <= min(share, 0.5) * len(library)
        rows = random.permutation(np.flatnonzero(ground_truth(library)[1] & small))
        if not len(rows):
            return cls(rows, rows)

        shoot_order = random.permutation(len(sizes))
        rows = rows[np.argsort(shoot_order[shoots[rows]], kind="stable")]
        starts_shoot = np.append(True, np.diff(shoots[rows]) != 0)
        place_in_shoot = np.arange(len(rows)) - np.flatnonzero(starts_shoot)[np.cumsum(starts_shoot) - 1]
        # A few photos from many shoots tell more than all the photos of a few.
        quota = max(_PHOTOS_PER_SHOOT, limit / (share * starts_shoot.sum()))
        affordable = np.cumsum(sizes[shoots[rows]] * starts_shoot) <= share * len(library)
        rows = np.sort(rows[affordable & (place_in_shoot < quota)][:limit])
        return cls(rows, folds_of(shoots[rows], PARTS))

    def in_its_shoots(self, shoots: np.ndarray) -> np.ndarray:
        """Return the (N,) mask of the photos that a fit must not see: these, and the rest of their shoots."""
        return np.isin(shoots, shoots[self.rows])

    def fold_count(self, shoots: np.ndarray) -> int:
        """Return how many fits it takes to score these photos, if each keeps most of the library."""
        return max(ceil(MAX_FOLDS * self.in_its_shoots(shoots).mean()), 1)

    def to_state(self, library: Photos) -> State:
        """Name these photos in the state of a scorer that holds them out itself, as it is slow to fit."""
        return {"held_out": library.ids[self.rows], "held_out_parts": self.parts}

    @classmethod
    def from_state(cls, state: State, library: Photos) -> Holdout:
        """Read what `to_state` stored, less the photos that are no longer ground truth."""
        _, stored, rows = np.intersect1d(state["held_out"], library.ids, return_indices=True)
        kept = ground_truth(library)[1][rows]
        return cls(rows[kept], state["held_out_parts"][stored[kept]])
