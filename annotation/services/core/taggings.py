"""Giving, rejecting and removing tags, on one photo or on thousands."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from django.db.models import BooleanField, Exists, Model, OuterRef, QuerySet
from django.db.models.expressions import RawSQL

from annotation.models import Offer, Rejection, Tagging
from annotation.services.core import sql
from annotation.services.core.edits import Edit
from annotation.services.core.sql import batched

How = Tagging.How
Pair = tuple[int, int]  # photo id, tag id
Row = TypeVar("Row", bound=Model)

_BY_HAND = (How.TYPED, How.ACCEPTED)


def add(edit: Edit, pairs: Iterable[Pair], how: How, *, whole_photo: bool = True) -> int:
    """Gives the tags in the actor's name. Returns how many of them the actor had not given before."""
    user_id = _user_id(edit)
    same_ways = _BY_HAND if how in _BY_HAND else (how,)
    added = 0
    shared = {"user_id": user_id, "how": str(how), "whole_photo": whole_photo}
    for batch in batched(pairs):
        found, rejected, offered = _rows_about(batch)
        given_before = [row for row in found if row["user_id"] == user_id and row["how"] in same_ways]
        edit.keep(Tagging, given_before)
        new = _rows(batch, given_before, shared)
        if any(row["how"] == How.MACHINE for row in found):
            edit.delete(matching(Tagging, batch).filter(how=How.MACHINE))
        if rejected:
            edit.delete(matching(Rejection, rejected))
        edit.insert(Tagging, new)
        if offered and how in _BY_HAND:
            _record_outcome(edit, offered, Offer.Outcome.ACCEPTED)
        added += len(new)
    return added


def reject(edit: Edit, pairs: Iterable[Pair]) -> int:
    """Takes the tags off, whoever gave them, and keeps them from being suggested for those photos."""
    rejected = 0
    for batch in batched(pairs):
        rejected_before = list(matching(Rejection, batch).values("photo_id", "tag_id"))
        edit.keep(Rejection, rejected_before)
        new = _rows(batch, rejected_before, {"user_id": _user_id(edit)})
        edit.delete(matching(Tagging, batch))
        edit.insert(Rejection, new)
        _record_outcome(edit, batch, Offer.Outcome.REJECTED)
        rejected += len(new)
    return rejected


def decline(edit: Edit, pairs: Iterable[Pair]) -> None:
    """Rejects suggestions. Someone may have given the tag while one was on screen, and that stays."""
    for batch in batched(pairs):
        given = set(matching(Tagging, batch).exclude(how=How.MACHINE).values_list("photo_id", "tag_id"))
        reject(edit, (pair for pair in batch if pair not in given))


def keep(edit: Edit, pairs: Iterable[Pair]) -> None:
    """Notes that the edit would have given these tags, had not somebody given them already."""
    for batch in batched(pairs):
        given = matching(Tagging, batch).exclude(how=How.MACHINE)
        edit.keep(Tagging, given.values("photo_id", "tag_id", "user_id", "how"))


def withdraw(edit: Edit, pairs: Iterable[Pair], how: How) -> int:
    """Delete only the taggings that were made in that way, and reject nothing."""
    return sum(edit.delete(matching(Tagging, batch).filter(how=how)) for batch in batched(pairs))


def resolve_conflicts(edit: Edit, **where: object) -> None:
    """Delete the rows that contradict others after a merge or an undo.

    A person's tagging outweighs a rejection, and both outweigh an automatic tag.
    """
    same = {"photo": OuterRef("photo"), "tag": OuterRef("tag")}
    given = Exists(Tagging.objects.by_people().filter(**same))
    rejected = Exists(Rejection.objects.filter(**same))
    edit.delete(Rejection.objects.filter(given, **where))
    edit.delete(Tagging.objects.filter(given | rejected, how=How.MACHINE, **where))


def _user_id(edit: Edit) -> int | None:
    return edit.actor.user.pk if edit.actor.user else None


def _rows(pairs: Sequence[Pair], existing: list[Any], shared: dict[str, Any]) -> list[dict[str, Any]]:
    known = {(row["photo_id"], row["tag_id"]) for row in existing}
    new = (pair for pair in dict.fromkeys(pairs) if pair not in known)
    return [{"photo_id": photo_id, "tag_id": tag_id, **shared} for photo_id, tag_id in new]


def _record_outcome(edit: Edit, pairs: Sequence[Pair], outcome: Offer.Outcome) -> None:
    edit.update(matching(Offer, pairs).exclude(outcome=outcome), outcome=outcome)


def _around(pairs: Sequence[Pair]) -> str:
    """An SQL condition for the rows that have one of the pairs' photos and one of their tags."""
    photo_ids, tag_ids = (sql.join_ids({*ids}) for ids in zip(*pairs, strict=True))
    # `+ 0` rules out the tags' index. PostgreSQL takes a new tag to be rare, and would read all its rows
    # again for each batch of a long edit.
    return f"photo_id IN ({photo_ids}) AND tag_id + 0 IN ({tag_ids})"


def _rows_about(pairs: Sequence[Pair]) -> tuple[list[dict[str, Any]], list[Pair], list[Pair]]:
    """The pairs' taggings, and those of the pairs that were rejected, and that were offered. One query."""
    where = f"WHERE {_around(pairs)}"
    rows = sql.run(
        f"SELECT photo_id, tag_id, user_id, how FROM annotation_tagging {where}"
        f" UNION ALL SELECT photo_id, tag_id, NULL, 'rejected' FROM annotation_rejection {where}"
        f" UNION ALL SELECT photo_id, tag_id, NULL, 'offered' FROM annotation_offer {where}"
    )
    wanted, taggings, rejected, offered = set(pairs), [], [], []
    for photo_id, tag_id, user_id, how in rows:
        if (photo_id, tag_id) not in wanted:
            continue
        if how == "rejected":
            rejected.append((photo_id, tag_id))
        elif how == "offered":
            offered.append((photo_id, tag_id))
        else:
            taggings.append({"photo_id": photo_id, "tag_id": tag_id, "user_id": user_id, "how": how})
    return taggings, rejected, offered


def matching(model: type[Row], pairs: Sequence[Pair]) -> QuerySet[Row]:
    """The model's rows for exactly these pairs."""
    rows = model._default_manager.filter(RawSQL(_around(pairs), (), BooleanField()))
    photo_ids, tag_ids = ({*ids} for ids in zip(*pairs, strict=True))
    if len(photo_ids) * len(tag_ids) == len(set(pairs)):
        return rows
    wanted = set(pairs)
    exact = [row[0] for row in rows.values_list("id", "photo_id", "tag_id") if row[1:] in wanted]
    return model._default_manager.filter(pk__in=sql.among(exact))
