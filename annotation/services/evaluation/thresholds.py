"""Pinning tags' thresholds. A threshold is a probability."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from annotation.engine.evaluation.threshold_curve import MIN_HITS
from annotation.models import Action, Role, Tag
from annotation.services.core.access import Actor
from annotation.services.core.edits import editing
from annotation.services.core.errors import NotFound, Refused
from annotation.services.core.sql import batched
from annotation.services.evaluation.stored_scores import StoredScores
from annotation.services.jobs import job_kinds

MAX_TAGS_AT_ONCE = 10_000


@dataclass(frozen=True)
class PinResult:
    action: Action | None
    thresholds: Mapping[Tag, float | None]
    missed: Sequence[Tag] = ()  # No threshold gives these the precision, so they are as they were.


def pin(actor: Actor, tag_ids: Sequence[int], threshold: float | None) -> PinResult:
    """Pin the tags at a threshold. None hands them back to the strategy."""
    actor.require(Role.OWNER)
    if threshold is not None and not 0 <= threshold <= 1:
        raise Refused("A threshold must be between 0 and 1.")
    tags = _tags(actor, tag_ids)
    names = _names(tags)
    summary = f"Reset the threshold of {names}" if threshold is None else f"Pinned {names} at {threshold:g}"
    return _save(actor, dict.fromkeys(tags, threshold), summary)


def pin_for_precision(actor: Actor, tag_ids: Sequence[int], precision: float) -> PinResult:
    """Pin each tag where its held-out photos reach that precision."""
    actor.require(Role.OWNER)
    if not 0 < precision <= 1:
        raise Refused("A precision must be above 0 and at most 1.")
    tags = _tags(actor, tag_ids)
    stored, reached = StoredScores(actor.collection), {}
    for tag in tags:
        scores = stored.of_tag(tag.pk)
        if scores and (threshold := stored.curve(scores).threshold_for(precision)) is not None:
            reached[tag] = threshold
    missed = [tag for tag in tags if tag not in reached]
    if not reached:
        raise Refused(missed_message(missed, precision))
    pinned = _save(actor, reached, f"Pinned {_names(list(reached))} for a precision of {100 * precision:g}%")
    return PinResult(pinned.action, reached, missed)


def missed_message(tags: Sequence[Tag], precision: float) -> str:
    return (
        f"No threshold gives {_names(tags)} a precision of {100 * precision:g}% while it still finds"
        f" {MIN_HITS} held-out photos. Ask for less, or tag more photos."
    )


def _save(actor: Actor, thresholds: Mapping[Tag, float | None], summary: str) -> PinResult:
    ids_by_value = defaultdict(list)
    for tag, threshold in thresholds.items():
        if tag.pinned_threshold != threshold:
            ids_by_value[threshold].append(tag.pk)
    with editing(actor, Role.OWNER) as edit:
        for threshold, tag_ids in ids_by_value.items():
            for batch in batched(tag_ids):
                edit.update(edit.collection.tags.filter(pk__in=batch), pinned_threshold=threshold)
        edit.summary = summary
    job_kinds.RESCORE.request(actor.collection)
    return PinResult(edit.action, thresholds)


def _tags(actor: Actor, tag_ids: Sequence[int]) -> list[Tag]:
    if not 0 < len(tag_ids) <= MAX_TAGS_AT_ONCE:
        raise Refused(f"Choose between 1 and {MAX_TAGS_AT_ONCE:,} tags.")
    tags = actor.collection.tags.in_bulk(tag_ids)
    if len(tags) < len(set(tag_ids)):
        raise NotFound("There is no such tag.")
    return list(tags.values())


def _names(tags: Sequence[Tag]) -> str:
    return ", ".join(f"“{tag.name}”" for tag in tags) if len(tags) <= 3 else f"{len(tags):,} tags"
