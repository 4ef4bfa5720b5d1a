"""Fitting the strategies' thresholds on held-out scores, and choosing the default strategy."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from annotation.engine import sampling
from annotation.engine.cooccurrence import MAX_SIMILAR, similarity_matrix
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.evaluation.cross_validation import CrossValidation, Evaluation
from annotation.engine.evaluation.holdout_scores import HoldoutScores, score_holdout
from annotation.engine.holdout import PARTS, REPORTING_PART, GroundTruth, ground_truth
from annotation.engine.metrics import ConfusionCounts
from annotation.engine.scorers.base import Scorer
from annotation.engine.selection import STRATEGIES, Tuning, thresholds
from annotation.engine.selector import Selector

# What it takes to replace the usual default. The margin allows for there being six other strategies.
MIN_PHOTOS = 100
MIN_SHOOTS = 10
STANDARD_ERRORS = 2.5
# Selecting is slow, so with many photos the strategies are first screened on one in so many.
SCREENING_STEP = 4


@dataclass(frozen=True)
class TuningSummary:
    """What tuning found, ready for JSON through `dataclasses.asdict`."""

    strategy: str  # the default
    choosing_photos: int = 0
    mean_f: dict[str, float] = field(default_factory=dict)  # of the strategies that passed screening
    unsafe: list[str] = field(default_factory=list)  # strategies that were ruled out: see `_is_unsafe`
    ground_truth: GroundTruth | None = None
    seen_tags: int = 0
    novel_tags: int = 0
    novel_tags_with_similarity: int = 0
    weight: float = Tuning.weight


@dataclass(frozen=True)
class TuningResult:
    tuning: Tuning  # fitted on all held-out photos, to serve with
    summary: TuningSummary
    cross_validation: CrossValidation | None = None  # None if nothing could be held out


def tune(
    scorer: Scorer,
    library: Photos,
    vocabulary: Vocabulary,
    similarities: sparse.csr_array | None = None,
    **scoring: Any,
) -> TuningResult:
    """Score held-out photos, fit thresholds on their scores, and choose the default strategy.

    `scoring` holds the options of `score_holdout`. Left out, `similarities` come from the library's tags,
    less those of whichever photos are being measured.
    """
    untuned = Tuning.of(len(vocabulary), calibrated=scorer.calibrated)
    holdout = None
    if len(library) and len(vocabulary):
        holdout = score_holdout(scorer, library, vocabulary, **scoring)
    if holdout is None or not holdout.truth.any():
        return TuningResult(untuned, TuningSummary(untuned.default))

    tuning, tunings = _fit_thresholds(holdout, library, similarities, untuned)
    kind_of_truth = ground_truth(library)[0]
    cross_validation = CrossValidation(holdout, library.ids[holdout.rows], tunings, kind_of_truth)
    # The choice must hold whatever people set later, so no setting or pin has a say in it.
    choice = _choose_strategy(Evaluation.of(cross_validation, Selector.plain(vocabulary, scorer.calibrated)))

    novel = vocabulary.suggestible & ~tuning.seen
    summary = replace(
        choice,
        ground_truth=kind_of_truth,
        seen_tags=int(tuning.seen.sum()),
        novel_tags=int(novel.sum()),
        novel_tags_with_similarity=int(np.count_nonzero(novel * (tuning.seen @ tuning.similarities))),
        weight=tuning.weight,
    )
    tuning, *tunings = (replace(each, chosen=choice.strategy) for each in (tuning, *tunings))
    return TuningResult(tuning, summary, replace(cross_validation, tunings=tunings))


def accuracy(cross_validation: CrossValidation, selector: Selector) -> dict[str, Any]:
    """Return a fitted model's headline figures: what `selector` serves, on the reporting part."""
    evaluation = Evaluation.of(cross_validation, selector).reporting_part().with_positives()
    if not len(evaluation.photos):
        return {}
    served = {"photos": len(evaluation.photos), "strategy": evaluation.strategy}
    return {
        "accuracy": served | evaluation.measure(evaluation.served),
        "mean_average_precision": float(evaluation.average_precisions().mean()),
    }


def library_similarities(library: Photos, left_out: np.ndarray | tuple[()] = ()) -> sparse.csr_array:
    """Return the tags' similarities without some rows. A large library gives the closest, from a sample."""
    rows = np.setdiff1d(sampling.sample_rows(library), left_out)
    closest = MAX_SIMILAR if sampling.is_large(len(library)) else None
    return similarity_matrix(library.tags[rows], closest=closest)


