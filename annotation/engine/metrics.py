"""How good selections, rankings and confidences are.

Arguments are dense (photos, tags) arrays: `truth` and `selected` hold booleans or ones. As in ImageCLEF's
scoring, any 0/0 counts as 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LabelScores:
    """The figures of the annotation literature, which average over tags and not over photos."""

    precision: float
    recall: float
    f1: float  # the harmonic mean of the two above
    mean_f: float  # the mean of the tags' own F-scores: ImageCLEF's MF-concepts
    recalled: int  # N+: how many tags were found at least once


@dataclass(frozen=True)
class Band:
    """The suggestions whose confidence lies in [low, high), and how many of them were right."""

    low: float
    high: float
    count: int
    confidence: float
    accuracy: float


def as_mask(columns_by_photo: Iterable[np.ndarray], width: int) -> np.ndarray:
    """Each photo's selected columns as one boolean matrix."""
    selections = list(columns_by_photo)
    mask = np.zeros((len(selections), width), bool)
    for row, columns in zip(mask, selections, strict=True):
        row[columns] = True
    return mask


def precision_recall_f(truth: np.ndarray, selected: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and F of each row (paper A, Eq. 5)."""
    hits = np.count_nonzero(np.logical_and(truth, selected), axis=-1)
    proposed, relevant = np.count_nonzero(selected, axis=-1), np.count_nonzero(truth, axis=-1)
    return ratio(hits, proposed), ratio(hits, relevant), ratio(2 * hits, proposed + relevant)


def mean_f(truth: np.ndarray, selected: np.ndarray) -> float:
    """mF: the mean of the photos' F-scores."""
    return _mean(precision_recall_f(truth, selected)[2])


def average_precisions(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The average precision of each row's ranking (paper A, Eq. 6); NaN where nothing is relevant.

    Tied scores all count at the last of their ranks, so the order of the columns does not matter.
    """
    result = np.full(len(scores), np.nan)
    for index, (relevant, row) in enumerate(zip(truth, scores, strict=True)):
        found = np.sort(row[relevant.astype(bool)])
        if len(found):
            ranks = len(row) - np.searchsorted(np.sort(row), found)
            result[index] = np.mean((len(found) - np.searchsorted(found, found)) / ranks)
    return result


def mean_average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """mAP over the photos that have a relevant tag. Transpose both arguments for the mean over tags."""
    precisions = average_precisions(truth, scores)
    return _mean(precisions[~np.isnan(precisions)])


def label_scores(truth: np.ndarray, selected: np.ndarray) -> LabelScores:
    precisions, recalls, f_scores = precision_recall_f(truth.T, selected.T)
    precision, recall = _mean(precisions), _mean(recalls)
    f1 = float(ratio(2 * precision * recall, precision + recall))
    return LabelScores(precision, recall, f1, _mean(f_scores), int(np.count_nonzero(recalls)))


def calibration_bands(truth: np.ndarray, probabilities: np.ndarray, bands: int = 10) -> list[Band]:
    """Equally wide bands of confidence, without the empty ones. The arrays may have any one shape."""
    edges = np.arange(bands + 1) / bands
    band_of = np.searchsorted(edges[1:-1], probabilities.ravel(), side="right")
    counts = np.bincount(band_of, minlength=bands)
    confidence = ratio(np.bincount(band_of, probabilities.ravel(), bands), counts)
    accuracy = ratio(np.bincount(band_of, truth.ravel(), bands), counts)
    return [
        Band(float(edges[i]), float(edges[i + 1]), int(counts[i]), float(confidence[i]), float(accuracy[i]))
        for i in np.flatnonzero(counts)
    ]


def calibration_error(bands: list[Band]) -> float:
    """The mean gap between confidence and accuracy, each band weighted by its size."""
    gaps = sum(band.count * abs(band.confidence - band.accuracy) for band in bands)
    return float(ratio(gaps, sum(band.count for band in bands)))


def ratio(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    """The quotient, or 0 where the denominator is."""
    zeros = np.zeros(np.broadcast(numerator, denominator).shape)
    return np.divide(numerator, denominator, out=zeros, where=np.not_equal(denominator, 0))


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
