"""Scoring a whole collection, for the review queues and for automatic tagging."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from annotation.models import Collection, JudgedTags, Photo, StoredSuggestion, Tag, Tagging
from annotation.models.photos import PhotoQuerySet
from annotation.services.core import access, sql
from annotation.services.core.edits import Edit, editing
from annotation.services.core.sql import batched
from annotation.services.index import photo_arrays
from annotation.services.index.photo_store import StoredPhotos
from annotation.services.jobs.runner import Run
from annotation.services.suggestions import (
    affected_photos,
    automatic,
    automatic_places,
    fitted_models,
    scoring_basis,
)
from annotation.services.suggestions.suggester import Suggester, load_suggester

PHOTOS_PER_BATCH = 192
# So many of the photos that changed last are scored before any others.
MAX_RECENT = 2000
# A pass makes way for the photos that people change meanwhile, but no more often than this.
SECONDS_PER_ROUND = 30

Confidences = dict[tuple[int, int], float]  # by photo id and tag id


def rescore(run: Run) -> None:
    """Scores the photos that changed, or all if the basis did, and brings the automatic tags into line."""
    while not _Round(run).complete():
        pass


class _Round:
    """A stretch of a rescoring with one state of the library. It records its progress with each batch."""

    def __init__(self, run: Run) -> None:
        self._run, self._collection = run, (collection := run.collection)
        collection.refresh_from_db()
        automatic_places.make_tags(collection)
        fitted_models.discard_if_damaged(collection, collection.method)  # It waits for storage that is away.
        # The tags come first, or a change made now would pass for scored.
        self._tags_revision, tags = (
            collection.vocabulary_revision,
            scoring_basis.read_tags_if_changed(collection),
        )
        collection.refresh_from_db()
        self._suggester, self._rule = (
            load_suggester(access.operator(collection)),
            automatic.Rule.of(collection),
        )
        self._others_hold, self._basis = scoring_basis.compare(self._suggester, tags)
        self._first_revision = self._last_revision = collection.revision
        self._scored_revision = collection.scored_revision  # when the round began
        self._changed_by_others: set[int] = set()
        self._scorable = photo_arrays.analysed(collection.photos.visible())

    def complete(self) -> bool:
        """Do what is due. Return False if it made way for other photos, and another round must follow."""
        collection = self._collection
        # Taken before any photo is reconciled, as the setting may change meanwhile.
        automatic_digest = automatic.setting_digest(collection, self._rule)
        changed = collection.photos.filter(revision__gt=collection.scored_revision)
        recent = self._plan(changed)
        wanted = self._scorable.filter(pk__in=sql.among({*recent, *self._affected_by(recent)}))
        first = self._ids(wanted)
        for batch in self._batches("", first):
            self._rescore(batch)
        self._reconcile(collection.photos.filter(pk__in=sql.among(recent)))
        is_complete = not self._basis.next_photo_id or self._go_on_passing(apart_from=set(first))
        # Another precision needs no new scores.
        if is_complete and self._basis.automatic_digest != automatic_digest:
            self._basis = replace(self._basis, automatic_digest=0)
            self._record(collection.scored_revision)
            self._reconcile(collection.photos.all())
            is_same = automatic.setting_digest(collection, self._rule) == automatic_digest
            self._basis = replace(self._basis, automatic_digest=automatic_digest if is_same else 0)
        self._finish()
        return is_complete

    def _plan(self, changed: PhotoQuerySet) -> list[int]:
        """Begin a pass if one is due, and return the changed photos to score before it, latest first."""
        latest_first = changed.order_by("-revision").values_list("id", flat=True)
        if self._others_hold and self._basis.next_photo_id:
            return list(latest_first)
        recent = list(latest_first[: MAX_RECENT + 1])
        if self._others_hold and len(recent) <= MAX_RECENT:
            return recent
        from_revision = self._collection.scored_revision + 1 if self._others_hold else 0
        self._basis = replace(self._basis.with_pass(1, from_revision), automatic_digest=0)
        self._record(self._first_revision)
        return recent

    def _affected_by(self, recent: list[int]) -> set[int]:
        """Return the other photos whose suggestions the labels of the recent ones bear on."""
        if not self._others_hold:
            return set()
        teaches = self._suggester.library.holds(np.array(recent, np.int64))
        if self._collection.labels_revision > self._scored_revision:  # A photo may have lost its last label.
            these = self._collection.photos.filter(pk__in=sql.among(recent))
            untagged = these.filter(revision=self._collection.labels_revision).values_list("id", flat=True)
            teaches |= np.isin(recent, list(untagged))
        return affected_photos.of(self._collection, list(compress(recent, teaches)))

    def _go_on_passing(self, apart_from: set[int]) -> bool:
        """Score the photos that the pass has yet to. Return whether it came to the end."""
        since = self._basis.from_revision
        photos = self._scorable.filter(revision__gte=since)
        left = [
            pk for pk in self._ids(photos.filter(pk__gte=self._basis.next_photo_id)) if pk not in apart_from
        ]
        done, started = photos.filter(pk__lt=self._basis.next_photo_id).count(), time.monotonic()
        for batch in self._batches("", left, done):
            self._rescore(batch)
            self._basis = self._basis.with_pass(batch[-1] + 1, since)
            self._record(self._collection.scored_revision if self._changed_by_others else self._last_revision)
            has_news = self._changed_by_others or self._collection.vocabulary_revision > self._tags_revision
            if has_news and time.monotonic() - started >= SECONDS_PER_ROUND:
                return False
        self._basis = self._basis.with_pass(0, 0)
        return True

    def _reconcile(self, photos: PhotoQuerySet) -> None:
        to_reconcile = automatic.photos_to_reconcile(self._collection, self._rule, photos)
        for batch in self._batches("Tagging automatically", to_reconcile):
            with self._editing() as edit:
                automatic.reconcile(
                    edit, self._rule, [pk for pk in batch if pk not in self._changed_by_others]
                )

    def _finish(self) -> None:
        """Record the round, leaving to the next one only the photos that others changed."""
        if self._last_revision == self._first_revision:
            self._record(self._first_revision)
            return
        with self._editing() as edit:
            edit.touch_photos(self._changed_by_others)
            self._record(edit.revision - 1)

    def _record(self, scored_revision: int) -> None:
        collection, basis = self._collection, self._basis
        if collection.vocabulary_revision > self._tags_revision:
            basis = replace(basis, tags_may_differ=1)
        collection.scored_revision, collection.scored_with = scored_revision, str(basis)
        Collection.objects.filter(pk=collection.pk).update(
            scored_revision=scored_revision, scored_with=str(basis)
        )

    def _rescore(self, photo_ids: list[int]) -> None:
        confidences = _score(self._suggester, photo_ids)
        with self._editing() as edit:
            _store(edit, photo_ids, confidences)
            automatic.reconcile(edit, self._rule, photo_ids)

    @contextmanager
    def _editing(self) -> Iterator[Edit]:
        """Open an edit, and note the photos that others have changed since the last."""
        with editing(self._suggester.actor) as edit:
            if edit.revision > self._last_revision + 1:
                changed = edit.collection.photos.filter(revision__gt=self._last_revision)
                self._changed_by_others.update(changed.values_list("id", flat=True))
            self._last_revision = edit.revision
            yield edit

    def _ids(self, photos: QuerySet[Photo]) -> list[int]:
        """Return the photos' ascending ids, once the method has what it needs of them."""
        self._suggester.hooks.store_features(photos, self._run.progress)
        return list(photos.order_by("id").values_list("id", flat=True))

    def _batches(self, stage: str, photo_ids: list[int], done: int = 0) -> Iterator[list[int]]:
        for step, batch in enumerate(batched(photo_ids, PHOTOS_PER_BATCH)):
            self._run.progress(stage, done + step * PHOTOS_PER_BATCH, done + len(photo_ids))
            yield batch


