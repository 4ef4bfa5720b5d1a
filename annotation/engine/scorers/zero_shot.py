"""Probabilities from the match between a photo and a tag's text, with no tagged photo to learn from."""

import threading
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.scorers.calibration import Calibration, shipped

# The logit of a tag that has no text vector: finite, so that other models can take it as an input.
NO_MATCH = -20.0
# Enough for the photos behind a page of review, with 20,000 tags.
_LOGITS_REMEMBERED = 3_500_000
_recent: WeakKeyDictionary[Vocabulary, LRUCache[bytes, np.ndarray]] = WeakKeyDictionary()
_lock = threading.Lock()


def zero_shot_logits(
    embeddings: np.ndarray, vocabulary: Vocabulary, calibration: Calibration | None = None
) -> np.ndarray:
    """(N, T) float32 log-odds that each tag fits each photo."""
    known = vocabulary.has_text
    if not known.any():
        return np.full((len(embeddings), len(vocabulary)), NO_MATCH, np.float32)
    logits = (calibration or shipped()).logits(embeddings, vocabulary)
    np.maximum(logits, NO_MATCH + 1, out=logits)
    logits[:, ~known] = NO_MATCH
    return logits


def remembered_logits(embeddings: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """As `zero_shot_logits`. A click changes neither photos nor words, and the same ones are scored again."""
    keys = [vector.tobytes() for vector in embeddings]
    with _lock:
        recent = _recent.setdefault(vocabulary, LRUCache(_LOGITS_REMEMBERED, lambda row: len(row) + 1000))
        rows = [recent.get(key) for key in keys]
    missing = [place for place, row in enumerate(rows) if row is None]
    fresh = dict(zip(missing, zero_shot_logits(embeddings[missing], vocabulary), strict=True))
    with _lock:
        recent.update((keys[place], row.copy()) for place, row in fresh.items())
    return np.array([fresh.get(place, row) for place, row in enumerate(rows)])


def chances(logits: np.ndarray) -> np.ndarray:
    # SciPy's `expit` takes one value at a time, and there is one for every photo and tag.
    return (logits > NO_MATCH) / (1 + np.exp(-logits))


class ZeroShot(Scorer):
    def __init__(self, calibration: Calibration | None = None) -> None:
        self.calibration = calibration

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        return chances(zero_shot_logits(photos.embeddings[:], vocabulary, self.calibration))
