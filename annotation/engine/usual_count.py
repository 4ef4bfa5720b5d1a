"""Rescales probabilities to the few keywords that people give a photo, whether many words fit or few."""

import numpy as np

from annotation.engine.by_photo import cells_where
from annotation.engine.corpus import Vocabulary

# Where e own words fit, listed words are selected as if USUAL_COUNT · e^COUNT_GROWTH did.
USUAL_COUNT, COUNT_GROWTH = 3, 0.25
MAX_RAISED = 4  # in odds
# A tag raises a finished photo's F-score only if its chance is over half of that score, which is about 2/3.
WORTH_ADDING = 1 / 3
MIN_SELECTED = 0.15
# The words under this chance are scaled as so many equal words would be, which is right to five digits.
_SMALL = 0.002


def toward_usual_count(
    chances: np.ndarray,
    vocabulary: Vocabulary,
    most_raised: float = MAX_RAISED,
    *,
    columns: np.ndarray | None = None,
    elsewhere: np.ndarray | None = None,
) -> np.ndarray:
    """Turn the listed words' (N, T) probabilities of fitting into probabilities of being given.

    They may be those at (N, K) `columns` only. The other words then have small (T,) chances `elsewhere`.
    """
    counted = ~vocabulary.new & vocabulary.suggestible
    listed = counted & vocabulary.listed
    if not listed.any():
        return chances
    moments = np.zeros((2, len(chances)))
    if columns is not None and elsewhere is not None:
        for moment, values in zip(moments, (elsewhere * counted, elsewhere**2 * counted), strict=True):
            moment += values.sum(dtype=float) - values[columns].sum(axis=1, dtype=float)
        counted, listed = counted[columns], listed[columns]
    own = np.minimum(chances * counted, np.float32(0.999))
    factor = _odds_factor(own, moments.clip(0), most_raised).astype(np.float32)[:, None]
    raised = own * factor
    return np.where(listed & ((own >= MIN_SELECTED) | (factor < 1)), raised / (1 - own + raised), chances)


def _odds_factor(own: np.ndarray, moments: np.ndarray, most_raised: float) -> np.ndarray:
    """Return the (N,) factors for (N, K) chances. `moments` sums further small ones, and their squares."""
    rows, columns = cells_where(own >= _SMALL)
    large, small = own[rows, columns].astype(float), own * (own < _SMALL)
    rest = moments[0] + small.sum(axis=1)
    typical = (moments[1] + np.vecdot(small, small)) / (rest + 1e-12)

    def expected(factor: np.ndarray) -> np.ndarray:
        of_large = np.bincount(rows, with_odds_times(large, factor[rows]), len(own))
        return of_large + rest * factor / (1 + (factor - 1) * typical) + 1e-9

    factor = np.ones(len(own))
    wanted = USUAL_COUNT * expected(factor) ** COUNT_GROWTH
    for _ in range(10):
        factor = np.minimum(factor * wanted / expected(factor), most_raised)
    # It changes neither whether the best word is worth adding, nor that an unlikely one is left out.
    best = own.max(axis=1, initial=0).astype(float) + 1e-9
    keeps_best = WORTH_ADDING / (1 - WORTH_ADDING) * (1 - best) / best * 1.001
    return np.where(best >= WORTH_ADDING, np.maximum(factor, keeps_best), 1)


def with_odds_times(chances: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
    chances = chances.astype(np.float64, copy=False)
    raised = chances * factor
    return raised / (1 - chances + raised)
