"""Learns the strategies' parameters from scores and ground truth.

`scores`, `truth` and `judged` are (photos, tags); `judged` is true where the truth is known. The scores must
come from a model that was not trained on these photos.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from annotation.engine import metrics
from annotation.engine.selection.adaptive import SMALLEST_THRESHOLD, adaptive
from annotation.engine.selection.parameters import Tuning

# Eq. 3's second term is an unbounded ratio, so the useful weights crowd toward 1. Ties go to the earlier.
WEIGHTS = (1.0, 0.999, 0.99, 0.95, 0.8, 0.5, 0.2)
_MOST_PHOTOS_FOR_WEIGHT = 500


def fit(scores: np.ndarray, truth: np.ndarray, judged: np.ndarray, similarities: sparse.csr_array) -> Tuning:
    """Thresholds, means and deviations. A tag with no positive example stays novel."""
    thresholds = np.full(scores.shape[1], np.nan)
    for column in np.flatnonzero((truth & judged).any(axis=0)):
        rows = judged[:, column]
        thresholds[column] = best_threshold(scores[rows, column], truth[rows, column])
    means, deviations = scores.mean(axis=0, dtype=np.float64), scores.std(axis=0).astype(np.float64)
    return Tuning.of(
        len(thresholds), thresholds=thresholds, means=means, deviations=deviations, similarities=similarities
    )


def best_threshold(scores: np.ndarray, relevant: np.ndarray) -> float:
    """The cut with the highest F-score for one tag: midway between two scores, and the highest of equals."""
    order = np.argsort(-scores)
    ranked = scores[order].astype(np.float64)
    cuts = np.flatnonzero(np.append(ranked[1:] < ranked[:-1], True))
    hits = np.cumsum(relevant[order])
    last = cuts[np.argmax(hits[cuts] / (cuts + 1 + hits[-1]))]
    lowest = ranked[last]
    if last + 1 == len(ranked):
        return float(lowest - (abs(lowest) / 2 or SMALLEST_THRESHOLD))
    # Eq. 2 is strict, and the midpoint of neighbouring floats may round up.
    return float(min((lowest + ranked[last + 1]) / 2, np.nextafter(lowest, -np.inf)))


def weight_trials(
    scores: np.ndarray, truth: np.ndarray, judged: np.ndarray, tuning: Tuning
) -> dict[float, float]:
    """mF for each candidate w of Eq. 3, when half of the seen tags are treated as novel."""
    random = np.random.default_rng(0)
    seen = np.flatnonzero(tuning.seen)
    rows = random.permutation(np.flatnonzero((truth & judged).any(axis=1)))[:_MOST_PHOTOS_FOR_WEIGHT]
    scores, truth, judged = (matrix[np.ix_(rows, seen)] for matrix in (scores, truth, judged))
    thresholds = np.where(random.permutation(len(seen)) % 2, np.nan, tuning.thresholds[seen])
    hidden = Tuning.of(len(seen), thresholds=thresholds, similarities=tuning.similarities[seen][:, seen])

    def mean_f(trial: Tuning) -> float:
        selections = (adaptive(row, trial, allowed) for row, allowed in zip(scores, judged, strict=True))
        return metrics.mean_f(truth & judged, metrics.as_mask(selections, len(seen)))

    # Without similarities, every weight gives the same selections.
    weights = WEIGHTS if hidden.similarities.nnz else WEIGHTS[:1]
    return {weight: mean_f(replace(hidden, weight=weight)) for weight in weights}


def with_best_weight(tuning: Tuning, trials: dict[float, float]) -> Tuning:
    return replace(tuning, weight=max(trials, key=trials.__getitem__))
