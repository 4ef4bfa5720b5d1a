"""Divides a table's vectors into clusters by k-means, so that a search can read only the nearest few."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property
from math import isqrt

import numpy as np

from annotation.engine.vector_table import Vectors, VectorTable

SAMPLE_PER_CLUSTER = 24
ITERATIONS = 5
# New vectors join the nearest cluster, until the table has grown so many times.
MAX_GROWTH = 2
_KEY = "clusters"


@dataclass(frozen=True, eq=False)
class Clusters:
    """As many clusters as each has members."""

    centres: np.ndarray  # (K, D)

    @classmethod
    def of(cls, table: VectorTable) -> Clusters:
        """Return the table's clusters. They are fitted on first use."""
        with table.lock:
            known = table.cache.get(_KEY)
            if known is None or table.count > MAX_GROWTH * len(known.centres) ** 2:
                known = table.cache[_KEY] = cls(_fit_centres(table))
            return known

    def restore(self, table: VectorTable, numbers: np.ndarray) -> None:
        """Make these the table's clusters, with the `numbers` of its first rows."""
        table.cache[_KEY] = self
        table.remember(self, numbers)

    def numbers(self, vectors: Vectors) -> np.ndarray:
        """Return the (N,) cluster of each vector."""
        return vectors.derived(self, lambda block: self.nearness(block).argmax(axis=1).astype(np.int16))

    def nearness(self, vectors: np.ndarray) -> np.ndarray:
        """Return (N, K) values that rise as the distance to each centre falls."""
        return vectors @ self.centres.T - self._half_squares

    @cached_property
    def _half_squares(self) -> np.ndarray:
        return np.vecdot(self.centres, self.centres) / 2


def _fit_centres(table: VectorTable) -> np.ndarray:
    from sklearn.cluster import KMeans  # slow to import, and most libraries are too small to need it
    from sklearn.exceptions import ConvergenceWarning

    count = isqrt(table.count)
    rows = np.random.default_rng(0).permutation(table.count)[: SAMPLE_PER_CLUSTER * count]
    k_means = KMeans(count, init="random", n_init=1, max_iter=ITERATIONS, random_state=0, copy_x=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # about copies of a vector
        return k_means.fit(Vectors(table, rows)[:]).cluster_centers_
