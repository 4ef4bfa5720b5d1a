"""From a photo's scores to what is offered and selected, with all that a collection's people have set.

Suggestions and reports both go through here, so a report measures what is served.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from annotation.engine import redundancy, selection
from annotation.engine.corpus import Vocabulary
from annotation.engine.selection import Tuning
from annotation.engine.selection.expected_f import best_columns

# What a step toward more tags multiplies: every tag's odds, and the k of `top-k`, which ignores odds.
ODDS_A_STEP = 2.5
COUNT_A_STEP = 1.4
# Strategies always select something, which is wrong for a photo that people have begun and may have
# finished. A tag raises its F-score only if its chance is over half of that score, which is then about 2/3.
WORTH_ADDING = 1 / 3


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
        """Nothing tuned and nothing set."""
        return cls(vocabulary, Tuning.of(len(vocabulary)), np.zeros(len(vocabulary), bool), calibrated)

    @property
    def strategy_name(self) -> str:
        return self._named or self._tuning.default

    def offered(
        self, scores: np.ndarray, given: np.ndarray, rejected: np.ndarray | None = None
    ) -> np.ndarray:
        """(T,) bool: the tags that are worth offering to a photo with the `given` columns."""
        offered = self.vocabulary.suggestible & (scores > 0)
        offered[given] = False
        if rejected is not None:
            offered[rejected] = False
        if self.calibrated:
            offered &= self._is_pinned | redundancy.distinct(scores * offered, given, self.vocabulary)
        return offered

    def selected(self, scores: np.ndarray, offered: np.ndarray, begun: bool = False) -> np.ndarray:
        """Columns, best first. A photo is `begun` once it was given a tag or refused one."""
        scores, selectable = self._leaning(scores), offered & self._selectable
        if not self._named:  # Nobody asked for a starter word, so it must be more likely right than wrong.
            selectable &= self._is_pinned | ~self.vocabulary.starter | (scores >= redundancy.LIKELY)
        if begun and not self._named:
            selectable &= self._is_pinned | (scores >= WORTH_ADDING)
        return selection.select(self._named, scores, self._tuning, selectable)

    @staticmethod
    def best(scores: np.ndarray, offered: np.ndarray, count: int) -> np.ndarray:
        """The columns of the best so many, selected or not."""
        columns = np.flatnonzero(offered)
        return columns[best_columns(scores[columns], count)]

    @property
    def _named(self) -> str | None:
        """Paper B's methods, whose scores are no probabilities, give their best C unless told otherwise."""
        return self.strategy or (None if self.calibrated else "top-k")

    @cached_property
    def _tuning(self) -> Tuning:
        tuning = self.tuning.with_pins(self.pins)
        return replace(
            tuning,
            pinned=self._leaning(tuning.pinned),  # moved with the scores, so that a pin stays where it is
            k=max(1, round(self.top_count * COUNT_A_STEP**self.eagerness)),
            calibrated=self.calibrated,
            weight=tuning.weight if self.weight is None else self.weight,
        )

    @cached_property
    def _is_pinned(self) -> np.ndarray:
        return ~np.isnan(self._tuning.pinned)

    @cached_property
    def _selectable(self) -> np.ndarray:
        return self._is_pinned | ~self.noise

    def _leaning(self, scores: np.ndarray) -> np.ndarray:
        if not self.eagerness:
            return scores
        raised = scores.astype(np.float64) * ODDS_A_STEP**self.eagerness
        return raised / (1 - scores.astype(np.float64) + raised)
