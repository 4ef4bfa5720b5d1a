"""The `learned` method: one calibrated probability a tag, from the text match and all that people tagged."""

from dataclasses import replace
from math import exp

import numpy as np
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.scorers.learned.combiner import shipped_network
from annotation.engine.scorers.learned.noise import measure_tags
from annotation.engine.scorers.learned.reasons import Reason, reasons_for
from annotation.engine.scorers.learned.ridge import Moments, Ridge
from annotation.engine.scorers.learned.shortlist import Shortlist, batches
from annotation.engine.scorers.learned.signals import signals_of, stacked
from annotation.engine.scorers.learned.tallies import Tallies
from annotation.engine.scorers.learned.trials import last_layer
from annotation.engine.scorers.learned.verdicts import Verdicts, described_photos
from annotation.engine.scorers.learned.weights import SHARPNESS
from annotation.engine.scorers.zero_shot import ZeroShot
from annotation.engine.shoots import shoots_of
from annotation.engine.vector_table import Vectors

# With this many photos described in the library's own words, an unused starter word's chance is halved.
STARTER_HALF_LIFE = 25
# A photo at this cosine from the nearest described one is half familiar.
FAMILIAR = 0.58
# One rejection at this cosine, with no other verdict near, holds a tag to a half.
LOOK_ALIKE = 0.87


class Learned(Scorer):
    def fit(self, library: Photos, vocabulary: Vocabulary) -> State:
        library = replace(library, embeddings=Vectors.of(library.embeddings))  # The folds share one table.
        network, shoots = shipped_network(), shoots_of(library)
        moments = Moments.of(library, np.flatnonzero(described_photos(library)))
        ridge = moments.solve()
        return {
            **vars(ridge),
            "shipped_layer": network.last,
            "adjustment": last_layer(network, library, vocabulary, moments, shoots) - network.last,
            **measure_tags(library, vocabulary, ridge, shoots),
        }

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        if not (len(library) and len(vocabulary)):
            return ZeroShot().score(photos, library, vocabulary, {})
        if state:
            ridge = Ridge(state["photo_ids"], state["mean"], state["inverse"])
        else:
            ridge = Ridge.unfitted(photos.embeddings.shape[1])
        in_own_words = _described_in_own_words(library, vocabulary)
        scores = np.empty((len(photos), len(vocabulary)), np.float32)
        for rows in batches(len(photos), vocabulary):
            scores[rows] = _scores(
                Shortlist(photos.take(rows), library, vocabulary), ridge, state, in_own_words
            )
        return scores

    def predictability(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Ids of the tags with enough examples to tell, and how well a photo predicts each: 0 to 1."""
        return state.get("measured_tags", np.zeros(0, int)), state.get("predictability", np.zeros(0))

    def noise_tags(self, state: State) -> np.ndarray:
        """Ids of the tags that a photo's pixels, time and folder clearly fail to predict."""
        return state.get("noise_tags", np.zeros(0, int))

    def explain(
        self, photo: Photos, columns: np.ndarray, library: Photos, vocabulary: Vocabulary
    ) -> list[Reason]:
        return reasons_for(photo, columns, library)


def _described_in_own_words(library: Photos, vocabulary: Vocabulary) -> int:
    verdicts = Verdicts.of(library)
    starter_words = verdicts.carriers[np.flatnonzero(vocabulary.starter & (verdicts.sums.counts > 0))]
    has_own_word = verdicts.taggings > np.bincount(starter_words.indices, minlength=len(library))
    return int(np.sum(verdicts.described & has_own_word))


def _scores(tags: Shortlist, ridge: Ridge, state: State, in_own_words: int) -> np.ndarray:
    scores = _learned(tags, ridge, state)
    return np.multiply(tags.text_chances, _standing(tags, in_own_words), out=scores, where=tags.unused)


def _learned(tags: Shortlist, ridge: Ridge, state: State) -> np.ndarray:
    """(B, T) probabilities. Tags off the shortlist rank below it, in the order of their rough scores."""
    network, tallies = shipped_network(), Tallies(tags)
    signals = signals_of(tags, tallies, ridge)
    units = network.hidden(stacked(signals))
    logits = units @ network.last
    # An adjustment to another release's network would be meaningless.
    if np.array_equal(state.get("shipped_layer", []), network.last):
        # It holds as far as the case is like its trials: a tag of descriptions, on a photo of a new shoot.
        like_trials = np.minimum(2 * signals["examples described"], 1) * (1 - signals["minutes verdicts"])
        logits += like_trials * (units @ state["adjustment"])
    # With nothing to learn from, the text match stands alone.
    listed = expit(logits + np.exp(-tallies.experience) * (signals["text"] - logits))
    listed = np.minimum(listed, 1 - _refused_nearby(tallies))

    cut = tags.listed(tags.promise).min(axis=1, keepdims=True)
    scores = tags.promise * (listed.min(axis=1, keepdims=True) / (cut + 1e-30))
    np.put_along_axis(scores, tags.columns, listed, axis=1)
    return scores


def _refused_nearby(tallies: Tallies) -> np.ndarray:
    """(B, C) the rejections' share of the verdicts on look-alikes. No other evidence may outvote them."""
    near, doubt = tallies.alike["near"], exp(SHARPNESS["near"] * (LOOK_ALIKE - 1))
    return (near.refused / (near.either + doubt)).clip(max=1)


def _standing(tags: Shortlist, in_own_words: int) -> np.ndarray:
    """(B, 1) of unused starter words, which give way on photos of a kind that the library has described."""
    faded = 1 - 1 / (1 + (in_own_words / STARTER_HALF_LIFE) ** 2)
    familiar = expit((tags.weights.closeness.max(axis=1, keepdims=True) - FAMILIAR) / 0.025)
    return (1 - faded * familiar).astype(np.float32)
