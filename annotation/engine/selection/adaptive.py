"""Adaptive tag selection: Eq. 1-3 of He, Li, Yang, Xu and Jin (arXiv 1409.4995)."""

import numpy as np
from scipy.special import expit

from annotation.engine.selection.baselines import top_k
from annotation.engine.selection.parameters import Tuning

# Eq. 3 divides by a threshold, so it takes none to be smaller than this.
SMALLEST_THRESHOLD = 1e-6


def adaptive(scores: np.ndarray, tuning: Tuning, allowed: np.ndarray) -> np.ndarray:
    """The seen tags above their thresholds, and the same share of the novel tags."""
    seen, novel = np.flatnonzero(allowed & tuning.seen), np.flatnonzero(allowed & ~tuning.seen)
    accepted = seen[scores[seen] > tuning.thresholds[seen]]  # Eq. 2
    if not len(accepted):
        return top_k(scores, tuning, allowed)
    ranking = np.lexsort((-scores[novel], -refined(scores, tuning, accepted)[novel]))
    return np.concatenate([accepted, novel[ranking[: novel_count(len(accepted), len(seen), len(novel))]]])


def novel_count(accepted: int, seen: int, novel: int) -> int:
    """Eq. 1, rounded half up."""
    return (2 * novel * accepted + seen) // (2 * seen)


def refined(scores: np.ndarray, tuning: Tuning, accepted: np.ndarray) -> np.ndarray:
    """Eq. 3: the scores, raised for tags that are like the seen tags accepted with room to spare."""
    scores, thresholds = scores.astype(np.float64), tuning.thresholds[accepted]
    if scores.min() < 0 or thresholds.min() < -SMALLEST_THRESHOLD:
        # The ratio below means nothing for signed scores, such as an SVM's.
        scores, thresholds = expit(scores), expit(thresholds)
    margins = np.maximum(scores[accepted] / np.maximum(thresholds, SMALLEST_THRESHOLD) - 1, 0)
    support = margins @ tuning.similarities[accepted] / len(accepted)
    return tuning.weight * scores + (1 - tuning.weight) * support
