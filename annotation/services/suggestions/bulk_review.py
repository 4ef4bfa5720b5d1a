"""Reviewing many photos at once: the tags that they have in common, and what is suggested for them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from annotation.models import Photo, StoredSuggestion, Tag
from annotation.models.photos import PhotoQuerySet
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.core.errors import Unavailable
from annotation.services.suggestions import place_suggestions, scoring_basis
from annotation.services.suggestions.suggester import Suggestion, load_suggester
from annotation.services.tags import places

MAX_SCORED = 400
SHOWN = 16


@dataclass(frozen=True)
class SharedSuggestion:
    tag: Tag
    photo_ids: list[int]  # those for which it is selected


def suggestions(actor: Actor, photo_ids: Sequence[int]) -> list[SharedSuggestion]:
    """Suggest tags for the first `MAX_SCORED` photos, the most widely suggested first."""
    own = actor.collection.photos.filter(pk__in=sql.among(photo_ids[:MAX_SCORED]))
    tags_by_photo = _stored(actor, own)
    if others := [pk for pk in own.values_list("id", flat=True) if pk not in tags_by_photo]:
        tags_by_photo |= {pk: [one.tag for one in selected] for pk, selected in _suggest(actor, others)}
    by_tag, by_path = defaultdict(list), dict[tuple[str, ...], Tag]()
    for photo_id in sorted(tags_by_photo):
        for tag in tags_by_photo[photo_id]:
            # Files may spell one place in several ways.
            by_tag[by_path.setdefault(tuple(tag.path), tag)].append(photo_id)
    shared = [SharedSuggestion(tag, ids) for tag, ids in by_tag.items()]
    return sorted(shared, key=lambda one: -len(one.photo_ids))[:SHOWN]


def found_in(actor: Actor, photos: Sequence[Photo], *, score_now: bool) -> dict[int, list[tuple[int, str]]]:
    """Return the ids and names of the tags that are suggested for each photo of a page, likeliest first.

    They are the stored ones. A photo that has not been scored yet is left out, or with `score_now` is scored.
    """
    collection, stored = actor.collection, defaultdict(list)
    place_of = {}
    for photo_id, location in places.suggested_for(actor, [photo.pk for photo in photos]).items():
        if location.place:
            place_of[photo_id] = (location.place.tag_id or 0, location.place.path[-1])
    rows = StoredSuggestion.objects.filter(photo_id__in=sql.among(photo.pk for photo in photos))
    rows = rows.filter(tag__never_suggest=False).order_by("-confidence")
    for photo_id, tag_id, name in rows.values_list("photo", "tag", "tag__name"):
        stored[photo_id].append((tag_id, name))
    found, unscored = {}, []
    for photo in photos:
        is_closed = photo.trashed_at or photo.judged_tags_id or photo.status == Photo.Status.FAILED
        is_ready = photo.status == Photo.Status.READY
        is_scored = is_ready and scoring_basis.is_scored(collection, photo.pk, photo.revision)
        if is_closed or is_scored or photo.pk in stored:
            # The place is last: a whole shoot shares it, and a tile has room for few words.
            place = [place_of[photo.pk]] if photo.pk in place_of else []
            found[photo.pk] = list(dict.fromkeys(stored[photo.pk] + place))
        elif is_ready:
            unscored.append(photo.pk)
    if score_now and unscored:
        found |= {photo_id: [] for photo_id in unscored}
        with suppress(Unavailable):  # A method that waits for a worker shows its suggestions once stored.
            for photo_id, selected in _suggest(actor, unscored):
                likeliest = sorted(selected, key=lambda suggestion: -suggestion.confidence)
                found[photo_id] = [(suggestion.tag.pk, suggestion.tag.name) for suggestion in likeliest]
    return found


def _stored(actor: Actor, photos: PhotoQuerySet) -> dict[int, list[Tag]]:
    """Return the selected tags, with the place first, of those photos whose stored ones are current."""
    collection = actor.collection
    if not scoring_basis.is_current(collection):
        return {}
    # A complete photo has none stored.
    revisions = (
        photos.visible().filter(status=Photo.Status.READY, judged_tags=None).values_list("id", "revision")
    )
    found: dict[int, list[Tag]] = {
        pk: [] for pk, revision in revisions if scoring_basis.is_scored(collection, pk, revision)
    }
    stored = StoredSuggestion.objects.filter(photo_id__in=sql.among(found))
    pairs = list(stored.order_by("-confidence", "tag").values_list("photo", "tag"))
    tags = collection.tags.filter(pk__in=sql.among({tag_id for _, tag_id in pairs})).in_bulk()
    for photo_id, tag_id in pairs:
        if tag_id in tags:
            found[photo_id].append(tags[tag_id])
    for photo_id, location in places.suggested_for(actor, list(found)).items():
        if place := location.place:
            found[photo_id] = [place.as_tag(), *(tag for tag in found[photo_id] if tag.pk != place.tag_id)]
    return found


def _suggest(actor: Actor, photo_ids: Sequence[int]) -> Iterator[tuple[int, list[Suggestion]]]:
    suggester = load_suggester(actor)
    photos = suggester.load_photos(photo_ids)
    return zip(photos.ids.tolist(), place_suggestions.suggest(suggester, photos), strict=True)
