"""The status of automatic tagging, and its precision as an owner measures it on a random sample.

A sample is drawn once and answered in its order, so that nobody can choose what is measured.
"""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from annotation.models import Action, Collection, Role, Tagging
from annotation.models.samples import Sample, SampledTag
from annotation.services.core import recent_counts, taggings
from annotation.services.core.access import Actor
from annotation.services.core.edits import Edit, editing
from annotation.services.core.errors import NotFound, Refused, Unavailable
from annotation.services.index import search_index
from annotation.services.jobs import job_kinds
from annotation.services.jobs.scheduling import OPEN
from annotation.services.suggestions import automatic, automatic_previews, methods
from annotation.services.suggestions.automatic import percent
from annotation.services.suggestions.automatic_previews import Preview
from annotation.services.tags import tag_names

Answer = SampledTag.Answer
SAMPLE_SIZE = 50
NOT_MEASURED = (
    "It has not been measured on this collection."
    " The figures come from tests on public photo sets: Corel5k, MIRFLICKR and Flickr8k."
)
# For a method whose scores are no probabilities.
NOT_MEASURED_SCALED = (
    "It has not been measured on this collection's automatic tags."
    " The method's scores were turned into chances on the photos that people tagged."
)


@dataclass(frozen=True)
class Measurement:
    """A sample's answers up to the first tag that has none. "Unsure" counts as not right."""

    sample: Sample
    right: int
    wrong: int
    unsure: int
    remaining: int
    next_id: int | None  # of the `SampledTag` to answer now

    @classmethod
    def of(cls, sample: Sample) -> "Measurement":
        rows = sorted(sample.tags.all(), key=lambda row: row.pk)
        answers = [row.answer for row in takewhile(lambda row: row.answer, rows)]
        counts, waiting = Counter(answers), rows[len(answers) :]
        right, wrong, unsure = (counts[answer] for answer in (Answer.RIGHT, Answer.WRONG, Answer.UNSURE))
        remaining = sum(not row.answer for row in waiting)
        return cls(sample, right, wrong, unsure, remaining, waiting[0].pk if waiting else None)

    @property
    def checked(self) -> int:
        return self.right + self.wrong + self.unsure

    @property
    def is_finished(self) -> bool:
        return self.next_id is None

    @property
    def precision(self) -> float | None:
        return self.right / self.checked if self.checked else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Clopper and Pearson's exact 95% interval."""
        from scipy.stats import binomtest  # It is slow to import, and most requests never come here.

        if not self.checked:
            return None
        low, high = binomtest(self.right, self.checked).proportion_ci(0.95)
        return float(low), float(high)

    @property
    def next_tag(self) -> SampledTag | None:
        return self.sample.tags.select_related("photo", "tag").filter(pk=self.next_id or 0).first()

    @property
    def summary(self) -> str:
        if not (interval := self.interval):
            return "No tag has been checked."
        text = (
            f"{self.right} of {self.checked} were right: {self.precision:.0%},"
            f" with a 95% interval from {interval[0]:.0%} to {interval[1]:.0%}."
        )
        if self.unsure:
            text += f" Unsure, and counted as not right: {self.unsure}."
        if deleted := self.sample.size - len(self.sample.tags.all()):
            text += f" Left out, as their photos were deleted: {deleted}."
        return text


def measurements(actor: Actor) -> list[Measurement]:
    """Return the measurement of every sample, newest first."""
    actor.require(Role.OWNER)
    samples = actor.collection.samples.order_by("-id").prefetch_related("tags")
    return [Measurement.of(sample) for sample in samples]


def current(actor: Actor) -> Measurement | None:
    """Return the latest sample at the present precision or, while automatic tagging is off, at any."""
    precision = actor.collection.automatic_precision
    return next((m for m in measurements(actor) if precision in (None, m.sample.precision)), None)


def measured(actor: Actor) -> Measurement | None:
    """Return the latest sample that was answered to its end, at the present precision if there is one."""
    finished = [m for m in measurements(actor) if m.is_finished and m.checked]
    fitting = [m for m in finished if m.sample.precision == actor.collection.automatic_precision]
    return next(iter(fitting or finished), None)


def basis(collection: Collection, measurement: Measurement | None) -> str:
    """Says what is known of the precision, given what `measured` returned."""
    if not measurement:
        is_calibrated = methods.scorer_for(collection, collection.method).calibrated
        return NOT_MEASURED if is_calibrated else NOT_MEASURED_SCALED
    sample, now = measurement.sample, collection.automatic_precision
    text = (
        f"It was measured on a random sample of this collection's {sample.population:,} automatic tags"
        f" of {sample.drawn_at:%Y-%m-%d}. {measurement.summary}"
    )
    if sample.precision != now:
        text += (
            f" The setting has changed since, from {percent(sample.precision)}"
            f" to {percent(now) if now else 'off'}."
        )
    return text


