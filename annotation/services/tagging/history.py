"""Who did what, and undoing it."""

import json
from collections import defaultdict
from typing import Any

from django.apps import apps
from django.db import IntegrityError
from django.db.models import Model, QuerySet
from django.utils import timezone

from annotation.models import Action, Rejection, Role, Tag, Tagging
from annotation.services import sql
from annotation.services.access import Actor
from annotation.services.batches import batched
from annotation.services.edits import Edit, editing
from annotation.services.errors import NotFound, Refused
from annotation.services.people import members
from annotation.services.tagging import taggings

_IDENTITIES: dict[type[Model], tuple[str, ...]] = {
    Tagging: ("photo_id", "tag_id", "how", "user_id"),
    Rejection: ("photo_id", "tag_id"),
}


def actions(actor: Actor) -> QuerySet[Action]:
    return actor.collection.actions.select_related("user", "undone_by").defer("journal").order_by("-id")


def undo(actor: Actor, action_id: int | None = None) -> Action:
    """Undoes that action, or the actor's latest. Only an owner may undo another person's."""
    try:
        with editing(actor) as edit:
            action = _to_undo(actor, action_id)
            actor.require(Role(action.role))
            restored_to: set[int] = set()
            for entry in reversed(action.journal):
                # Older actions hold their rows as a list.
                rows = json.loads(entry["rows"]) if isinstance(entry["rows"], str) else entry["rows"]
                _REVERSALS[entry["change"]](edit, apps.get_model(entry["model"]), rows)
                if entry["change"] == "delete":
                    restored_to.update(row["photo_id"] for row in rows if "photo_id" in row)
            for batch in batched(restored_to):
                taggings.settle_conflicts(edit, photo_id__in=sql.among(batch))
            if actor.user:
                members.keep_an_owner(actor)
            action.undone_at, action.undone_by = timezone.now(), actor.user
            action.save(update_fields=["undone_at", "undone_by"])
    except IntegrityError as error:
        raise Refused("A later change stands in the way of this one. Undo that first.") from error
    return action


def _to_undo(actor: Actor, action_id: int | None) -> Action:
    if action_id is None:
        if latest := actor.collection.actions.filter(user=actor.user, undone_at=None).order_by("-id").first():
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


def _remove(edit: Edit, model: type[Model], rows: list[dict[str, Any]]) -> None:
    for batch in batched(row["id"] for row in rows):
        made = model._default_manager.filter(pk__in=sql.among(batch))
        if model is Tag:  # One that has found other uses since is kept.
            made = made.filter(listed=False, taggings=None, rejections=None, children=None, evidence=None)
        edit.delete(made)


def _restore(edit: Edit, model: type[Model], rows: list[dict[str, Any]]) -> None:
    identity = _IDENTITIES.get(model)
    for batch in batched(rows):
        if identity:
            same = {name + "__in": sql.among({row[name] for row in batch}) for name in ("photo_id", "tag_id")}
            given_again = set(model._default_manager.filter(**same).values_list(*identity))
            batch = [row for row in batch if tuple(row[name] for name in identity) not in given_again]
        edit.insert(model, batch)
    if model is Tag:  # Its parent may have been renamed since.
        edit.refresh_paths(row["id"] for row in rows)


def _revert(edit: Edit, model: type[Model], rows: list[dict[str, Any]]) -> None:
    ids_by_values = defaultdict(list)
    for row in rows:
        ids_by_values[tuple((name, value) for name, value in row.items() if name != "id")].append(row["id"])
    for values, ids in ids_by_values.items():
        for batch in batched(ids):
            edit.update(model._default_manager.filter(pk__in=sql.among(batch)), **dict(values))


_REVERSALS = {"create": _remove, "delete": _restore, "update": _revert}
