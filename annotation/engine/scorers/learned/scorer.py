"""The `learned` method. It answers two questions for each tag: does it fit, and would this owner give it?

*Habit* is learned from the library's labels. *Confidence* is the greater of two estimates of the fit: the
habit, corrected for the tags that people leave out, and the text match, as far as nothing speaks against it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from annotation.engine import shipped
from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.holdout import Holdout, most_photos, without_labels
from annotation.engine.revised_library import Library, RevisedLibrary
from annotation.engine.sampling import is_large, sample_rows
from annotation.engine.scorers.base import Assessment, Contenders, Scorer, State
from annotation.engine.scorers.learned import cross_validation, implications, text_trust
from annotation.engine.scorers.learned.annotated import annotated_photos
from annotation.engine.scorers.learned.estimates import Estimates, Trust
from annotation.engine.scorers.learned.noise import measure_tags
from annotation.engine.scorers.learned.ridge import Moments
from annotation.engine.scorers.learned.shortlist import Shortlist, batches
from annotation.engine.scorers.learned.spaces import measure_collection
from annotation.engine.scorers.zero_shot import ZeroShot
from annotation.engine.shoots import shoots_of
from annotation.engine.text_match.siblings import text_logits
from annotation.engine.vector_table import Vectors


class Learned(Scorer):
    def __init__(self, weights: shipped.Weights | None = None) -> None:
        self._given_weights = weights
        self._collection: tuple[np.ndarray | None, State] = None, {}

    @property
    def weights(self) -> shipped.Weights:
        return self._given_weights or shipped.load()

    def fit(self, library: Photos, vocabulary: Vocabulary) -> State:
        # New words are most of a vocabulary, and there is nothing to measure of them.
        support = tag_counts(library.tags) + tag_counts(library.evidence)
        own = np.flatnonzero(~vocabulary.new | (support > 0))
        weights, shoots = self.weights, shoots_of(library)
        held_out = _own_holdout(library, vocabulary, shoots)
        library = replace(library.with_columns(own), embeddings=Vectors.of(library.embeddings))
        vocabulary = vocabulary.select(own)
        is_annotated = annotated_photos(library)
        moments = Moments.of(library, np.flatnonzero(is_annotated))
        ridge = moments.solve()
        state = vars(ridge) | self._measure_collection(library.background)
        if held_out:  # The ridge has no labels in it, so it may keep these photos. The rest must not.
            state |= held_out.to_state(library)
            hidden = held_out.in_its_shoots(shoots)
            moments -= Moments.of(library, np.flatnonzero(is_annotated & hidden))
            library = without_labels(library, hidden)

        sampled = sample_rows(library)
        state |= measure_tags(library.take(sampled), vocabulary, ridge, shoots[sampled])
        state |= text_trust.measure_trust(weights.matcher, library, vocabulary)
        annotated = sampled[is_annotated[sampled]]
        state |= implications.measure_implications(library.tags[annotated], vocabulary, shoots[annotated])

        examples = cross_validation.held_out_examples(weights, state, library, vocabulary, moments, shoots)
        last_layer = cross_validation.adapt_last_layer(weights.combiner.last, examples)
        visual_ids = vocabulary.ids[state["visual"] > 0.5]
        completeness = cross_validation.estimate_completeness(examples, last_layer, visual_ids)
        return state | {
            "shipped_layer": weights.combiner.last,
            "adjustment": last_layer - weights.combiner.last,
            "completeness": np.array(completeness),
        }

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        return self.assess(photos, library, vocabulary, state).confidence

    def assess_revised(
        self, photos: Photos, library: RevisedLibrary, vocabulary: Vocabulary, state: State
    ) -> Assessment:
        return self.assess(photos, library, vocabulary, state)

    def assess(self, photos: Photos, library: Library, vocabulary: Vocabulary, state: State) -> Assessment:
        if not (len(library) and len(vocabulary)):
            return ZeroShot(self.weights).assess(photos, photos.take(slice(0)), vocabulary, state)
        result = Assessment(*np.empty((3, len(photos), len(vocabulary)), np.float32))
        for rows, batch in self._batches(photos, library, vocabulary, state):
            for whole, part in zip(result, batch.assess(), strict=True):
                whole[rows] = part
        return result

    def confidences(
        self,
        photos: Photos,
        library: RevisedLibrary,
        vocabulary: Vocabulary,
        state: State,
        columns: np.ndarray,
    ) -> np.ndarray:
        if not len(library):
            return super().confidences(photos, library, vocabulary, state, columns)
        found = np.empty((len(photos), len(columns)), np.float32)
        for rows, batch in self._batches(photos, library, vocabulary, state):
            found[rows] = batch.assess(np.tile(columns, (len(found[rows]), 1))).confidence
        return found

    def contenders(
        self, photos: Photos, library: RevisedLibrary, vocabulary: Vocabulary, state: State, least: float
    ) -> Iterator[Contenders]:
        if not (len(library) and len(vocabulary)):
            yield from super().contenders(photos, library, vocabulary, state, least)
            return
        for _, batch in self._batches(photos, library, vocabulary, state):
            columns = batch.columns_that_may_reach(least)
            yield from map(Contenders, columns, map(Assessment, *batch.assess(columns)))

    def predictability(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of the tags with enough examples, and how well a photo predicts each: 0 to 1."""
        return state.get("measured_tags", np.zeros(0, int)), state.get("predictability", np.zeros(0))

    def noise_tags(self, state: State) -> np.ndarray:
        """Return the ids of the tags that a photo's pixels, time and folder clearly fail to predict."""
        return state.get("noise_tags", np.zeros(0, int))

    def _measure_collection(self, background: np.ndarray | None) -> State:
        """Measure the sample of the collection once, as all the folds of a library share it."""
        if self._collection[0] is not background:
            self._collection = background, measure_collection(background)
        return self._collection[1]

    def _batches(
        self, photos: Photos, library: Library, vocabulary: Vocabulary, state: State
    ) -> Iterator[tuple[slice, Estimates]]:
        trust = Trust.of(state, vocabulary)
        for rows in batches(len(photos), vocabulary):
            part = photos.take(rows)
            text = text_logits(self.weights.matcher, part, vocabulary)
            shortlist = Shortlist(part, library, vocabulary, text)
            yield rows, Estimates(self.weights, shortlist, text, state, trust)


def _own_holdout(library: Photos, vocabulary: Vocabulary, shoots: np.ndarray) -> Holdout | None:
    """Return photos that a large library can spare, so that the one fit both serves and is measured."""
    if not is_large(len(library)):
        return None
    held_out = Holdout.sample(library, shoots, most_photos(vocabulary))
    return held_out if held_out.fold_count(shoots) == 1 else None
