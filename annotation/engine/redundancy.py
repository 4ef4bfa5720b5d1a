"""Removes redundant and contradictory tags, so that a photo gets one word for each thing."""

from collections import defaultdict
from weakref import WeakKeyDictionary

import numpy as np

from annotation.engine.by_photo import cells_where
from annotation.engine.corpus import Vocabulary
from annotation.engine.selection.expected_f import best_columns

# A word this likely stands for its ancestors. A new word that is less likely is offered, and not selected.
LIKELY = 0.55
# A fine-grained word takes the place of a word that is surely right, so it must be likelier.
LIKELY_IF_FINE_GRAINED = 0.7
# Cosines of text vectors: above the first two words say the same; above the second siblings are rivals.
SAME_MEANING = 0.958
RIVALS = 0.92
# Only so many of the likeliest tags are compared; the rest are seldom shown.
CONTENDERS = 64

_known_opposites: WeakKeyDictionary[Vocabulary, dict[int, list[int]]] = WeakKeyDictionary()


def are_likely(chances: np.ndarray, columns: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """Whether the tags at `columns`, with those chances, are likely enough to select."""
    is_guess = vocabulary.fine_grained[columns] & ~vocabulary.used[columns]
    return chances >= np.where(is_guess, LIKELY_IF_FINE_GRAINED, LIKELY)


def needless(
    chances: np.ndarray, possible: np.ndarray, given: np.ndarray, vocabulary: Vocabulary
) -> set[int]:
    """Return the columns of the words that add nothing to the `given` and the likelier `possible` ones.

    They are the ancestors of a given or likely tag, and new words for a thing that has a word already.
    A word that people have given is always kept. So is the parent of a likely fine-grained word.
    `possible` has none of the `given` columns, and `chances` are its own.
    """
    likeliest = best_columns(chances, CONTENDERS)
    columns = np.concatenate([given, possible[likeliest]]).astype(int)
    chances = np.concatenate([np.full(len(given), np.inf), chances[likeliest]])
    is_given, is_likely = np.isinf(chances), are_likely(chances, columns, vocabulary)

    kept = np.ones(len(columns), bool)
    new = np.flatnonzero(vocabulary.new[columns] & ~is_given)
    if len(new) and len(columns) > 1:
        vectors = vocabulary.text_vectors[columns]
        pairs = cells_where(vectors @ vectors[new].T > SAME_MEANING)
        one, other = columns[pairs[0]], columns[new[pairs[1]]]
        is_related = (vocabulary.implied[one] == other) | (one == vocabulary.implied[other])
        # Two species can have near texts, and never mean the same.
        covers = (
            ~is_related & ~(vocabulary.alternatives[one] & vocabulary.alternatives[other]) & (one != other)
        )
        # A word in use wins over a likelier new word, if it is highlighted itself.
        priority = chances + (vocabulary.used[columns] & is_likely)
        kept = _suppress(pairs[0][covers], new[pairs[1][covers]], priority)

    is_guessed = vocabulary.fine_grained[columns] & ~is_given
    sure, guessed = columns[kept & is_likely & ~is_guessed], columns[kept & is_likely & is_guessed]
    above_sure = _redundant_ancestors(sure, vocabulary)
    found = _redundant_ancestors(guessed, vocabulary).union(columns[~kept].tolist())
    return found.difference(vocabulary.implied[guessed].tolist()) | above_sure


def _redundant_ancestors(columns: np.ndarray, vocabulary: Vocabulary) -> set[int]:
    """Return the ancestors that these words make needless. A new word never replaces an own one."""
    if not len(columns):
        return set()
    implied = _ancestors(vocabulary.implied, columns)
    in_own_tree = _ancestors(vocabulary.parents, columns[~vocabulary.new[columns]])
    return {one for one in implied if vocabulary.new[one]} | {
        one for one in in_own_tree if not vocabulary.used[one]
    }


def _ancestors(parents: np.ndarray, columns: np.ndarray) -> set[int]:
    """For a few words, a loop is many times quicker than arrays are."""
    found = set()
    for column in parents[columns].tolist():
        while column >= 0 and column not in found:
            found.add(column)
            column = parents.item(column)
    return found


def compatible(selected: np.ndarray, given: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """Return the `selected` columns, best first, without those that a given or better one excludes.

    Words exclude each other if they are opposites, or like names for one subject, as two egrets are.
    A selected word also stands for its ancestors.
    """
    if not len(selected):
        return selected
    columns = np.concatenate([given, selected]).astype(int)
    place_of = {column: place for place, column in enumerate(columns.tolist())}
    pairs = [
        (place, place_of[other])
        for column, place in place_of.items()
        for other in _opposites(vocabulary).get(column, ())
        if other in place_of
    ]

    parents = vocabulary.implied[columns]
    # Words just under "animal" or "food" often share a photo.
    specific = np.flatnonzero(
        vocabulary.alternatives[columns] & (parents >= 0) & (vocabulary.implied[parents] >= 0)
    )
    if len(set(parents[specific].tolist())) < len(specific):
        vectors, parents = vocabulary.text_vectors[columns[specific]], parents[specific]
        pairs += specific[
            np.argwhere((parents[:, None] == parents) & (vectors @ vectors.T > RIVALS))
        ].tolist()
    if pairs := [(one, other) for one, other in pairs if other >= len(given)]:
        winners, losers = np.array(pairs).T
        selected = selected[_suppress(winners, losers, -np.arange(len(columns)))[len(given) :]]
    above = _redundant_ancestors(selected, vocabulary)
    return selected[[column not in above for column in selected.tolist()]]


def _opposites(vocabulary: Vocabulary) -> dict[int, list[int]]:
    """Return the columns that each column excludes. They are worked out once for a vocabulary."""
    if vocabulary not in _known_opposites:
        opposites = defaultdict(list)
        for column, other in vocabulary.opposites.tolist():
            opposites[column].append(other)
        _known_opposites[vocabulary] = opposites
    return _known_opposites[vocabulary]


def _suppress(opponents: np.ndarray, opposed: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """Return the mask of the words that no kept word of higher priority opposes (greedy suppression)."""
    kept = np.ones(len(priority), bool)
    if len(opposed):
        ranks = np.argsort(np.argsort(-priority, kind="stable"))
        for place, opponent in sorted(zip(opposed, opponents, strict=True), key=lambda pair: ranks[pair[0]]):
            if kept[opponent] and ranks[opponent] < ranks[place]:
                kept[place] = False
    return kept
