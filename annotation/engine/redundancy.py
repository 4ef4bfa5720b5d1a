"""Which tags are worth offering, so that a photo does not get five words for the same thing."""

import numpy as np

from annotation.engine.corpus import Vocabulary
from annotation.engine.selection.expected_f import best_columns

# A starter word this likely stands for its ancestors. Nobody asked for these words, so one that is less
# likely should be offered at most, never selected.
LIKELY = 0.5
# Cosines of text vectors: above the first two words say the same; above the second siblings are rivals.
SAME_MEANING = 0.958
RIVALS = 0.92
# Only so many of the likeliest tags are compared; the rest are never shown.
CONTENDERS = 64


def distinct(probabilities: np.ndarray, given: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(T,) bool: false for starter words that add nothing to the `given` columns and the likelier tags.

    Those are the ancestors of a given or likely tag, second words for one thing, and unlikely guesses at a
    subject that a sibling names better. The collection's own words are always true.
    """
    possible = np.flatnonzero(probabilities > 0)
    likeliest = possible[best_columns(probabilities[possible], CONTENDERS)]
    columns = np.concatenate([given, likeliest[~np.isin(likeliest, given)]]).astype(int)
    is_given = np.arange(len(columns)) < len(given)
    chances = np.where(is_given, 1, probabilities[columns])
    parents, is_starter = vocabulary.parents[columns], vocabulary.starter[columns]

    vectors = vocabulary.text_vectors[columns]
    likeness = vectors @ vectors.T
    siblings = (parents[:, None] == parents) & (parents >= 0)
    kin = (parents[:, None] == columns) | (columns[:, None] == parents)
    # [i, j]: tag i makes tag j needless
    covers = (likeness > SAME_MEANING) & ~kin | siblings & (likeness > RIVALS) & (chances < LIKELY)
    # The collection's own word wins over a likelier starter word, unless it is far behind.
    standing = np.where(is_given, np.inf, chances * np.where(is_starter, 1, 2))

    order = np.argsort(-standing, kind="stable")
    ranks = np.argsort(order)
    covers &= ranks[:, None] < ranks
    kept = is_given | ~is_starter | ~covers.any(axis=0)
    for place in order[~kept[order]]:
        kept[place] = not covers[kept, place].any()

    needless = np.zeros(len(vocabulary), bool)
    needless[columns[~kept]] = True
    for column in columns[kept & (chances >= LIKELY)]:
        while (column := vocabulary.parents[column]) >= 0:
            needless[column] = True
    return ~(needless & vocabulary.starter)
