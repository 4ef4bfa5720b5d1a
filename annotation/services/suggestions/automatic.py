"""Tags that the machine applies by itself. Nothing learns from them.

At a precision p, a photo's automatic tags are its stored suggestions that are together right that often.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, QuerySet
from django.utils import timezone

from annotation.engine.score_scale import ScoreScale
from annotation.engine.selector import min_confidence
from annotation.models import Action, Collection, Role, StoredSuggestion, Tagging
from annotation.models.photos import PhotoQuerySet
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.core.edits import Edit, editing
from annotation.services.core.errors import Refused
from annotation.services.index import photo_arrays
from annotation.services.jobs import job_kinds
from annotation.services.suggestions import automatic_places, fitted_models, methods, scoring_basis

DEFAULT_PRECISION = 0.8

_PAIR = ("photo_id", "tag_id")


@dataclass(frozen=True)
class Rule:
    """Turns a precision into a threshold on one method's scores."""

    method: str
    scale: ScoreScale | None  # None: nothing says what the scores mean as probabilities

    @classmethod
    def of(cls, collection: Collection) -> "Rule":
        method = collection.method
        if methods.scorer_for(collection, method).calibrated:
            return cls(method, ScoreScale())
        scale = fitted_models.current(collection, method).score_scale
        return cls(method, scale if scale.slope else None)

    @property
    def obstacle(self) -> str:
        """Why the method can tag nothing, if so."""
        if self.scale:
            return ""
        return (
            "Too few photos are tagged to tell how often this collection's method is right."
            " Tag more photos, or choose the usual method on the Method page."
        )

    def threshold(self, precision: float) -> float:
        """Return the lowest score that reaches the precision, or infinity if none does."""
        least = min_confidence(precision)
        if not self.scale or self.scale.probabilities(np.ones(1))[0] < least:
            return math.inf
        return self.scale.score_for(least)


@dataclass(frozen=True)
class Counts:
    tag_count: int
    photo_count: int


def check_precision(precision: float) -> None:
    if not 0.5 <= precision < 1:
        raise Refused("The precision must be at least 0.5 and below 1, such as 0.8.")


def choose(actor: Actor, precision: float | None) -> Action | None:
    """Sets the precision, which the next rescoring applies. None stops, and keeps the tags that are there."""
    actor.require(Role.OWNER)
    if precision is not None:
        check_precision(precision)
        if obstacle := Rule.of(actor.collection).obstacle:
            raise Refused(obstacle)
    with editing(actor, Role.OWNER) as edit:
        row = Collection.objects.filter(pk=edit.collection.pk)
        if precision is not None:
            edit.update(row, automatic_precision=precision)
            edit.summary = f"Set the automatic precision to {percent(precision)}"
        elif edit.collection.automatic_precision:
            edit.update(row, automatic_precision=None, automatic_stopped_at=timezone.now())
            edit.summary = "Turned automatic tagging off, and kept its tags"
    job_kinds.RESCORE.request(actor.collection)
    return edit.action


def withdraw_all(actor: Actor) -> Action | None:
    """Takes every automatic tag off, and turns automatic tagging off, or they would come straight back."""
    with editing(actor, Role.OWNER) as edit:
        count = edit.delete(machine_taggings(edit.collection))
        if edit.collection.automatic_precision:
            edit.update(Collection.objects.filter(pk=edit.collection.pk), automatic_precision=None)
        edit.summary = f"Withdrew {count:,} automatic tag{'' if count == 1 else 's'}"
    job_kinds.RESCORE.request(actor.collection)  # Earlier versions kept no suggestion beside its tag.
    return edit.action


def machine_taggings(collection: Collection) -> QuerySet[Tagging]:
    return Tagging.objects.filter(photo__collection=collection, how=Tagging.How.MACHINE)


def applied(collection: Collection) -> QuerySet[Tagging]:
    """Return the automatic tags of the photos outside the trash."""
    return machine_taggings(collection).filter(photo__trashed_at=None)


def count(collection: Collection) -> Counts:
    sums = {"tag_count": Count("id"), "photo_count": Count("photo", distinct=True)}
    return Counts(**applied(collection).aggregate(**sums))


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def reconcile(edit: Edit, rule: Rule, photo_ids: Sequence[int]) -> None:
    """Adds and removes automatic tags, so that these photos have those that the setting asks for."""
    wanted, present = _wanted_and_present(edit.collection, rule, photo_id__in=sql.among(photo_ids))
    pairs = dict.fromkeys(wanted.order_by("photo_id", "-confidence").values_list(*_PAIR))
    pairs |= dict.fromkeys(automatic_places.pairs(edit.collection, photo_id__in=sql.among(photo_ids)))
    ids = {(photo_id, tag_id): pk for photo_id, tag_id, pk in present.values_list(*_PAIR, "id")}
    edit.delete(Tagging.objects.filter(pk__in=sql.among(ids[pair] for pair in ids.keys() - pairs.keys())))
    how = Tagging.How.MACHINE.value
    missing = (pair for pair in pairs if pair not in ids)
    rows = [{"photo_id": photo_id, "tag_id": tag_id, "how": how} for photo_id, tag_id in missing]
    edit.insert(Tagging, rows)


def photos_to_reconcile(collection: Collection, rule: Rule, photos: PhotoQuerySet) -> list[int]:
    """Return the ids of those photos whose automatic tags are not what the setting asks for."""
    # A precision goes by suggestions, which only these have.
    scored = photo_arrays.analysed(photos.visible())
    among = scored if collection.automatic_precision else photos
    both = _wanted_and_present(collection, rule, photo__in=among)
    wanted, present = (rows.values_list(*_PAIR) for rows in both)
    wanted = wanted.union(automatic_places.pairs(collection, photo__in=among))
    # Not NOT EXISTS, for which SQLite may read all of a tag's suggestions for each tagging.
    differences = (wanted.difference(present), present.difference(wanted))
    return sorted({photo_id for pairs in differences for photo_id, _ in pairs.iterator()})


def is_applied(collection: Collection) -> bool:
    """Whether the photos have the tags that the setting asks for, but for those changed since the scoring."""
    scored = collection.photos.filter(revision__lte=collection.scored_revision)
    if not collection.scored_with or scoring_basis.is_passing(collection):
        return False
    return not photos_to_reconcile(collection, Rule.of(collection), scored)


def setting_digest(collection: Collection, rule: Rule) -> int:
    """Hash all that decides a photo's automatic tags, besides the photo's own rows."""
    if not (precision := collection.automatic_precision):
        return scoring_basis.digest_of(collection.automatic_stopped_at)
    places = list(collection.places.order_by("id").values_list("id", "tag", "tag__never_suggest", "path"))
    are_allowed = automatic_places.are_allowed(collection)
    return scoring_basis.digest_of([precision, rule.threshold(precision), are_allowed, places])


def _wanted_and_present(
    collection: Collection, rule: Rule, **photos: object
) -> tuple[QuerySet[StoredSuggestion], QuerySet[Tagging]]:
    """Return those photos' suggestions that reach the precision, and their automatic tags."""
    present = Tagging.objects.filter(how=Tagging.How.MACHINE, **photos)
    if precision := collection.automatic_precision:
        return StoredSuggestion.objects.filter(confidence__gte=rule.threshold(precision), **photos), present
    # What was there at "Off" stays. Later tags come from a setting that has been undone.
    if stopped_at := collection.automatic_stopped_at:
        present = present.filter(created_at__gt=stopped_at)
    return StoredSuggestion.objects.none(), present
