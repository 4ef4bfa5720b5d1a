"""Turns the measures of a text match into log-odds. `benchmarks.fit_cold_start` fits the shipped one."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from annotation.engine.corpus import Vocabulary
from annotation.engine.scorers.text_match import TextMatch, TypicalPhotos

SHIPPED_FILE = Path(__file__).with_name("calibration.npz")

# People give a photo a few keywords however many would fit, so a long list of related words shares these.
MOST_EXPECTED = 4

_PAIRS_AT_ONCE = 50_000

# A site scores photo after photo against one vocabulary, and setting it up costs more than a photo does.
_text_match = lru_cache(2)(TextMatch)


@dataclass(frozen=True, eq=False)
class Calibration(TypicalPhotos):
    """A hidden layer of H units over the M measures, shared by all tags, and a bilinear correction."""

    hidden: np.ndarray  # (M, H)
    hidden_bias: np.ndarray  # (2, H) for a collection's own words, and for starter words
    output: np.ndarray  # (H,)
    # (K + 1, D) how common a word is, and in which kinds of photo, beyond what its match says. It acts on
    # the text vector, so it carries over to synonyms and translations.
    correction: np.ndarray

    def logits(self, embeddings: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        """(N, T) float32."""
        match = _text_match(vocabulary, self)
        bias = self.hidden_bias[vocabulary.starter.astype(int)]
        logits = self.position(embeddings) @ self.correction @ match.tags.T
        step = max(8, _PAIRS_AT_ONCE // max(1, len(vocabulary)))
        for start in range(0, len(embeddings), step):
            rows = slice(start, start + step)
            logits[rows] += np.tanh(match.measures(embeddings[rows]) @ self.hidden + bias) @ self.output
        logits[:, match.own] -= _excess(logits[:, match.own])
        return logits.astype(np.float32, copy=False)

    def save(self, file: Path) -> None:
        np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})


def _excess(logits: np.ndarray) -> np.ndarray:
    """(N, 1) about how far each row must be lowered for its probabilities to add up to MOST_EXPECTED."""
    excess = np.zeros((len(logits), 1), np.float32)
    for _ in range(6):
        expected = expit(logits - excess).sum(axis=1, keepdims=True)
        excess += np.log(np.maximum(expected / MOST_EXPECTED, 1))
    return excess


@cache
def shipped() -> Calibration:
    with np.load(SHIPPED_FILE) as stored:
        return Calibration(**stored)
