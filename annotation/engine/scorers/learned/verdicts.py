"""What a library says for and against each tag, and where it is silent."""

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos

# With fewer tags than this, one tag a photo is more likely a few reviews than a way of filing.
FEWEST_CATEGORIES = 5


class Verdicts:
    """A *described* photo was tagged as a whole, so each tag that it lacks counts against that tag.

    Any other photo speaks only of the tags that it was given, refused or judged on.
    """

    def __init__(self, library: Photos) -> None:
        self.library = library
        tags, count = library.tags, len(library)
        self.given_counts = tags.T @ np.ones(count, np.float32)
        self.described = _described(library, self.given_counts).astype(np.float32)

        self._narrow = np.flatnonzero((library.judged >= 0) & (self.described == 0))
        others = np.flatnonzero(self.described == 0)
        said = tags[others].maximum(library.rejected[others])
        self._others, self._said = others, _outside_scope(said, library.judged[others], library.scopes)

    def given(self, weights: np.ndarray) -> np.ndarray:
        """(T, B) sums of the (N, B) weights over the photos that carry each tag."""
        return self.library.tags.T @ weights

    def heard(self, weights: np.ndarray) -> np.ndarray:
        """(T, B) sums over the photos that say either yes or no to each tag."""
        return (
            self.described @ weights
            + self._said.T @ weights[self._others]
            + self.judged(weights, self._narrow)
        )

    def judged(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(T, B) sums over those of the completely judged `rows` that were judged on each tag."""
        scopes = self.library.scopes
        by_scope = np.zeros((scopes.shape[0], weights.shape[1]), np.float32)
        np.add.at(by_scope, self.library.judged[rows], weights[rows])
        return scopes.T @ by_scope


def _described(library: Photos, given_counts: np.ndarray) -> np.ndarray:
    """(N,) bool. A lone tag is no description: it is what accepting one tag on many photos leaves behind.

    The exception is a library that is filed that way, such as one species a photo.
    """
    lengths, in_use = np.diff(library.tags.indptr), given_counts > 0
    lone = library.keyworded & (lengths == 1)
    alone = np.bincount(library.tags.indices[library.tags.indptr[:-1][lone]], minlength=len(in_use))
    categories = np.count_nonzero(2 * alone > given_counts)
    filed = categories >= FEWEST_CATEGORIES and 2 * categories > in_use.sum()
    covered = library.scopes @ in_use.astype(np.float32)
    broad = np.append((covered > 1) & (2 * covered > in_use.sum()), False)
    return (library.keyworded & (lengths > 1)) | (lone & filed) | broad[library.judged]


def _outside_scope(said: sparse.csr_array, judged: np.ndarray, scopes: sparse.csr_array) -> sparse.csr_array:
    """Drops the entries that a photo's scope already speaks of, so that none counts twice."""
    scope_of_entry = np.repeat(judged, np.diff(said.indptr))
    entries = np.flatnonzero(scope_of_entry >= 0)
    if len(entries):
        said.data[entries] -= scopes[scope_of_entry[entries], said.indices[entries]]
    return said
