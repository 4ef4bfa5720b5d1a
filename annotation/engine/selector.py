"""Turns a photo's scores into the tags that are offered and selected, under a collection's settings.

Suggestions and reports both go through here, so a report measures what is served.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from annotation.engine import redundancy, selection, starter
from annotation.engine.corpus import Vocabulary, steps_up
from annotation.engine.scorers.base import Assessment, Contenders
from annotation.engine.selection import Tuning
from annotation.engine.selection.expected_f import best_columns
from annotation.engine.usual_count import MIN_SELECTED, WORTH_ADDING, with_odds_times

# What a step toward more tags multiplies: every tag's odds, and the k of `top-k`, which ignores odds.
ODDS_PER_STEP = 2.5
COUNT_PER_STEP = 1.4
# A word under this takes no place in a list from a likelier word of the other group.
MIN_LISTED = 0.04
# Among new words, one place in so many goes to a specific name.
FINE_GRAINED_EVERY = 3
# Most tags above a threshold are well above it, so the error rate there may be this many times the mean.
ERROR_RATIO = 1.75
# With no likely word below it, this new word is as often wrong as right, so it is offered and never selected.
VAGUE_WORD = "animal"
_NO_COLUMNS = np.zeros(0, int)


@dataclass(frozen=True)
class Selector:
    vocabulary: Vocabulary
    tuning: Tuning  # as it was fitted
    noise: np.ndarray  # (T,) bool: offered, but never selected
    calibrated: bool = True
    strategy: str | None = None  # None: the tuning's default
    top_count: int = 5
    weight: float | None = None  # None: as tuned
    eagerness: int = 0  # steps toward more tags, or if negative toward fewer
    pins: Mapping[int, float] = field(default_factory=dict)  # scores, by column

    @classmethod
    def plain(cls, vocabulary: Vocabulary, calibrated: bool = True) -> "Selector":
        """Make a selector with nothing tuned and nothing set."""
        return cls(vocabulary, Tuning.of(len(vocabulary)), np.zeros(len(vocabulary), bool), calibrated)

    @property
    def strategy_name(self) -> str:
        return self._explicit_strategy or self._tuning.default

    def offered(
        self, scores: np.ndarray, given: np.ndarray, rejected: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the (T,) mask of the tags worth offering to a photo that has the `given` columns."""
        offered = self.vocabulary.suggestible & (scores > 0)
        offered[given] = False
        if rejected is not None:
            offered[rejected] = False
        if self.calibrated:
            columns = np.flatnonzero(offered)
            offered[list(self._needless(self._with_eagerness(scores[columns]), columns, given))] = False
        return offered

    def selected(
        self,
        scores: np.ndarray,
        offered: np.ndarray,
        has_labels: bool = False,
        given: np.ndarray = _NO_COLUMNS,
    ) -> np.ndarray:
        """Return the selected columns, best first. `has_labels`: the photo has a tag or a rejection.

        By default the collection's own words and the new ones are selected apart, each by its own rule.
        """
        if self._explicit_strategy:
            scores, selectable = self._with_eagerness(scores), offered & self._selectable
            return selection.select(self._explicit_strategy, scores, self._tuning, selectable)
        columns = np.flatnonzero(offered & (scores >= self.least_selected))
        return self._selected_among(columns, scores[columns], has_labels, given)

    def selected_contenders(
        self, contenders: Contenders, given: np.ndarray, rejected: np.ndarray
    ) -> np.ndarray:
        """Return what `selected` does for the `offered` tags, by the scores that a photo is served with.

        The `contenders` must hold every tag that reaches `least_selected`.
        """
        columns, (scores, _, for_selection) = contenders
        has_labels = len(given) + len(rejected) > 0
        if self.pins:  # A pin is set against the figure that people see.
            for_selection = np.where(self._is_pinned[columns], scores, for_selection)
        if self._explicit_strategy:
            return self.selected(for_selection, self.offered(scores, given, rejected), has_labels, given)

        kept = np.flatnonzero(np.maximum(scores, for_selection) >= self.least_selected)
        kept = kept[self.vocabulary.suggestible[columns[kept]] & (scores[kept] > 0)]
        kept = kept[_not_in(columns[kept], {*given.tolist(), *rejected.tolist()})]
        columns, chances, for_selection = (
            columns[kept],
            self._with_eagerness(scores[kept]),
            for_selection[kept],
        )
        # Only a likely word, or a likelier one, makes another needless.
        may_be_chosen = self.vocabulary.new[columns] & (
            self._with_eagerness(for_selection) >= redundancy.LIKELY
        )
        compared = chances >= chances.min(where=may_be_chosen, initial=redundancy.LIKELY)
        offered = _not_in(columns, self._needless(chances[compared], columns[compared], given))
        return self._selected_among(columns[offered], for_selection[offered], has_labels, given)

    @cached_property
    def least_selected(self) -> float:
        """A score under which no tag is selected, or bears on what is."""
        if self._explicit_strategy:
            return -np.inf
        least = with_odds_times(np.array(MIN_SELECTED), ODDS_PER_STEP**-self.eagerness)
        return 0.999 * min([float(least), *self.pins.values()])

    def listed(self, assessment: Assessment, offered: np.ndarray, count: int) -> np.ndarray:
        """Return the columns of the `count` best tags for one photo, selected or not.

        Own words, in the order of habit, and new words take turns, so that neither crowds the other out.
        """
        scores, habit, is_new = assessment.confidence, assessment.habit, self.vocabulary.new
        groups = [_best(habit, offered & ~is_new, count), self._best_new(scores, offered & is_new, count)]
        turns = []
        for columns in groups:
            places = np.arange(len(columns))
            worthwhile = np.count_nonzero(scores[columns] >= MIN_LISTED)
            turns.append(np.where(places < worthwhile, places, count - habit[columns] + 1))
        return np.concatenate(groups)[np.argsort(np.concatenate(turns), kind="stable")[:count]]

    @staticmethod
    def best(scores: np.ndarray, offered: np.ndarray, count: int) -> np.ndarray:
        """Return the columns of the `count` highest scores."""
        return _best(scores, offered, count)

    def _needless(self, chances: np.ndarray, columns: np.ndarray, given: np.ndarray) -> set[int]:
        return redundancy.needless(chances, columns, given, self.vocabulary).difference(self.pins)

    def _selected_among(
        self, columns: np.ndarray, scores: np.ndarray, has_labels: bool, given: np.ndarray
    ) -> np.ndarray:
        """Select by default among offered tags, which are at the ascending `columns` with those scores."""
        selectable = self._selectable[columns]
        columns, scores = columns[selectable], self._with_eagerness(scores[selectable])
        is_new, pins = self.vocabulary.new[columns], self._tuning.pinned[columns]
        chosen = is_new & ~self._is_vague[columns] & redundancy.are_likely(scores, columns, self.vocabulary)
        if scores.max(where=~is_new, initial=0) >= WORTH_ADDING:
            own = np.flatnonzero(~is_new & (scores >= (WORTH_ADDING if has_labels else MIN_SELECTED)))
            chosen[own[selection.select_by_default(columns[own], scores[own], self._unpinned)]] = True
        best = _best(scores, chosen & ~(scores <= pins))
        kept = scores > pins
        kept[np.searchsorted(columns, redundancy.compatible(columns[best], given, self.vocabulary))] = True
        return columns[_best(scores, kept)]

    def _best_new(self, scores: np.ndarray, offered: np.ndarray, count: int) -> np.ndarray:
        """Return the best new words. Some places go to fine-grained ones, which are never the likeliest."""
        vocabulary, adjusted = self.vocabulary, self._with_eagerness(scores)
        names = np.flatnonzero(offered & vocabulary.alternatives & (scores >= MIN_LISTED))
        # A guess is worth a place where the subject is sure, and it is more specific than "bird".
        is_guess = np.zeros(len(names), bool)
        for places, ancestors in steps_up(vocabulary.implied, names):
            is_guess[places] |= adjusted[ancestors] >= redundancy.LIKELY
        is_guess &= vocabulary.fine_grained[names] | ~np.isin(names, vocabulary.implied)
        guesses = names[is_guess][best_columns(scores[names[is_guess]], count // FINE_GRAINED_EVERY)]
        others = _best(scores, offered, count + len(guesses))
        others = others[_not_in(others, set(guesses.tolist()))][:count]
        places = np.minimum((FINE_GRAINED_EVERY - 1) * np.arange(1, len(guesses) + 1), len(others))
        return np.insert(others, places, guesses)[:count]

    @property
    def _explicit_strategy(self) -> str | None:
        """The strategy that was asked for. For scores that are no probabilities, `top-k` by default."""
        return self.strategy or (None if self.calibrated else "top-k")

    @cached_property
    def _tuning(self) -> Tuning:
        tuning = self._unpinned.with_pins(self.pins)
        # Moved with the scores, so that a pin stays where it is.
        return replace(tuning, pinned=self._with_eagerness(tuning.pinned))

    @cached_property
    def _unpinned(self) -> Tuning:
        tuning = self.tuning.for_tags(self.vocabulary.suggestible & ~self.vocabulary.new).with_pins({})
        return replace(
            tuning,
            k=max(1, round(self.top_count * COUNT_PER_STEP**self.eagerness)),
            calibrated=self.calibrated,
            weight=tuning.weight if self.weight is None else self.weight,
        )

    @cached_property
    def _is_vague(self) -> np.ndarray:
        row = next(row for row, word in enumerate(starter.words()) if word.name == VAGUE_WORD)
        return self.vocabulary.starter_rows == row

    @cached_property
    def _is_pinned(self) -> np.ndarray:
        return ~np.isnan(self._tuning.pinned)

    @cached_property
    def _selectable(self) -> np.ndarray:
        return self._is_pinned | ~self.noise

    def _with_eagerness(self, scores: np.ndarray) -> np.ndarray:
        return with_odds_times(scores, ODDS_PER_STEP**self.eagerness) if self.eagerness else scores


def min_confidence(precision: float) -> float:
    """Return the confidence from which on selected tags together have about that precision."""
    return 1 - ERROR_RATIO * (1 - precision)


def _not_in(columns: np.ndarray, excluded: set[int]) -> np.ndarray:
    return np.array([column not in excluded for column in columns.tolist()], bool)


def _best(scores: np.ndarray, among: np.ndarray, count: int | None = None) -> np.ndarray:
    columns = np.flatnonzero(among)
    return columns[best_columns(scores[columns], len(columns) if count is None else count)]
