"""Reading rows of a CSR matrix from its arrays. SciPy's own indexing takes longer than a small sum does."""

import numpy as np
from scipy import sparse


def columns_of(matrix: sparse.csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def lengths_of(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    return matrix.indptr[rows + 1] - matrix.indptr[rows]


def entries_of(matrix: sparse.csr_array, rows: np.ndarray, last: np.ndarray | None = None) -> np.ndarray:
    """Where the rows are in `indices` and `data`, one after another; or only the `last` so many of each."""
    lengths = lengths_of(matrix, rows) if last is None else last
    return np.arange(lengths.sum()) + np.repeat(matrix.indptr[rows + 1] - np.cumsum(lengths), lengths)
