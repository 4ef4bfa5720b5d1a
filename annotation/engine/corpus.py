"""The inputs of every scorer: a vocabulary of T tags, and tables of N photos with D-dimensional vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from scipy import sparse

from annotation.engine.judged_tags import JudgedTags
from annotation.engine.vector_table import Embeddings, Vectors

Derived = TypeVar("Derived")
MAX_DEPTH = 64  # of the tag tree
_MAX_SHARED_HEIGHT = 1000  # An empty matrix takes four bytes a row.
_FLAGS = ("suggestible", "new", "used", "listed", "fine_grained", "alternatives")


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A collection's tags. Their order here is the column order of every matrix."""

    ids: np.ndarray  # (T,) ascending and stable, so that a fitted state outlives changes to the vocabulary
    names: Sequence[str]
    text_vectors: Embeddings  # (T, D) float32 unit rows; all zero for a tag that has no vector yet
    parents: np.ndarray  # (T,) the parent's column, or -1
    suggestible: np.ndarray  # (T,) bool; the other tags are evidence only
    new: np.ndarray  # (T,) bool: a starter word that the collection has not taken up
    used: np.ndarray  # (T,) bool: people gave it to a photo
    listed: np.ndarray  # (T,) bool: in a list of words that the collection asked to have suggested
    # The rest is what the starter words know: see `StarterArrays.vocabulary`.
    starter_rows: np.ndarray  # (T,) the starter word with the same text, or -1
    implied: np.ndarray  # (T,) the parent's column, in this tree or else in the starter words'
    fine_grained: np.ndarray  # (T,) bool: a specific name, such as a species
    alternatives: np.ndarray  # (T,) bool: fine-grained, or a sibling of such words
    opposites: np.ndarray  # (pairs, 2) columns that exclude each other, in both orders

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def of(cls, names: Sequence[str], text_vectors: Embeddings, **known: Any) -> Vocabulary:
        """Make a flat vocabulary of own, suggestible tags, unless `known` says otherwise."""
        count = len(names)
        defaults = {
            "ids": np.arange(count),
            "parents": np.full(count, -1),
            "suggestible": np.ones(count, bool),
            "starter_rows": np.full(count, -1),
            "opposites": np.zeros((0, 2), int),
        }
        defaults |= {
            name: np.zeros(count, bool) for name in ("new", "listed", "fine_grained", "alternatives")
        }
        known = defaults | known
        known = {"used": ~known["new"], "implied": known["parents"]} | known
        return cls(names=names, text_vectors=text_vectors, **known)

    def select(self, columns: np.ndarray) -> Vocabulary:
        """Keep only the tags at the ascending `columns`."""
        moved = np.full(len(self) + 1, -1)  # The last is for column -1.
        moved[columns] = np.arange(len(columns))
        opposites = moved[self.opposites]
        return Vocabulary(
            names=[self.names[column] for column in columns.tolist()],
            text_vectors=Vectors.of(self.text_vectors).select(columns),
            parents=moved[self.parents[columns]],
            implied=moved[self.implied[columns]],
            opposites=opposites[(opposites >= 0).all(axis=1)],
            ids=self.ids[columns],
            starter_rows=self.starter_rows[columns],
            **{name: getattr(self, name)[columns] for name in _FLAGS},
        )

    @cached_property
    def has_text(self) -> np.ndarray:
        return Vectors.of(self.text_vectors).derived(
            "has text", lambda vectors: np.count_nonzero(vectors, axis=1) > 0
        )


