"""Tags that the machine applies by itself, at a precision that the owner chose. Nothing learns from them."""

from dataclasses import dataclass

from django.db.models import QuerySet

from annotation.engine.assurance import Assurance
from annotation.models import Action, Collection, Role, StoredSuggestion, Tagging
from annotation.services.access import Actor
from annotation.services.edits import Edit, editing
from annotation.services.errors import Refused
from annotation.services.learning import fitted_models
from annotation.services.learning.fitted_models import Fit
from annotation.services.people import collections
from annotation.services.work import follow_ups

PRECISIONS = (0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Preview:
    precision: float
    threshold: float | None  # None: the held-out photos cannot vouch for this precision
    tag_count: int
    photo_count: int


def previews(actor: Actor) -> list[Preview]:
    collection = actor.collection
    fit = fitted_models.current(collection, collection.method)
    stored = StoredSuggestion.objects.filter(tag__collection=collection)
    result = []
    for precision in PRECISIONS:
        pairs = _assured(fit, precision, stored)
        result.append(
            Preview(
                precision, threshold(fit, precision), len(pairs), len({photo_id for photo_id, _ in pairs})
            )
        )
    return result


def choose(actor: Actor, precision: float | None) -> Action | None:
    if precision is not None and not 0.5 <= precision < 1:
        raise Refused("The precision must be at least 0.5 and below 1.")
    action = collections.configure(actor, automatic_precision=precision)
    follow_ups.RESCORE.request(actor.collection)
    return action


def apply(edit: Edit, fit: Fit, stored: QuerySet[StoredSuggestion]) -> None:
    if precision := edit.collection.automatic_precision:
        assured = _assured(fit, precision, stored)
        how = Tagging.How.MACHINE
        edit.create([Tagging(photo_id=photo_id, tag_id=tag_id, how=how) for photo_id, tag_id in assured])


def machine_taggings(collection: Collection) -> QuerySet[Tagging]:
    return Tagging.objects.filter(tag__collection=collection, how=Tagging.How.MACHINE)


def withdraw_all(actor: Actor) -> Action | None:
    """Also turns automatic tagging off, or the tags would come straight back."""
    with editing(actor, Role.OWNER) as edit:
        count = edit.delete(machine_taggings(edit.collection))
        if edit.collection.automatic_precision:
            edit.update(Collection.objects.filter(pk=edit.collection.pk), automatic_precision=None)
        edit.summary = f"Withdrew {count:,} automatic tags"
    return edit.action


def threshold(fit: Fit, precision: float) -> float | None:
    return Assurance(**fit.assurance).threshold_for(precision) if fit.assurance else None


def _assured(fit: Fit, precision: float, stored: QuerySet[StoredSuggestion]) -> list[tuple[int, int]]:
    if (lowest := threshold(fit, precision)) is None:
        return []
    measured = set(fit.assurance["tag_ids"].tolist())
    sure = stored.filter(confidence__gte=lowest, photo__trashed_at=None).values_list("photo_id", "tag_id")
    return [row for row in sure if row[1] in measured]
