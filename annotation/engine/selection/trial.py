"""A scorer's answers for ground-truth photos that it has not learned from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import sparse

from annotation.engine import holdout, metrics
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.metrics import Rows, Tally
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.shoots import folds_of, shoots_of

MOST_PHOTOS = 2000
# Photos times tags, which bounds the memory.
MOST_SCORES = 12_000_000
# Each refit keeps about four fifths of the library.
_MOST_FOLDS = 5
_SCORES_A_PASS = 1_000_000


@dataclass(frozen=True)
class Trial:
    """Arrays are (n,) or (n, T), for n held-out photos.

    They take up to 84 MB. So they are not copied: a method is told which `photos` to read.
    """

    rows: np.ndarray  # in the library
    parts: np.ndarray
    shoots: np.ndarray
    scores: np.ndarray
    allowed: np.ndarray  # the tags that may be selected
    judged: np.ndarray  # those of them for which the truth is known
    truth: np.ndarray

    def tally(self, photos: np.ndarray, selections: Rows, kinds: np.ndarray | None = None) -> Tally:
        """For each photo, given its selected columns. `kinds` is (parts, T): the tags that count."""
        counts = []
        for photo, columns in zip(photos, selections, strict=True):
            truth, judged = self.truth[photo], self.judged[photo][columns]
            if kinds is not None:
                counted = kinds[self.parts[photo]]
                truth, judged = truth & counted, judged[counted[columns]]
            counts.append([np.count_nonzero(mask) for mask in (truth, truth[columns], judged, ~judged)])
        return Tally(*np.array(counts, int).reshape(-1, 4).T)

    def tally_by_tag(self, photos: np.ndarray, selections: Rows) -> Tally:
        relevant, hits, proposed, unjudged = np.zeros((4, self.truth.shape[1]), int)
        for photo, columns in zip(photos, selections, strict=True):
            truth, judged = self.truth[photo], self.judged[photo][columns]
            relevant[truth] += 1
            hits[columns] += truth[columns]
            proposed[columns] += judged
            unjudged[columns] += ~judged
        return Tally(relevant, hits, proposed, unjudged)

    def average_precisions(self, photos: np.ndarray) -> np.ndarray:
        return metrics.average_precisions(self._known(self.truth, photos), self._known(self.scores, photos))

    def calibration(self, photos: np.ndarray) -> list[metrics.Band]:
        return metrics.calibration_bands(self._known(self.truth, photos), self._known(self.scores, photos))

    def _known(self, matrix: np.ndarray, photos: np.ndarray) -> Rows:
        return (matrix[photo][self.judged[photo]] for photo in photos)


def run_trial(
    scorer: Scorer, library: Photos, vocabulary: Vocabulary, state: State | None = None, seed: int = 0
) -> Trial:
    """Refits the scorer without each fold of shoots, unless its `state` names photos that it held out."""
    shoots = shoots_of(library)
    fitted = state if state and "held_out" in state else None
    if fitted:
        held, fold_count = holdout.Holdout.from_state(fitted, library), 1
    else:
        held = holdout.Holdout.sample(
            library, shoots, min(MOST_PHOTOS, MOST_SCORES // len(vocabulary)), seed=seed
        )
        fold_count = ceil(_MOST_FOLDS * np.isin(shoots, shoots[held.rows]).mean())
    rows = held.rows[: MOST_SCORES // len(vocabulary)]

    photos = _as_new(library.take(rows), scorer.needs_start_tag)
    scores = np.zeros(photos.tags.shape, np.float32)
    folds = folds_of(shoots[rows], max(fold_count, 1))
    for fold in np.unique(folds):
        members = np.flatnonzero(folds == fold)
        rest = library.take(np.flatnonzero(~np.isin(shoots, shoots[rows[members]])))
        fold_state = fitted or scorer.fit(rest, vocabulary)
        for batch in passes(members, vocabulary):
            scores[batch] = scorer.score(photos.take(batch), rest, vocabulary, fold_state)

    truth, judged = holdout.truth_of(library, rows)
    allowed = np.tile(vocabulary.suggestible, (len(rows), 1))
    allowed[photos.tags.nonzero()] = False
    judged &= allowed
    truth &= allowed
    return Trial(
        rows, held.parts[: len(rows)], shoots[rows], scores, compact(allowed), compact(judged), truth
    )


def compact(mask: np.ndarray) -> np.ndarray:
    """The same values, read-only. Usually all rows are alike, and then they take the room of one."""
    is_uniform = len(mask) and all(np.array_equal(row, mask[0]) for row in mask)
    return np.broadcast_to(mask[0].copy(), mask.shape) if is_uniform else mask


def passes(rows: np.ndarray, vocabulary: Vocabulary) -> list[np.ndarray]:
    """The rows in runs that are short enough to score at once."""
    step = np.clip(_SCORES_A_PASS // max(len(vocabulary), 1), 1, 256)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def _as_new(photos: Photos, keep_a_tag: bool) -> Photos:
    """The photos as they were before anyone said anything of them, but for a start tag if one is needed."""
    random = np.random.default_rng(0)
    nothing = sparse.csr_array(photos.tags.shape, dtype=np.float32)
    given = np.split(photos.tags.indices, photos.tags.indptr[1:])[:-1]
    starts = tag_matrix((random.permutation(tags)[: int(keep_a_tag)] for tags in given), nothing.shape[1])
    return replace(
        photos,
        tags=starts,
        rejected=nothing,
        search_relevance=nothing,
        click_relevance=nothing,
        keyworded=np.zeros(len(photos), bool),
        judged=np.full(len(photos), -1),
    )
