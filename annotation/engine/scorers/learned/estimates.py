"""Joins the combiner's habit with the text match, into the three scores of a batch of photos."""

from math import exp
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from annotation.engine.by_photo import columns_where, gather
from annotation.engine.corpus import Vocabulary
from annotation.engine.network import stacked
from annotation.engine.redundancy import LIKELY
from annotation.engine.scorers.base import Assessment, State
from annotation.engine.scorers.learned import implications, text_trust
from annotation.engine.scorers.learned.neighbours import SHARPNESS
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.scorers.learned.shortlist import Shortlist
from annotation.engine.scorers.learned.signals import signals_of
from annotation.engine.scorers.learned.spaces import spaces_of
from annotation.engine.shipped import Weights
from annotation.engine.text_match.matcher import NO_TEXT, UNLIKELY, to_probabilities
from annotation.engine.usual_count import MAX_RAISED, toward_usual_count

# One rejection at this cosine, with no acceptance near, holds a tag to a half.
LOOK_ALIKE = 0.87
# A word's text starts with the credit of this many acceptances, which rejections anywhere wear down.
TEXT_CREDIT = 3
# After this many annotated photos, a word that none of them has is half as likely to be given as to fit.
HALVING_PHOTOS = 20


class Trust(NamedTuple):
    """What `text_trust` measured, as (T,) arrays."""

    text_trust: np.ndarray
    visual: np.ndarray
    odds_of_giving: np.ndarray

    @classmethod
    def of(cls, state: State, vocabulary: Vocabulary) -> "Trust":
        return cls(*(text_trust.for_vocabulary(state, name, vocabulary) for name in cls._fields))


class Estimates:
    """The scores of B photos, for all T tags or only for some (B, K) `columns`."""

    def __init__(
        self, weights: Weights, shortlist: Shortlist, text: np.ndarray, state: State, trust: Trust
    ) -> None:
        """`text` has the (B, T) logits of the text match."""
        self._shortlist, self._text, self._trust = shortlist, text, trust
        listed, left_out = _combined(weights, shortlist, state)
        self._habit = shortlist.scatter(listed)  # (B, T) 0 for a tag with no example
        implications.raise_implied(self._habit, shortlist.photos, shortlist.vocabulary, state)
        # (B, C + 1) how often people leave a tag out where it fits, by its slot on the shortlist
        self._left_out = np.pad(left_out * trust.visual[shortlist.columns], [(0, 0), (0, 1)])
        # (T,) the text match of a word that does not match
        self._unmatched = np.where(shortlist.vocabulary.has_text, np.float32(UNLIKELY), np.float32(NO_TEXT))

    def columns_that_may_reach(self, least: float) -> np.ndarray:
        """Return (B, K) columns with every tag that may score `least`, or whose text fit is its own."""
        wanted = self._habit >= least
        if least <= expit(UNLIKELY):
            wanted[:] = True
        wanted |= self._text != self._unmatched
        np.put_along_axis(wanted, self._shortlist.columns, True, axis=1)
        neighbours = self._shortlist.neighbours
        for matrix in (neighbours.own.given, neighbours.own.rejected):
            wanted.put(neighbours.own.cells(neighbours.is_own, matrix), True)
        return columns_where(wanted)

    def assess(self, columns: np.ndarray | None = None) -> Assessment:
        shortlist, vocabulary = self._shortlist, self._shortlist.vocabulary
        habit, supported = _at(self._habit, columns), _at(shortlist.supported, columns)
        left_out = gather(self._left_out, _at(shortlist.slots, columns))
        learned_fit = np.minimum(habit / (1 - left_out), 0.9 + 0.1 * habit)
        text_fit, ceiling = self._text_fit(columns), 1 - self._rejected_nearby(columns)

        newness = 1 / (1 + int(shortlist.labels.annotated_count) / HALVING_PHOTOS)
        elsewhere = None if columns is None else self._unmatched_fit()
        as_given = toward_usual_count(
            text_fit, vocabulary, MAX_RAISED**newness, columns=columns, elsewhere=elsewhere
        )
        raised = as_given * _at(self._trust.odds_of_giving, columns)
        # A word that came by being used needs examples, or as good a text match as a new word does.
        is_trusted = _at(vocabulary.listed, columns) | (text_fit >= LIKELY)
        as_given = np.where(supported, as_given * is_trusted, raised / (1 - as_given + raised))
        return Assessment(
            confidence=np.minimum(np.maximum(learned_fit, text_fit), ceiling),
            habit=np.minimum(np.where(supported, habit, text_fit * newness), ceiling),
            for_selection=np.minimum(np.maximum(learned_fit, as_given), ceiling),
        )

    def _text_fit(self, columns: np.ndarray | None) -> np.ndarray:
        """Return the text match, lowered by the labels against each word. No acceptance lowers it."""
        labels, neighbours, text = (
            self._shortlist.labels,
            self._shortlist.neighbours,
            _at(self._text, columns),
        )
        if labels.rejections.any():
            own, is_own = neighbours.own, neighbours.is_own
            given = _at(labels.sums.counts, columns) - _at(own.votes(is_own, own.given), columns)
            rejections = _at(labels.rejections, columns) - _at(own.votes(is_own, own.rejected), columns)
            text = _lowered(text, given, rejections)
        return to_probabilities(text) * _at(self._trust.text_trust, columns)

    def _unmatched_fit(self) -> np.ndarray:
        """Return the (T,) `_text_fit` of a photo that matches no word and has no label."""
        labels = self._shortlist.labels
        text = _lowered(self._unmatched, labels.sums.counts, labels.rejections)
        return to_probabilities(text) * self._trust.text_trust

    def _rejected_nearby(self, columns: np.ndarray | None) -> np.ndarray | float:
        """Return the rejections' share of the labels on look-alikes. Nothing may outvote them."""
        visual, near = self._shortlist.neighbours.visual, self._shortlist.neighbours.visual_weights["near"]
        if visual.rejected is None or not visual.rejected.nnz:
            return 0.0
        rejected, given = (_at(visual.votes(near, one), columns) for one in (visual.rejected, visual.given))
        return rejected / (rejected + given + exp(SHARPNESS["near"] * (LOOK_ALIKE - 1)))


