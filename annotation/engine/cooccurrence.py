"""How often tags are given together, and Flickr Context Similarity (Jiang, Ngo and Chang 2009)."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

# Where all pairs of tags would be too many, each tag keeps so many of its closest.
MAX_SIMILAR = 50
_ENTRIES_PER_BLOCK = 250_000
_LAST = 1000  # Added to a distance, it puts a pair behind all others.


def tag_counts(tags: sparse.csr_array) -> np.ndarray:
    """Count the photos that have each tag, in an (N, T) matrix of ones."""
    counts = np.zeros(tags.shape[1], int)
    for start in range(0, tags.nnz, _ENTRIES_PER_BLOCK):  # `bincount` copies its input, at twice the size.
        counts += np.bincount(tags.indices[start : start + _ENTRIES_PER_BLOCK], minlength=len(counts))
    return counts


def pair_counts(tags: sparse.csr_array) -> sparse.csr_array:
    """Count the photos that have each pair of tags, as (T, T). The diagonal holds `tag_counts`."""
    whole = tags.astype(np.int32)
    return sparse.csr_array(whole.T @ whole)


def pair_count_blocks(tags: sparse.csr_array) -> Iterator[sparse.csr_array]:
    """Yield the rows of `pair_counts` in order, in blocks of a bounded size."""
    photos_by_tag = tags.T.tocsr()
    most_pairs = np.minimum(photos_by_tag @ np.diff(tags.indptr).astype(np.float32), tags.shape[1])
    blocks = np.cumsum(most_pairs, dtype=int) // _ENTRIES_PER_BLOCK
    for start, end in pairwise([0, *np.flatnonzero(np.diff(blocks)) + 1, len(blocks)]):
        yield (photos_by_tag[start:end] @ tags).astype(np.int32)


def google_distance(
    pair_counts: np.ndarray, first_counts: np.ndarray, second_counts: np.ndarray, photo_count: int
) -> np.ndarray:
    """Return each pair's normalised Google distance: 0 if never apart, infinite if never together."""
    both = np.asarray(pair_counts, float)
    more = np.maximum(first_counts, second_counts, dtype=float)
    fewer = np.minimum(first_counts, second_counts, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.log(more / both) / np.log(photo_count / fewer)
    return np.select([both == 0, both == more], [np.inf, 0], distances)


def context_similarities(
    blocks: Iterable[sparse.csr_array],
    counts: np.ndarray,
    photo_count: int,
    rho: float | None = None,
    closest: int | None = None,
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return exp(-distance / rho) for pairs of different tags as (T, T), and the pair count of each entry.

    `blocks` are the rows of the pair counts. By default rho is the mean finite distance of all pairs, even if
    each tag keeps only its `closest` so many.
    """
    parts, together, first_row = [], [], 0
    total, finite_count = 0.0, 0
    for block in blocks:
        rows = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        ours, theirs = counts[first_row + rows], counts[block.indices]
        # Counts that were read a moment apart may disagree, if a tag has just left a photo.
        kept = np.flatnonzero((first_row + rows != block.indices) & (block.data <= np.minimum(ours, theirs)))
        distances = google_distance(block.data[kept], ours[kept], theirs[kept], photo_count)
        is_finite = np.isfinite(distances)
        total += distances.sum(where=is_finite)
        finite_count += int(is_finite.sum())
        if closest is not None:
            # Two tags that met once and never appear apart are "identical"; pairs with some support go first.
            best = _lowest(
                rows[kept], block.indices[kept], distances + _LAST * (block.data[kept] < 2), closest
            )
            kept, distances = kept[best], distances[best]
        starts = np.searchsorted(rows[kept], np.arange(block.shape[0] + 1)).astype(np.int32)
        parts.append(
            sparse.csr_array((distances.astype(np.float32), block.indices[kept], starts), block.shape)
        )
        together.append(block.data[kept])
        first_row += block.shape[0]
    similarities = sparse.vstack(parts, format="csr")
    similarities.data /= -(rho or (total / finite_count if total else 1))
    np.exp(similarities.data, out=similarities.data)
    return similarities, np.concatenate(together)


def similarity_matrix(
    tags: sparse.csr_array, rho: float | None = None, closest: int | None = None
) -> sparse.csr_array:
    """Return (T, T) similarities, with 1 on the diagonal for tags in use. Untagged photos do not count."""
    counts, photo_count = tag_counts(tags), int(np.count_nonzero(np.diff(tags.indptr)))
    similarities = context_similarities(pair_count_blocks(tags), counts, photo_count, rho, closest)[0]
    similarities.sort_indices()
    return similarities + sparse.diags_array(counts > 0, dtype=np.float32, format="csr")


def _lowest(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Mark the `count` lowest values of each of the ascending `rows`. Ties go to the lower column."""
    marked, lengths = np.ones(len(rows), bool), np.bincount(rows)
    ends = np.cumsum(lengths)
    for row in np.flatnonzero(lengths > count):
        entries = slice(ends[row] - lengths[row], ends[row])
        own = values[entries]
        low = np.flatnonzero(own <= np.partition(own, count - 1)[count - 1])
        marked[entries] = False
        marked[entries][low[np.lexsort((columns[entries][low], own[low]))[:count]]] = True
    return marked
