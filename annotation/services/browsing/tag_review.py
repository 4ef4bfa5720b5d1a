"""Reviewing by tag: the photos most likely to have one."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from annotation.engine.corpus import Photos
from annotation.models import Photo, Tag
from annotation.services.access import Actor
from annotation.services.errors import Unavailable
from annotation.services.learning import snapshots
from annotation.services.learning.suggestions import Suggester
from annotation.services.vision import image_model
from annotation.services.work import follow_ups

GRID = 30
# Scoring every photo for each grid would be slow, so three cheap rankings nominate this many each.
NOMINEES = 90


@dataclass(frozen=True)
class Candidate:
    photo: Photo
    confidence: float


def candidates(actor: Actor, tag: Tag, count: int = GRID) -> list[Candidate]:
    """Photos on which nobody has judged the tag, likeliest first, by all that has been said until now."""
    collection = actor.collection
    words = snapshots.words(collection)
    [column] = words.columns([tag.pk])
    if column >= 0 and not words.vocabulary.text_vectors[column].any() and image_model.status().is_ready:
        with suppress(Unavailable):  # A word that was taught a moment ago; its examples serve meanwhile.
            follow_ups.EMBED_TAGS.call(collection)
        collection.refresh_from_db()

    suggester = Suggester(actor)
    if suggester.scorer.needs_start_tag:
        suggester = Suggester(actor, "learned")
    everything = snapshots.all_photos(collection)
    [column], [scored_column] = everything.words.columns([tag.pk]), suggester.words.columns([tag.pk])
    if column < 0 or scored_column < 0:
        return []
    stored = tag.stored_suggestions.order_by("-confidence").values_list("photo_id", flat=True)[:NOMINEES]
    text_vector = everything.words.vocabulary.text_vectors[column]
    nominees = suggester.stored(_nominate(everything.photos, column, text_vector, list(stored)))
    scores = np.array([row[scored_column] for row in suggester.scores(nominees)])
    best = np.argsort(-scores, kind="stable")[:count]
    photos = Photo.objects.in_bulk(nominees.ids[best].tolist())
    return [
        Candidate(photos[nominees.ids[row]], float(scores[row]))
        for row in best
        if nominees.ids[row] in photos
    ]


def _nominate(photos: Photos, column: int, text_vector: np.ndarray, stored_ids: list[int]) -> list[int]:
    unit = np.zeros(photos.tags.shape[1], np.float32)
    unit[column] = 1
    right, wrong = photos.tags @ unit > 0, photos.rejected @ unit > 0
    settled = np.append(photos.scopes @ unit > 0, False)[photos.judged]
    undecided = np.flatnonzero(~(right | wrong | settled))
    directions = [text_vector]
    if right.any():
        # Rocchio's direction: toward the examples, away from the rejected and from photos in general.
        sample = photos.embeddings[:: max(1, len(photos) // 1000)].mean(axis=0)
        against = (sample + photos.embeddings[wrong][-1000:].mean(axis=0)) / 2 if wrong.any() else sample
        directions.append(photos.embeddings[right][-1000:].mean(axis=0) - against)
    closeness = (photos.embeddings @ np.array(directions).T)[undecided]
    nominated = undecided[np.argsort(-closeness, axis=0)[:NOMINEES].ravel()]
    return (
        np.union1d(photos.ids[nominated], np.intersect1d(photos.ids[undecided], stored_ids))
        .astype(int)
        .tolist()
    )
