"""Listing a collection's largest places, accepted and suggested."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from django.db.models import Exists, OuterRef, Subquery

from annotation.models import Collection, Photo, Tag, Tagging
from annotation.models.places import Place
from annotation.services.core import sql, tag_tree
from annotation.services.core.access import Actor
from annotation.services.index import unanswered_places
from annotation.services.tags import place_paths

MAX_LISTED = 200


@dataclass(frozen=True)
class ListedPlace:
    tag: Tag  # of a suggested place, the stand-in of `Place.as_tag`
    photo_count: int
    photo: Photo
    is_suggested: bool


def listed(actor: Actor, count: int = 24) -> list[ListedPlace]:
    """Return the largest accepted places and then, for those who may see them, the largest suggested ones."""
    return [*accepted(actor, count), *suggested(actor, count)]


def accepted(actor: Actor, count: int) -> list[ListedPlace]:
    """Return the tags in use that are places: those in a branch for places, and those accepted elsewhere."""
    collection = actor.collection
    in_branches = tag_tree.with_descendants(tag.pk for tag in place_paths.branches(collection))
    given_there = Tagging.objects.by_people().filter(
        tag=OuterRef("tag"), photo__whereabouts__place=OuterRef("pk")
    )
    elsewhere = collection.places.filter(Exists(given_there)).values_list("tag", flat=True)
    tags = Tag.objects.filter(
        pk__in=sql.among({*in_branches, *elsewhere}), is_starter=False, photo_count__gt=0
    )
    given = Tagging.objects.by_people().filter(tag=OuterRef("pk"), photo__trashed_at=None)
    newest = Subquery(given.order_by("-photo").values("photo")[:1])
    found = list(tags.annotate(cover=newest).order_by("-photo_count", "key")[:count])
    covers = Photo.objects.in_bulk([tag.cover for tag in found])
    return [
        ListedPlace(tag, tag.photo_count, covers[tag.cover], False) for tag in found if tag.cover in covers
    ]


def suggested(actor: Actor, count: int = MAX_LISTED) -> list[ListedPlace]:
    """Return the places that wait for a decision on the most photos."""
    collection = actor.collection
    if not actor.sees_originals or not collection.places.exists():
        return []
    # Matching a place to a tag can show that its photos have that tag already, and so make room for others.
    while True:
        largest = _largest(_waiting(collection), count)
        places = Place.objects.in_bulk([place_id for place_id, _, _ in largest])
        if all(place.matched_at == collection.vocabulary_revision for place in places.values()):
            break
        place_paths.match(collection, places.values())
    covers = Photo.objects.in_bulk([cover for _, _, cover in largest])
    by_path: dict[tuple[str, ...], list[tuple[int, int, int]]] = defaultdict(list)
    for row in largest:
        by_path[tuple(places[row[0]].path)].append(row)
    found = [
        ListedPlace(places[rows[0][0]].as_tag(), sum(row[1] for row in rows), covers[rows[0][2]], True)
        for rows in by_path.values()
    ]
    return sorted(found, key=lambda place: -place.photo_count)


def waiting_photo_ids(actor: Actor) -> np.ndarray:
    """Return the ascending ids of the photos that have a suggested place, as far as the actor may know."""
    return np.sort(_waiting(actor.collection)["photo"]) if actor.sees_originals else np.empty(0, np.int64)


def _waiting(collection: Collection) -> np.ndarray:
    """Return what `places.undecided` finds, as rows of `unanswered_places`."""
    rows = unanswered_places.of(collection).rows
    lacking = collection.places.filter(path=[], matched_at=collection.vocabulary_revision)
    failed = collection.photos.filter(status=Photo.Status.FAILED)
    for name, left_out in (("place", lacking), ("photo", failed)):
        if ids := list(left_out.values_list("id", flat=True)):
            rows = rows.compress(~np.isin(rows[name], ids))
    return rows


def _largest(rows: np.ndarray, count: int) -> list[tuple[int, int, int]]:
    """Return the id, size and cover of each. Its cover is its newest photo, with a picture if any has one."""
    sizes = np.bincount(rows["place"])
    newest, with_picture = np.zeros((2, len(sizes)), np.int64)
    np.maximum.at(newest, rows["place"], rows["photo"])
    np.maximum.at(with_picture, rows["place"], rows["photo"] * rows["has_picture"])
    place_ids = np.flatnonzero(sizes)
    largest = place_ids[np.argsort(-sizes[place_ids], kind="stable")[:count]].tolist()
    return [(pk, int(sizes[pk]), int(with_picture[pk] or newest[pk])) for pk in largest]
