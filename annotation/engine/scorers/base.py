"""The one interface of every method that scores tags."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.revised_library import RevisedLibrary

# Plain arrays, so that a fitted model can be stored without pickle.
State = dict[str, np.ndarray]


class Assessment(NamedTuple):
    """A scorer's three kinds of score, as (N, T) float32 arrays in [0, 1]."""

    confidence: np.ndarray  # the chance that the tag fits the photo. People see this one
    habit: np.ndarray  # the chance that this library's people would give it. It orders their own tags
    for_selection: np.ndarray  # the confidence, adjusted to how often people give tags

    @classmethod
    def of(cls, scores: np.ndarray) -> Assessment:
        return cls(scores, scores, scores)


class Contenders(NamedTuple):
    """One photo's scores for some of the tags. It is known of the others only that they score low."""

    columns: np.ndarray  # (K,) ascending
    scores: Assessment  # of (K,) arrays


class Scorer(ABC):
    """Gives every tag a score for a photo. The constructor only stores settings, and all have defaults.

    The work is split so that a click counts at once: `fit` does the slow part in a worker, and `score`
    joins its result with the library as it is now, which may have other photos, taggings and tags.
    """

    # Whether scores are probabilities that mean what they say.
    calibrated: ClassVar[bool] = True
    needs_start_tag: ClassVar[bool] = False
    # Whether it says nothing before its first fit. A report on another method leaves such a one out.
    needs_fit: ClassVar[bool] = False

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON. A fit made with other settings is made again."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def fit(self, library: Photos, vocabulary: Vocabulary) -> State:
        """Learn what is too slow to compute for each suggestion.

        Columns shift as tags come and go. So store `vocabulary.ids` beside per-tag arrays, and find their
        rows in `score` with `corpus.positions`.
        """
        return {}

    def noise_tags(self, state: State) -> np.ndarray | None:
        """Ids of the tags to offer but never select. None if the method has no such filter."""
        return None

    @abstractmethod
    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        """Score every tag, as (len(photos), T) float32 in [0, 1]. Callers pass a few hundred photos.

        `state` is empty before the first fit. A photo is never evidence for itself: a library row with
        its id is left out. A photo's scores do not depend on the other `photos`.
        """

    def assess(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> Assessment:
        """Give all three kinds of score. Only a method for which they differ overrides this."""
        return Assessment.of(self.score(photos, library, vocabulary, state))

    def assess_revised(
        self, photos: Photos, library: RevisedLibrary, vocabulary: Vocabulary, state: State
    ) -> Assessment:
        """Do the same for the site's library. Overriding this spares the copy of it after each edit."""
        return self.assess(photos, library.whole, vocabulary, state)

    def confidences(
        self,
        photos: Photos,
        library: RevisedLibrary,
        vocabulary: Vocabulary,
        state: State,
        columns: np.ndarray,
    ) -> np.ndarray:
        """Return the (N, K) confidence of a few tags. Only a method that saves time so overrides this."""
        return self.assess_revised(photos, library, vocabulary, state).confidence[:, columns]

    def contenders(
        self, photos: Photos, library: RevisedLibrary, vocabulary: Vocabulary, state: State, least: float
    ) -> Iterator[Contenders]:
        """Yield each photo's scores for the tags whose confidence or score for selection reaches `least`.

        It may add others. Only a method that saves time by leaving tags out overrides this.
        """
        for scores in map(Assessment, *self.assess_revised(photos, library, vocabulary, state)):
            yield Contenders(np.arange(len(vocabulary)), scores)