def _fit_thresholds(
    holdout: HoldoutScores, library: Photos, similarities: sparse.csr_array | None, untuned: Tuning
) -> tuple[Tuning, list[Tuning]]:
    """Return a tuning fitted on all parts, and for each part one fitted on the others."""
    labelled_scores = (holdout.scores, holdout.truth, holdout.judged)
    if similarities is None and sampling.is_large(len(library)):
        similarities = library_similarities(library, holdout.rows)

    @cache
    def similarities_without(part: int | None) -> sparse.csr_array:
        if similarities is not None:
            return similarities
        return library_similarities(library, holdout.rows[holdout.parts == part])

    def fit_without(part: int | None) -> Tuning:
        photos = np.flatnonzero(holdout.parts != part)
        if not len(photos):
            return untuned
        tuning = thresholds.fit(*labelled_scores, similarities_without(part), photos)
        # The weight is tuned on one part, with similarities to which that part's tags added nothing.
        weight_part = int(holdout.parts[photos].min())
        blind = replace(tuning, similarities=similarities_without(weight_part))
        weight_photos = np.flatnonzero(holdout.parts == weight_part)
        by_weight = thresholds.mean_f_by_weight(*labelled_scores, blind, weight_photos)
        return replace(thresholds.with_best_weight(tuning, by_weight), calibrated=untuned.calibrated)

    return fit_without(None), [fit_without(part) for part in range(PARTS)]


def _choose_strategy(evaluation: Evaluation) -> TuningSummary:
    """Choose the best strategy outside the reporting part, if it clearly beats the usual default."""
    usual = evaluation.strategy
    evaluation = evaluation.take(evaluation.parts != REPORTING_PART).with_positives()
    shoots = evaluation.shoots
    has_enough = len(shoots) >= MIN_PHOTOS and len(np.unique(shoots)) >= MIN_SHOOTS
    # Scores that are no probabilities are served with top-k, whatever measures best.
    if not (has_enough and evaluation.selector.calibrated):
        return TuningSummary(usual)

    candidates = _screen(evaluation, usual)
    if candidates == [usual]:
        return TuningSummary(usual)
    counts = _count_strategies(evaluation, candidates)
    mean_f = {name: float(counts[name].f.mean()) for name in candidates}
    unsafe = [name for name in candidates if _is_unsafe(counts[name], counts[usual])]
    better = [name for name in candidates if _is_better(counts[name], counts[usual], shoots)]
    chosen = max((name for name in better if name not in unsafe), key=mean_f.__getitem__, default=usual)
    return TuningSummary(chosen, len(shoots), mean_f, unsafe)


def _screen(evaluation: Evaluation, usual: str) -> list[str]:
    """Return the strategies that the usual one does not clearly beat on a sample of the photos."""
    sample = evaluation.take(np.arange(0, len(evaluation.photos), SCREENING_STEP))
    if len(sample.photos) < MIN_PHOTOS:
        return list(STRATEGIES)
    counts = _count_strategies(sample, list(STRATEGIES))
    return [name for name in STRATEGIES if not _is_better(counts[usual], counts[name], sample.shoots)]


def _count_strategies(evaluation: Evaluation, names: list[str]) -> dict[str, ConfusionCounts]:
    return {name: evaluation.count_by_photo(evaluation.select(strategy=name)) for name in names}


def _is_better(candidate: ConfusionCounts, other: ConfusionCounts, shoots: np.ndarray) -> bool:
    """Whether the gain in mean F is beyond noise. Errors are taken by shoot, as its photos are alike."""
    gains = candidate.f - other.f
    standard_error = np.linalg.norm(np.bincount(shoots, gains - gains.mean()))
    return gains.sum() > STANDARD_ERRORS * standard_error


def _is_unsafe(candidate: ConfusionCounts, usual: ConfusionCounts) -> bool:
    """Whether a strategy floods photos with unjudged tags, or shuts them out. Mean F would show neither."""
    expected = usual.unjudged.sum()
    slack = len(usual.unjudged) / 4
    return not expected / 2 - slack <= candidate.unjudged.sum() <= 2 * expected + slack