class PhotoStore(Protocol):
    """Reads on demand what is too large to hold in memory for every photo."""

    def regions(self, keys: np.ndarray) -> np.ndarray:
        """Return (n, R, D) unit vectors, all zero for a photo that has no regions yet."""

    def text_logits(self, keys: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        """Return the (n, T) stored results of `TextMatcher.logits`, with NaN for the missing ones."""


@dataclass(frozen=True, eq=False)
class RegionsInMemory:
    """A `PhotoStore` whose keys are rows of `vectors`."""

    vectors: np.ndarray

    def regions(self, keys: np.ndarray) -> np.ndarray:
        return self.vectors[keys]

    def text_logits(self, keys: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        return np.full((len(keys), len(vocabulary)), np.nan, np.float32)


class CachesDerived:
    def derived(self, make: Callable[[Self], Derived]) -> Derived:
        """Return `make(self)`, cached for as long as this object lives."""
        known = vars(self).setdefault("_derived", {})
        if make not in known:
            known.setdefault(make, make(self))  # If two threads get here, both take the first result.
        return known[make]


@dataclass(frozen=True, eq=False)
class Photos(CachesDerived):
    """Photos with what people said of them: a library to learn from, or the photos to score.

    A library holds only photos with a tagging, a rejection, a complete judgement or outside evidence.
    Matrices are float32 CSR arrays; `tags`, `rejected` and `judged_sets` hold ones.
    """

    ids: np.ndarray  # (N,) stable; a photo that is not stored has a negative one
    keys: np.ndarray  # (N,) by which the `store` knows the photos
    embeddings: Embeddings  # (N, D) unit rows, perhaps quantised: `embeddings[rows]` gives a float32 array
    tags: sparse.csr_array  # (N, T) given by people; on a photo being scored, they are called start tags
    by_hand: sparse.csr_array  # (N, T) those of `tags` that were typed or accepted here, and not imported
    rejected: sparse.csr_array  # (N, T)
    # (N,) bool: someone tagged the photo as a whole, so a missing tag is weak evidence against.
    # False where it was only met in a review of one tag, which says nothing of the others.
    keyworded: np.ndarray
    # (N,) the row of `judged_sets` on which the photo was judged completely, or -1
    judged: np.ndarray
    judged_sets: sparse.csr_array  # (S, T) the tags that each set lists; `judged_tags` has them all
    search_relevance: sparse.csr_array  # (N, T) from search engines' ranks (paper A, Eq. 4)
    click_relevance: sparse.csr_array  # (N, T) clicks on the photo for the tag as a query
    cedd: np.ndarray  # (N, 144) uint8
    extra_features: sparse.csr_array  # (N, F) that one method computes from pixels; F is 0 for most
    taken_at: np.ndarray  # (N,) float64 seconds, NaN where unknown
    folders: np.ndarray  # (N,) int64, equal for photos of one folder, -1 for none
    taggers: np.ndarray  # (N,) int64: who tagged the photo, or is about to; -1 where unknown
    # A set also holds each tag that was the collection's own at its revision. None: no set does.
    judged_set_revisions: np.ndarray | None = None  # (S,)
    own_since: np.ndarray | None = None  # (T,)
    store: PhotoStore | None = None  # None: the photos have no regions, and no text match is known
    # Embeddings of a sample of the whole collection, tagged or not. Only `fit` reads them.
    background: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, embeddings: Embeddings, tags: sparse.csr_array, **known: Any) -> Photos:
        """Make photos from their vectors and tags. Other fields are empty, unless `known` has them."""
        count, width = tags.shape
        empty = empty_matrix(count, width)
        defaults = {
            "ids": np.arange(count),
            "keys": known.get("ids", np.arange(count)),
            "by_hand": empty,
            "rejected": empty,
            "search_relevance": empty,
            "click_relevance": empty,
            "extra_features": empty_matrix(count, 0),
            "keyworded": np.diff(tags.indptr) > 0,
            "judged": np.full(count, -1),
            "judged_sets": empty_matrix(0, width),
            "cedd": np.zeros((count, 144), np.uint8),
            "taken_at": np.full(count, np.nan),
            "folders": np.full(count, -1),
            "taggers": np.full(count, -1),
        }
        return cls(embeddings=embeddings, tags=tags, **defaults | known)

    @cached_property
    def evidence(self) -> sparse.csr_array:
        """(N, T) the greater of the search and click relevance, each scaled to 1 for a tag's best photo."""
        return self.evidence_scaled_as_in(self)

    def evidence_scaled_as_in(self, library: Photos) -> sparse.csr_array:
        """Return the `evidence` that these photos have as a part of that library."""
        if not (self.search_relevance.nnz or self.click_relevance.nnz):
            return self.search_relevance
        matrices = (self.search_relevance, self.click_relevance)
        search, clicks = map(_divided_by_column, matrices, library.derived(_greatest_relevance))
        return search.maximum(clicks)

    @cached_property
    def judged_tags(self) -> JudgedTags:
        """Which photos were judged on which tags, as in `judged_tags.table(rows, columns)`."""
        return JudgedTags(self.judged, self.judged_sets, self.judged_set_revisions, self.own_since)

    @cached_property
    def judged_by_set(self) -> JudgedTags:
        """The same with a row for each judged set, and a last one for none. So `judged` indexes it."""
        sets = np.append(np.arange(self.judged_sets.shape[0]), -1)
        return JudgedTags(sets, self.judged_sets, self.judged_set_revisions, self.own_since)

    def views(self) -> np.ndarray:
        """Return (N, 1 + R, D): each photo's embedding, and then its regions'."""
        return views_of(self.embeddings[:], self.store.regions(self.keys) if self.store else None)

    def with_columns(self, columns: np.ndarray) -> Photos:
        """Keep only the tags at `columns`."""
        own_since = None if self.own_since is None else self.own_since[columns]
        matrices = {name: getattr(self, name)[:, columns] for name in TAG_MATRICES}
        return replace(self, own_since=own_since, **matrices)

    def take(self, rows: np.ndarray | slice) -> Photos:
        """Keep only the photos at `rows`."""
        count = len(self.ids[rows])
        if isinstance(rows, slice) and count == len(self) and not rows.step:
            return self

        def taken(values: Any) -> Any:
            if isinstance(values, Vectors):
                return values.select(rows)
            return empty_matrix(count, values.shape[1]) if _is_empty(values) else values[rows]

        return replace(self, **{name: taken(getattr(self, name)) for name in _BY_PHOTO})

    @staticmethod
    def joined(parts: Sequence[Photos]) -> Photos:
        """Concatenate, with the first part's judged sets and store. `Vectors` must share their table."""
        if len(parts) == 1:
            return parts[0]

        def stacked(values: list[Any]) -> Any:
            if isinstance(values[0], Vectors):
                return Vectors(values[0].table, np.concatenate([part.rows for part in values]))
            if all(map(_is_empty, values)):
                return empty_matrix(sum(map(len, parts)), values[0].shape[1])
            if sparse.issparse(values[0]):
                return sparse.vstack(values, format="csr")
            return np.concatenate(values)

        by_photo = {name: stacked([getattr(part, name) for part in parts]) for name in _BY_PHOTO}
        return replace(parts[0], **by_photo)


TAG_MATRICES = ("tags", "by_hand", "rejected", "search_relevance", "click_relevance", "judged_sets")
_SHARED = ("judged_sets", "judged_set_revisions", "own_since", "store", "background")
_BY_PHOTO = [field.name for field in fields(Photos) if field.name not in _SHARED]


def views_of(embeddings: np.ndarray, regions: np.ndarray | None) -> np.ndarray:
    """Return (N, 1 + R, D): each photo's embedding and its regions'. The first stands in for missing ones."""
    if regions is None:
        return np.repeat(embeddings[:, None], 2, axis=1)
    views = np.repeat(embeddings[:, None], 1 + regions.shape[1], axis=1)
    known = regions[:, 0].any(axis=1)
    views[known, 1:] = regions[known]
    return views


def keep_taggings(tags: sparse.csr_array, entries: np.ndarray) -> sparse.csr_array:
    """Keep only the taggings in the mask `entries`."""
    kept = tags.copy()
    kept.data *= entries
    kept.eliminate_zeros()
    return kept


def tag_matrix(columns_by_row: Iterable[Iterable[int]], width: int) -> sparse.csr_array:
    """Build a (rows, width) matrix with a one at each listed column."""
    rows = [sorted(set(columns)) for columns in columns_by_row]
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = np.fromiter((column for row in rows for column in row), np.int32, starts[-1])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), width))


