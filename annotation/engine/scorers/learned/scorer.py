"""The `learned` method. It answers two questions for each tag: does it fit, and would this owner give it?

*Habit* is learned from the library's labels. *Confidence* is the greater of two estimates of the fit: the
habit, corrected for the tags that people leave out, and the text match, as far as nothing speaks against it.
"""

from dataclasses import replace
from math import exp

import numpy as np
from scipy.special import expit

from annotation.engine import shipped
from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.holdout import Holdout, most_photos, without_labels
from annotation.engine.network import stacked
from annotation.engine.redundancy import LIKELY
from annotation.engine.revised_library import Library, RevisedLibrary
from annotation.engine.sampling import is_large, sample_rows
from annotation.engine.scorers.base import Assessment, Scorer, State
from annotation.engine.scorers.learned import cross_validation, implications, text_trust
from annotation.engine.scorers.learned.annotated import annotated_photos
from annotation.engine.scorers.learned.neighbours import SHARPNESS
from annotation.engine.scorers.learned.noise import measure_tags
from annotation.engine.scorers.learned.ridge import Moments, Ridge
from annotation.engine.scorers.learned.shortlist import Shortlist, batches
from annotation.engine.scorers.learned.signals import signals_of
from annotation.engine.scorers.learned.spaces import measure_collection, spaces_of
from annotation.engine.scorers.zero_shot import ZeroShot
from annotation.engine.shoots import shoots_of
from annotation.engine.text_match.matcher import NO_TEXT, to_probabilities
from annotation.engine.text_match.siblings import text_logits
from annotation.engine.usual_count import MAX_RAISED, toward_usual_count, with_odds_times
from annotation.engine.vector_table import Vectors

# One rejection at this cosine, with no acceptance near, holds a tag to a half.
LOOK_ALIKE = 0.87
# A word's text starts with the credit of this many acceptances, which rejections anywhere wear down.
TEXT_CREDIT = 3
# After this many annotated photos, a word that none of them has is half as likely to be given as to fit.
HALVING_PHOTOS = 20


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
        text = text_logits(self.weights.matcher, photos, vocabulary)
        result = Assessment(*np.empty((3, *text.shape), np.float32))
        for rows in batches(len(photos), vocabulary):
            shortlist = Shortlist(photos.take(rows), library, vocabulary, text[rows])
            habit, learned_fit = self._learned(shortlist, state)
            text_fit = _text_fit(shortlist, text[rows], state)
            ceiling = 1 - _rejected_nearby(shortlist)
            result.confidence[rows] = np.minimum(np.maximum(learned_fit, text_fit), ceiling)
            newness = 1 / (1 + shortlist.labels.annotated_count / HALVING_PHOTOS)
            as_given = toward_usual_count(text_fit, vocabulary, MAX_RAISED**newness)
            odds = text_trust.for_vocabulary(state, "odds_of_giving", vocabulary)
            as_given = with_odds_times(as_given, np.where(shortlist.supported, 1, odds))
            # A word that came by being used needs examples, or as good a text match as a new word does.
            as_given = as_given * (vocabulary.listed | ~shortlist.supported | (text_fit >= LIKELY))
            result.for_selection[rows] = np.minimum(np.maximum(learned_fit, as_given), ceiling)
            result.habit[rows] = np.minimum(np.where(shortlist.supported, habit, text_fit * newness), ceiling)
        return result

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

    def _learned(self, shortlist: Shortlist, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Return the (B, T) habit, and the fit that follows from it. Both are 0 for a tag with no example."""
        network = self.weights.combiner
        if state:
            ridge = Ridge(state["photo_ids"], state["mean"], state["inverse"])
        else:
            ridge = Ridge.unfitted(shortlist.photos.embeddings.shape[1])
        signals = signals_of(shortlist, ridge, spaces_of(self.weights.matcher.typical, state))
        units = network.hidden(stacked(list(signals.values())))
        logits, left_out = units @ network.last, np.zeros(shortlist.rough_scores.shape, np.float32)
        # What was measured with another release's network would be meaningless.
        if np.array_equal(state.get("shipped_layer", []), network.last):
            # It holds for cases like those that it was fitted on: a tag of annotated photos, in a new shoot.
            annotated = np.minimum(2 * signals["examples described"].values, 1)
            logits += annotated * (1 - signals["minutes labels"].values) * (units @ state["adjustment"])
            unjudged = annotated * (1 - signals["judged on it"].values)
            np.put_along_axis(left_out, shortlist.columns, unjudged * (1 - state["completeness"]), axis=1)
            left_out *= text_trust.for_vocabulary(state, "visual", shortlist.vocabulary)

        habit = shortlist.scatter(expit(logits))
        implications.raise_implied(habit, shortlist.photos, shortlist.vocabulary, state)
        return habit, np.minimum(habit / (1 - left_out), 0.9 + 0.1 * habit)


def _own_holdout(library: Photos, vocabulary: Vocabulary, shoots: np.ndarray) -> Holdout | None:
    """Return photos that a large library can spare, so that the one fit both serves and is measured."""
    if not is_large(len(library)):
        return None
    held_out = Holdout.sample(library, shoots, most_photos(vocabulary))
    return held_out if held_out.fold_count(shoots) == 1 else None


def _text_fit(shortlist: Shortlist, text: np.ndarray, state: State) -> np.ndarray:
    """Return the (B, T) text match, lowered by the labels against each word. No acceptance lowers it."""
    labels, own, is_own = shortlist.labels, shortlist.neighbours.own, shortlist.neighbours.is_own
    if labels.rejected.nnz:
        credit = labels.sums.counts - own.votes(is_own, own.given) + TEXT_CREDIT
        rejections = labels.rejections - own.votes(is_own, own.rejected)
        lowered = np.maximum(text - 2 * np.log1p(rejections / credit), NO_TEXT + 1)
        text = np.where(text > NO_TEXT, lowered, text)
    return to_probabilities(text) * text_trust.for_vocabulary(state, "text_trust", shortlist.vocabulary)


def _rejected_nearby(shortlist: Shortlist) -> np.ndarray | float:
    """Return the rejections' (B, T) share of the labels on look-alikes. Nothing may outvote them."""
    visual, near = shortlist.neighbours.visual, shortlist.neighbours.visual_weights["near"]
    if visual.rejected is None:
        return 0.0
    rejected = visual.votes(near, visual.rejected)
    doubt = exp(SHARPNESS["near"] * (LOOK_ALIKE - 1))
    return rejected / (rejected + visual.votes(near, visual.given) + doubt)
