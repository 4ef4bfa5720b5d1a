"""Which tags are worth offering, so that a photo does not get five words for the same thing."""

import numpy as np

from annotation.engine.corpus import Vocabulary

LIKELY = 0.5


def distinct(probabilities: np.ndarray, given: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(T,) bool: false for starter words that add nothing to the `given` columns and the likelier tags."""
    implied = np.zeros(len(vocabulary), bool)
    for column in [*given, *np.flatnonzero(probabilities >= LIKELY)]:
        while (column := vocabulary.parents[column]) >= 0:
            implied[column] = True
    return ~(implied & vocabulary.starter)
