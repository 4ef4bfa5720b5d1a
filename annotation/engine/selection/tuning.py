"""Tunes the strategies for a scorer on a library, measures them, and chooses the default."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from annotation.engine import holdout, metrics
from annotation.engine.cooccurrence import similarity_matrix
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.selection import thresholds
from annotation.engine.selection.parameters import Tuning
from annotation.engine.selection.strategies import STRATEGIES, select
from annotation.engine.selection.trial import Trial, run_trial

# What it takes to unseat the usual default. The margin allows for there being six challengers.
FEWEST_PHOTOS = 100
FEWEST_SHOOTS = 10
STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Measurement:
    """Means over photos. Tags for which the truth is not known count only in `tags_per_photo`."""

    photos: int
    mean_f: float
    precision: float
    recall: float
    tags_per_photo: float


@dataclass(frozen=True)
class Report:
    """What was measured, ready for JSON through `dataclasses.asdict`. Empty if nothing could be held out."""

    strategy: str  # the default
    ground_truth: holdout.GroundTruth | None = None
    # On the photos that had no say in the choice:
    accuracy: Measurement | None = None  # of the default
    strategies: dict[str, Measurement] = field(default_factory=dict)
    mean_average_precision: float | None = None
    labels: metrics.LabelScores | None = None  # of the default, over the tags that those photos have
    bands: list[metrics.Band] = field(default_factory=list)
    # On the photos that chose:
    choosing: dict[str, Measurement] = field(default_factory=dict)
    # Strategies that were ruled out for giving far more, or far fewer, of the tags that nobody judged.
    unsafe: list[str] = field(default_factory=list)
    seen_tags: int = 0
    novel_tags: int = 0
    novel_tags_with_similarity: int = 0
    weight: float = Tuning.weight
    weight_trials: dict[float, float] = field(default_factory=dict)  # mF by w, with half the seen tags hidden


@dataclass(frozen=True)
class Tuned:
    tuning: Tuning
    report: Report
    trial: Trial | None = None  # the held-out scores behind both
    tunings: list[Tuning] = field(default_factory=list)  # for each part of the trial, what the others taught


def tune(
    scorer: Scorer,
    library: Photos,
    vocabulary: Vocabulary,
    similarities: sparse.csr_array | None = None,
    state: State | None = None,
    seed: int = 0,
) -> Tuned:
    """`state` is the scorer's fit on this library, which spares the refits if it names held-out photos.

    Left out, `similarities` come from the library's tags, less those of whichever photos are being measured.
    """
    untuned = Tuning.of(len(vocabulary), calibrated=scorer.calibrated)
    trial = run_trial(scorer, library, vocabulary, state, seed) if len(library) and len(vocabulary) else None
    if trial is None or not trial.truth.any():
        return Tuned(untuned, Report(untuned.default))

    def similar(without: np.ndarray) -> sparse.csr_array:
        if similarities is not None:
            return similarities
        return similarity_matrix(library.tags[np.delete(np.arange(len(library)), without)])

    def fit(photos: Trial, matrix: sparse.csr_array) -> tuple[Tuning, dict[float, float]]:
        if not len(photos.rows):
            return untuned, {}
        tuning = thresholds.fit(photos.scores, photos.truth, photos.judged, matrix)
        # A photo's own tags must not vouch for the similarities that w is tuned with.
        tried = photos.take(np.flatnonzero(photos.parts == photos.parts.min()))
        blind = replace(tuning, similarities=similar(tried.rows))
        trials = thresholds.weight_trials(tried.scores, tried.truth, tried.judged, blind)
        return replace(thresholds.with_best_weight(tuning, trials), calibrated=scorer.calibrated), trials

    # Each part is measured with what the other two taught.
    tunings = [
        fit(trial.take(trial.parts != part), similar(trial.rows[trial.parts == part]))[0]
        for part in range(holdout.PARTS)
    ]
    tuning, trials = fit(trial, similar(trial.rows[:0]))
    report = _compare(trial.take(np.flatnonzero(trial.truth.any(axis=1))), tunings)

    novel = vocabulary.suggestible & ~tuning.seen
    report = replace(
        report,
        ground_truth=holdout.ground_truth(library)[0],
        seen_tags=int(tuning.seen.sum()),
        novel_tags=int(novel.sum()),
        novel_tags_with_similarity=int(np.count_nonzero(novel * (tuning.seen @ tuning.similarities))),
        weight=tuning.weight,
        weight_trials=trials,
    )
    return Tuned(replace(tuning, chosen=report.strategy), report, trial, tunings)


def _compare(trial: Trial, tunings: list[Tuning]) -> Report:
    """Chooses the default on two parts of the trial, and reports on the third."""
    choosing = trial.take(trial.parts != holdout.REPORTING_PART)
    selected = {name: _selections(name, choosing, tunings) for name in STRATEGIES}
    usual = tunings[0].default
    unsafe = [name for name in STRATEGIES if _is_unsafe(selected[name], selected[usual], choosing)]
    measured = {name: _measure(mask, choosing) for name, mask in selected.items()}
    winners = [name for name in STRATEGIES if _is_better(selected[name], selected[usual], choosing)]
    chosen = max((n for n in winners if n not in unsafe), key=lambda n: measured[n].mean_f, default=usual)
    report = Report(chosen, choosing=measured, unsafe=unsafe)

    fresh = trial.take(trial.parts == holdout.REPORTING_PART)
    if not len(fresh.rows):
        return report
    default = _selections(None, fresh, [replace(tuning, chosen=chosen) for tuning in tunings])
    present = fresh.truth.any(axis=0)
    bands = metrics.calibration_bands(fresh.truth[fresh.judged], fresh.scores[fresh.judged])
    return replace(
        report,
        accuracy=_measure(default, fresh),
        strategies={name: _measure(_selections(name, fresh, tunings), fresh) for name in STRATEGIES},
        mean_average_precision=metrics.mean_average_precision(
            fresh.truth, np.where(fresh.judged, fresh.scores, -1)
        ),
        labels=metrics.label_scores(fresh.truth[:, present], (default & fresh.judged)[:, present]),
        bands=bands if tunings[0].calibrated else [],
    )


def _selections(strategy: str | None, trial: Trial, tunings: list[Tuning]) -> np.ndarray:
    photos = zip(trial.scores, trial.parts, trial.allowed, strict=True)
    columns = (select(strategy, scores, tunings[part], allowed) for scores, part, allowed in photos)
    return metrics.as_mask(columns, trial.scores.shape[1])


def _measure(selected: np.ndarray, trial: Trial) -> Measurement:
    precision, recall, f = metrics.precision_recall_f(trial.truth, selected & trial.judged)
    totals = (values.sum() / max(len(f), 1) for values in (f, precision, recall, selected))
    return Measurement(len(f), *map(float, totals))


def _is_better(selected: np.ndarray, usual: np.ndarray, trial: Trial) -> bool:
    """Whether the gain in mF is beyond noise. Photos of one shoot rise and fall together, so shoots count."""
    if len(trial.rows) < FEWEST_PHOTOS or len(np.unique(trial.shoots)) < FEWEST_SHOOTS:
        return False
    theirs, ours = (metrics.precision_recall_f(trial.truth, s & trial.judged)[2] for s in (selected, usual))
    gains = theirs - ours
    return gains.sum() > STANDARD_ERRORS * np.linalg.norm(np.bincount(trial.shoots, gains - gains.mean()))


def _is_unsafe(selected: np.ndarray, usual: np.ndarray, trial: Trial) -> bool:
    """Whether a strategy floods photos with unjudged tags, or shuts them out: mF would show neither."""
    theirs, ours = (np.count_nonzero(mask & ~trial.judged) for mask in (selected, usual))
    slack = len(trial.rows) / 4
    return not ours / 2 - slack <= theirs <= 2 * ours + slack