def _combined(weights: Weights, shortlist: Shortlist, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Return the shortlist's (B, C) habit, and how often people would leave out each tag that shows."""
    network = weights.combiner
    if state:
        ridge = Ridge(state["photo_ids"], state["mean"], state["inverse"])
    else:
        ridge = Ridge.unfitted(shortlist.photos.embeddings.shape[1])
    signals = signals_of(shortlist, ridge, spaces_of(weights.matcher.typical, state))
    units = network.hidden(stacked(list(signals.values())))
    logits, left_out = units @ network.last, np.zeros(shortlist.columns.shape, np.float32)
    # What was measured with another release's network would be meaningless.
    if np.array_equal(state.get("shipped_layer", []), network.last):
        # It holds for cases like those that it was fitted on: a tag of annotated photos, in a new shoot.
        annotated = np.minimum(2 * signals["examples described"].values, 1)
        logits += annotated * (1 - signals["minutes labels"].values) * (units @ state["adjustment"])
        left_out += annotated * (1 - signals["judged on it"].values) * (1 - state["completeness"])
    return expit(logits), left_out


def _lowered(text: np.ndarray, given: np.ndarray, rejections: np.ndarray) -> np.ndarray:
    """Lower logits by their words' rejections, for each photo that has them."""
    against = (1 + rejections / (given + TEXT_CREDIT)).astype(np.float32)
    return np.where(text > NO_TEXT, np.maximum(text - 2 * np.log(against), NO_TEXT + 1), text)


def _at(values: np.ndarray | float, columns: np.ndarray | None) -> np.ndarray:
    """Take the (B, K) `columns` out of (B, T) or (T,) values. With None, take all."""
    values = np.asarray(values, np.float32) if isinstance(values, float) else values
    if columns is None or not values.ndim:
        return values
    return values.take(columns) if values.ndim == 1 else gather(values, columns)
