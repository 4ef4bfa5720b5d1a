"""Measures of how well a photo matches a tag's text, which are comparable between photos and between tags.

A raw cosine is not: some photos match every text well, and a broad word such as "people" never matches as
well as a rare one such as "matterhorn". So each photo is set against the starter words, and each tag against
photos in general. Nothing depends on the other photos being scored.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from annotation.engine import starter
from annotation.engine.corpus import Vocabulary

# A collection's own words compete with each other and with this share of the starter words' match, so that
# the best of a few words does not win by default.
OUTSIDE_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class TypicalPhotos:
    """How photos' embeddings are spread."""

    mean: np.ndarray  # (D,)
    axes: np.ndarray  # (D, K) the main principal axes
    spreads: np.ndarray  # (K,) the standard deviation along each

    def position(self, embeddings: np.ndarray) -> np.ndarray:
        """(N, K + 1) a one, then the place along each axis in units of the first axis's spread."""
        places = (embeddings - self.mean) @ self.axes / self.spreads[0]
        return np.column_stack([np.ones(len(places), np.float32), places])


class TextMatch:
    """The measures for a set of tags. What depends on the tags alone is worked out once."""

    def __init__(self, vocabulary: Vocabulary, typical: TypicalPhotos) -> None:
        self.typical = typical
        self.words, self.average_word, self.duals, self.lineage = _background()
        self.tags = vocabulary.text_vectors - self.average_word
        self.own = ~vocabulary.starter & vocabulary.text_vectors.any(axis=1)
        self.loadings = self.tags @ typical.axes * typical.spreads
        self.spread = np.linalg.norm(self.loadings, axis=1) + 1e-4
        self.expected = self.tags @ typical.mean
        self.generality = self.tags @ self.average_word

    def measures(self, embeddings: np.ndarray) -> np.ndarray:
        """(N, T, M) float32."""
        typical = self.typical
        background = 100 * embeddings @ self.words.T
        # What the photo is of, as shares of the starter words. A word also gets the shares of its children.
        subjects = softmax(background * 0.7, axis=1)
        families = np.sqrt(subjects @ self.lineage)
        match = embeddings @ self.tags.T
        competition = logsumexp(background, axis=1, keepdims=True)
        rivals = np.hstack([100 * match[:, self.own], competition + np.log(OUTSIDE_SHARE)])
        own_competition = logsumexp(rivals, axis=1, keepdims=True)
        standardised = (embeddings - typical.mean) @ typical.axes / typical.spreads
        measures = [
            match,
            (match - self.expected) / self.spread,
            standardised @ self.loadings.T / self.spread,  # the match in broad features alone
            standardised * (typical.spreads / typical.spreads[0]) ** 2 @ self.loadings.T / self.spread,
            subjects @ self.words @ self.tags.T,  # the tag's likeness to the photo's subjects
            families @ self.duals @ self.tags.T,
            competition,
            100 * match - np.where(self.own, own_competition, competition),  # the tag's log share
            background.std(axis=1, keepdims=True),
            self.expected,
            np.log(self.spread),
            self.generality,
        ]
        return np.stack(np.broadcast_arrays(*measures), axis=-1, dtype=np.float32)


@cache
def _background() -> tuple[np.ndarray, np.ndarray, np.ndarray, sparse.csr_array]:
    """The starter vectors less their mean; that mean; their duals; and their lineage.

    A vector's product with a word's dual is that word's weight when the vector is written as a mix of starter
    words (ridge regression). That is how "Hund" finds "dog", and so gains from a match with "beagle".
    """
    vectors = starter.text_vectors()
    average = vectors.mean(axis=0)
    words = vectors - average
    duals = words @ np.linalg.inv(words.T @ words + np.eye(len(average), dtype=np.float32) / 4)
    return words, average, duals, starter.lineage()
