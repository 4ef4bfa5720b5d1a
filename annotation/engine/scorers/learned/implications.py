"""Which of a library's keywords imply each other, as "nyc" does "new york" in a flat export of a tree."""

import numpy as np
from scipy import sparse

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import State
from annotation.engine.shoots import one_a_shoot

# A word implies another that is on nearly all of its photos, from at least this many shoots.
FEWEST_SHOOTS = 3
NEARLY_ALL = 0.95
# A word that is less likely than this raises no other.
LEAST_CHANCE = 0.2
_TAGS_AT_ONCE = 500


def measure_implications(tags: sparse.csr_array, vocabulary: Vocabulary, shoots: np.ndarray) -> State:
    """From the (N, T) tags of described photos: pairs of tag ids, by the first, and how sure each is."""
    counts, in_shoots = tag_counts(tags), tag_counts(one_a_shoot(tags, shoots))
    carriers, common = tags.T.tocsr(), np.flatnonzero(in_shoots >= FEWEST_SHOOTS)
    pairs, strengths = [], []
    for columns in np.split(common, range(_TAGS_AT_ONCE, len(common), _TAGS_AT_ONCE)):
        together = (carriers[columns] @ tags).tocoo()
        first, second = columns[together.row], together.col
        share = together.data / counts[first]
        kept = (share >= NEARLY_ALL) & (first != second)
        pairs.append(vocabulary.ids[np.array([first[kept], second[kept]])])
        strengths.append((share * in_shoots[first] / (in_shoots[first] + 1))[kept])
    return {"implications": np.hstack(pairs), "implication_strengths": np.hstack(strengths).astype("f4")}


def raise_implied(habit: np.ndarray, photos: Photos, vocabulary: Vocabulary, state: State) -> None:
    """Makes no word of (B, T) `habit` less likely than those that imply it, the photos' own tags included."""
    if not len(strengths := state.get("implication_strengths", np.zeros(0))):
        return
    (implying, implied), ids = state["implications"], vocabulary.ids
    known = np.maximum(habit, photos.tags.toarray())
    rows, columns = np.nonzero(known >= LEAST_CHANCE)
    starts, ends = (np.searchsorted(implying, ids[columns], side) for side in ("left", "right"))
    lengths = ends - starts
    pairs = np.arange(lengths.sum()) + np.repeat(ends - np.cumsum(lengths), lengths)
    targets = np.searchsorted(ids, implied[pairs]).clip(max=len(ids) - 1)
    chances = np.repeat(known[rows, columns], lengths) * strengths[pairs] * (ids[targets] == implied[pairs])
    np.maximum.at(habit, (np.repeat(rows, lengths), targets), chances)
