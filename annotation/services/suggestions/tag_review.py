"""Reviewing by tag: which tags have photos waiting, and the photos most likely to have one."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from django.db.models import OuterRef, Subquery

from annotation.engine.corpus import Photos, positions, rows_with
from annotation.models import Photo, ReviewQueue, Role, StoredSuggestion, Tag
from annotation.services.core.access import Actor
from annotation.services.core.errors import Unavailable
from annotation.services.index import embedding_index, tag_index
from annotation.services.index.photo_store import best_with_regions
from annotation.services.jobs import job_kinds
from annotation.services.photos import model_loader
from annotation.services.suggestions.suggester import Suggester, load_suggester

GRID = 30
LARGEST_GRID = 90
# Scoring every photo for each grid would be slow, so three cheap rankings propose this many for each place.
# On Corel5k, a grid then has 98% as many right photos as if all were scored.
CANDIDATES_PER_PLACE = 1.5
LIKELY = 0.5


@dataclass(frozen=True)
class Queue:
    tag: Tag
    waiting: int
    cover: Photo


def longest_queues(actor: Actor, count: int = 60) -> list[Queue]:
    actor.require(Role.TAGGER)
    rows = ReviewQueue.objects.filter(collection=actor.collection, waiting__gt=0, tag__never_suggest=False)
    best = StoredSuggestion.objects.filter(tag=OuterRef("tag")).order_by("-confidence").values("photo")[:1]
    found = list(rows.select_related("tag").annotate(cover=Subquery(best)).order_by("-waiting", "pk")[:count])
    covers = Photo.objects.only("digest").in_bulk([row.cover for row in found])
    return [Queue(row.tag, row.waiting, covers[row.cover]) for row in found if row.cover in covers]


@dataclass(frozen=True)
class Candidate:
    photo: Photo
    confidence: float
    is_likely: bool  # more likely to have the tag than not


def candidates(actor: Actor, tag: Tag, count: int = GRID) -> list[Candidate]:
    """Return the photos on which nobody has judged the tag, likeliest first."""
    actor.require(Role.TAGGER)
    collection = actor.collection
    tags = tag_index.of(collection)
    [column] = tags.columns([tag.pk])
    if column >= 0 and not tags.vocabulary.has_text[column] and model_loader.text_status().is_ready:
        with suppress(Unavailable):  # A word that was taught a moment ago; its examples serve meanwhile.
            job_kinds.EMBED_ONE_TAG.call(collection, tag_id=tag.pk)
        collection.refresh_from_db()

    suggester = load_suggester(actor)
    if suggester.scorer.needs_start_tag:
        suggester = load_suggester(actor, "learned")
    [column] = suggester.tag_index.columns([tag.pk])
    if column < 0:
        return []
    each = round(CANDIDATES_PER_PLACE * max(count, GRID))
    ranks = shortlist(suggester, tag, each)
    shortlisted = suggester.load_photos(list(ranks))
    scores = suggester.confidences(shortlisted, np.array([column]))[:, 0]
    # Unlikely photos all have one confidence, so their places in the rankings order them.
    best = np.lexsort((np.array([ranks[photo_id] for photo_id in shortlisted.ids.tolist()]), -scores))[:count]
    best_ids = shortlisted.ids[best].tolist()
    photos = Photo.objects.in_bulk(best_ids)
    ranked = zip(best_ids, scores[best].tolist(), strict=True)
    likely = suggester.scale.score_for(LIKELY)
    return [Candidate(photos[pk], score, score >= likely) for pk, score in ranked if pk in photos]


def shortlist(suggester: Suggester, tag: Tag, each: int) -> dict[int, int]:
    """Return the ids of the photos worth scoring, each with its best place in any of the rankings."""
    library, embeddings = suggester.library, embedding_index.of(suggester.actor.collection)
    [column] = suggester.tag_index.columns([tag.pk])
    right = library.ids_where(lambda photos: rows_with(photos.tags, column))
    wrong = library.ids_where(lambda photos: rows_with(photos.rejected, column))
    is_open = np.ones(embeddings.size + 1, bool)  # The last is for photos that are not there.
    for decided in (right, wrong, library.ids_where(partial(_judged_on, column))):
        is_open[positions(embeddings.ids, decided)] = False
    if not is_open[:-1].any():
        return {}

    def mean(photo_ids: np.ndarray) -> np.ndarray:
        return embeddings.vectors_of(photo_ids[-1000:]).total() / min(len(photo_ids), 1000)

    directions = [suggester.vocabulary.text_vectors[column]]
    if len(right):
        # Rocchio's direction: toward the examples, away from the rejected and from photos in general.
        sample = mean(embeddings.ids[:: embeddings.size // 1000 + 1])
        directions.append(mean(right) - ((sample + mean(wrong)) / 2 if len(wrong) else sample))
    ids, open_vectors = embeddings.ids[is_open[:-1]], embeddings.vectors.select(is_open[:-1])
    rankings = [ids[best_with_regions(ids, open_vectors, direction, each)] for direction in directions]
    stored_ids = list(
        tag.stored_suggestions.order_by("-confidence").values_list("photo_id", flat=True)[:each]
    )
    rankings.append(np.array(stored_ids, np.int64)[positions(ids, stored_ids) >= 0])
    places = [(place, photo_id) for ranking in rankings for place, photo_id in enumerate(ranking.tolist())]
    return {photo_id: place for place, photo_id in sorted(places, reverse=True)}


def _judged_on(column: int, photos: Photos) -> np.ndarray:
    """Return the rows of the photos that were judged completely, and so on that tag."""
    rows = np.flatnonzero(photos.judged >= 0)
    return rows[photos.judged_by_set.pairs(photos.judged[rows], np.array(column))]


def next_tag(actor: Actor, tag: Tag) -> Tag | None:
    """Return the tag to review next: the one after this in the list of queues, or else the first."""
    tags = [queue.tag for queue in longest_queues(actor)]
    return next(iter(tags[tags.index(tag) + 1 :] if tag in tags else tags), None)