def _score(suggester: Suggester, photo_ids: Sequence[int]) -> Confidences:
    these = Photo.objects.filter(pk__in=sql.among(photo_ids))
    has_automatic_tags = Exists(Tagging.objects.filter(photo=OuterRef("pk"), how=Tagging.How.MACHINE))
    complete = these.exclude(judged_tags=None).exclude(has_automatic_tags).values_list("id", flat=True)
    photos = suggester.load_photos(list(set(photo_ids).difference(complete)))
    StoredPhotos(suggester.tag_index).store_matches(photos)
    tag_ids, confidences = suggester.vocabulary.ids, {}
    for photo_id, (columns, scores) in zip(photos.ids.tolist(), suggester.selections(photos), strict=True):
        for tag_id, confidence in zip(tag_ids[columns].tolist(), scores.confidence.tolist(), strict=True):
            confidences[photo_id, tag_id] = confidence
    return confidences


def _store(edit: Edit, photo_ids: Sequence[int], confidences: Confidences) -> None:
    """Replace the photos' stored suggestions, without those that were judged or deleted since the scoring."""
    tags = edit.collection.tags.filter(pk__in=sql.among({tag_id for _, tag_id in confidences}))
    tag_ids = set(tags.values_list("id", flat=True))
    photos = edit.collection.photos.visible().filter(pk__in=sql.among(photo_ids))
    judged_sets = dict(photos.values_list("id", "judged_tags"))
    open_ids = {photo_id for photo_id, judged in judged_sets.items() if not judged}
    left_open = _unjudged_automatic_tags(photo_ids) if any(judged_sets.values()) else set()
    stored = StoredSuggestion.objects.filter(photo_id__in=sql.among(photo_ids))
    stored.replace(
        {
            pair: confidence
            for pair, confidence in confidences.items()
            if pair[1] in tag_ids and (pair[0] in open_ids or pair in left_open)
        }
    )
    stored.judged().delete()


def _unjudged_automatic_tags(photo_ids: Sequence[int]) -> set[tuple[int, int]]:
    """Return complete photos' automatic tags that were not judged. Only those are still suggested."""
    automatic_tags = Tagging.objects.filter(
        photo_id__in=sql.among(photo_ids),
        photo__judged_tags__isnull=False,
        photo__trashed_at=None,
        how=Tagging.How.MACHINE,
    )
    return {
        (row.photo_id, row.tag_id)
        for row in automatic_tags.select_related("tag", "photo").prefetch_related("photo__judged_tags")
        if not (row.photo.judged_tags and _is_judged(row.photo.judged_tags, row.tag))
    }


def _is_judged(judged: JudgedTags, tag: Tag) -> bool:
    return judged.holds_own_tag(tag.judged_since) or tag.pk in judged.tag_ids
