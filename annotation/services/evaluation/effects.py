"""The effect of other settings, measured on held-out photos before anyone saves them."""

from copy import copy
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from annotation.engine.evaluation.cross_validation import Evaluation
from annotation.engine.metrics import mean_with_interval
from annotation.models import Job, Role
from annotation.services.core.access import Actor
from annotation.services.core.errors import NotFound
from annotation.services.evaluation import protocol, wording
from annotation.services.evaluation.protocol import TooLittleData
from annotation.services.evaluation.results import Column, ReportResult, Row, Table
from annotation.services.evaluation.stored_scores import StoredScores
from annotation.services.jobs.job_kinds import TRY_SETTINGS
from annotation.services.jobs.runner import Run
from annotation.services.jobs.scheduling import OPEN
from annotation.services.suggestions import methods
from annotation.services.suggestions.suggester import Suggester

Settings = dict[str, Any]  # fields of the collection, which the caller's form has checked


def from_stored_scores(actor: Actor, settings: Settings) -> ReportResult | None:
    """Measure the settings at once. Return None if that takes new scores, and so a job: see `request`."""
    actor.require(Role.OWNER)
    current, proposed = actor.collection, _with_settings(actor, settings).collection
    scorer, proposed_scorer = (methods.scorer_for(each, each.method) for each in (current, proposed))
    if (current.method, scorer.settings) != (proposed.method, proposed_scorer.settings):
        return None
    stored = StoredScores(current).evaluation()
    if not stored:
        return None
    before, after = (
        stored.reportable(),
        replace(stored, selector=StoredScores(proposed).selector).reportable(),
    )
    try:
        return _compare(before, after, scorer.needs_start_tag)
    except TooLittleData as shortage:
        return ReportResult(str(shortage), [], {}, [])


def request(actor: Actor, settings: Settings) -> Job:
    """Ask a worker to score held-out photos under the settings."""
    actor.require(Role.OWNER)
    # Only the latest request is still on this person's screen.
    earlier = TRY_SETTINGS.jobs(actor.collection).filter(user=actor.user, state__in=OPEN)
    earlier.update(state=Job.State.CANCELLED)
    return TRY_SETTINGS.request(actor.collection, user=actor.user, settings=settings)


def outcome(actor: Actor, job_id: int) -> tuple[Job, ReportResult | None]:
    """Return the job of a `request`, with its result once it has one."""
    actor.require(Role.OWNER)
    job = TRY_SETTINGS.jobs(actor.collection).filter(pk=job_id).first()
    if not job:
        raise NotFound("There is no such measurement.")
    return job, job.result and ReportResult.from_json(job.result)


def measure(run: Run, settings: Settings) -> dict[str, Any]:
    """Carry out a `request`. If either method needs a start tag, both get one."""
    actors = (run.actor, _with_settings(run.actor, settings))
    suggesters = [protocol.fitted_suggester(actor, None, run.progress) for actor in actors]
    with_start_tag = any(suggester.scorer.needs_start_tag for suggester in suggesters)

    def evaluate(suggester: Suggester) -> Evaluation:
        stage = f"Scoring held-out photos with {suggester.method}"
        return protocol.evaluate(protocol.config_of(suggester, run.progress), stage, with_start_tag)

    try:
        result = _compare(evaluate(suggesters[0]), evaluate(suggesters[1]), with_start_tag)
    except TooLittleData as shortage:
        result = ReportResult(str(shortage), [], {}, [])
    return asdict(result)


def _with_settings(actor: Actor, settings: Settings) -> Actor:
    """Return the actor within a changed copy of the collection, which is never saved."""
    collection = copy(actor.collection)
    vars(collection).update(settings)
    return replace(actor, collection=collection)


def _compare(current: Evaluation, proposed: Evaluation, with_start_tag: bool) -> ReportResult:
    """Compare two evaluations on the photos that they share."""
    _, in_current, in_proposed = np.intersect1d(current.photo_ids, proposed.photo_ids, return_indices=True)
    current, proposed = current.take(in_current), proposed.take(in_proposed)
    protocol.require_photos(current.shoots)

    before: Row = {"settings": "In force", "strategy": current.strategy} | current.measure(current.served)
    after: Row = {"settings": "These", "strategy": proposed.strategy} | proposed.measure(proposed.served)
    gains = proposed.count_by_photo(proposed.served).f - current.count_by_photo(current.served).f
    gain = mean_with_interval("gain", gains, current.shoots)
    if all(set(old) == set(new) for old, new in zip(current.served, proposed.served, strict=True)):
        summary = "These settings select the same tags as the ones in force."
    else:
        summary = _describe_change(before, after, gain["gain"], gain["gain_interval"])

    start = ", each with one of its tags to start from" if with_start_tag else ""
    measured_on = [f"Measured on {len(gains):,} held-out photos{start}.", wording.truth_caveat(current)]
    names = [Column("settings", "Settings", "text"), Column("strategy", "Strategy", "text")]
    table = Table("effect", "", "", [*names, *wording.MEASURES, wording.UNJUDGED], [before, after])
    return ReportResult(summary, measured_on, gain, [table])


def _describe_change(before: Row, after: Row, gain: float, interval: float) -> str:
    verdict = "better" if gain > 0 else "worse"
    if abs(gain) <= interval:
        verdict = "about as well"
    summary = (
        f"These settings do {verdict}: mF changes by {gain:+.3f} ± {interval:.3f},"
        f" with {after['tags_per_photo']:.1f} tags a photo in place of {before['tags_per_photo']:.1f}."
    )
    if after["unjudged_per_photo"] > before["unjudged_per_photo"] + 1:
        summary += " But many of them are words that nobody has judged, and mF is blind to those."
    return summary
