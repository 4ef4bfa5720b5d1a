"""The input features of the text match. They depend on one word and one photo alone.

So a word's chance is the same in every vocabulary, and can be stored.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import softmax

from annotation.engine.by_photo import paired_products
from annotation.engine.network import Sign, Signal
from annotation.engine.text_match.background import (
    NEAR_SHARPNESS,
    NEAR_WORDS,
    TEMPERATURE,
    EverydayMatches,
    EverydayWords,
    TypicalPhotos,
    products,
)
from annotation.engine.vector_table import Vectors

FOR, EITHER = Sign.FOR, Sign.EITHER


# The signals that a word has by itself, in the network's order.
_OWN_SIGNALS = (
    "usual match",
    "usual match in regions",
    "spread",
    "generality",
    "foreignness",
    "near words' commonness",
    "mix's commonness",
)


@dataclass(frozen=True, eq=False)
class WordFeatures:
    """The features of words that do not depend on the photo: of T words, or of (B, T), T for each photo."""

    vectors: Vectors
    average: np.ndarray  # (D,) the average everyday word, which is taken off each vector
    table: np.ndarray  # (..., T, F) the `own` signals, the `near` words, their weights, and the `loadings`
    rows: np.ndarray | None = None  # (B, T) among the `vectors`, if each photo has words of its own

    @classmethod
    def of(cls, vectors: Vectors, everyday: EverydayWords, typical: TypicalPhotos) -> WordFeatures:
        table = vectors.derived((everyday, typical), partial(_measure, everyday, typical))
        return cls(vectors, everyday.average, table)

    def for_each_photo(self, rows: np.ndarray) -> WordFeatures:
        """Keep the words at (B, C) `rows`."""
        return WordFeatures(self.vectors, self.average, self.table.take(rows, axis=0), rows)

    @cached_property
    def own(self) -> dict[str, np.ndarray]:
        """The (..., T) signals that each word has by itself, by name."""
        return {name: self.table[..., place].copy() for place, name in enumerate(_OWN_SIGNALS)}

    @cached_property
    def near(self) -> np.ndarray:
        """(..., NEAR_WORDS, T) the everyday words closest in meaning."""
        return self.table[..., len(_OWN_SIGNALS) :][..., :NEAR_WORDS].mT.astype(int, order="C")

    @cached_property
    def near_weights(self) -> np.ndarray:
        return self.table[..., len(_OWN_SIGNALS) + NEAR_WORDS :][..., :NEAR_WORDS].mT.copy()

    @property
    def loadings(self) -> np.ndarray:
        """(..., T, K) how the word's match varies along each axis of typical photos."""
        return self.table[..., len(_OWN_SIGNALS) + 2 * NEAR_WORDS :]

    def matches(self, directions: np.ndarray) -> np.ndarray:
        """Return the (B, V, T) products of (B, V, D) directions with the words' centred vectors."""
        if self.rows is None:
            return products(directions, self._centred)
        return paired_products(self.vectors, self.rows, directions) - (directions @ self.average)[..., None]

    def at_near_words(self, values: np.ndarray) -> np.ndarray:
        """Take (B, E) values of the everyday words at each word's nearest, as (B, NEAR_WORDS, T)."""
        if self.rows is None:
            return values.take(self.near, axis=1)
        return np.array([row.take(near) for row, near in zip(values, self.near, strict=True)])

    def of_near_words(self, values: np.ndarray) -> np.ndarray:
        """Average (B, E) values of the everyday words over each word's nearest, as (B, T)."""
        return np.sum(self.at_near_words(values) * self.near_weights, axis=1)

    @cached_property
    def _centred(self) -> np.ndarray:
        return self.vectors[:] - self.average


def _measure(everyday: EverydayWords, typical: TypicalPhotos, vectors: np.ndarray) -> np.ndarray:
    """Return the rows of `WordFeatures.table` for (T, D) vectors."""
    centred = vectors - everyday.average
    loadings = centred @ (typical.axes * typical.spreads)
    spread = np.linalg.norm(loadings, axis=1) + 1e-4
    near, closeness = everyday.find_nearest(vectors).swapaxes(0, 1)
    weights = softmax(NEAR_SHARPNESS * closeness, axis=1)
    own = {
        "usual match": centred @ typical.mean,
        "usual match in regions": centred @ typical.region_mean,
        "spread": np.log(spread),
        "generality": centred @ everyday.average,
        "foreignness": centred @ typical.foreign,
        "near words' commonness": np.sum(np.log(typical.families)[near.astype(int)] * weights, axis=1),
        "mix's commonness": centred @ (typical.families @ everyday.duals),
    }
    columns = [*(own[name] for name in _OWN_SIGNALS), near, weights, loadings / spread[:, None]]
    return np.column_stack(columns).astype(np.float32)


def signals_of(
    views: np.ndarray,
    subjects: EverydayMatches,
    words: WordFeatures,
    typical: TypicalPhotos,
    *,
    are_everyday: bool = False,
) -> list[Signal]:
    """Return the signals, each of which is (B, T) or broadcasts to that.

    If the words `are_everyday`, `subjects` has their matches with the views already.
    """
    if are_everyday:
        matches, to_themes = subjects.matches / TEMPERATURE, words.matches(subjects.themes)
    else:
        matches, to_themes = np.split(words.matches(np.hstack([views, subjects.themes])), [-2], axis=1)
    whole, best = matches[:, 0], matches[:, 1:].max(axis=1)
    log_shares = TEMPERATURE * matches - subjects.totals
    everyday_shares = subjects.matches - subjects.totals
    position = (views[:, 0] - typical.mean) @ typical.axes / typical.spreads
    broadest = position * (typical.spreads / typical.spreads[0]) ** 2
    in_features = np.stack([position, broadest], axis=1) @ words.loadings.mT
    # An everyday word is its own nearest, so the rivals are those after it.
    rivals = words.at_near_words(subjects.matches.max(axis=1))[:, 1:].max(axis=1)
    own, spread = words.own, np.exp(words.own["spread"])
    return [
        Signal("share", FOR, log_shares[:, 0]),
        Signal("best region's share", FOR, log_shares[:, 1:].max(axis=1)),
        Signal("regions' mean share", FOR, log_shares[:, 1:].mean(axis=1)),
        Signal("match", FOR, whole),
        Signal("best region's match", FOR, best),
        Signal("match above the usual", FOR, (whole - own["usual match"]) / spread),
        Signal("best region's above the usual", FOR, (best - own["usual match in regions"]) / spread),
        Signal("lead over similar words", EITHER, TEMPERATURE * np.maximum(whole, best) - rivals),
        Signal("match in broad features", EITHER, in_features[:, 0]),
        Signal("match in the broadest", EITHER, in_features[:, 1]),
        Signal("match with the subjects", EITHER, to_themes[:, 0]),
        Signal("match with their families", FOR, to_themes[:, 1]),
        Signal("near words' share", FOR, words.of_near_words(everyday_shares.max(axis=1))),
        Signal("near words' family", FOR, words.of_near_words(np.log(subjects.whole + 1e-4))),
        Signal("near words' family in a region", FOR, words.of_near_words(np.log(subjects.best + 1e-4))),
        Signal("competition", EITHER, subjects.totals[:, 0]),
        Signal("contrast", EITHER, subjects.matches[:, 0].std(axis=1, keepdims=True)),
        Signal("has regions", EITHER, (views[:, 0] != views[:, 1]).any(axis=1, keepdims=True)),
        *(Signal(name, EITHER, values) for name, values in own.items()),
    ]
