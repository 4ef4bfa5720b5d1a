"""Reviewing by tag: the photos most likely to have one."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from annotation.engine.nearest import highest
from annotation.models import Photo, Tag
from annotation.services.access import Actor
from annotation.services.errors import Unavailable
from annotation.services.learning import snapshots
from annotation.services.learning.snapshots import Looks
from annotation.services.learning.suggestions import Suggester
from annotation.services.vision import image_model, tag_vectors

GRID = 30
LARGEST_GRID = 90
# Scoring every photo for each grid would be slow, so three cheap rankings nominate this many for each place.
# On Corel5k, a grid then has 98% as many right photos as if all were scored.
NOMINEES_A_PLACE = 1.5


@dataclass(frozen=True)
class Candidate:
    photo: Photo
    confidence: float


def candidates(actor: Actor, tag: Tag, count: int = GRID) -> list[Candidate]:
    """Photos on which nobody has judged the tag, likeliest first, by all that has been said until now."""
    collection = actor.collection
    words = snapshots.words(collection)
    [column] = words.columns([tag.pk])
    if column >= 0 and not words.vocabulary.has_text[column] and image_model.status().is_ready:
        with suppress(Unavailable):  # A word that was taught a moment ago; its examples serve meanwhile.
            tag_vectors.EMBED_ONE.call(collection, tag_id=tag.pk)
        collection.refresh_from_db()

    suggester = Suggester(actor)
    if suggester.scorer.needs_start_tag:
        suggester = Suggester(actor, "learned")
    [column] = suggester.words.columns([tag.pk])
    if column < 0:
        return []
    each = round(NOMINEES_A_PLACE * max(count, GRID))
    stored = tag.stored_suggestions.order_by("-confidence").values_list("photo_id", flat=True)[:each]
    nominees = suggester.stored(_nominate(suggester, snapshots.looks(collection), column, each, list(stored)))
    scores = np.array([row[column] for row in suggester.scores(nominees)])
    best = np.argsort(-scores, kind="stable")[:count]
    photos = Photo.objects.in_bulk(nominees.ids[best].tolist())
    return [
        Candidate(photos[nominees.ids[row]], float(scores[row]))
        for row in best
        if nominees.ids[row] in photos
    ]


def _nominate(suggester: Suggester, looks: Looks, column: int, each: int, stored_ids: list[int]) -> list[int]:
    library, vectors = suggester.library, looks.vectors
    unit = np.zeros(len(suggester.vocabulary), np.float32)
    unit[column] = 1
    right, wrong = library.tags @ unit > 0, library.rejected @ unit > 0
    settled = library.judged_tags.count_by_photo(unit > 0) > 0
    undecided = np.flatnonzero(~np.isin(looks.ids, library.ids[right | wrong | settled]))
    if not len(undecided):
        return []

    def mean(mask: np.ndarray) -> np.ndarray:
        return library.embeddings[np.flatnonzero(mask)[-1000:]].mean(axis=0)

    directions = [suggester.vocabulary.text_vectors[column]]
    if right.any():
        # Rocchio's direction: toward the examples, away from the rejected and from photos in general.
        sample = vectors[:: max(1, len(vectors) // 1000)].mean(axis=0)
        directions.append(mean(right) - ((sample + mean(wrong)) / 2 if wrong.any() else sample))
    closeness = (vectors.select(undecided) @ np.array(directions).T).T
    nominated = undecided[highest(closeness, min(each, len(undecided))).ravel()]
    stored = np.array(stored_ids, np.int64)
    return np.union1d(looks.ids[nominated], stored[np.isin(stored, looks.ids[undecided])]).tolist()
