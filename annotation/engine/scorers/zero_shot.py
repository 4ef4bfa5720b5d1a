"""Probabilities from the match between a photo and a tag's text, with no tagged photo to learn from."""

import numpy as np
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State

# The logit of a tag that has no text vector: finite, so that other models can take it as an input.
NO_MATCH = -20.0


def zero_shot_logits(embeddings: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, T) float32 log-odds that each tag fits each photo."""
    logits = 90 * (embeddings @ vocabulary.text_vectors.T) - 9
    return np.where(vocabulary.text_vectors.any(axis=1), logits, NO_MATCH).astype(np.float32)


class ZeroShot(Scorer):
    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        logits = zero_shot_logits(photos.embeddings, vocabulary)
        return np.where(logits > NO_MATCH, expit(logits), 0).astype(np.float32)
