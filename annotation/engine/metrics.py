"""How good selections, rankings and confidences are.

Arguments are dense (photos, tags) arrays: `truth` and `selected` hold booleans or ones. As in ImageCLEF's
scoring, any 0/0 counts as 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

# Such an array, or its rows one at a time, so that a large one need never be whole.
Rows = Iterable[np.ndarray]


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


@dataclass(frozen=True)
class Tally:
    """How a selection did: counts of tags for each photo, or of photos for each tag."""

    relevant: np.ndarray
    hits: np.ndarray
    proposed: np.ndarray  # selected, where the truth is known
    unjudged: np.ndarray  # selected, where it is not

    @property
    def selected(self) -> np.ndarray:
        return self.proposed + self.unjudged

    @property
    def precision(self) -> np.ndarray:
        return ratio(self.hits, self.proposed)

    @property
    def recall(self) -> np.ndarray:
        return ratio(self.hits, self.relevant)

    @property
    def f(self) -> np.ndarray:
        """Paper A, Eq. 5."""
        return ratio(2 * self.hits, self.proposed + self.relevant)

    @classmethod
    def of(cls, truth: np.ndarray, selected: np.ndarray) -> "Tally":
        """For each row."""
        masks = (truth, np.logical_and(truth, selected), selected)
        relevant, hits, proposed = (np.count_nonzero(mask, axis=-1) for mask in masks)
        return cls(relevant, hits, proposed, np.zeros_like(hits))

    def findable(self) -> "Tally":
        """Only those with something to find."""
        return Tally(*(counts[self.relevant > 0] for counts in vars(self).values()))

    def as_labels(self) -> LabelScores:
        precision, recall = _mean(self.precision), _mean(self.recall)
        f1 = float(ratio(2 * precision * recall, precision + recall))
        return LabelScores(precision, recall, f1, _mean(self.f), int(np.count_nonzero(self.hits)))


def as_mask(columns_by_photo: Iterable[np.ndarray], width: int) -> np.ndarray:
    """Each photo's selected columns as one boolean matrix."""
    selections = list(columns_by_photo)
    mask = np.zeros((len(selections), width), bool)
    for row, columns in zip(mask, selections, strict=True):
        row[columns] = True
    return mask


def precision_recall_f(truth: np.ndarray, selected: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and F of each row."""
    tally = Tally.of(truth, selected)
    return tally.precision, tally.recall, tally.f


def mean_f(truth: np.ndarray, selected: np.ndarray) -> float:
    """mF: the mean of the photos' F-scores."""
    return _mean(Tally.of(truth, selected).f)


def average_precisions(truth: Rows, scores: Rows) -> np.ndarray:
    """The average precision of each row's ranking (paper A, Eq. 6); NaN where nothing is relevant.

    Tied scores all count at the last of their ranks, so the order of the columns does not matter.
    """
    return np.array([_average_precision(*photo) for photo in zip(truth, scores, strict=True)], float)


def mean_average_precision(truth: Rows, scores: Rows) -> float:
    """mAP over the photos that have a relevant tag. Transpose both arguments for the mean over tags."""
    precisions = average_precisions(truth, scores)
    return _mean(precisions[~np.isnan(precisions)])


def label_scores(truth: np.ndarray, selected: np.ndarray) -> LabelScores:
    return Tally.of(truth.T, selected.T).as_labels()


def calibration_bands(truth: Rows, probabilities: Rows, bands: int = 10) -> list[Band]:
    """Equally wide bands of confidence, without the empty ones. The rows may differ in length."""
    edges = np.arange(bands + 1) / bands
    sums = np.zeros((3, bands))
    for relevant, row in zip(truth, probabilities, strict=True):
        band_of = np.searchsorted(edges[1:-1], np.ravel(row), side="right")
        sums += [
            np.bincount(band_of, weights, bands) for weights in (None, np.ravel(row), np.ravel(relevant))
        ]
    counts, (confidence, accuracy) = sums[0], ratio(sums[1:], sums[0])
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


def _average_precision(relevant: np.ndarray, scores: np.ndarray) -> float:
    found = np.sort(scores[relevant.astype(bool)])
    if not len(found):
        return np.nan
    ranks = len(scores) - np.searchsorted(np.sort(scores), found)
    return _mean((len(found) - np.searchsorted(found, found)) / ranks)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
