"""Finds the vectors that are nearest to a photo's, or that best match a direction.

Among many vectors, neighbours are looked for only in the nearest clusters (an inverted file index).
"""

from functools import cached_property

import numpy as np

from annotation.engine.clusters import Clusters
from annotation.engine.vector_table import Vectors

MAX_EXACT = 8192  # Up to so many vectors, every cosine is computed.
CANDIDATES = 4096  # Among more, clusters are read until they have given so many.
# Rough products may swap close places, so twice as many as are wanted, and these, get their exact one.
_MARGIN = 32
_ROWS_PER_BATCH = 4096


class NearestNeighbours:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors

    def find(
        self, queries: np.ndarray, count: int, without: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (B, count) rows of the nearest vectors, in no order, and their cosines.

        The vectors in the mask `without` are passed over.
        """
        passed_over = np.zeros(len(self.vectors), bool) if without is None else without
        count = min(count, len(self.vectors) - int(np.count_nonzero(passed_over)))
        if len(self.vectors) <= MAX_EXACT or not count:
            cosines = (self.vectors @ queries.T).T
            cosines[:, passed_over] = -np.inf
            best = highest(cosines, count)
            return best, np.take_along_axis(cosines, best, axis=1)
        return self._in_nearest_clusters(queries, count, passed_over)

    def _in_nearest_clusters(
        self, queries: np.ndarray, count: int, passed_over: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        clusters, numbers, members = self._lists
        sizes = np.array(list(map(len, members))) - np.bincount(numbers[passed_over], minlength=len(members))
        nearest_first = np.argsort(-clusters.nearness(queries), axis=1)
        lengths = sizes[nearest_first]
        ends = np.cumsum(lengths, axis=1)
        asking, ranks = np.nonzero((ends - lengths < max(CANDIDATES, count)) & (lengths > 0))
        asked, ends = nearest_first[asking, ranks], ends[asking, ranks]

        table = self.vectors.table
        directions = table.as_directions(queries)
        cosines = np.full((len(queries), ends.max()), -np.inf, np.float32)
        rows = np.zeros(cosines.shape, np.int32)
        for cluster in np.unique(asked).tolist():  # Each is read once, for all the queries that ask it.
            inside, pairs = members[cluster][~passed_over[members[cluster]]], asked == cluster
            found = table.rough_products(directions.select(asking[pairs]), self.vectors.rows[inside])
            for query, end, values in zip(asking[pairs].tolist(), ends[pairs].tolist(), found, strict=True):
                places = query, slice(end - len(inside), end)
                cosines[places], rows[places] = values, inside
        best = highest(cosines, count)
        return np.take_along_axis(rows, best, axis=1), np.take_along_axis(cosines, best, axis=1)

    @cached_property
    def _lists(self) -> tuple[Clusters, np.ndarray, list[np.ndarray]]:
        """The clusters, each vector's number, and each cluster's rows."""
        clusters = Clusters.of(self.vectors.table)
        numbers = clusters.numbers(self.vectors)
        ends = np.cumsum(np.bincount(numbers, minlength=len(clusters.centres)))
        return clusters, numbers, np.split(np.argsort(numbers, kind="stable").astype(np.int32), ends[:-1])


def best_matches(vectors: Vectors, direction: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows with the highest products, best first, and those. Every vector is compared."""
    table, rows = vectors.table, np.arange(len(vectors))
    if len(vectors) > max(MAX_EXACT, kept := 2 * count + _MARGIN):
        prepared = table.as_directions(direction[None])
        if 3 * len(vectors) > table.count:  # Reading a table in order is quicker than picking rows from it.
            rough = table.rough_products(prepared)[0][vectors.rows]
        else:
            batches = np.array_split(vectors.rows, len(vectors) // _ROWS_PER_BATCH + 1)
            rough = np.hstack([table.rough_products(prepared, batch)[0] for batch in batches])
        rows = np.sort(highest(rough, kept))
    products = vectors.select(rows) @ direction
    best = np.argsort(-products, kind="stable")[:count]
    return rows[best], products[best]


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` highest values along the last axis, in no order."""
    if count == values.shape[-1]:
        return np.broadcast_to(np.arange(count), values.shape)
    return np.argpartition(-values, count, axis=-1)[..., :count]
