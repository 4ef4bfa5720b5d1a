"""Who did what, and undoing it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Action, Collection, Photo, Role, Tag
from annotation.services.core import journal, reversal
from annotation.services.core.access import Actor
from annotation.services.core.edits import Edit, editing
from annotation.services.core.errors import NotFound, Refused
from annotation.services.core.later_actions import LaterActions, blocked_by, undone_since
from annotation.services.core.sql import batched


def actions(actor: Actor) -> QuerySet[Action]:
    return actor.collection.actions.select_related("user", "undone_by").defer("journal").order_by("-id")


def undo(actor: Actor, action_id: int | None = None) -> Action:
    """Undoes that action, or the actor's latest. Only an owner may undo another person's."""
    try:
        with editing(actor) as edit:
            action = _to_undo(actor, action_id)
            actor.require(Role(action.role))
            _revert(edit, action)
            if actor.user:
                edit.require_an_owner()
            action.undone_at, action.undone_by = timezone.now(), actor.user
            action.save(update_fields=["undone_at", "undone_by"])
    except IntegrityError as error:
        raise Refused("What this would bring back has since been made again, or is gone for good.") from error
    return action


def ensure_undone(actor: Actor, action: Action) -> Action:
    """Undo the action unless it is undone already, so that a request can safely be repeated."""
    actor.require(Role.TAGGER)
    return action if action.undone_at else undo(actor, action.pk)


def forget_photos(collection: Collection, photos: Sequence[Photo]) -> None:
    """Takes photos that are deleted for good out of the history. Call it within an edit.

    An action on these photos alone is deleted, unless it deleted a tag. The others can still be undone.
    """
    photo_ids = {photo.pk for photo in photos}
    names = {photo.name for photo in photos}
    for action_id, summary, stored in _journals(collection):
        action = collection.actions.filter(pk=action_id)
        concerned = {pk for entry in journal.read(stored) for pk in entry.ids_of(Photo)}
        # An action whose journal holds no photo may still name one in its summary.
        only_theirs = concerned <= photo_ids and (concerned or _ends_with_one(summary, names))
        if only_theirs and not any(map(_deletes_tags, journal.read(stored))):
            action.delete()
        elif concerned & photo_ids:
            rest = journal.Journal(_without(entry, photo_ids) for entry in journal.read(stored))
            action.update(journal=rest.stored())


def _journals(collection: Collection) -> Iterator[tuple[int, str, journal.Stored]]:
    """Yield each action's id, summary and journal. The caller may change the actions meanwhile."""
    for batch in batched(list(collection.actions.values_list("id", flat=True)), 50):
        yield from list(Action.objects.filter(pk__in=batch).values_list("id", "summary", "journal"))


def _ends_with_one(summary: str, names: set[str]) -> bool:
    return any(summary[space.end() :] in names for space in re.finditer(" ", summary))


def _deletes_tags(entry: journal.Entry) -> bool:
    return entry.model is Tag and entry.change is journal.Change.DELETE


def _without(entry: journal.Entry, photo_ids: set[int]) -> journal.Entry:
    column = "id" if entry.model is Photo else "photo_id"
    return replace(entry, rows=[row for row in entry.rows if row.get(column) not in photo_ids])


def _revert(edit: Edit, action: Action) -> None:
    later, collection = LaterActions(action), edit.collection
    listed = collection.tags.filter(listed=True)
    had_words = collection.closed_vocabulary and listed.exists()
    try:
        reversal.revert(edit, later.changes_to_revert(action.journal))
    except reversal.PlaceTaken as taken:
        if cause := later.last_to_place(taken.tag_ids):
            raise blocked_by(cause) from taken
        if cause := undone_since(action, taken.tag_ids):
            raise Refused(f"A later undo stands in the way, that of: {cause.summary}. {taken}") from taken
        raise Refused(f"A later scan, upload or import stands in the way. {taken}") from taken
    if had_words and collection.closed_vocabulary and not listed.exists():
        closing = later.last_to_set("closed_vocabulary")
        if closing:
            raise blocked_by(closing)


def _to_undo(actor: Actor, action_id: int | None) -> Action:
    if action_id is None:
        # Joining and leaving take only a viewer's role. One key too many must not undo those.
        own = actor.collection.actions.filter(user=actor.user, undone_at=None, role__gt=Role.VIEWER)
        latest = own.order_by("-id").first()
        if latest:
            return latest
        raise Refused("You have nothing to undo.")
    action = actor.collection.actions.filter(pk=action_id).first()
    if action is None:
        raise NotFound("There is no such action.")
    if action.undone_at:
        raise Refused("That has already been undone.")
    if action.user != actor.user:
        actor.require(Role.OWNER)
    return action
