"""The registry of strategies, and the one call that applies them. A new strategy is a function and a line."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from annotation.engine.selection import baselines, expected_f
from annotation.engine.selection.adaptive import adaptive
from annotation.engine.selection.parameters import Tuning

# (scores (T,), tuning, allowed (T,) bool) -> the selected columns, in any order
Strategy = Callable[[np.ndarray, Tuning, np.ndarray], np.ndarray]

# By default, a novel tag is selected past this rank only if it is more likely right than wrong.
MAX_UNLIKELY_RANK = 10


def highest_expected_f(scores: np.ndarray, tuning: Tuning, allowed: np.ndarray) -> np.ndarray:
    """The set with the highest expected F-score. Scores that cannot be probabilities are read as log-odds."""
    if scores.min(initial=0) < 0 or scores.max(initial=0) > 1:
        scores = expit(scores)
    return expected_f.select(np.where(allowed, scores, 0))


STRATEGIES: dict[str, Strategy] = {
    "top-k": baselines.top_k,
    "mean-std": baselines.mean_std,
    "lsq": baselines.lsq,
    "learned-mean-std": baselines.learned_mean_std,
    "learned-lsq": baselines.learned_lsq,
    "adaptive": adaptive,
    "expected-f": highest_expected_f,
}
# These read nothing of the tags that are not allowed.
_WITHOUT_PARAMETERS = ("top-k", "expected-f")


def select(strategy: str | None, scores: np.ndarray, tuning: Tuning, allowed: np.ndarray) -> np.ndarray:
    """Select columns from a scorer's (T,) scores in [0, 1], best first.

    A named strategy is applied as published. None is the collection's default, with a cap on unlikely tags.
    A score of zero means that nothing speaks for the tag, so it is not selected.
    """
    columns = apply(strategy or tuning.default, scores, tuning, allowed)
    columns = columns[~(scores[columns] <= tuning.pinned[columns])]  # No other tag takes its place.
    if not strategy:
        is_near_top = np.arange(len(columns)) < MAX_UNLIKELY_RANK
        is_likely = tuning.calibrated & (scores[columns] > 0.5)
        columns = columns[is_near_top | is_likely | tuning.seen[columns]]
    columns = columns[scores[columns] > 0]
    forced = np.flatnonzero(allowed & (scores > tuning.pinned))
    return _best_first(np.union1d(columns, forced), scores) if len(forced) else columns


def select_by_default(columns: np.ndarray, scores: np.ndarray, tuning: Tuning) -> np.ndarray:
    """Do as `select` with no strategy, if only the ascending `columns` are allowed. Return their places."""
    if tuning.default in _WITHOUT_PARAMETERS:
        narrow = replace(tuning, thresholds=tuning.thresholds[columns], pinned=tuning.pinned[columns])
        return select(None, scores, narrow, np.ones(len(columns), bool))
    every_score, allowed = np.zeros(len(tuning.pinned), scores.dtype), np.zeros(len(tuning.pinned), bool)
    every_score[columns], allowed[columns] = scores, True
    return np.searchsorted(columns, select(None, every_score, tuning, allowed))


def apply(strategy: str, scores: np.ndarray, tuning: Tuning, allowed: np.ndarray) -> np.ndarray:
    """Run a strategy as published, on (T,) scores of any scale. Return its columns, best first."""
    if strategy not in STRATEGIES:
        raise ValueError(f"There is no strategy {strategy!r}. Choose from {', '.join(STRATEGIES)}.")
    return _best_first(STRATEGIES[strategy](scores, tuning, allowed), scores)


def _best_first(columns: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return columns[np.lexsort((columns, -scores[columns]))]
