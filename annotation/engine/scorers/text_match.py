"""Measures of how well a photo matches a tag's text, which are comparable between photos and between tags.

A raw cosine is not: some photos match every text well, and a broad word such as "people" never matches as
well as a rare one such as "matterhorn". So each photo is set against the starter words, and each tag against
photos in general. Nothing depends on the other photos being scored.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache
from math import log

import numpy as np
from scipy import sparse
from scipy.special import softmax

from annotation.engine import starter
from annotation.engine.corpus import Vocabulary
from annotation.engine.vector_table import Vectors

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
        self.typical, self.texts = typical, Vectors.of(vocabulary.text_vectors)
        self.words, self.average_word, self.duals, self.lineage = _background()
        self.own = (~vocabulary.starter & vocabulary.has_text).astype(np.float32)  # ones and zeros
        directions = np.column_stack([typical.mean, self.average_word, typical.axes * typical.spreads])
        products = self.along(directions, typical)
        self.expected, self.generality, loadings = products[0].copy(), products[1].copy(), products[2:]
        self.spread = np.linalg.norm(loadings, axis=0) + 1e-4
        self.loadings = loadings / self.spread

    def along(self, directions: np.ndarray, key: Hashable) -> np.ndarray:
        """(K, T) the products of (D, K) directions with the tags, which the tags' table keeps under `key`."""
        return self.texts.derived(key, lambda vectors: (vectors - self.average_word) @ directions).T

    def measures(self, embeddings: np.ndarray) -> Iterator[np.ndarray]:
        """(M, T) for one photo after another. They share one array, which so stays in the cache."""
        typical = self.typical
        background = 100 * embeddings @ self.words.T
        # What the photo is of, as shares of the starter words. A word also gets the shares of its children.
        subjects = softmax(background * 0.7, axis=1)
        families = np.sqrt(subjects @ self.lineage)
        directions = np.vstack([embeddings, subjects @ self.words, families @ self.duals])
        products = (self.texts @ directions.T).T
        products -= (directions @ self.average_word)[:, None]
        standardised = (embeddings - typical.mean) @ typical.axes / typical.spreads
        broad = np.vstack([standardised, standardised * (typical.spreads / typical.spreads[0]) ** 2])
        by_photo = zip(background, *np.split(products, 3), *np.split(broad @ self.loadings, 2), strict=True)

        measures = np.empty((12, len(self.texts)), np.float32)
        measures[9:] = self.expected, np.log(self.spread), self.generality
        for to_words, match, to_subjects, to_families, in_broad_features, in_broadest in by_photo:
            outside = np.exp(to_words, dtype=float).sum().item()
            competition = log(outside)
            own_competition = log(
                float(np.exp(np.minimum(100 * match, 70)) @ self.own) + OUTSIDE_SHARE * outside
            )
            measures[0] = match
            measures[1] = (match - self.expected) / self.spread
            measures[2], measures[3] = in_broad_features, in_broadest
            measures[4], measures[5] = to_subjects, to_families
            measures[6] = competition
            measures[7] = 100 * match - competition - self.own * (own_competition - competition)  # log share
            measures[8] = to_words.std()
            yield measures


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
