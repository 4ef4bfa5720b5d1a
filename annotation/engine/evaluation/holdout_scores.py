"""A scorer's scores for ground-truth photos that it has not learned from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.holdout import Holdout, most_photos, truth_of, without_labels
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.shoots import folds_of, shoots_of

SCORES_PER_BATCH = 1_000_000

# Called between the steps of long work. It may raise to cancel the work.
OnStep = Callable[[], None]


@dataclass(frozen=True)
class HoldoutScores:
    """Scores and ground truth of n held-out photos. They take up to 84 MB, so avoid copying them."""

    rows: np.ndarray  # (n,) in the library
    parts: np.ndarray  # (n,) see `holdout.PARTS`
    shoots: np.ndarray  # (n,)
    scores: np.ndarray  # (n, T) the scores that selection goes by
    allowed: np.ndarray  # (n, T) the tags that may be selected
    judged: np.ndarray  # (n, T) those of them for which the truth is known
    truth: np.ndarray  # (n, T)


def score_holdout(
    scorer: Scorer,
    library: Photos,
    vocabulary: Vocabulary,
    state: State | None = None,
    seed: int = 0,
    with_start_tag: bool = False,
    on_step: OnStep = lambda: None,
) -> HoldoutScores:
    """Hold out whole shoots, and score each fold of them with a fit on the rest of the library.

    Nothing is fitted if `state` names photos that its own fit held out. Each photo keeps one of its tags if
    the scorer needs a start tag, or if `with_start_tag` puts it on equal terms with a scorer that does.
    """
    shoots, limit = shoots_of(library), most_photos(vocabulary)
    # Another seed asks for other photos, which only a method that is quick to fit can give.
    fixed_state = state if state and "held_out" in state and (scorer.needs_fit or not seed) else None
    if fixed_state:
        held_out = Holdout.from_state(fixed_state, library)
    else:
        held_out = Holdout.sample(library, shoots, limit, seed=seed)
    rows, parts = held_out.rows[:limit], held_out.parts[:limit]

    photos = _as_new(library.take(rows), with_start_tag or scorer.needs_start_tag)
    scores = np.zeros(photos.tags.shape, np.float32)
    folds = folds_of(shoots[rows], 1 if fixed_state else held_out.fold_count(shoots))
    for fold in np.unique(folds):
        members = np.flatnonzero(folds == fold)
        hidden = np.isin(shoots, shoots[rows[members]])
        rest = without_labels(library, hidden) if fixed_state else library.take(np.flatnonzero(~hidden))
        on_step()
        fold_state = fixed_state or scorer.fit(rest, vocabulary)
        for batch in batches(members, vocabulary, on_step):
            scores[batch] = scorer.assess(photos.take(batch), rest, vocabulary, fold_state).for_selection
        del rest  # with all that was worked out for it

    truth, judged = truth_of(library, rows)
    allowed = np.tile(vocabulary.suggestible, (len(rows), 1))
    allowed[photos.tags.nonzero()] = False
    allowed = compact(allowed)
    truth &= allowed
    return HoldoutScores(rows, parts, shoots[rows], scores, allowed, compact(judged & allowed), truth)


def score_test_set(
    scorer: Scorer, test: Photos, library: Photos, vocabulary: Vocabulary, state: State, on_step: OnStep
) -> HoldoutScores:
    """Score photos from outside the library, whose tags are the whole truth. They form one part."""
    rows = np.arange(len(test))
    photos = untagged(test)
    scores = np.zeros(test.tags.shape, np.float32)
    for batch in batches(rows, vocabulary, on_step):
        scores[batch] = scorer.assess(photos.take(batch), library, vocabulary, state).for_selection
    return HoldoutScores(
        rows=rows,
        parts=np.zeros_like(rows),
        shoots=shoots_of(test) if len(test) else rows,
        scores=scores,
        allowed=np.broadcast_to(vocabulary.suggestible, scores.shape),
        judged=np.broadcast_to(True, scores.shape),
        truth=test.tags.astype(bool).toarray(),
    )


def batches(rows: np.ndarray, vocabulary: Vocabulary, on_step: OnStep) -> Iterator[np.ndarray]:
    """Split the rows into batches that are small enough to score at once, and call `on_step` between them."""
    size = np.clip(SCORES_PER_BATCH // max(len(vocabulary), 1), 1, 256)
    for start in range(0, len(rows), size):
        on_step()
        yield rows[start : start + size]
    on_step()


def compact(mask: np.ndarray) -> np.ndarray:
    """Return the mask as a read-only view of one row if all its rows are equal, as they usually are."""
    is_uniform = len(mask) and all(np.array_equal(row, mask[0]) for row in mask)
    return np.broadcast_to(mask[0].copy(), mask.shape) if is_uniform else mask


def untagged(photos: Photos) -> Photos:
    return replace(photos, tags=sparse.csr_array(photos.tags.shape, dtype=np.float32))


def _as_new(photos: Photos, keep_one_tag: bool) -> Photos:
    """Return the photos as they were before anyone tagged or judged them."""
    empty = sparse.csr_array(photos.tags.shape, dtype=np.float32)
    start_tags = empty
    if keep_one_tag:
        random = np.random.default_rng(0)
        tags_by_photo = np.split(photos.tags.indices, photos.tags.indptr[1:])[:-1]
        start_tags = tag_matrix((random.permutation(tags)[:1] for tags in tags_by_photo), empty.shape[1])
    return replace(
        photos,
        tags=start_tags,
        rejected=empty,
        search_relevance=empty,
        click_relevance=empty,
        keyworded=np.zeros(len(photos), bool),
        judged=np.full(len(photos), -1),
    )
