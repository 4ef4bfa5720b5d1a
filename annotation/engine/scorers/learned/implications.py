"""Which of a library's keywords imply each other, as "nyc" does "new york" in a flat export of a tree."""

import numpy as np
from scipy import sparse

from annotation.engine.by_photo import cells_where
from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import State
from annotation.engine.shoots import one_per_shoot

# A word implies another that is on nearly all of its photos, from at least this many shoots.
MIN_SHOOTS = 3
NEARLY_ALL = 0.95
# A word that is less likely than this raises no other.
MIN_CHANCE = 0.2
_TAGS_PER_BATCH = 500


def measure_implications(tags: sparse.csr_array, vocabulary: Vocabulary, shoots: np.ndarray) -> State:
    """Find the pairs of tag ids, sorted by the first, and their strengths, in annotated photos' tags."""
    counts, in_shoots = tag_counts(tags), tag_counts(one_per_shoot(tags, shoots))
    photos_by_tag, common = tags.T.tocsr(), np.flatnonzero(in_shoots >= MIN_SHOOTS)
    pairs, strengths = [], []
    for columns in np.split(common, range(_TAGS_PER_BATCH, len(common), _TAGS_PER_BATCH)):
        together = (photos_by_tag[columns] @ tags).tocoo()
        first, second = columns[together.row], together.col
        share = together.data / counts[first]
        kept = (share >= NEARLY_ALL) & (first != second)
        pairs.append(vocabulary.ids[np.array([first[kept], second[kept]])])
        strengths.append((share * in_shoots[first] / (in_shoots[first] + 1))[kept])
    return {"implications": np.hstack(pairs), "implication_strengths": np.hstack(strengths).astype("f4")}


def raise_implied(habit: np.ndarray, photos: Photos, vocabulary: Vocabulary, state: State) -> None:
    """Raise each word of (B, T) `habit` to those that imply it, the photos' own tags included."""
    if not len(strengths := state.get("implication_strengths", np.zeros(0))):
        return
    (implying, implied), ids = state["implications"], vocabulary.ids
    likely, given = cells_where(habit >= MIN_CHANCE), photos.tags.nonzero()
    rows, columns = np.hstack([likely, given])
    known = np.append(habit[likely], np.ones(len(given[0]), np.float32))
    starts, ends = (np.searchsorted(implying, ids[columns], side) for side in ("left", "right"))
    lengths = ends - starts
    pairs = np.arange(lengths.sum()) + np.repeat(ends - np.cumsum(lengths), lengths)
    targets = np.searchsorted(ids, implied[pairs]).clip(max=len(ids) - 1)
    chances = np.repeat(known, lengths) * strengths[pairs] * (ids[targets] == implied[pairs])
    np.maximum.at(habit, (np.repeat(rows, lengths), targets), chances)
