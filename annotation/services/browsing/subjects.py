"""What a library holds: its commonest things, places and people, by tags and suggestions alike."""

from dataclasses import dataclass

from django.db.models import OuterRef, Subquery

from annotation.formats.metadata.faces import Box
from annotation.models import Photo, ReviewQueue, StoredSuggestion, Tag, Tagging
from annotation.services.browsing import place_lists
from annotation.services.core.access import Actor
from annotation.services.suggestions import scoring_basis
from annotation.services.tags import people

SHOWN = 48
_COVERS_TO_CHOOSE_FROM = 3


@dataclass(frozen=True)
class Subject:
    tag: Tag
    tagged: int
    suggested: int
    cover: Photo
    face: Box | None = None  # on the cover


@dataclass(frozen=True)
class Holdings:
    people: list[Subject]
    places: list[Subject]
    things: list[Subject]


def holdings(actor: Actor) -> Holdings:
    named = [Subject(tag, tag.photo_count, 0, photo, box) for tag, photo, box in people.named_people(actor)]
    where = [
        Subject(place.tag, 0, place.photo_count, place.photo)
        if place.is_suggested
        else Subject(place.tag, place.photo_count, 0, place.photo)
        for place in place_lists.listed(actor, SHOWN // 2)
    ]
    return Holdings(named, where, _things(actor, {subject.tag.pk for subject in (*named, *where)}))


def _things(actor: Actor, apart_from: set[int]) -> list[Subject]:
    """Return the tags that are given or suggested most, without those whose ids are in `apart_from`."""
    queues = ReviewQueue.objects.filter(collection=actor.collection, waiting__gt=0, tag__never_suggest=False)
    most_suggested = queues.order_by("-waiting", "tag").values_list("tag", flat=True)
    most_given = actor.collection.tags.filter(photo_count__gt=0).order_by("-photo_count", "key")
    enough = SHOWN + len(apart_from)
    tag_ids = {*most_suggested[:enough], *most_given.values_list("id", flat=True)[:enough]}
    return _subjects(actor, tag_ids.difference(apart_from))


def is_updating(actor: Actor) -> bool:
    """Whether photos have changed since their suggestions were stored."""
    changed = actor.collection.photos.visible().filter(revision__gt=actor.collection.scored_revision)
    return scoring_basis.is_passing(actor.collection) or changed.exists()


def _subjects(actor: Actor, tag_ids: set[int]) -> list[Subject]:
    queues = ReviewQueue.objects.filter(tag__in=tag_ids, tag__never_suggest=False)
    waiting = dict(queues.values_list("tag", "waiting"))
    usable = {"tag": OuterRef("pk"), "photo__trashed_at": None, "photo__thumbnail__gt": ""}
    likeliest = StoredSuggestion.objects.filter(**usable).order_by("-confidence").values("photo")
    choices = {f"likely{at}": Subquery(likeliest[at : at + 1]) for at in range(_COVERS_TO_CHOOSE_FROM)}
    choices["given"] = Subquery(Tagging.objects.filter(**usable).order_by("-photo_id").values("photo")[:1])
    tags = list(actor.collection.tags.filter(pk__in=tag_ids).annotate(**choices))
    tags = sorted(tags, key=lambda tag: (-tag.photo_count - waiting.get(tag.pk, 0), tag.key))[:SHOWN]
    photos = Photo.objects.only("digest", "thumbnail").in_bulk(
        {getattr(tag, name) for tag in tags for name in choices} - {None}
    )

    subjects: list[Subject] = []
    for tag in tags:
        if covers := [photos[pk] for name in choices if (pk := getattr(tag, name)) in photos]:
            taken = [subject.cover for subject in subjects]
            cover = next((photo for photo in covers if photo not in taken), covers[0])
            subjects.append(Subject(tag, tag.photo_count, waiting.get(tag.pk, 0), cover))
    return subjects
