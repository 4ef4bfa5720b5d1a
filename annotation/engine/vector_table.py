"""Quantised storage for unit vectors, which many libraries and vocabularies share."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numkong
import numpy as np
from scipy import sparse

# A block of this many stays in the processor's cache between being widened and being used.
ROWS_IN_CACHE = 128
_ROWS_PER_BATCH = 2048


class VectorTable:
    """An append-only table of vectors. Rows never change, so threads share it and results are cached.

    Its first rows are those that it was given. They are never copied, so they may be a memory-mapped file.
    """

    def __init__(
        self, values: np.ndarray, scales: np.ndarray | None = None, added_as: type[np.integer] = np.int8
    ) -> None:
        """`scales` say what a 1 stands for in each row.

        Added vectors are quantised: 8 bits move a cosine by about 0.001, and 16 by under 0.00001.
        """
        self.count, self.width = values.shape
        self.scales = np.ones(len(values), np.float32) if scales is None else scales
        self.cache: dict[Hashable, Any] = {}
        self.lock = threading.RLock()  # Guards the cache, and additions.
        self._given, self._added = values, np.empty((0, self.width), added_as)

    @classmethod
    def packed(cls, width: int, dtype: type[np.integer] = np.int8) -> VectorTable:
        """Make an empty quantised table."""
        return cls(np.empty((0, width), dtype), added_as=dtype)

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows as they are stored, without their scales."""
        first_added = len(self._given)
        is_added = rows >= first_added
        if not is_added.any():
            return self._given.take(rows, axis=0)
        if is_added.all():
            return self._added.take(rows - first_added, axis=0)
        values = self._given.take(rows, axis=0, mode="clip")
        values[is_added] = self._added.take(rows[is_added] - first_added, axis=0)
        return values

    def reserve(self, more: int) -> None:
        """Make room for `more` rows. Pages that are never written cost no memory."""
        with self.lock:
            used = self.count - len(self._given)
            if used + more > len(self._added):
                added = np.empty((2 * (used + more), self.width), self._added.dtype)
                added[:used] = self._added[:used]
                self._added, self.scales = added, np.resize(self.scales, len(self._given) + len(added))

    def add(self, vectors: np.ndarray, former_rows: np.ndarray | None = None) -> np.ndarray:
        """Add the vectors and return their rows. One that is still as in its former row, if any, keeps it."""
        packed = _quantised(vectors, self._added.dtype)
        rows = np.full(len(vectors), -1, np.int32) if former_rows is None else former_rows.astype(np.int32)
        new = rows < 0
        new[~new] = (self.values(rows[~new]) != packed[~new]).any(axis=1)
        packed = packed[new]
        with self.lock:
            self.reserve(len(packed))
            rows[new] = self.count + np.arange(len(packed))
            self._added[rows[new] - len(self._given)] = packed
            # This makes it a unit vector again.
            self.scales[rows[new]] = 1 / np.linalg.norm(packed.astype(np.float32), axis=1).clip(1)
            self.count += len(packed)
        return rows

    def derived(
        self, key: Hashable, function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
    ) -> np.ndarray:
        """Return `function` of those rows. Each row's result is cached under `key`."""
        with self.lock:
            if key not in self.cache:
                self.remember(key, function(np.zeros((0, self.width), np.float32)))
            results, done = self.cache[key]
            if added := self.count - len(done):
                results = np.concatenate([results, np.zeros((added, *results.shape[1:]), results.dtype)])
                done = np.append(done, np.zeros(added, bool))
                self.cache[key] = results, done
            if len(missing := rows[~done[rows]]):
                results[missing] = np.concatenate(list(map(function, Vectors(self, missing).blocks())))
                done[missing] = True
            return results.take(rows, axis=0)

    def remember(self, key: Hashable, results: np.ndarray) -> None:
        """Take the `results` as what `derived` gives for the first rows."""
        self.cache[key] = results, np.ones(len(results), bool)

    def rough_products(self, directions: Vectors, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the (B, n) products of (B, D) directions with the rows, or with all.

        A table of 8 bits takes the directions at 8 bits too. That is three times as fast, and moves a cosine
        by about 0.001.
        """
        count = self.count
        if self._given.dtype != np.int8:
            return (Vectors(self, np.arange(count) if rows is None else rows) @ directions[:].T).T
        if rows is None:
            parts, scales = [self._given, self._added[: count - len(self._given)]], self.scales[:count]
        else:
            parts, scales = [self.values(rows)], self.scales[rows]
        packed = directions.table.values(directions.rows)
        products = [numkong.cdist(packed, part, "dot", out_dtype="float32") for part in parts if len(part)]
        return (
            np.hstack([np.asarray(part) for part in products])
            * scales
            * directions.table.scales[directions.rows, None]
        )

    def as_directions(self, vectors: np.ndarray) -> Vectors:
        """Prepare (B, D) vectors for `rough_products`. They may come out at unit length."""
        if self._given.dtype != np.int8:
            return Vectors.of(vectors)
        table = VectorTable.packed(self.width)
        return Vectors(table, table.add(vectors))


@dataclass(frozen=True, eq=False)
class Vectors:
    """Rows of a table. Indexed or multiplied, they act as an (N, D) float32 array does."""

    table: VectorTable
    rows: np.ndarray

    @classmethod
    def of(cls, vectors: Embeddings) -> Vectors:
        if isinstance(vectors, Vectors):
            return vectors
        return cls(VectorTable(vectors), np.arange(len(vectors), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.table.width

    def __getitem__(self, index: Any) -> np.ndarray:
        rows = self.rows[index]
        vectors = self.table.values(rows).astype(np.float32, copy=False)
        vectors *= self.table.scales[rows, None]
        return vectors

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        # For a few columns, BLAS is faster with one at a time.
        is_narrow = other.ndim == 1 or other.shape[1] <= 4
        columns = np.ascontiguousarray(np.atleast_2d(other.T), np.float32)
        products = np.empty((len(columns), len(self)), np.float32)
        step = ROWS_IN_CACHE if is_narrow else _ROWS_PER_BATCH
        for start in range(0, len(self), step):
            part = slice(start, start + step)
            block = self.table.values(self.rows[part]).astype(np.float32, copy=False)
            products[:, part] = (block @ columns[..., None])[..., 0] if is_narrow else columns @ block.T
        products *= self.table.scales[self.rows]
        return products.T if other.ndim > 1 else products[0]

    def select(self, index: Any) -> Vectors:
        """Index the vectors without copying their values."""
        return Vectors(self.table, self.rows[index])

    def blocks(self) -> Iterator[np.ndarray]:
        return (self[start : start + _ROWS_PER_BATCH] for start in range(0, len(self), _ROWS_PER_BATCH))

    def derived(self, key: Hashable, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return self.table.derived(key, function, self.rows)

    def total(self) -> np.ndarray:
        """Return the (D,) float64 sum."""
        total = np.zeros(self.table.width)
        for start in range(0, len(self), 2 * ROWS_IN_CACHE):
            rows = self.rows[start : start + 2 * ROWS_IN_CACHE]
            total += self.table.scales[rows] @ self.table.values(rows).astype(np.float32, copy=False)
        return total

    def sums(self, members: sparse.csr_array) -> np.ndarray:
        """Multiply a sparse (K, N) matrix with the vectors, reading only those that it names."""
        used, places = np.unique(members.indices, return_inverse=True)
        members = sparse.csr_array((members.data, places, members.indptr), (members.shape[0], len(used)))
        if len(used) <= _ROWS_PER_BATCH:
            return members @ self[used]
        by_row, sums = members.tocsc(), np.zeros((members.shape[0], self.shape[1]), np.float32)
        for start in range(0, len(used), _ROWS_PER_BATCH):
            sums += by_row[:, start : start + _ROWS_PER_BATCH] @ self[used[start : start + _ROWS_PER_BATCH]]
        return sums


def _quantised(vectors: np.ndarray, dtype: Any) -> np.ndarray:
    """Round (N, D) vectors to integers, each stretched to the type's whole range."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)
    return np.rint(vectors * (np.iinfo(dtype).max / largest)).astype(dtype)


# What a library or a vocabulary may hold. `[:]` makes either an array.
Embeddings = np.ndarray | Vectors
