"""Tunes the strategies for a scorer on a library, measures them, and chooses the default."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache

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

    @cache
    def similar(without: int | None) -> sparse.csr_array:
        if similarities is not None:
            return similarities
        others = np.delete(np.arange(len(library)), trial.rows[trial.parts == without])
        return similarity_matrix(library.tags[others])

    def fit(without: int | None) -> tuple[Tuning, dict[float, float]]:
        photos, known = np.flatnonzero(trial.parts != without), (trial.scores, trial.truth, trial.judged)
        if not len(photos):
            return untuned, {}
        tuning = thresholds.fit(*known, similar(without), photos)
        # A photo's own tags must not vouch for the similarities that w is tuned with.
        tried = int(trial.parts[photos].min())
        blind = replace(tuning, similarities=similar(tried))
        trials = thresholds.weight_trials(*known, blind, np.flatnonzero(trial.parts == tried))
        return replace(thresholds.with_best_weight(tuning, trials), calibrated=scorer.calibrated), trials

    # Each part is measured with what the other two taught.
    tunings = [fit(without=part)[0] for part in range(holdout.PARTS)]
    tuning, trials = fit(without=None)
    report = _compare(trial, tunings)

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
    usable, is_fresh = trial.truth.any(axis=1), trial.parts == holdout.REPORTING_PART
    choosing, fresh = np.flatnonzero(usable & ~is_fresh), np.flatnonzero(usable & is_fresh)

    def by_strategy(photos: np.ndarray) -> dict[str, metrics.Tally]:
        return {name: trial.tally(photos, _selections(name, trial, photos, tunings)) for name in STRATEGIES}

    tallies, usual = by_strategy(choosing), tunings[0].default
    unsafe = [name for name in STRATEGIES if _is_unsafe(tallies[name], tallies[usual])]
    measured = {name: _measure(tally) for name, tally in tallies.items()}
    winners = [
        name for name in STRATEGIES if _is_better(tallies[name], tallies[usual], trial.shoots[choosing])
    ]
    chosen = max((n for n in winners if n not in unsafe), key=lambda n: measured[n].mean_f, default=usual)
    report = Report(chosen, choosing=measured, unsafe=unsafe)
    if not len(fresh):
        return report

    default = list(_selections(None, trial, fresh, [replace(tuning, chosen=chosen) for tuning in tunings]))
    return replace(
        report,
        accuracy=_measure(trial.tally(fresh, default)),
        strategies={name: _measure(tally) for name, tally in by_strategy(fresh).items()},
        mean_average_precision=float(trial.average_precisions(fresh).mean()),
        labels=trial.tally_by_tag(fresh, default).findable().as_labels(),
        bands=trial.calibration(fresh) if tunings[0].calibrated else [],
    )


def _selections(
    strategy: str | None, trial: Trial, photos: np.ndarray, tunings: list[Tuning]
) -> metrics.Rows:
    return (select(strategy, trial.scores[p], tunings[trial.parts[p]], trial.allowed[p]) for p in photos)


def _measure(tally: metrics.Tally) -> Measurement:
    count, figures = len(tally.hits), (tally.f, tally.precision, tally.recall, tally.selected)
    return Measurement(count, *(float(values.sum() / max(count, 1)) for values in figures))


def _is_better(theirs: metrics.Tally, usual: metrics.Tally, shoots: np.ndarray) -> bool:
    """Whether the gain in mF is beyond noise. Photos of one shoot rise and fall together, so shoots count."""
    if len(shoots) < FEWEST_PHOTOS or len(np.unique(shoots)) < FEWEST_SHOOTS:
        return False
    gains = theirs.f - usual.f
    return gains.sum() > STANDARD_ERRORS * np.linalg.norm(np.bincount(shoots, gains - gains.mean()))


def _is_unsafe(theirs: metrics.Tally, usual: metrics.Tally) -> bool:
    """Whether a strategy floods photos with unjudged tags, or shuts them out: mF would show neither."""
    ours, slack = usual.unjudged.sum(), len(usual.unjudged) / 4
    return not ours / 2 - slack <= theirs.unjudged.sum() <= 2 * ours + slack
