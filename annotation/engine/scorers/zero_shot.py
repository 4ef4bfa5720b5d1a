"""Probabilities from the match between a photo and a tag's text, with no tagged photo to learn from."""

import numpy as np

from annotation.engine import shipped
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.revised_library import RevisedLibrary
from annotation.engine.scorers.base import Assessment, Scorer, State
from annotation.engine.text_match.matcher import to_probabilities
from annotation.engine.text_match.siblings import text_logits
from annotation.engine.usual_count import toward_usual_count


class ZeroShot(Scorer):
    def __init__(self, weights: shipped.Weights | None = None) -> None:
        self._given_weights = weights

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        weights = self._given_weights or shipped.load()
        return to_probabilities(text_logits(weights.matcher, photos, vocabulary))

    def assess(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> Assessment:
        scores = self.score(photos, library, vocabulary, state)
        return Assessment(scores, scores, toward_usual_count(scores, vocabulary))

    def assess_revised(
        self, photos: Photos, library: RevisedLibrary, vocabulary: Vocabulary, state: State
    ) -> Assessment:
        return self.assess(photos, library.recent, vocabulary, state)  # It reads no library.
