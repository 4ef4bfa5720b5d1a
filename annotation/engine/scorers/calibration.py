"""Turns the measures of a text match into log-odds. `benchmarks.fit_cold_start` fits the shipped one."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from annotation.engine.corpus import Vocabulary
from annotation.engine.scorers.text_match import TextMatch, TypicalPhotos

SHIPPED_FILE = Path(__file__).with_name("calibration.npz")

# People give a photo a few keywords however many would fit, so a long list of related words shares these.
MOST_EXPECTED = 4

_PHOTOS_AT_ONCE = 48
_by_vocabulary: WeakKeyDictionary[Vocabulary, dict] = WeakKeyDictionary()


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
        match, bias, correction = _prepared(vocabulary, self)
        logits = (self.position(embeddings) @ correction).astype(np.float32, copy=False)
        units = np.empty_like(bias)
        for start in range(0, len(embeddings), _PHOTOS_AT_ONCE):
            rows = slice(start, start + _PHOTOS_AT_ONCE)
            for row, measures in zip(logits[rows], match.measures(embeddings[rows]), strict=True):
                np.matmul(self.hidden.T, measures, out=units)
                units += bias
                row += self.output @ np.tanh(units, out=units)
                row -= match.own * _excess(row, match.own)
        return logits

    def save(self, file: Path) -> None:
        np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})


def _prepared(vocabulary: Vocabulary, calibration: Calibration) -> tuple[TextMatch, np.ndarray, np.ndarray]:
    """A site scores photo after photo against one vocabulary, and setting it up costs more than one does."""
    known = _by_vocabulary.setdefault(vocabulary, {})
    if calibration not in known:
        match = TextMatch(vocabulary, calibration)
        bias = calibration.hidden_bias.T.take(vocabulary.starter.astype(int), axis=1)
        known[calibration] = match, bias, match.along(calibration.correction.T, (calibration, "correction"))
    return known[calibration]


def _excess(logits: np.ndarray, own: np.ndarray) -> np.float32:
    """About how far the own words must be lowered for their probabilities to add up to MOST_EXPECTED."""
    against, factor = np.exp(-logits.clip(-60)), np.float32(1)
    for _ in range(6):
        if (expected := own @ (1 / (1 + factor * against))) <= MOST_EXPECTED:
            break
        factor *= expected / MOST_EXPECTED
    return np.log(factor)


@cache
def shipped() -> Calibration:
    with np.load(SHIPPED_FILE) as stored:
        return Calibration(**stored)
