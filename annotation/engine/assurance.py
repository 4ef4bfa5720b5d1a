"""From what confidence upward are suggestions right as often as someone demands?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from annotation.engine.selection.trial import Trial

Z = 1.645  # one-sided, 95%
FEWEST_SHOOTS = 10
_THRESHOLDS = np.concatenate([np.linspace(0.999, 0.99, 10), np.linspace(0.985, 0.3, 138)])


@dataclass(frozen=True)
class Assurance:
    """Precision on held-out shoots at each threshold, highest first."""

    thresholds: np.ndarray
    precisions: np.ndarray
    lower_bounds: np.ndarray
    tag_ids: np.ndarray  # the tags that were measured; nothing is assured of the others

    @classmethod
    def measure(cls, trial: Trial, ids: np.ndarray) -> Assurance:
        rows, columns = np.nonzero(trial.scores >= _THRESHOLDS[-1])
        known = trial.judged[rows, columns]
        cells, shoots = (rows[known], columns[known]), trial.shoots[rows[known]]
        scores, right = trial.scores[cells], trial.truth[cells]
        bounds = [precision_bound(right[scores >= t], shoots[scores >= t]) for t in _THRESHOLDS]
        precisions, lower_bounds = np.array(bounds).T
        return cls(_THRESHOLDS, precisions, lower_bounds, ids[trial.judged.any(axis=0)])

    def threshold_for(self, precision: float) -> float | None:
        """The lowest threshold that keeps the promise, or None if none does."""
        kept = np.flatnonzero(self.lower_bounds >= precision)
        return float(self.thresholds[kept[-1]]) if len(kept) else None


def precision_bound(right: np.ndarray, shoots: np.ndarray) -> tuple[float, float]:
    """The share that is right, and Wilson's lower bound on it.

    Photos of one shoot are right or wrong together, so the bound is for the number of independent answers
    that would vary as much from shoot to shoot.
    """
    _, shoot, sizes = np.unique(shoots, return_inverse=True, return_counts=True)
    if len(sizes) < FEWEST_SHOOTS:
        return (float(right.mean()) if len(right) else 0.0), 0.0
    share = right.mean()
    variance = np.square(np.bincount(shoot, right - share)).sum() / len(right) ** 2
    # With no mistake seen there is no variance to go by, and each shoot counts once.
    count = min(len(right), share * (1 - share) / variance) if variance else len(sizes)
    spread = Z * np.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return float(share), float((share + Z**2 / (2 * count) - spread) / (1 + Z**2 / count))
