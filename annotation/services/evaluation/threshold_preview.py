"""One tag's photos and scores: all that a page needs to try thresholds without asking the server again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annotation.engine.evaluation.cross_validation import TagScores
from annotation.engine.evaluation.threshold_curve import ThresholdCurve
from annotation.models import Photo, Role, Tag
from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused
from annotation.services.evaluation.stored_scores import StoredScores
from annotation.services.suggestions import tag_review
from annotation.services.suggestions.suggester import Suggester, load_suggester

UNJUDGED_PHOTOS = 120


@dataclass(frozen=True)
class ScoredPhoto:
    photo: Photo
    probability: float
    selected: bool  # under the saved settings
    has_tag: bool | None  # None: nobody has said


@dataclass(frozen=True)
class ThresholdPreview:
    photos: list[ScoredPhoto]  # best first
    curve: ThresholdCurve | None  # None if no held-out photo has the tag
    ground_truth: str
    threshold: float  # where the slider starts


class _Score(NamedTuple):
    value: float  # on the scorer's scale
    selected: bool
    has_tag: bool | None


def of(actor: Actor, tag: Tag) -> ThresholdPreview:
    actor.require(Role.OWNER)
    suggester = load_suggester(actor)
    [column] = suggester.tag_index.columns([tag.pk])
    if column < 0 or not suggester.vocabulary.suggestible[column]:
        raise Refused(f"“{tag.name}” is never suggested, so it has no threshold.")

    scores = _unjudged_scores(suggester, tag, column)
    stored = StoredScores(actor.collection)
    held_out = stored.of_tag(tag.pk)
    if held_out:
        scores |= _held_out_scores(stored, held_out, tag)

    scale = suggester.scale
    photos = actor.collection.photos.visible().only("collection", "name", "digest").in_bulk(scores)
    probabilities = scale.probabilities(np.array([score.value for score in scores.values()])).tolist()
    scored = [
        ScoredPhoto(photos[photo_id], probability, score.selected, score.has_tag)
        for (photo_id, score), probability in zip(scores.items(), probabilities, strict=True)
        if photo_id in photos
    ]
    learned = np.nan_to_num(scale.probabilities(suggester.selector.tuning.thresholds[column]), nan=0.5)
    return ThresholdPreview(
        photos=sorted(scored, key=lambda item: -item.probability),
        curve=stored.curve(held_out) if held_out and held_out.truth.any() else None,
        ground_truth=held_out.ground_truth if held_out else "",
        threshold=float(learned) if tag.pinned_threshold is None else tag.pinned_threshold,
    )


def _held_out_scores(stored: StoredScores, held_out: TagScores, tag: Tag) -> dict[int, _Score]:
    """Return, by id, the stored scores of the held-out photos that were judged on the tag."""
    served = stored.served() if len(held_out.photos) else None
    if not served:
        return {}
    [column] = stored.tags.columns([tag.pk])
    selected = [column in served.selection[row] for row in held_out.photos]
    scores = map(_Score, held_out.scores.tolist(), selected, held_out.truth.tolist())
    return dict(zip(held_out.photo_ids.tolist(), scores, strict=True))


def _likeliest(suggester: Suggester, tag: Tag) -> list[int]:
    """Choose unjudged photos by the rankings that propose them. Scoring them all would take too long."""
    places = tag_review.shortlist(suggester, tag, UNJUDGED_PHOTOS)
    return sorted(places, key=places.__getitem__)[:UNJUDGED_PHOTOS]


def _unjudged_scores(suggester: Suggester, tag: Tag, column: int) -> dict[int, _Score]:
    """Score the likeliest photos on which nobody has judged the tag, by id."""
    photos = suggester.load_photos(_likeliest(suggester, tag))
    scores = {}
    for row, assessment in enumerate(suggester.assess(photos)):
        confidence = float(assessment.confidence[column])
        stands_a_chance = (
            max(confidence, assessment.for_selection[column]) >= suggester.selector.least_selected
        )
        selected = suggester.choose(photos, row, assessment, 0, all_selected=True) if stands_a_chance else []
        is_selected = any(suggestion.tag == tag for suggestion in selected)
        scores[int(photos.ids[row])] = _Score(confidence, is_selected, None)
    return scores
