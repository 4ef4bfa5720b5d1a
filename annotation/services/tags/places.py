"""Suggested places: which wait for a decision, accepting them and rejecting them.

A place is only for those who may see originals until someone accepts it. It gets its tag only then.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

from django.db.models import BooleanField, Count, Exists, Func, OuterRef, Q, QuerySet

from annotation.formats.keywords import Keyword, path_key
from annotation.gazetteer import database
from annotation.models import Action, Collection, Photo, Role, Tag, Tagging
from annotation.models.places import FIRST_PLACE_ID, Location, Place, PlaceRejection
from annotation.services.core import sql, taggings
from annotation.services.core.access import Actor
from annotation.services.core.edits import Edit, editing
from annotation.services.core.errors import NotFound, Refused
from annotation.services.core.sql import batched
from annotation.services.tags import place_paths, tag_names

GRID = 60


def undecided(collection: Collection) -> QuerySet[Location]:
    """Return the locations whose place is suggested."""
    return _readable(unanswered(collection)).exclude(_is_lacking(collection))


def left_out(actor: Actor, photo_ids: Sequence[int] | None = None) -> str:
    """Return a message on the photos, or on all, whose place the closed vocabulary lacks. Empty if none."""
    collection = actor.collection
    if not (collection.closed_vocabulary and actor.sees_originals):
        return ""
    lacking = _readable(unanswered(collection)).filter(_is_lacking(collection))
    lacking = lacking.exclude(place__tag__never_suggest=True)
    if photo_ids is not None:
        lacking = lacking.filter(photo_id__in=sql.among(photo_ids))
    levels = ("place__sublocation", "place__city", "place__state", "place__country")
    rows = list(lacking.values_list(*levels).annotate(size=Count("pk")).order_by("-size", *levels))
    if not rows:
        return ""
    names = list(dict.fromkeys(next(filter(None, row[:-1]), "") for row in rows))
    photos = _count(sum(row[-1] for row in rows), "photo")
    return (
        f"No place is suggested for {photos}, as the closed vocabulary "
        f"lacks {', '.join(names[:5])}{' and others' if names[5:] else ''}. "
        "An owner can add the places, or open a branch for them."
    )


def unanswered(collection: Collection) -> QuerySet[Location]:
    """Return the locations whose place nobody has given or rejected. A tag below the place's counts too."""
    is_unanswered = _IsUnanswered("photo", "place", "place__tag")
    return collection.locations.filter(is_unanswered, place__isnull=False, photo__trashed_at=None)


class _IsUnanswered(Func):
    """The condition for a photo, a place and its tag. The ORM takes longer to write it than to run it."""

    output_field = BooleanField()
    # CASE keeps the order, in which the quickest test settles most photos.
    _SQL = """
        NOT EXISTS (SELECT 1 FROM annotation_placerejection WHERE photo_id = {photo} AND place_id = {place})
        AND CASE
            WHEN {tag} IS NULL THEN true
            WHEN (SELECT 1 FROM annotation_tagging
                  WHERE photo_id = {photo} AND tag_id = {tag} AND how <> %s LIMIT 1) = 1 THEN false
            WHEN (SELECT 1 FROM annotation_rejection
                  WHERE photo_id = {photo} AND tag_id = {tag}) = 1 THEN false
            ELSE NOT EXISTS (
                SELECT 1 FROM annotation_tagging given
                JOIN annotation_tag below ON below.id = given.tag_id
                JOIN annotation_tag above ON above.id = below.parent_id
                WHERE given.photo_id = {photo} AND given.how <> %s AND {tag} IN (above.id, above.parent_id))
        END"""

    def as_sql(self, compiler: Any, *_: Any, **__: Any) -> tuple[str, list[Any]]:
        photo, place, tag = (compiler.compile(column)[0] for column in self.get_source_expressions())
        return f"({self._SQL.format(photo=photo, place=place, tag=tag)})", 2 * [Tagging.How.MACHINE.value]


def _is_lacking(collection: Collection) -> Q:
    """The condition for a location whose place the vocabulary does not allow."""
    return Q(place__path=[], place__matched_at=collection.vocabulary_revision)