def draw(actor: Actor) -> Measurement:
    """Draws a sample, unless the current one is still to be answered. There is no undo, nor a second try."""
    with editing(actor, Role.OWNER) as edit:
        if (unfinished := current(actor)) and not unfinished.is_finished:
            return unfinished
        if not (precision := edit.collection.automatic_precision):
            raise Refused("Automatic tagging is off. Turn it on, and then check its tags.")
        if automatic.is_applied(edit.collection):
            return Measurement.of(_draw(edit.collection, precision))
    job_kinds.RESCORE.request(actor.collection)
    raise Unavailable("The automatic tags are still being updated. Try again when that is done.")


def answer(actor: Actor, sampled_id: int, given: str) -> Action | None:
    """Records the answer. "Right" also accepts the tag, and "wrong" rejects it."""
    with editing(actor, Role.OWNER) as edit:
        if given not in Answer.values:
            raise Refused(f"The answer must be one of: {', '.join(Answer.values)}.")
        row = SampledTag.objects.filter(pk=sampled_id, sample__collection=edit.collection)
        if not (sampled := row.first()):
            raise NotFound("There is no such tag in a sample.")
        if sampled.answer == given:
            return None
        if sampled.answer:
            raise Refused("That tag has been checked already. Undo its answer to give another.")
        if Measurement.of(sampled.sample).next_id != sampled.pk:
            raise Refused("An earlier tag of the sample has no answer yet. They are checked in their order.")
        edit.update(row, answer=given)
        _judge(edit, sampled, given)
        edit.summary = f"Checked “{sampled.name}” as {given} for {sampled.photo.name}"
    return edit.action


def _draw(collection: Collection, precision: float) -> Sample:
    ids = list(automatic.applied(collection).values_list("id", flat=True))
    if not ids:
        raise Refused("There is no automatic tag to check.")
    drawn = random.sample(ids, min(SAMPLE_SIZE, len(ids)))
    found = Tagging.objects.select_related("tag").in_bulk(drawn)
    sample = collection.samples.create(precision=precision, population=len(ids), size=len(drawn))
    SampledTag.objects.bulk_create(
        SampledTag(sample=sample, photo_id=row.photo_id, tag=row.tag, drawn_name=row.tag.name)
        for row in (found[pk] for pk in drawn)
    )
    return sample


def _judge(edit: Edit, sampled: SampledTag, given: str) -> None:
    """Accept or reject the tag as a review by tag does, which says nothing of the photo's other tags."""
    if not (tag := sampled.tag):
        return
    pairs = [(sampled.photo_id, tag.pk)]
    if given == Answer.WRONG:
        taggings.decline(edit, pairs)
    elif given == Answer.RIGHT and tag_names.allows(edit.collection, tag):
        taggings.add(edit, pairs, Tagging.How.ACCEPTED, whole_photo=False)


@dataclass(frozen=True)
class Status:
    precision: float | None
    applied: int  # automatic tags outside the trash
    is_updating: bool
    obstacle: str
    previews: list[Preview]
    measured: Measurement | None
    basis: str


def status(actor: Actor) -> Status:
    collection, updating = actor.collection, is_updating(actor)  # First, so that no half count looks final.
    measurement, index = measured(actor), search_index.of(collection)
    return Status(
        precision=collection.automatic_precision,
        applied=int(index.column("machine_taggings").sum(where=~index.column("trashed"), dtype=int)),
        is_updating=updating,
        obstacle=automatic.Rule.of(collection).obstacle,
        previews=_previews_meanwhile(actor, len(index.ids)) if updating else automatic_previews.of(actor),
        measured=measurement,
        basis=basis(collection, measurement),
    )


def _previews_meanwhile(actor: Actor, photo_count: int) -> list[Preview]:
    """Return recent previews. The page asks every two seconds until the update is done."""
    key = "previews", actor.collection.pk, actor.collection.method, actor.collection.automatic_precision
    return recent_counts.of(key, lambda: automatic_previews.of(actor), lambda _: photo_count)


def is_updating(actor: Actor) -> bool:
    """Whether a rescoring is to come or under way, which may change the automatic tags and the previews."""
    actor.require(Role.OWNER)
    return job_kinds.RESCORE.jobs(actor.collection).filter(state__in=OPEN).exists()
