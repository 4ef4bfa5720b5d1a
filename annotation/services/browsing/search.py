"""Finding photos, and walking through what was found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from functools import cached_property
from pathlib import PurePath

import numpy as np
from django.db.models import Q, QuerySet

from annotation.formats.keywords import name_key
from annotation.models import Photo, Synonym, Tagging
from annotation.services.access import Actor
from annotation.services.browsing import tag_query
from annotation.services.errors import NotFound
from annotation.services.learning import probes, snapshots
from annotation.services.tagging import naming, tag_tree

# A search by look ranks every photo, and only the best are worth showing.
MOST_BY_LOOK = 300

SHOWN = {
    "": ("All photos", Q()),
    "untagged": ("Untagged", Q(tag_count=0)),
    "tagged": ("Tagged", Q(tag_count__gt=0)),
    "incomplete": ("Not marked complete", Q(scope=None)),
    "automatic": (
        "With automatic tags",
        Q(pk__in=Tagging.objects.filter(how=Tagging.How.MACHINE).values("photo")),
    ),
    "failed": ("Could not be read", Q(status=Photo.Status.FAILED)),
    "trash": ("Trash", Q()),
}


@dataclass(frozen=True)
class Criteria:
    q: str = ""  # tags, joined by and, or, not
    tag_ids: Sequence[int] = field(default_factory=tuple)  # all of these
    text: str = ""  # what the photo shows, in any words
    like: int | None = None  # a photo
    show: str = ""
    folder: int | None = None  # with its subfolders
    since: date | None = None
    until: date | None = None
    rating: int | None = None  # at least
    camera: str = ""


class Search:
    """Newest first or, by look, closest first."""

    def __init__(self, actor: Actor, criteria: Criteria) -> None:
        self._collection = actor.collection
        self.criteria = criteria
        self.by_look = bool(criteria.text or criteria.like)

    def count(self) -> int:
        return len(self._ranking) if self.by_look else self.photos.count()

    def ids(self) -> list[int]:
        if self.by_look:
            return self._ranking
        return list(self.photos.order_by("-dated_at", "id").values_list("id", flat=True))

    def after(self, photo: Photo | None, count: int) -> list[Photo]:
        """The page that follows `photo`, which need no longer match."""
        if self.by_look:
            start = self._ranking.index(photo.pk) + 1 if photo and photo.pk in self._ranking else 0
            return self._in_order(self._ranking[start : start + count])
        photos = self.photos
        if photo:
            photos = photos.filter(
                Q(dated_at__lt=photo.dated_at) | Q(pk__gt=photo.pk), dated_at__lte=photo.dated_at
            )
        return list(photos.order_by("-dated_at", "id")[:count])

    def before(self, photo: Photo) -> Photo | None:
        if self.by_look:
            end = self._ranking.index(photo.pk) if photo.pk in self._ranking else 0
            return next(iter(self._in_order(self._ranking[:end][-1:])), None)
        earlier = self.photos.filter(
            Q(dated_at__gt=photo.dated_at) | Q(pk__lt=photo.pk), dated_at__gte=photo.dated_at
        )
        return earlier.order_by("dated_at", "-id").first()

    @cached_property
    def photos(self) -> QuerySet[Photo]:
        """All that match, before any ranking by look."""
        criteria = self.criteria
        photos = self._collection.photos.filter(
            SHOWN[criteria.show][1], trashed_at__isnull=criteria.show != "trash"
        )
        if criteria.show not in ("failed", "trash"):
            photos = photos.visible()
        if criteria.q:
            # The whole text may be one tag, as "black and white" is.
            whole = self._tags_named(criteria.q)
            photos = photos.filter(
                _carrying(whole) if whole else tag_query.parse(criteria.q, self._carrying_name)
            )
        for tag_id in criteria.tag_ids:
            photos = photos.filter(
                _carrying(list(self._collection.tags.filter(pk=tag_id).values_list("id", flat=True)))
            )
        if criteria.folder:
            photos = photos.filter(folder__in=self._folder_and_below(criteria.folder))
        filters = {
            "dated_at__gte": criteria.since and datetime.combine(criteria.since, time.min, UTC),
            "dated_at__lte": criteria.until and datetime.combine(criteria.until, time.max, UTC),
            "rating__gte": criteria.rating,
            "camera__icontains": criteria.camera,
        }
        return photos.filter(**{name: value for name, value in filters.items() if value})

    @cached_property
    def _ranking(self) -> list[int]:
        everything = snapshots.all_photos(self._collection).photos
        target = probes.text_vector(self.criteria.text) if self.criteria.text else 0
        if self.criteria.like:
            if not (row := everything.ids == self.criteria.like).any():
                raise NotFound("That photo is not analysed yet, or is not in this collection.")
            target = target + everything.embeddings[row][0] * (0.2 if self.criteria.text else 1)
        closeness = everything.embeddings @ target
        rows = np.arange(len(everything))
        if self.criteria != Criteria(text=self.criteria.text, like=self.criteria.like):
            rows = np.flatnonzero(np.isin(everything.ids, list(self.photos.values_list("id", flat=True))))
        return everything.ids[rows[np.argsort(-closeness[rows], kind="stable")[:MOST_BY_LOOK]]].tolist()

    def _in_order(self, photo_ids: list[int]) -> list[Photo]:
        photos = self._collection.photos.in_bulk(photo_ids)
        return [photos[photo_id] for photo_id in photo_ids if photo_id in photos]

    def _tags_named(self, name: str) -> list[int]:
        key = name_key(name)
        synonyms = Synonym.objects.filter(key=key, tag__collection=self._collection)
        return [
            *self._collection.tags.filter(key=key).values_list("id", flat=True),
            *synonyms.values_list("tag_id", flat=True),
        ]

    def _carrying_name(self, name: str) -> Q:
        keyword = naming.parse(self._collection, name)
        placed = naming.find_path(self._collection, keyword.path) if keyword.placed else None
        return _carrying([placed.pk] if placed else self._tags_named(name))

    def _folder_and_below(self, folder_id: int) -> list[int]:
        paths = {pk: PurePath(path) for pk, path in self._collection.folders.values_list("id", "path")}
        if folder_id not in paths:
            raise NotFound("There is no such folder.")
        top = paths[folder_id].parts
        return [pk for pk, path in paths.items() if path.parts[: len(top)] == top]


def _carrying(tag_ids: Sequence[int]) -> Q:
    return Q(pk__in=Tagging.objects.filter(tag_id__in=tag_tree.with_descendants(tag_ids)).values("photo_id"))
