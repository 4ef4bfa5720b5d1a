"""Accuracy against the number of tagged photos, which shows whether tagging more would still help."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.evaluation.cross_validation import Evaluation
from annotation.engine.evaluation.holdout_scores import OnStep, batches, untagged
from annotation.engine.scorers.base import Scorer
from annotation.engine.selector import Selector
from annotation.engine.shoots import shoots_of

SIZES = (0, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000)
MAX_TEST_PHOTOS = 500


@dataclass(frozen=True)
class LearningCurve:
    """Some held-out photos, and a pool of others from which ever larger training sets are taken."""

    evaluation: Evaluation  # with its own copy of the scores, which each point overwrites
    photos: Photos  # the evaluated photos, untagged
    library: Photos
    pool: np.ndarray  # the library rows of other shoots, in random order

    @classmethod
    def sample(cls, evaluation: Evaluation, library: Photos, test: Photos | None, seed: int) -> LearningCurve:
        """Draw photos from the evaluation's last part. Give `test` if they are from outside the library."""
        random = np.random.default_rng(seed)
        last_part = evaluation.photos[evaluation.parts == evaluation.parts.max()]
        sample = evaluation.cross_validation.take(np.sort(random.permutation(last_part)[:MAX_TEST_PHOTOS]))
        if test is None:
            photos = library.take(sample.holdout.rows)
            pool = np.flatnonzero(~np.isin(shoots_of(library), sample.holdout.shoots))
        else:
            photos = test.take(sample.holdout.rows)
            pool = np.arange(len(library))
        selector = Selector.plain(evaluation.selector.vocabulary, evaluation.selector.calibrated)
        return cls(Evaluation.of(sample, selector), untagged(photos), library, random.permutation(pool))

    @property
    def sizes(self) -> list[int]:
        return [size for size in SIZES if size < len(self.pool) / 1.5] + [len(self.pool)]

    def measure(self, scorer: Scorer, size: int, on_step: OnStep) -> dict[str, float]:
        """Fit the scorer on `size` photos, and measure its untuned selection among the judged tags."""
        vocabulary, scores = self.evaluation.selector.vocabulary, self.evaluation.holdout.scores
        training = self.library.take(np.sort(self.pool[:size]))
        state = scorer.fit(training, vocabulary) if size else {}
        for batch in batches(self.evaluation.photos, vocabulary, on_step):
            scores[batch] = scorer.assess(self.photos.take(batch), training, vocabulary, state).for_selection
        return self.as_scored()

    def as_scored(self) -> dict[str, float]:
        """Measure the scores as they are. Before the first `measure`, they are the evaluation's own."""
        selector = self.evaluation.selector
        evaluation = self.evaluation.with_scores(self.evaluation.holdout.scores, selector)
        return evaluation.measure(evaluation.select(among=np.ones(len(selector.vocabulary), bool)))
