"""Picks the words of a large vocabulary that are worth matching with a photo, by one product for each."""

import numpy as np
from scipy import sparse

from annotation.engine.by_photo import highest_in_rows
from annotation.engine.text_match.background import NEAR_WORDS, EverydayMatches, TypicalPhotos
from annotation.engine.text_match.signals import WordFeatures

CANDIDATES = 600
# The rough score is linear in some of the calibration's signals. The weights are those of a logistic
# regression that told a training photo's best words, among 20,000, from the next best.
_REGIONS, _SUBJECTS, _FAMILIES, _USUAL = 110, -117, 28, -58
_NEAR_COMMONNESS, _NEAR_FAMILY = 0.8, 0.9


def candidates(
    views: np.ndarray, subjects: EverydayMatches, words: WordFeatures, typical: TypicalPhotos
) -> np.ndarray:
    """Return the (B, CANDIDATES) ascending rows of the words that are likeliest to fit each photo."""
    directions = _REGIONS * views[:, 1:].mean(axis=1) + _USUAL * typical.mean
    directions += _SUBJECTS * subjects.themes[:, 0] + _FAMILIES * subjects.themes[:, 1]
    count = len(words.vectors)
    entries = words.near_weights.T.ravel(), words.near.T.ravel(), NEAR_WORDS * np.arange(count + 1)
    near = sparse.csr_array(entries, (count, subjects.best.shape[1]))
    of_everyday = _NEAR_FAMILY * np.log(subjects.best + 1e-4) + _NEAR_COMMONNESS * np.log(typical.families)
    rough = (words.vectors @ directions.T).T
    rough += (near @ of_everyday.T).T
    return np.sort(highest_in_rows(rough, min(CANDIDATES, count)))
