"""Giving, rejecting and removing tags, marking photos complete, and the trash. Each call is one action."""

from collections.abc import Iterable, Sequence
from itertools import product

from django.db.models import Q
from django.utils import timezone

from annotation.formats.keywords import Keyword
from annotation.models import Action, Photo, StoredSuggestion, Tag, Tagging
from annotation.models.places import FIRST_PLACE_ID
from annotation.services.core import sql, taggings
from annotation.services.core.access import Actor
from annotation.services.core.edits import Edit, editing
from annotation.services.core.errors import NotFound, Refused
from annotation.services.core.sql import batched
from annotation.services.tags import judged_tags, photo_tags, places, tag_names

How = Tagging.How

MAX_TAGS_AT_ONCE = 500
# The journal of a removal takes up to 70 bytes for each, and PostgreSQL stores at most 256 MB of JSON.
MAX_TAGGINGS_AT_ONCE = 2_000_000


def add(
    actor: Actor, photo_ids: Sequence[int], keywords: Sequence[Keyword], *, whole_photo: bool = True
) -> Action | None:
    """Gives tags by name, making those that are new. Returns None if that changed nothing."""
    _check_size(photo_ids, keywords)
    with editing(actor) as edit:
        resolver = tag_names.TagResolver(edit)
        tags = [resolver.typed(keyword) for keyword in keywords]
        taggings.add(edit, _pairs(edit, photo_ids, tags), How.TYPED, whole_photo=whole_photo)
        edit.summary = f"Added {_names(tags)} to {name_photos(photo_ids)}"
    return edit.action


def accept(
    actor: Actor, photo_ids: Sequence[int], tag_ids: Sequence[int], *, whole_photo: bool = True
) -> Action | None:
    """Gives tags that were offered, or confirms the machine's."""
    _check_size(photo_ids, tag_ids)
    with editing(actor) as edit:
        tags = _allowed_tags(edit, places.with_real_ids(edit, tag_ids))
        taggings.add(edit, _pairs(edit, photo_ids, tags), How.ACCEPTED, whole_photo=whole_photo)
        edit.summary = f"Added {_names(tags)} to {name_photos(photo_ids)}"
    return edit.action


def give(
    actor: Actor, photo_ids: Sequence[int], references: Sequence[tag_names.Reference], *, whole_photo: bool
) -> Action | None:
    """Gives tags as a program names them. If all come by id they were offered, so they count as accepted."""
    picked = [reference for reference in references if isinstance(reference, int)]
    if len(picked) == len(references):
        return accept(actor, photo_ids, picked, whole_photo=whole_photo)
    keywords = [tag_names.keyword_for(actor, places.as_path(actor, reference)) for reference in references]
    return add(actor, photo_ids, keywords, whole_photo=whole_photo)


def reject(
    actor: Actor, photo_ids: Sequence[int], tag_ids: Sequence[int], *, keep_given: bool = False
) -> Action | None:
    """Rejects the tags for the photos. With `keep_given`, those that a person gave stay."""
    say_no = taggings.decline if keep_given else taggings.reject
    _check_size(photo_ids, tag_ids)
    with editing(actor) as edit:
        tags = _tags(edit, [pk for pk in tag_ids if pk < FIRST_PLACE_ID])
        say_no(edit, _pairs(edit, photo_ids, tags))
        place_ids = [pk for pk in tag_ids if pk >= FIRST_PLACE_ID]
        places.reject(edit, photo_ids, place_ids, keep_given=keep_given)
        # Every member who tags reads the history, so it does not name a place.
        what = " and ".join(filter(None, [_names(tags), "a suggested place" if place_ids else ""]))
        edit.summary = f"Rejected {what} for {name_photos(photo_ids)}"
    return edit.action


def remove(actor: Actor, photo_ids: Sequence[int], tag_ids: Sequence[int]) -> Action | None:
    """Rejects the tags on the photos that have them, and says nothing of the others."""
    _check_size(photo_ids, tag_ids)
    with editing(actor) as edit:
        tags = _tags(edit, tag_ids)
        had_one: set[int] = set()
        for batch in batched(photo_ids):
            given = Tagging.objects.filter(photo_id__in=sql.among(batch), tag__in=tags)
            present = list(given.order_by("tag_id").values_list("photo_id", "tag_id"))
            taggings.reject(edit, present)
            had_one.update(photo_id for photo_id, _ in present)
        edit.summary = f"Removed {_names(tags)} from {name_photos(list(had_one))}"
    return edit.action


def review_tag(
    actor: Actor, tag_id: int, right_ids: Sequence[int], wrong_ids: Sequence[int]
) -> Action | None:
    """Judges one tag on several photos, which says nothing of their other tags."""
    with editing(actor) as edit:
        [tag] = _allowed_tags(edit, [tag_id])
        taggings.add(edit, _pairs(edit, right_ids, [tag]), How.ACCEPTED, whole_photo=False)
        taggings.decline(edit, _pairs(edit, wrong_ids, [tag]))
        edit.summary = f"Reviewed “{tag.name}”: {len(right_ids)} right, {len(wrong_ids)} wrong"
    return edit.action


def copy_tags(actor: Actor, source_id: int, photo_ids: Sequence[int]) -> Action | None:
    tags = actor.collection.tags.filter(pk__in=photo_tags.ids([source_id])[source_id].by_people)
    if actor.collection.closed_vocabulary:
        tags &= tag_names.closed_vocabulary(actor.collection)
    tag_ids = list(tags.values_list("id", flat=True))
    if not tag_ids:
        raise Refused("The previous photo has no tags to copy.")
    return accept(actor, photo_ids, tag_ids)


