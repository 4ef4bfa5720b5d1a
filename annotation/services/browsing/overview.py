"""A collection's overview: its counts, work in progress, model, and the rows that the actor may see."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Count, QuerySet

from annotation.engine.scorers.learned import Learned
from annotation.models import Collection, FittedModel, Invitation, Job, Photo, Rejection, Role, Tag, Tagging
from annotation.services.core import recent_counts
from annotation.services.core.access import Actor
from annotation.services.index import search_index
from annotation.services.jobs import scheduling
from annotation.services.photos import analysis, model_loader
from annotation.services.suggestions import fitted_models


@dataclass(frozen=True)
class Activity:
    ready: int
    pending: int
    failed: int
    jobs: list[Job]
    model: model_loader.Status
    text_model: model_loader.Status
    postponed: int  # those of the pending that wait for their drive
    is_paused: bool

    @property
    def total(self) -> int:
        return self.ready + self.pending

    @property
    def is_analysing(self) -> bool:
        return self.pending > self.postponed and self.model.is_ready and not self.is_paused

    @property
    def is_busy(self) -> bool:
        return bool(self.jobs) or self.is_analysing


@dataclass(frozen=True)
class Concreteness:
    predictability: float | None  # None: too few examples to tell
    measured_as_noise: bool


def activity(actor: Actor) -> Activity:
    ready, pending, failed = photos_by_status(actor.collection)
    postponed = analysis.postponed().filter(collection=actor.collection).count() if pending else 0
    jobs, is_paused = scheduling.in_progress(actor), actor.collection.analysis_paused
    model, text_model = model_loader.status(), model_loader.text_status()
    return Activity(ready, pending, failed, jobs, model, text_model, postponed, is_paused)


def photos_by_status(collection: Collection) -> tuple[int, int, int]:
    """Return how many photos outside the trash are ready, are pending, and have failed."""

    def count() -> tuple[int, int, int]:
        index = search_index.of(collection)
        unready = collection.photos.filter(
            status__in=(Photo.Status.PENDING, Photo.Status.FAILED),
            trashed_at=None,
            pk__lte=int(index.ids[-1]) if len(index.ids) else 0,  # An import may have added more since.
        )
        counts = dict(unready.values_list("status").annotate(Count("id")))
        pending, failed = counts.get(Photo.Status.PENDING, 0), counts.get(Photo.Status.FAILED, 0)
        return int(np.count_nonzero(~index.column("trashed"))) - pending - failed, pending, failed

    return recent_counts.of(("photos by status", collection.pk), count, lambda counts: sum(counts[1:]))


def model_in_use(actor: Actor) -> FittedModel | None:
    return fitted_models.in_use(actor.collection, actor.collection.method)


def concreteness(actor: Actor, tag: Tag) -> Concreteness:
    state = fitted_models.current(actor.collection, "learned").scorer
    ids, values = Learned().predictability(state)
    measured = values[np.asarray(ids) == tag.pk]
    return Concreteness(float(measured[0]) if len(measured) else None, tag.pk in Learned().noise_tags(state))


def invitations(actor: Actor) -> QuerySet[Invitation]:
    actor.require(Role.OWNER)
    return Invitation.objects.open().filter(collection=actor.collection)


def jobs(actor: Actor) -> QuerySet[Job]:
    """Return the jobs. Without the right to see server paths, which they may quote, only one's own."""
    titled = actor.collection.jobs.exclude(title="").select_related("user").defer("arguments")
    return titled if actor.sees_originals else titled.filter(user=actor.user)


def taggings(actor: Actor) -> QuerySet[Tagging]:
    return Tagging.objects.filter(tag__collection=actor.collection).select_related("tag", "user")


def tagging_count(actor: Actor) -> int:
    return search_index.of(actor.collection).tagging_count


def rejections(actor: Actor) -> QuerySet[Rejection]:
    return Rejection.objects.filter(tag__collection=actor.collection).select_related("tag", "user")
