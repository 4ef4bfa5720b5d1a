"""Fitting and applying a strategy on whole (photos, tags) matrices of another system's scores.

A NaN is a score that is missing. It counts for nothing, and its tag is never selected.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from annotation.engine.selection import thresholds
from annotation.engine.selection.parameters import Tuning, check_settings
from annotation.engine.selection.strategies import apply


def fit(
    scores: np.ndarray, truth: np.ndarray, similarities: sparse.csr_array | None, weight: float | None, k: int
) -> Tuning:
    """Learn the thresholds from `truth` of 1, 0 or NaN, and Eq. 3's weight unless it is given."""
    check_settings(weight or 0, k)
    if similarities is None:
        similarities = sparse.csr_array((scores.shape[1], scores.shape[1]))
    labelled = np.nan_to_num(scores), truth == 1, ~np.isnan(truth) & ~np.isnan(scores)
    means, deviations = moments(scores)
    tuning = replace(thresholds.fit(*labelled, similarities), means=means, deviations=deviations, k=k)
    if weight is not None:
        return replace(tuning, weight=weight)
    return thresholds.with_best_weight(tuning, thresholds.mean_f_by_weight(*labelled, tuning))


def select(strategy: str, scores: np.ndarray, tuning: Tuning) -> np.ndarray:
    """Return the selected tags as booleans."""
    selected = np.zeros(scores.shape, bool)
    for row, values in zip(selected, scores, strict=True):
        missing = np.isnan(values)
        row[apply(strategy, np.where(missing, 0, values), tuning, ~missing)] = True
    return selected


def moments(scores: np.ndarray) -> np.ndarray:
    """Return each tag's mean and deviation as (2, tags), or NaN for a tag that has no score."""
    given = np.ma.masked_invalid(scores, copy=False)
    return np.stack([given.mean(axis=0).filled(np.nan), given.std(axis=0).filled(np.nan)])