def mark_complete(
    actor: Actor, photo_ids: Sequence[int], complete: bool = True, *, confirming: Sequence[int] = ()
) -> Action | None:
    """Says that the photos have every tag of the collection's own that applies, or takes that back.

    `confirming` are the ids of the automatic tags that the person saw. Those become the person's own.
    """
    with editing(actor) as edit:
        photo_ids = checked_photo_ids(edit, photo_ids)
        edit.summary = f"Marked {name_photos(photo_ids)} as {'' if complete else 'not '}completely tagged"
        if complete:
            if confirmed := _confirm(edit, photo_ids, confirming):
                edit.summary += f", and confirmed what was tagged automatically: {_names(confirmed)}"
            undecided = _with_unconfirmed_own_tags(edit, photo_ids)
            judged_tags.mark_judged_on_own_tags(edit, (pk for pk in photo_ids if pk not in undecided))
            if undecided:
                judged_tags.mark_judged(edit, sorted(undecided), [])
                edit.summary += (
                    f". Nothing is learned from the missing tags of {name_photos(list(undecided))},"
                    " where automatic tags are not confirmed"
                )
        for batch in batched(photo_ids):
            if complete:
                StoredSuggestion.objects.filter(photo_id__in=batch).delete()
            else:
                edit.update(Photo.objects.filter(pk__in=batch), judged_tags_id=None)
    return edit.action


def trash(actor: Actor, photo_ids: Sequence[int], trashed: bool = True) -> Action | None:
    """Takes photos out of the collection, or puts them back. Their tags are kept, and files untouched."""
    with editing(actor) as edit:
        for batch in batched(checked_photo_ids(edit, photo_ids)):
            photos = Photo.objects.filter(pk__in=batch)
            edit.keep(Photo, photos.exclude(trashed_at__isnull=trashed).values("id"), "trashed_at")
            trashed_at = timezone.now() if trashed else None
            edit.update(photos.filter(trashed_at__isnull=trashed), trashed_at=trashed_at)
            StoredSuggestion.objects.filter(photo_id__in=batch).delete()
        edit.summary = f"Moved {name_photos(photo_ids)} {'to' if trashed else 'out of'} the trash"
    return edit.action


def _confirm(edit: Edit, photo_ids: Sequence[int], tag_ids: Sequence[int]) -> list[Tag]:
    """Makes these tags the actor's own where the machine gave them. Returns those that it had given."""
    _check_size(photo_ids, tag_ids)
    automatic = Tagging.objects.filter(photo_id__in=sql.among(photo_ids), tag_id__in=tag_ids, how=How.MACHINE)
    pairs = list(automatic.order_by("id").values_list("photo_id", "tag_id"))
    taggings.add(edit, pairs, How.ACCEPTED)
    return _tags(edit, [tag_id for _, tag_id in pairs])


def _with_unconfirmed_own_tags(edit: Edit, photo_ids: Sequence[int]) -> set[int]:
    """The photos on which judging the own tags would make a no of an automatic tag."""
    edit.vocabulary_revision()  # counts the tags that were just confirmed
    is_own = Q(tag__photo_count__gt=0) | Q(tag__listed=True)
    automatic = Tagging.objects.filter(is_own, photo_id__in=sql.among(photo_ids), how=How.MACHINE)
    return set(automatic.values_list("photo_id", flat=True))


def _check_size(photo_ids: Sequence[int], tags: Sequence[object]) -> None:
    if len(tags) > MAX_TAGS_AT_ONCE:
        raise Refused(f"Give at most {MAX_TAGS_AT_ONCE} tags at once.")
    if len(photo_ids) * len(tags) > MAX_TAGGINGS_AT_ONCE:
        raise Refused(f"Photos times tags can be at most {MAX_TAGGINGS_AT_ONCE:,} at once.")


def checked_photo_ids(edit: Edit, photo_ids: Sequence[int]) -> Sequence[int]:
    """Returns the ids, or raises `NotFound` if one is not of the edit's collection."""
    for batch in batched(set(photo_ids)):
        these = f"collection_id = {edit.collection.pk:d} AND id IN ({sql.join_ids(batch)})"
        if sql.run(f"SELECT count(*) FROM annotation_photo WHERE {these}") != [(len(batch),)]:
            raise NotFound("There is no such photo.")
    return photo_ids


def _tags(edit: Edit, tag_ids: Sequence[int]) -> list[Tag]:
    tags = edit.collection.tags.in_bulk(tag_ids)
    if len(tags) != len(set(tag_ids)):
        raise NotFound("There is no such tag. It may just have been merged or deleted.")
    return [tags[tag_id] for tag_id in dict.fromkeys(tag_ids)]


def _allowed_tags(edit: Edit, tag_ids: Sequence[int]) -> list[Tag]:
    tags = _tags(edit, tag_ids)
    for tag in tags:
        tag_names.check_in_vocabulary(edit.collection, tag, tag.name)
    return tags


def _pairs(edit: Edit, photo_ids: Sequence[int], tags: Sequence[Tag]) -> Iterable[taggings.Pair]:
    return product(checked_photo_ids(edit, photo_ids), [tag.pk for tag in tags])


def _names(tags: Sequence[Tag]) -> str:
    return ", ".join(f"“{tag.name}”" for tag in tags) if len(tags) <= 5 else f"{len(tags)} tags"


def name_photos(photo_ids: Sequence[int]) -> str:
    """What the history calls these photos: one by its name, and several by their number."""
    if len(photo_ids) == 1:
        [(name,)] = sql.run("SELECT name FROM annotation_photo WHERE id = %s", [int(photo_ids[0])])
        return name
    return f"{len(photo_ids):,} photos"
