"""Tags that the machine applies by itself, at a precision that the owner chose. Nothing learns from them."""

from dataclasses import dataclass

import numpy as np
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
_SUGGESTION = np.dtype([("photo_id", np.int64), ("tag_id", np.int64), ("confidence", float)])


@dataclass(frozen=True)
class Preview:
    precision: float
    threshold: float | None  # None: the held-out photos cannot vouch for this precision
    tag_count: int
    photo_count: int


def previews(actor: Actor) -> list[Preview]:
    collection = actor.collection
    fit = fitted_models.current(collection, collection.method)
    # By photo, which is the order of the rows on disk.
    stored = StoredSuggestion.objects.filter(photo__collection=collection)
    thresholds = {precision: threshold(fit, precision) for precision in PRECISIONS}
    lowest = min((value for value in thresholds.values() if value is not None), default=None)
    assured = _assured(fit, lowest, stored)

    def preview(precision: float, least: float | None) -> Preview:
        photo_ids = assured["photo_id"][assured["confidence"] >= (np.inf if least is None else least)]
        return Preview(precision, least, len(photo_ids), len(np.unique(photo_ids)))

    return [preview(*choice) for choice in thresholds.items()]


def choose(actor: Actor, precision: float | None) -> Action | None:
    if precision is not None and not 0.5 <= precision < 1:
        raise Refused("The precision must be at least 0.5 and below 1.")
    action = collections.configure(actor, automatic_precision=precision)
    follow_ups.RESCORE.request(actor.collection)
    return action


def apply(edit: Edit, fit: Fit, stored: QuerySet[StoredSuggestion]) -> None:
    if precision := edit.collection.automatic_precision:
        assured = _assured(fit, threshold(fit, precision), stored)[["photo_id", "tag_id"]].tolist()
        how = Tagging.How.MACHINE.value
        edit.insert(Tagging, [{"photo_id": photo, "tag_id": tag, "how": how} for photo, tag in assured])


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


def _assured(fit: Fit, lowest: float | None, stored: QuerySet[StoredSuggestion]) -> np.ndarray:
    """The suggestions from that confidence up, for the tags that were measured."""
    if lowest is None:
        return np.zeros(0, _SUGGESTION)
    sure = stored.filter(confidence__gte=lowest, photo__trashed_at=None).values_list(*_SUGGESTION.names or ())
    rows = np.fromiter(sure.iterator(), _SUGGESTION)
    return rows[np.isin(rows["tag_id"], fit.assurance["tag_ids"])]
