"""The `learned` method: one calibrated probability a tag, from the text match and all that people tagged."""

import numpy as np
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.scorers.learned.combiner import shipped_network
from annotation.engine.scorers.learned.noise import measure_tags
from annotation.engine.scorers.learned.reasons import Reason, reasons_for
from annotation.engine.scorers.learned.ridge import Moments, Ridge
from annotation.engine.scorers.learned.signals import Signals, signals_of
from annotation.engine.scorers.learned.trials import last_layer
from annotation.engine.scorers.learned.verdicts import described_photos
from annotation.engine.scorers.zero_shot import NO_MATCH, ZeroShot
from annotation.engine.shoots import shoots_of

# With this many photos described in the library's own words, an unused starter word's chance is halved.
STARTER_HALF_LIFE = 25
# A photo at this cosine from the nearest described one is half familiar.
FAMILIAR = 0.65


class Learned(Scorer):
    def fit(self, library: Photos, vocabulary: Vocabulary) -> State:
        shoots = shoots_of(library)
        moments = Moments.of(library, np.flatnonzero(described_photos(library)))
        ridge = moments.solve()
        layer = last_layer(shipped_network(), library, vocabulary, moments, shoots)
        return {**vars(ridge), "last_layer": layer, **measure_tags(library, vocabulary, ridge, shoots)}

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        if not (len(library) and len(vocabulary)):
            return ZeroShot().score(photos, library, vocabulary, {})
        ridge = Ridge.unfitted(photos.embeddings.shape[1])
        if state:
            ridge = Ridge(state["photo_ids"], state["mean"], state["inverse"])
        in_own_words = np.count_nonzero(described_photos(library) & (library.tags @ ~vocabulary.starter > 0))
        scores = np.empty((len(photos), len(vocabulary)), np.float32)
        for signals in signals_of(photos, library, vocabulary, ridge):
            scores[signals.rows] = np.where(
                signals.unused, _starter_probabilities(signals, in_own_words), _probabilities(signals, state)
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


def _probabilities(signals: Signals, state: State) -> np.ndarray:
    """(B, T). Tags off the shortlist rank below it, in the order of their rough scores."""
    network, inputs = shipped_network(), signals.inputs
    units = network.hidden(signals.matrix())
    # The library's own adjustment holds as far as the case is like its trials: a tag in use in
    # descriptions, on a photo of a new shoot.
    like_trials = np.minimum(2 * inputs["examples described"], 1) * (1 - inputs["minutes verdicts"])
    logits = units @ network.last + like_trials * (
        units @ (state.get("last_layer", network.last) - network.last)
    )
    listed = expit(logits + np.exp(-signals.experience) * (inputs["text"] - logits))

    cut = signals.listed(signals.promise).min(axis=1, keepdims=True)
    scores = signals.promise / (cut + 1e-30) * listed.min(axis=1, keepdims=True)
    np.put_along_axis(scores, signals.columns, listed, axis=1)
    return scores


def _starter_probabilities(signals: Signals, in_own_words: int) -> np.ndarray:
    """(B, T) zero-shot, giving way to the library's own words on photos of a kind that it has described."""
    faded = 1 - 1 / (1 + (in_own_words / STARTER_HALF_LIFE) ** 2)
    familiar = expit((signals.familiarity - FAMILIAR) / 0.025)
    return np.where(signals.text > NO_MATCH, expit(signals.text), 0) * (1 - faded * familiar[:, None])
