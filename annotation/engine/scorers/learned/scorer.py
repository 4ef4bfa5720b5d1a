"""The `learned` method: one calibrated probability a tag, from the text match and all that people tagged."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.scorers.learned.combiner import adjusted, shipped_network
from annotation.engine.scorers.learned.noise import measure_tags
from annotation.engine.scorers.learned.reasons import Reason, reasons_for
from annotation.engine.scorers.learned.ridge import Moments, Ridge
from annotation.engine.scorers.learned.signals import Signals, signals_of
from annotation.engine.scorers.learned.verdicts import described_photos
from annotation.engine.scorers.zero_shot import NO_MATCH, ZeroShot
from annotation.engine.shoots import folds_of, shoots_of

FOLDS = 4
TRIAL_PHOTOS = 1200
# With this many photos described in the library's own words, an unused starter word's chance is halved.
STARTER_HALF_LIFE = 25


class Learned(Scorer):
    def fit(self, library: Photos, vocabulary: Vocabulary) -> State:
        shoots = shoots_of(library)
        described = np.flatnonzero(described_photos(library))
        folds = folds_of(shoots[described], FOLDS)
        whole = Moments.of(library, described)
        ridge = whole.solve()
        network = shipped_network()
        trials = list(
            _trials(library, vocabulary, whole, shoots, [described[folds == f] for f in range(FOLDS)])
        )
        last = (
            adjusted(network.last, *map(np.concatenate, zip(*trials, strict=True)))
            if trials
            else network.last
        )
        return vars(ridge) | {"last_layer": last} | measure_tags(library, vocabulary, ridge, shoots)

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        if not (len(library) and len(vocabulary)):
            return ZeroShot().score(photos, library, vocabulary, {})
        ridge = Ridge.unfitted(photos.embeddings.shape[1])
        if state:
            ridge = Ridge(state["photo_ids"], state["mean"], state["inverse"])
        in_own_words = np.count_nonzero(described_photos(library) & (library.tags @ ~vocabulary.starter > 0))
        scores = np.empty((len(photos), len(vocabulary)), np.float32)
        for signals in signals_of(photos, library, vocabulary, ridge):
            scores[signals.rows] = _probabilities(signals, state, in_own_words)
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


def _probabilities(signals: Signals, state: State, in_own_words: float) -> np.ndarray:
    network = shipped_network()
    units = network.hidden(signals.matrix())
    learned = np.where(
        signals.inputs["has examples"], units @ state.get("last_layer", network.last), units @ network.last
    )
    text = signals.inputs["text"]
    listed = expit(learned + np.exp(-signals.experience) * (text - learned))

    promise = np.take_along_axis(signals.promise, signals.columns, axis=1)
    scores = (
        signals.promise / (promise.min(axis=1, keepdims=True) + 1e-30) * listed.min(axis=1, keepdims=True)
    )
    np.put_along_axis(scores, signals.columns, listed, axis=1)
    fade = 1 - 1 / (1 + (in_own_words / STARTER_HALF_LIFE) ** 2)
    kept = 1 - fade * expit((signals.familiarity - 0.65) / 0.025)
    zero_shot = np.where(signals.text > NO_MATCH, expit(signals.text), 0)
    return np.where(signals.unused, zero_shot * kept[:, None], scores)


def _trials(
    library: Photos, vocabulary: Vocabulary, whole: Moments, shoots: np.ndarray, folds: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The network's units and the right answers for held-out photos, scored as new ones would be."""
    random = np.random.default_rng(0)
    for fold in filter(len, folds):
        rest = silenced(library, np.isin(shoots, shoots[fold]))
        ridge = (whole - Moments.of(library, fold)).solve()
        held_out = library.take(random.permutation(fold)[: TRIAL_PHOTOS // FOLDS])
        asked = replace(held_out, tags=start_tags(held_out.tags, random), ids=-1 - np.arange(len(held_out)))
        for signals in signals_of(asked, rest, vocabulary, ridge):
            truth = np.take_along_axis(held_out.tags[signals.rows].toarray(), signals.columns, axis=1)
            given = np.take_along_axis(asked.tags[signals.rows].toarray(), signals.columns, axis=1)
            fair = (given == 0) & (signals.inputs["examples fitted"] > 0.5)
            yield shipped_network().hidden(signals.matrix()[fair]), truth[fair]


def silenced(library: Photos, rows: np.ndarray) -> Photos:
    """The library with nothing said of the photos in the `rows` mask. Its vectors are not copied."""
    keep = sparse.diags_array(~rows, dtype=np.float32, format="csr")
    matrices = {
        name: keep @ getattr(library, name)
        for name in ("tags", "rejected", "search_relevance", "click_relevance")
    }
    return replace(
        library, keyworded=library.keyworded & ~rows, judged=np.where(rows, -1, library.judged), **matrices
    )


def start_tags(tags: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """A random part of the tags of every third photo, as if someone had begun to tag it."""
    begun = np.repeat(np.arange(tags.shape[0]) % 3 == 2, np.diff(tags.indptr))
    starts = tags.copy()
    starts.data *= begun & (random.random(tags.nnz) < 0.35)
    starts.eliminate_zeros()
    return starts
