"""The queries of paper B's task: given a photo and one of its tags, name its others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import sparse

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, tag_matrix
from annotation.engine.evaluation.holdout_scores import OnStep, batches
from annotation.engine.holdout import MAX_FOLDS
from annotation.engine.metrics import mean_with_interval
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.shoots import folds_of
from annotation.papers.engine import rankings
from annotation.services.evaluation.protocol import MIN_PHOTOS, EvaluationConfig, TooLittleData

START_TAGS = 144  # as many as the paper has
MIN_USES = 5  # of a start tag
MAX_QUERIES = 1000
LIST_LENGTH = 40
# C is lowered until this many photos have C tags besides the start tag, or a quarter of those with any.
_ENOUGH_PHOTOS = 200


@dataclass(frozen=True)
class Queries:
    """Pairs of a photo and a start tag. A photo may occur several times, with different start tags."""

    rows: np.ndarray  # of the photos that they were drawn from
    starts: np.ndarray  # the start tag's column
    photos: Photos  # with nothing but the start tag
    truth: np.ndarray  # (n, T) the other tags
    shoots: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: np.ndarray) -> Queries:
        arrays = {name: value[which] for name, value in vars(self).items() if name != "photos"}
        return Queries(photos=self.photos.take(which), **arrays)

    def mean(self, key: str, values: np.ndarray) -> dict[str, float]:
        """Average over each start tag's photos, and then over the start tags."""
        return mean_with_interval(key, values, self.shoots, 1 / np.bincount(self.starts)[self.starts])

    def hits(self, lists: np.ndarray, count: int) -> np.ndarray:
        return rankings.hits(lists[:, :count], self.truth)


def draw(config: EvaluationConfig, source: Photos, shoots: np.ndarray) -> tuple[Queries, int]:
    """Draw about equally many queries for each start tag. Also return C, the number of tags to ask for."""
    uses = tag_counts(config.library.tags)
    start_tags = np.argsort(-uses, kind="stable")[: min(START_TAGS, np.count_nonzero(uses >= MIN_USES))]
    carriers = sparse.csc_array(source.tags[:, start_tags])
    other_tags = (np.diff(source.tags.indptr) - 1) * (carriers.sum(axis=1) > 0)
    usable = int(np.count_nonzero(other_tags > 0))
    if usable < MIN_PHOTOS:
        needed = f"{MIN_PHOTOS} photos with two or more tags, one of which is on {MIN_USES} or more photos"
        raise TooLittleData(needed, usable)
    enough = max(MIN_PHOTOS, min(_ENOUGH_PHOTOS, usable // 4))
    count = int(min(config.selector.top_count, np.sort(other_tags)[-enough]))

    random = np.random.default_rng(config.seed)
    rows_by_tag = [
        random.permutation(rows[other_tags[rows] >= count])
        for rows in np.split(carriers.indices, carriers.indptr[1:-1])
    ]
    # The start tags take turns: each one's first photo, then each one's second, and so on.
    turns = np.concatenate([np.arange(len(rows)) for rows in rows_by_tag])
    chosen = np.sort(np.argsort(turns, kind="stable")[:MAX_QUERIES])
    rows = np.concatenate(rows_by_tag)[chosen]
    starts = np.repeat(start_tags, list(map(len, rows_by_tag)))[chosen]

    photos = source.take(rows)
    truth = photos.tags.astype(bool).toarray()
    truth[np.arange(len(rows)), starts] = False
    empty = sparse.csr_array(truth.shape, dtype=np.float32)
    photos = replace(photos, tags=tag_matrix(starts[:, None], truth.shape[1]), rejected=empty)
    return Queries(rows, starts, photos, truth, shoots[rows]), count


def folds(library: Photos, queries: Queries, groups: np.ndarray) -> Iterator[tuple[np.ndarray, Photos]]:
    """Yield the indices of each fold's queries, with the library less the groups of their photos."""
    query_groups = groups[queries.rows]
    fold_of = folds_of(query_groups, ceil(MAX_FOLDS * np.isin(groups, query_groups).mean()))
    for fold in np.unique(fold_of):
        members = np.flatnonzero(fold_of == fold)
        yield members, library.take(np.flatnonzero(~np.isin(groups, query_groups[members])))


def rank_tags(
    config: EvaluationConfig, scorer: Scorer, photos: Photos, library: Photos, state: State, on_step: OnStep
) -> np.ndarray:
    """Return (photos, LIST_LENGTH) columns in the order of `suggest --top`, with -1 for an empty place."""
    selector = replace(config.selector, calibrated=scorer.calibrated)
    lists = np.full((len(photos), max(LIST_LENGTH, selector.top_count)), -1)
    # Nobody could have given a word that nobody uses, so it says nothing that a photo lacks it.
    counted = (tag_counts(config.library.tags) > 0) | (config.test is not None)
    for rows in batches(np.arange(len(photos)), config.vocabulary, on_step):
        assessed = scorer.assess(photos.take(rows), library, config.vocabulary, state)
        for row, scores, habit in zip(rows, assessed.confidence, assessed.habit, strict=True):
            offered = selector.offered(scores, photos.tags.indices[row : row + 1]) & counted
            best = selector.best(habit, offered, lists.shape[1])
            lists[row, : len(best)] = best
    return lists