def _is_empty(values: Any) -> bool:
    """Whether it is a sparse matrix with no entry. Most are, and SciPy is slow to see it."""
    return sparse.issparse(values) and not values.nnz


def empty_matrix(height: int, width: int) -> sparse.csr_array:
    """Return a matrix with no entry, which may be shared: SciPy is slow to make one."""
    if height <= _MAX_SHARED_HEIGHT:
        return _small_empty_matrix(height, width)
    return sparse.csr_array((height, width), dtype=np.float32)


@lru_cache(128)
def _small_empty_matrix(height: int, width: int) -> sparse.csr_array:
    return sparse.csr_array((height, width), dtype=np.float32)


def _greatest_relevance(photos: Photos) -> np.ndarray:
    """Return each tag's greatest search relevance and click relevance, as (2, T)."""
    greatest = np.zeros((2, photos.tags.shape[1]), np.float32)
    for row, matrix in zip(greatest, (photos.search_relevance, photos.click_relevance), strict=True):
        np.maximum.at(row, matrix.indices, matrix.data)
    return greatest


def _divided_by_column(matrix: sparse.csr_array, divisors: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(
        (matrix.data / divisors[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
    )


def positions(ascending_ids: np.ndarray, ids: np.ndarray | list[int]) -> np.ndarray:
    """Return where each of the `ids` is among `ascending_ids`, or -1."""
    if not len(ascending_ids):
        return np.full(len(ids), -1)
    found = np.searchsorted(ascending_ids, ids).clip(max=len(ascending_ids) - 1)
    return np.where(ascending_ids[found] == ids, found, -1)


def columns_of(matrix: sparse.csr_array, row: int) -> np.ndarray:
    """Return the columns of a row's entries. SciPy's own indexing is far slower."""
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def rows_with(matrix: sparse.csr_array, column: int) -> np.ndarray:
    """Return the ascending rows that have an entry in the column."""
    return (
        np.searchsorted(matrix.indptr, np.flatnonzero(matrix.indices == column).astype(np.int32), "right") - 1
    )


def lengths_of(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    return matrix.indptr[rows + 1] - matrix.indptr[rows]


def entries_of(matrix: sparse.csr_array, rows: np.ndarray, last: np.ndarray | None = None) -> np.ndarray:
    """Return where the rows' entries are in `indices` and `data`; or only the `last` so many of each."""
    lengths = lengths_of(matrix, rows) if last is None else last
    return np.arange(lengths.sum()) + np.repeat(matrix.indptr[rows + 1] - np.cumsum(lengths), lengths)


def steps_up(parents: np.ndarray, words: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each level above the `words`, which of them have an ancestor there, and those ancestors."""
    places = np.arange(len(words))
    for _ in range(MAX_DEPTH):
        has_parent = parents[words] >= 0
        if not has_parent.any():
            return
        places, words = places[has_parent], parents[words[has_parent]]
        yield places, words


def in_a_loop(parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Whether each of the `words` is its own ancestor."""
    found = np.zeros(len(words), bool)
    for places, level in steps_up(parents, words):
        found[places] |= level == words[places]
    return found


def raise_ancestors(values: np.ndarray, parents: np.ndarray, least: float) -> None:
    """Raise each word of (N, T) `values` to the highest value below it that is at least `least`."""
    rows, words = np.nonzero(values >= least)
    raising = values[rows, words]
    for places, level in steps_up(parents, words):
        np.maximum.at(values, (rows[places], level), raising[places])
