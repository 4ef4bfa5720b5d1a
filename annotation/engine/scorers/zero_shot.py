"""Probabilities from the match between a photo and a tag's text, with no tagged photo to learn from."""

import numpy as np

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.scorers.calibration import Calibration, shipped

# The logit of a tag that has no text vector: finite, so that other models can take it as an input.
NO_MATCH = -20.0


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


def chances(logits: np.ndarray) -> np.ndarray:
    # SciPy's `expit` takes one value at a time, and there is one for every photo and tag.
    return (logits > NO_MATCH) / (1 + np.exp(-logits))


class ZeroShot(Scorer):
    def __init__(self, calibration: Calibration | None = None) -> None:
        self.calibration = calibration

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        return chances(zero_shot_logits(photos.embeddings[:], vocabulary, self.calibration))
