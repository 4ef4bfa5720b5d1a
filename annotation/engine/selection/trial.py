"""A scorer's answers for ground-truth photos that it has not learned from."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from math import ceil

import numpy as np
from scipy import sparse

from annotation.engine import holdout
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.shoots import folds_of, shoots_of

MOST_PHOTOS = 2000
# Photos times tags, which bounds the memory.
MOST_SCORES = 20_000_000
# Each refit keeps about four fifths of the library.
_MOST_FOLDS = 5
_BATCH = 256


@dataclass(frozen=True)
class Trial:
    """Arrays are (n,) or (n, T), for n held-out photos."""

    rows: np.ndarray  # in the library
    parts: np.ndarray
    shoots: np.ndarray
    scores: np.ndarray
    allowed: np.ndarray  # the tags that may be selected
    judged: np.ndarray  # those of them for which the truth is known
    truth: np.ndarray

    def take(self, photos: np.ndarray) -> Trial:
        return Trial(**{field.name: getattr(self, field.name)[photos] for field in fields(self)})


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

    truth, judged = holdout.truth_of(library, rows)
    photos = _as_new(library.take(rows), scorer.needs_start_tag)
    scores = np.zeros(truth.shape, np.float32)
    folds = folds_of(shoots[rows], max(fold_count, 1))
    for fold in np.unique(folds):
        members = np.flatnonzero(folds == fold)
        rest = library.take(np.flatnonzero(~np.isin(shoots, shoots[rows[members]])))
        fold_state = fitted or scorer.fit(rest, vocabulary)
        for batch in np.array_split(members, ceil(len(members) / _BATCH)):
            scores[batch] = scorer.score(photos.take(batch), rest, vocabulary, fold_state)

    allowed = vocabulary.suggestible & ~photos.tags.astype(bool).toarray()
    parts = held.parts[: len(rows)]
    return Trial(rows, parts, shoots[rows], scores, allowed, judged & allowed, truth & allowed)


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
