"""Means with 95% intervals. Photos of one shoot rise and fall together, so shoots are what is counted."""

import numpy as np
from scipy.special import stdtrit

from annotation.engine.reports.findings import Row


def estimate(key: str, values: np.ndarray, shoots: np.ndarray, weights: np.ndarray | None = None) -> Row:
    """The mean of (n,) values under `key`, with its interval's half-width if there are several shoots."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean = shares @ values
    by_shoot = np.bincount(np.unique(shoots, return_inverse=True)[1], shares * (values - mean))
    count = len(by_shoot)
    if count < 2:
        return {key: float(mean)}
    error = np.sqrt(count / (count - 1) * (by_shoot @ by_shoot))
    return {key: float(mean), f"{key}_interval": float(stdtrit(count - 1, 0.975) * error)}


def against_baseline(row: Row) -> str:
    """A row's `gain` over the frequency baseline, as the end of a sentence."""
    if abs(row["gain"]) <= row.get("gain_interval", np.inf):
        verdict = "no different, within chance, from"
    else:
        verdict = "better than" if row["gain"] > 0 else "worse than"
    return f"{verdict} always suggesting your commonest tags"
