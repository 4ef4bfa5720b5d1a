"""The baselines that a text match is measured against: the everyday words, and photos in general.

A raw cosine cannot be compared. Some photos match every text well, and a broad word such as "people" never
matches as well as a rare one such as "matterhorn".
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import scipy  # It loads `linalg` on first use, which only workers make.
from scipy import sparse

from annotation.engine.starter.arrays import StarterArrays
from annotation.engine.vector_table import Vectors

TEMPERATURE = 100  # the image model's own, to the nearest hundred
# Shares of the everyday words are taken a little softer, so that a second subject keeps some.
SOFTENING = 0.7
NEAR_WORDS = 4
# How fast a near word's weight falls with its cosine.
NEAR_SHARPNESS = 20


@dataclass(frozen=True, eq=False)
class TypicalPhotos:
    """The distribution of photo and text embeddings. No label went into it."""

    mean: np.ndarray  # (D,)
    region_mean: np.ndarray  # (D,)
    axes: np.ndarray  # (D, K) the main principal axes
    spreads: np.ndarray  # (K,) the standard deviation along each
    families: np.ndarray  # (E,) the mean of `EverydayMatches.families`
    foreign: np.ndarray  # (D,) from English words toward their translations
    meanings: np.ndarray  # (D, M) the main axes along which words differ, scaled


def products(views: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return the (N, V, T) dot products of (N, V, D) views with (T, D) directions."""
    flat = views.reshape(-1, views.shape[-1]) @ directions.T
    return flat.reshape(*views.shape[:2], len(directions))


def principal_axes(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (D, count) principal axes, main one first, and the standard deviation along each."""
    width = vectors.shape[1]
    covariance = np.cov(vectors.T, dtype=np.float32)
    variances, axes = scipy.linalg.eigh(covariance, subset_by_index=(max(width - count, 0), width - 1))
    return np.ascontiguousarray(axes[:, ::-1]), np.sqrt(variances[::-1].clip(0))


@dataclass(frozen=True, eq=False)
class EverydayMatches:
    """How B photos, in V views each, match the E everyday words."""

    matches: np.ndarray  # (B, V, E) centred cosines times the temperature
    totals: np.ndarray  # (B, V, 1) the log of the softmax's denominator
    # (B, E) the shares of a word and all words below it: in the whole photo, and in its best region
    whole: np.ndarray
    best: np.ndarray
    themes: (
        np.ndarray
    )  # (B, 2, D) the words' shares and their `families`, each as a vector to match words with

    def take(self, rows: np.ndarray | slice) -> EverydayMatches:
        return EverydayMatches(**{name: values[rows] for name, values in vars(self).items()})

    @property
    def families(self) -> np.ndarray:
        return _families(self.whole, self.best)


def _families(whole: np.ndarray, best: np.ndarray) -> np.ndarray:
    return np.sqrt((whole + best) / 2)


class EverydayWords:
    """The starter words that are not fine-grained. Every photo is compared with them."""

    def __init__(self, starter: StarterArrays) -> None:
        vectors = starter.vectors[: starter.everyday]
        self.average = vectors.mean(axis=0)
        self.vectors = vectors - self.average
        self._lineage: sparse.csr_array = starter.lineage[: starter.everyday, : starter.everyday]

    @cached_property
    def duals(self) -> np.ndarray:
        """The (E, D) dual basis: products with it write a vector as a mix of everyday words.

        That is how "Hund" finds "dog", and so gains from a match with "beagle".
        """
        ridge = np.eye(len(self.average), dtype=np.float32) / 4
        return self.vectors @ np.linalg.inv(self.vectors.T @ self.vectors + ridge)

    def subjects(self, views: np.ndarray) -> EverydayMatches:
        matches = products(TEMPERATURE * views, self.vectors)
        highest = matches.max(axis=-1, keepdims=True)
        below = matches - highest
        totals = highest + np.log(np.exp(below).sum(axis=-1, keepdims=True))
        shares = np.exp(SOFTENING * below, out=below)
        shares /= shares.sum(axis=-1, keepdims=True)
        families = (shares.reshape(-1, shares.shape[-1]) @ self._lineage).reshape(shares.shape)
        whole, best = np.ascontiguousarray(families[:, 0]), reduce(np.maximum, families.swapaxes(0, 1)[1:])
        pooled = (shares[:, 0] + shares[:, 1:].mean(axis=1)) / 2
        themes = np.stack([pooled @ self.vectors, _families(whole, best) @ self.duals], axis=1)
        return EverydayMatches(matches, totals, whole, best, themes)

    def nearest(self, vectors: Vectors) -> tuple[np.ndarray, np.ndarray]:
        """Return the (T, NEAR_WORDS) words closest in meaning to each vector, in order, and their cosines."""
        found = vectors.derived(self, self.find_nearest)
        return found[:, 0].astype(int), found[:, 1]

    def find_nearest(self, vectors: np.ndarray) -> np.ndarray:
        """Return what `nearest` does as one (T, 2, NEAR_WORDS) array, with no cache."""
        centred = vectors - self.average
        cosines = centred @ self.vectors.T
        cosines /= np.linalg.norm(self.vectors, axis=1)
        cosines /= np.linalg.norm(centred, axis=1, keepdims=True)
        rows, found = np.arange(len(vectors)), np.empty((len(vectors), 2, NEAR_WORDS), np.float32)
        for place in range(NEAR_WORDS):  # For so few, this is quicker than a partition.
            found[:, 0, place] = closest = cosines.argmax(axis=1)
            found[:, 1, place] = cosines[rows, closest]
            cosines[rows, closest] = -1
        return found
