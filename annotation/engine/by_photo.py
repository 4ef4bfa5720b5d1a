"""Array operations for when each of B photos has a few words of its own, out of a large vocabulary."""

import numpy as np

from annotation.engine.nearest import highest
from annotation.engine.vector_table import ROWS_IN_CACHE, Embeddings, Vectors


def highest_in_rows(values: np.ndarray, count: int) -> np.ndarray:
    """Return the (B, count) columns of each row's highest (B, T) values, in no order.

    A long row is dealt into groups. Its highest values are in the groups with the highest maxima, and taking
    maxima is ten times as quick as a partition.
    """
    height, width = values.shape
    size = int((width / max(count, 1)) ** 0.5)
    if size < 3:
        return highest(values, count)
    groups = width // size
    maxima = values[:, : groups * size].reshape(height, size, groups).max(axis=1)
    members = highest(maxima, count)[:, None] + groups * np.arange(size)[:, None]
    left_over = np.broadcast_to(np.arange(groups * size, width), (height, width % size))
    columns = np.hstack([members.reshape(height, size * count), left_over])
    return gather(columns, highest(gather(values, columns), count))


def gather(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Take each row's (B, C) columns out of (B, T) values."""
    if not values.flags.c_contiguous:
        return np.take_along_axis(values, columns, axis=1)
    return values.take(columns + values.shape[1] * np.arange(len(values))[:, None])


def cells_where(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns at which a (B, T) mask is true, six times as quickly as `nonzero`."""
    return np.divmod(np.flatnonzero(mask), max(mask.shape[1], 1))


def columns_where(mask: np.ndarray) -> np.ndarray:
    """Return each row's ascending (B, K) true columns. Rows with fewer are filled up, in the mask too."""
    counts = [np.count_nonzero(row) for row in mask]
    most = max(counts)
    for row, count in zip(mask, counts, strict=True):
        row[np.flatnonzero(~row[:most])[: most - count]] = True
    return np.flatnonzero(mask).reshape(len(mask), most) - mask.shape[1] * np.arange(len(mask))[:, None]


def paired_products(vectors: Embeddings, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return the (B, V, C) products of each photo's (V, D) directions with the vectors at its C `rows`."""
    vectors = Vectors.of(vectors)
    table, rows = vectors.table, vectors.rows[rows]
    products = np.empty((*rows.shape, directions.shape[1]), np.float32)
    for theirs, own, found in zip(rows, directions, products, strict=True):
        for start in range(0, len(theirs), ROWS_IN_CACHE):
            block = slice(start, start + ROWS_IN_CACHE)
            found[block] = table.values(theirs[block]).astype(np.float32, copy=False) @ own.T
    return np.multiply(products.mT, table.scales[rows][:, None], order="C")