def _readable(locations: QuerySet[Location]) -> QuerySet[Location]:
    return locations.exclude(photo__status=Photo.Status.FAILED)


def suggested_for(actor: Actor, photo_ids: Iterable[int]) -> dict[int, Location]:
    """Return, by photo id, the undecided locations of these photos. Each has its `place`."""
    if not actor.sees_originals:
        return {}
    collection, found = actor.collection, {}
    for batch in batched(photo_ids):
        place_ids = sql.run(
            f"SELECT DISTINCT place_id FROM annotation_location WHERE photo_id IN ({sql.join_ids(batch)})"
            " AND collection_id = %s AND place_id IS NOT NULL",
            [collection.pk],
        )
        if not place_ids:
            continue
        places = Place.objects.in_bulk([pk for (pk,) in place_ids])
        place_paths.match(collection, places.values())
        these = undecided(collection).filter(place_id__in=sql.among(places), photo_id__in=sql.among(batch))
        for location in these.defer("sources"):
            location.place = places[location.place_id]
            found[location.pk] = location
    return found


def find(actor: Actor, stand_in_id: int) -> Place:
    """Return the place that was offered under this id."""
    place = actor.collection.places.filter(pk=stand_in_id - FIRST_PLACE_ID).first()
    if place and actor.sees_originals:
        place_paths.match(actor.collection, [place])
        if place.path:
            return place
    raise NotFound("There is no such tag.")


def as_path(actor: Actor, reference: tag_names.Reference) -> tag_names.Reference:
    """Return the path of the place that the reference stands for, or else the reference."""
    is_place = isinstance(reference, int) and reference >= FIRST_PLACE_ID
    return tuple(find(actor, cast(int, reference)).path) if is_place else reference


def ids_to_reject(actor: Actor, references: Sequence[tag_names.Reference]) -> list[int]:
    """Return the id of each tag or, for a suggested place, the id that it is offered by."""
    return [_id_to_reject(actor, reference) for reference in references]


def _id_to_reject(actor: Actor, reference: tag_names.Reference) -> int:
    if isinstance(reference, int):
        return reference if reference >= FIRST_PLACE_ID else actor.tag(reference).pk
    keyword = tag_names.keyword_for(actor, reference)
    if actor.sees_originals and not tag_names.find_keyword(actor.collection, keyword):
        for place_id, path in actor.collection.places.values_list("id", "path"):
            if path_key(path if keyword.placed else path[-1:]) == path_key(keyword.path):
                return FIRST_PLACE_ID + place_id
    return tag_names.tag_for(actor, reference).pk


def candidates(actor: Actor, stand_in_id: int, count: int = GRID) -> list[Location]:
    """Return some of the photos that wait for a decision on the place, by date, each as its location."""
    actor.require(Role.TAGGER)
    place = find(actor, stand_in_id)
    waiting = undecided(actor.collection).filter(place__path=place.path).select_related("photo")
    return list(waiting.order_by("photo__dated_at", "pk")[:count])


def location_of(actor: Actor, photo: Photo) -> Location | None:
    """Return where the photo was taken, if that is known and the actor may see it."""
    return Location.objects.filter(photo=photo).first() if actor.sees_originals else None


def position(actor: Actor, photo: Photo) -> tuple[float, float] | None:
    actor.require_originals()
    location = location_of(actor, photo)
    return location.position if location else None


def count_waiting(actor: Actor) -> int:
    """Return how many photos have a suggested place, as far as the actor may know."""
    return undecided(actor.collection).count() if actor.sees_originals else 0


