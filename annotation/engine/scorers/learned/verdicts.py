"""What a library says for and against each tag, and where it is silent.

A *described* photo was tagged as a whole, so each tag that it lacks counts against that tag. Any other
photo speaks only of the tags that it was given, refused or judged on.
"""

import numpy as np
from scipy import sparse

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos

# With fewer tags than this, one tag a photo is more likely a few reviews than a way of filing.
FEWEST_CATEGORIES = 5


def described_photos(library: Photos) -> np.ndarray:
    """(N,) bool. A lone tag is no description: it is what accepting one tag on many photos leaves behind.

    The exception is a library that is filed that way, such as one species a photo.
    """
    counts, lengths = tag_counts(library.tags), np.diff(library.tags.indptr)
    in_use = np.count_nonzero(counts)
    lone = library.keyworded & (lengths == 1)
    alone = np.bincount(library.tags.indices[library.tags.indptr[:-1][lone]], minlength=len(counts))
    categories = np.count_nonzero(2 * alone > counts)
    is_filed = categories >= FEWEST_CATEGORIES and 2 * categories > in_use
    covered = library.scopes @ (counts > 0)
    is_broad = np.append((covered > 1) & (2 * covered > in_use), False)  # the last is for "not judged"
    return (library.keyworded & (lengths > 1)) | (lone & is_filed) | is_broad[library.judged]


class Verdicts:
    """The library's word on K of the tags. Each matrix is (K, N), to be multiplied by photos' weights."""

    def __init__(self, library: Photos, described: np.ndarray, columns: np.ndarray) -> None:
        self.given, self.refused, self.hinted = (
            _by_tag(matrix, columns) for matrix in (library.tags, library.rejected, library.evidence)
        )
        self._scopes = _by_tag(library.scopes, columns)
        self._described = described.astype(np.float32)
        self._judged = _members(library.judged, library.scopes.shape[0])
        self._only_judged = _members(np.where(described, -1, library.judged), library.scopes.shape[0])

        # The verdicts that neither a description nor a scope accounts for.
        loose = _only(self.given, ~described).maximum(_only(self.refused, ~described))
        self._loose = loose - loose.multiply(self._scopes @ self._only_judged)

    def heard(self, weights: np.ndarray) -> np.ndarray:
        """(K, B) sums of the (N, B) weights over the photos that say either yes or no to each tag."""
        return (
            self._described @ weights + self._loose @ weights + self._scopes @ (self._only_judged @ weights)
        )

    def judged(self, weights: np.ndarray) -> np.ndarray:
        """(K, B) sums over the photos that were judged completely on each tag."""
        return self._scopes @ (self._judged @ weights)


def _by_tag(matrix: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    if not matrix.nnz:
        return sparse.csr_array((len(columns), matrix.shape[0]), dtype=np.float32)
    return matrix[:, columns].T.tocsr()


def _only(matrix: sparse.csr_array, photos: np.ndarray) -> sparse.csr_array:
    kept = matrix.copy()
    kept.data *= photos[kept.indices]
    kept.eliminate_zeros()
    return kept


def _members(scope_of: np.ndarray, scope_count: int) -> sparse.csr_array:
    """(S, N) ones for the photos of each scope."""
    rows = np.flatnonzero(scope_of >= 0)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (scope_of[rows], rows)), shape=(scope_count, len(scope_of)))
