"""What each threshold would do for one tag, on held-out photos."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from annotation.engine.metrics import ratio

STEPS = 1000
THRESHOLDS = np.arange(STEPS + 1) / STEPS
# A precision says little unless it rests on this many right photos.
FEWEST_HITS = 5


@dataclass(frozen=True)
class ThresholdCurve:
    """For each of `THRESHOLDS`, how many photos with the tag, and without it, score above."""

    hits: np.ndarray
    false_alarms: np.ndarray
    positives: int

    @classmethod
    def of(cls, probabilities: np.ndarray, relevant: np.ndarray) -> ThresholdCurve:
        def above(scores: np.ndarray) -> np.ndarray:
            return len(scores) - np.searchsorted(np.sort(scores), THRESHOLDS, side="right")

        return cls(above(probabilities[relevant]), above(probabilities[~relevant]), int(relevant.sum()))

    @property
    def precision(self) -> np.ndarray:
        """NaN where nothing is selected."""
        selected = self.hits + self.false_alarms
        return np.where(selected, ratio(self.hits, selected), np.nan)

    @property
    def recall(self) -> np.ndarray:
        return ratio(self.hits, self.positives)

    @property
    def f(self) -> np.ndarray:
        return ratio(2 * self.hits, self.hits + self.false_alarms + self.positives)

    def threshold_for(self, precision: float) -> float | None:
        """The one that finds the most photos at that precision or better, or None if none does."""
        good = np.flatnonzero((self.precision >= precision) & (self.hits >= FEWEST_HITS))
        if not len(good):
            return None
        good = good[self.hits[good] == self.hits[good].max()]
        equals = good[self.false_alarms[good] == self.false_alarms[good].min()]
        return float(THRESHOLDS[equals[len(equals) // 2]])
