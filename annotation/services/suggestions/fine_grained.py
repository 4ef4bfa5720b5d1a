"""Answers "Which one?": ranks the fine-grained names under a tag, or beside it, for one photo."""

import numpy as np

from annotation.engine.corpus import Photos, Vocabulary, columns_of, steps_up
from annotation.services.suggestions.suggester import Suggester, Suggestion

SHOWN = 6


def has_choice(vocabulary: Vocabulary) -> np.ndarray:
    """Return the (T,) mask of the tags that have several such names under them, or are one of several."""
    parents, is_name = vocabulary.implied, _is_name(vocabulary)
    branches = np.bincount(parents[is_name], minlength=len(vocabulary)) > 1
    # "Dog" is one of many animals, but nobody who sees a dog asks which animal it is.
    is_deep = (parents[parents] >= 0) | ~vocabulary.new
    return branches | (is_name & branches[parents] & is_deep)


def ranked(suggester: Suggester, photo: Photos, tag_id: int, count: int = SHOWN) -> list[Suggestion]:
    """Return the likeliest names under the tag or, if it has none, under its parent."""
    vocabulary = suggester.vocabulary
    [column] = suggester.tag_index.columns([tag_id])
    if column >= 0 and column not in vocabulary.implied:
        column = vocabulary.implied[column]
    if column < 0:
        return []
    is_open = _is_name(vocabulary)
    is_open[columns_of(photo.tags, 0)] = is_open[columns_of(photo.rejected, 0)] = False
    names = np.flatnonzero(is_open)
    is_below = np.zeros(len(names), bool)
    for places, ancestors in steps_up(vocabulary.implied, names):
        is_below[places] |= ancestors == column
    names = names[is_below]

    [scores] = suggester.confidences(photo, names)
    # Unlikely names all have one confidence, and the person may know that it is one of them.
    matches = vocabulary.text_vectors[names] @ photo.embeddings[:1][0]
    best = np.lexsort((-matches, -scores.round(2)))[:count]
    return [suggester.suggestion(int(names[place]), scores[place], selected=False) for place in best]


def _is_name(vocabulary: Vocabulary) -> np.ndarray:
    in_own_tree = ~vocabulary.new & (vocabulary.parents >= 0) & ~vocabulary.new[vocabulary.parents]
    return vocabulary.suggestible & (vocabulary.implied >= 0) & (vocabulary.alternatives | in_own_tree)
