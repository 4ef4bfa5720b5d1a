"""Tag selection as a scikit-learn estimator, for any system's scores."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from annotation.engine import metrics
from annotation.engine.selection import score_matrices


class TagSelector(BaseEstimator):
    """Learns from (photos, tags) scores and partial ground truth which tags to give each photo.

    `strategy` is a name in `STRATEGIES`, `similarities` a dense or sparse (tags, tags) matrix for Eq. 3, and
    `weight` its w, which is tuned if None. `k` serves top-k and the fall-back to it. Ties go to the earlier
    column. After `fit`, `thresholds_` is NaN for novel tags, and `weight_` is the w in use.
    """

    def __init__(
        self, strategy: str = "adaptive", similarities: Any = None, weight: float | None = None, k: int = 5
    ) -> None:
        self.strategy = strategy
        self.similarities = similarities
        self.weight = weight
        self.k = k

    def fit(self, scores: ArrayLike, truth: ArrayLike, allowed: ArrayLike = True) -> Self:
        """Learn the thresholds. `truth` holds 1, 0, or NaN where a tag was not judged.

        A tag with no 1 is novel. Scores that are not `allowed` count for nothing, as in `predict`.
        """
        table = self._checked_scores(scores, allowed, reset=True)
        truth = _checked_truth(truth, table.shape)
        self.tuning_ = score_matrices.fit(table, truth, self._similarities(), self.weight, self.k)
        self.thresholds_, self.weight_ = self.tuning_.thresholds, self.tuning_.weight
        return self

    def predict(self, scores: ArrayLike, allowed: ArrayLike = True) -> np.ndarray:
        """Select tags, as (photos, tags) booleans. `allowed` limits each photo's vocabulary."""
        check_is_fitted(self)
        table = self._checked_scores(scores, allowed, reset=False)
        return score_matrices.select(self.strategy, table, self.tuning_)

    def score(self, scores: ArrayLike, truth: ArrayLike) -> float:
        """Measure mF, the mean F-score of the photos, over the tags that were judged."""
        selected = self.predict(scores)
        truth = _checked_truth(truth, selected.shape)
        return metrics.mean_f(truth == 1, selected & ~np.isnan(truth))

    def _checked_scores(self, scores: ArrayLike, allowed: ArrayLike, reset: bool) -> np.ndarray:
        """Return the scores, with NaN for those that are not allowed."""
        table = validate_data(self, scores, reset=reset, dtype=np.float64, ensure_all_finite=False)
        if not np.isfinite(table).all():
            row, column = np.argwhere(~np.isfinite(table))[0]
            raise ValueError(f"The score in row {row}, column {column} is NaN or infinite.")
        return np.where(np.broadcast_to(np.asarray(allowed, bool), table.shape), table, np.nan)

    def _similarities(self) -> sparse.csr_array | None:
        if self.similarities is None:
            return None
        shape = (self.n_features_in_, self.n_features_in_)
        matrix = sparse.csr_array(check_array(self.similarities, "csr", input_name="similarities"))
        if matrix.shape != shape:
            raise ValueError(f"The similarities have shape {matrix.shape}, but the scores need {shape}.")
        return matrix


def _checked_truth(truth: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    table = np.asarray(truth, np.float64)
    if table.shape != shape:
        raise ValueError(f"The ground truth has shape {table.shape}, but the scores have {shape}.")
    if not np.isin(table[~np.isnan(table)], (0, 1)).all():
        raise ValueError("The ground truth must hold 1, 0, or NaN where a tag was not judged.")
    return table
