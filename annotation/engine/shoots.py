"""Groups photos into shoots, which must be held out together because their photos give each other away."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos
from annotation.engine.vector_table import Embeddings

LONGEST_PAUSE = 30 * 60  # seconds
NEAR_DUPLICATE = 0.97  # cosine
# Beyond this share of the photos, a folder is where things are kept and not an occasion.
LARGEST_FOLDER = 0.1
_BLOCK = 256


def shoots_of(photos: Photos) -> np.ndarray:
    """Number the shoots from 0, and return each photo's.

    Photos are linked if taken with no long pause between them, if undated and in one small folder, or if
    they look nearly the same. The result is cached with the photos, and must not be changed.
    """
    return photos.derived(_find_shoots)


def _find_shoots(photos: Photos) -> np.ndarray:
    links = np.hstack([_by_time(photos), _by_folder(photos), *_near_duplicates(photos.embeddings)])
    graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(len(photos),) * 2)
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def folds_of(shoots: np.ndarray, count: int) -> np.ndarray:
    """Assign each photo to one of `count` folds of about one size, keeping shoots whole."""
    sizes = np.bincount(shoots)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    return (np.argsort(largest_first) % count)[shoots]


def one_per_shoot(tags: sparse.csr_array, shoots: np.ndarray) -> sparse.csr_array:
    """Keep each tag on only the first photo of a shoot that has it, so that a burst is one example."""
    entries = tags.tocoo()
    pairs = shoots[entries.row].astype(np.int64) * tags.shape[1] + entries.col
    _, first = np.unique(pairs, return_index=True)
    return sparse.csr_array((entries.data[first], (entries.row[first], entries.col[first])), shape=tags.shape)


def _by_time(photos: Photos) -> np.ndarray:
    order = np.argsort(photos.taken_at)
    return np.array([order[:-1], order[1:]])[:, np.diff(photos.taken_at[order]) <= LONGEST_PAUSE]


def _by_folder(photos: Photos) -> np.ndarray:
    rows = np.flatnonzero(np.isnan(photos.taken_at) & (photos.folders >= 0))
    _, first, folder, sizes = np.unique_all(photos.folders[rows])
    return np.array([rows, rows[first[folder]]])[:, sizes[folder] <= LARGEST_FOLDER * len(photos)]


def _near_duplicates(embeddings: Embeddings) -> Iterator[np.ndarray]:
    """Link each photo to its first near duplicate, within blocks of photos that are likely to hold one."""
    rows = np.arange(len(embeddings))
    # A burst's files are added one after another; a copy elsewhere falls on the same side of random planes.
    blocks = np.split(rows, rows[_BLOCK::_BLOCK])
    if depth := (len(blocks) - 1).bit_length():
        for seed in range(2):
            planes = np.random.default_rng(seed).standard_normal((embeddings.shape[1], 32), np.float32)
            blocks += _halves(rows, embeddings @ planes[:, :depth])
    for block in filter(len, blocks):
        vectors = embeddings[block]
        alike = vectors @ vectors.T >= NEAR_DUPLICATE
        first = block[alike.argmax(axis=1)]
        yield np.array([block, first])[:, alike.any(axis=1) & (first != block)]


def _halves(rows: np.ndarray, heights: np.ndarray) -> list[np.ndarray]:
    if len(rows) <= _BLOCK:
        return [rows]
    lower, upper = np.array_split(rows[np.argsort(heights[rows, 0])], 2)
    return _halves(lower, heights[:, 1:]) + _halves(upper, heights[:, 1:])
