"""What a report measures, and the evaluation on held-out photos that it starts from."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.evaluation.cross_validation import CrossValidation, Evaluation
from annotation.engine.evaluation.holdout_scores import OnStep, score_test_set
from annotation.engine.evaluation.tuning import tune
from annotation.engine.holdout import ground_truth
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.selector import Selector
from annotation.engine.shoots import shoots_of
from annotation.services.core.access import Actor
from annotation.services.jobs.runner import Progress
from annotation.services.suggestions import training
from annotation.services.suggestions.suggester import Suggester, load_suggester

MIN_PHOTOS = 30
MIN_SHOOTS = 5


class TooLittleData(Exception):
    """There is too little to measure. The message says how much is needed, and how much there is."""

    def __init__(self, needed: str, count: int, more: str = "") -> None:
        present = f"there {'is' if count == 1 else 'are'} {count:,}{more}"
        super().__init__(f"There is too little to measure. It takes at least {needed}, and {present}.")


@dataclass(frozen=True)
class EvaluationConfig:
    """A method as a collection serves it, and how to measure it."""

    library: Photos
    method: str
    scorer: Scorer
    selector: Selector
    state: State = field(default_factory=dict)  # the fit that is being served
    similarities: sparse.csr_array | None = None  # given only if they come from more than the library
    # Photos from outside the library, with their true tags. Without them, shoots of the library are held out.
    test: Photos | None = None
    seed: int = 0
    progress: Progress = lambda stage, done, total: None
    actor: Actor | None = None  # whose collection it is, for a report that needs more of it

    @property
    def vocabulary(self) -> Vocabulary:
        return self.selector.vocabulary

    def on_step(self, stage: str, done: int = 0, total: int = 0) -> OnStep:
        """Return a callback that reports this progress, which is where a run can be cancelled."""
        return lambda: self.progress(stage, done, total)


def fitted_suggester(actor: Actor, method: str | None, progress: Progress) -> Suggester:
    """Return the suggester to measure. A method that says nothing before its first fit is fitted now."""
    suggester = load_suggester(actor, method, measuring=True)
    if suggester.scorer.needs_fit and not suggester.fit.scorer:
        training.fit(actor.collection, suggester.method, progress)
        return load_suggester(actor, method, measuring=True)
    return suggester


def config_of(suggester: Suggester, progress: Progress) -> EvaluationConfig:
    """Describe what the suggester serves, with the library as a refit would see it."""
    collection = suggester.actor.collection
    library = training.ready_for_fits(collection, suggester.library.whole, suggester.vocabulary)
    return EvaluationConfig(
        suggester.hooks.with_features(library),
        suggester.method,
        suggester.scorer,
        suggester.selector,
        suggester.fit.scorer,
        similarities=training.outside_similarities(collection, suggester.tag_index, library),
        progress=training.with_malloc_trim(progress),
        actor=suggester.actor,
    )


def evaluate(
    config: EvaluationConfig, stage: str = "Scoring held-out photos", with_start_tag: bool = False
) -> Evaluation:
    """Score held-out photos afresh, or the test set, and return the evaluation of those fit to report on."""
    if config.test is None:
        scored = _cross_validate(config, with_start_tag, config.on_step(stage))
    else:
        holdout = score_test_set(
            config.scorer, config.test, config.library, config.vocabulary, config.state, config.on_step(stage)
        )
        scored = CrossValidation(holdout, config.test.ids, [config.selector.tuning], "test")
    evaluation = Evaluation.of(scored, config.selector).reportable()
    require_photos(evaluation.shoots)
    return evaluation


def require_photos(shoots: np.ndarray, which: str = "tagged photos that can be held out") -> None:
    """Raise `TooLittleData` unless there are enough photos and shoots. `shoots` has each photo's shoot."""
    shoot_count = len(np.unique(shoots))
    if len(shoots) < MIN_PHOTOS or shoot_count < MIN_SHOOTS:
        needed = f"{MIN_PHOTOS} {which}, from {MIN_SHOOTS} or more shoots"
        raise TooLittleData(needed, len(shoots), f" from {shoot_count:,}")


def _cross_validate(config: EvaluationConfig, with_start_tag: bool, on_step: OnStep) -> CrossValidation:
    library = config.library
    tagged = ground_truth(library)[1] & (np.diff(library.tags.indptr) > 0)
    shoots = shoots_of(library) if len(library) else np.zeros(0, int)
    require_photos(shoots[tagged], "tagged photos")
    tuned = tune(
        config.scorer,
        library,
        config.vocabulary,
        config.similarities,
        state=config.state,
        seed=config.seed,
        with_start_tag=with_start_tag,
        on_step=on_step,
    )
    if tuned.cross_validation is None:
        raise TooLittleData(f"{MIN_PHOTOS} photos with a tag that may be suggested", 0)
    return tuned.cross_validation
