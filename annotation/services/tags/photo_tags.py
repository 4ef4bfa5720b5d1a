"""Reading the tags that photos have: in full to show them, as ids for bulk work, or counted."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache

from django.db.models import Count

from annotation.models import Collection, Photo, Tag, Tagging
from annotation.services.core import sql
from annotation.services.core.sql import batched

How = Tagging.How
_BY_MACHINE = How.MACHINE.value


@dataclass
class PhotoTag:
    """A tag on one photo, with all of its taggings taken together."""

    id: int
    name: str
    path: list[str]
    automatic: bool = True  # No person has given it.
    givers: list[str] = field(default_factory=list)
    history: list[tuple[How, datetime]] = field(default_factory=list)  # only on request


@dataclass
class TagIds:
    """The ids of one photo's tags."""

    by_people: set[int] = field(default_factory=set)
    by_machine: set[int] = field(default_factory=set)  # and by nobody else


def of(photos: Iterable[Photo], *, with_history: bool = False) -> list[list[PhotoTag]]:
    """The tags of each of a page of photos, in the order in which they were first given. One query."""
    tags: dict[int, dict[int, PhotoTag]] = {photo.pk: {} for photo in photos}
    times = "tagging.created_at" if with_history else "NULL"  # Parsing them would slow a long page down.
    rows = sql.run(
        f"SELECT photo_id, tag_id, tag.name, tag.path, how, username, {times}"
        " FROM annotation_tagging tagging JOIN annotation_tag tag ON tag.id = tag_id"
        " LEFT JOIN annotation_user giver ON giver.id = user_id"
        f" WHERE photo_id IN ({sql.join_ids(tags)}) ORDER BY tagging.id"
    )
    parsed = cache(json.loads)  # The photos of a page share most of their tags.
    for photo_id, tag_id, name, path, how, giver, time in rows:
        if not (tag := tags[photo_id].get(tag_id)):
            tag = tags[photo_id][tag_id] = PhotoTag(tag_id, name, parsed(path).copy())
        tag.automatic &= how == _BY_MACHINE
        if giver and giver not in tag.givers:
            tag.givers.append(giver)
        if time:
            tag.history.append((How(how), time.replace(tzinfo=time.tzinfo or UTC)))
    return [list(by_id.values()) for by_id in tags.values()]


def briefly(photos: Iterable[Photo]) -> list[dict[int, tuple[str, bool]]]:
    """As `of`, but only each tag's name and whether it is automatic, by its id. It is far quicker."""
    tags: dict[int, dict[int, tuple[str, bool]]] = {photo.pk: {} for photo in photos}
    for photo_id, tag_id, name, how in sql.run(
        "SELECT photo_id, tag_id, name, how FROM annotation_tagging tagging"
        " JOIN annotation_tag tag ON tag.id = tag_id"
        f" WHERE photo_id IN ({sql.join_ids(tags)}) ORDER BY tagging.id"
    ):
        if how != _BY_MACHINE or tag_id not in tags[photo_id]:
            tags[photo_id][tag_id] = name, how == _BY_MACHINE
    return list(tags.values())


def ids(photo_ids: Iterable[int]) -> defaultdict[int, TagIds]:
    """The ids of the tags of any number of photos, by photo id. One query a batch, with no join."""
    tags: defaultdict[int, TagIds] = defaultdict(TagIds)
    for batch in batched(photo_ids):
        rows = Tagging.objects.filter(photo_id__in=sql.among(batch))
        for photo_id, tag_id, how in rows.values_list("photo_id", "tag_id", "how"):
            if how == How.MACHINE:
                tags[photo_id].by_machine.add(tag_id)
            else:
                tags[photo_id].by_people.add(tag_id)
    for of_photo in tags.values():
        of_photo.by_machine -= of_photo.by_people
    return tags


def most_common(collection: Collection, photo_ids: Iterable[int], limit: int = 16) -> list[tuple[Tag, int]]:
    """The tags that most of the photos have, each with its number of photos. The database counts them."""
    counts: Counter[int] = Counter()
    for batch in batched(photo_ids):
        taggings = Tagging.objects.filter(photo_id__in=sql.among(batch), tag__collection=collection)
        counts.update(dict(taggings.values_list("tag").annotate(Count("photo", distinct=True))))
    commonest = counts.most_common(limit)
    tags = Tag.objects.in_bulk([tag_id for tag_id, _ in commonest])
    return [(tags[tag_id], count) for tag_id, count in commonest if tag_id in tags]