def accept_all(actor: Actor, photo_ids: Sequence[int] | None = None) -> Action | None:
    """Give each of the photos, or else every photo, the place that is suggested for it."""
    actor.require(Role.TAGGER)
    actor.require_originals()
    collection = actor.collection
    if photo_ids is None:
        photo_ids = list(collection.locations.exclude(place=None).values_list("pk", flat=True))
    # It matches the places, which is too slow to do under the lock.
    if not suggested_for(actor, photo_ids) and (reason := left_out(actor, photo_ids)):
        raise Refused(reason)
    with editing(actor) as edit:
        by_place = defaultdict(list)
        for photo_id, location in suggested_for(actor, photo_ids).items():
            by_place[location.place].append(photo_id)
        # The largest comes first, and so gives its spelling to the levels that it shares with others.
        places = sorted(filter(None, by_place), key=lambda place: -len(by_place[place]))
        tags = make_tags(edit, places)
        pairs = [(photo_id, tag.pk) for place, tag in tags.items() for photo_id in by_place[place]]
        taggings.add(edit, pairs, Tagging.How.ACCEPTED, whole_photo=False)
        edit.summary = (
            f"Accepted {_count(len(set(tags.values())), 'place')} for {_count(len(pairs), 'photo')}"
        )
        if left_out(actor, photo_ids):  # Every member reads the history, so it names no place.
            edit.summary += ". The closed vocabulary lacks the places of others"
    return edit.action


def review(
    actor: Actor, stand_in_id: int, right_ids: Sequence[int], wrong_ids: Sequence[int]
) -> Action | None:
    """Judge one place on several photos. Those for which it is no longer suggested are passed over."""
    with editing(actor) as edit:
        place = find(actor, stand_in_id)
        waiting = suggested_for(actor, right_ids).items()
        right = [pk for pk, location in waiting if location.place and location.place.path == place.path]
        reject(edit, wrong_ids, [stand_in_id])
        edit.summary = f"Rejected the suggested place for {_count(len(wrong_ids), 'photo')}"
        if right:
            [tag_id] = with_real_ids(edit, [stand_in_id])
            taggings.add(edit, [(pk, tag_id) for pk in right], Tagging.How.ACCEPTED, whole_photo=False)
            edit.summary = f"Reviewed “{place.path[-1]}”: {len(right)} right, {len(wrong_ids)} wrong"
    return edit.action


def with_real_ids(edit: Edit, tag_ids: Sequence[int]) -> list[int]:
    """Return the ids with that of a tag, which is made if need be, for each that stands for a place."""
    places = {pk: find(edit.actor, pk) for pk in tag_ids if pk >= FIRST_PLACE_ID}
    tags = make_tags(edit, list(places.values()))
    return [tags[places[pk]].pk if pk in places else pk for pk in tag_ids]


def make_tags(edit: Edit, places: Sequence[Place]) -> dict[Place, Tag]:
    """Return each place's tag, and make those that are missing. The places must be matched."""
    if not places:
        return {}
    tags: dict[Place, Tag] = {}
    resolver = tag_names.TagResolver(edit, moves_starter_words=False)
    with database.opened() as gazetteer:
        finder = place_paths.PathFinder(edit.collection, gazetteer)
        for place in places:
            if tags and not place.tag_id:  # The tags before it may have made its country.
                finder.match(place)
            tags[place] = place.tag or resolver.imported(Keyword(tuple(place.path), placed=True))
            # Other places that have this path are the same one, as another file spells it.
            same = edit.collection.places.filter(Q(pk=place.pk) | Q(path=tags[place].path, tag=None))
            same.update(tag=tags[place], path=tags[place].path)
    return tags


def reject(
    edit: Edit, photo_ids: Sequence[int], stand_in_ids: Sequence[int], *, keep_given: bool = True
) -> None:
    """Reject the places for those of the photos that were taken there. That makes no tag, and names none."""
    for place in (find(edit.actor, pk) for pk in stand_in_ids):
        for batch in batched(photo_ids):
            there = edit.collection.locations.filter(photo_id__in=sql.among(batch), place__path=place.path)
            before = PlaceRejection.objects.filter(photo=OuterRef("photo"), place=OuterRef("place"))
            edit.insert(
                PlaceRejection,
                [dict(row) for row in there.exclude(Exists(before)).values("photo_id", "place_id")],
            )
            given = Tagging.objects.filter(photo__in=there.values("photo"), tag=place.tag_id or 0)
            edit.delete(given.filter(how=Tagging.How.MACHINE) if keep_given else given)


def forget_unused(collection: Collection) -> None:
    """Delete the places at which no photo was taken any longer."""
    collection.places.filter(locations=None, rejections=None).delete()


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
