"""Scoring a whole collection, for the review queues and for automatic tagging."""

import hashlib
import math
from collections.abc import Sequence

from annotation.models import Collection, Photo, StoredSuggestion
from annotation.services import access, sql
from annotation.services.batches import batched
from annotation.services.edits import editing
from annotation.services.learning import automatic, fitted_models, photo_arrays
from annotation.services.learning.suggestions import Suggester
from annotation.services.vision import visual_words
from annotation.services.work.job_runner import Run

PHOTOS_A_STEP = 192
# Every photo is scored again when the taggings or the words have grown by this factor.
GROWTH = 1.1


def rescore(run: Run) -> None:
    collection = run.collection
    fitted_models.require_readable(collection, collection.method)
    suggester = Suggester(access.operator(collection))
    revision, basis = collection.revision, _basis(suggester)
    photos = photo_arrays.analysed(collection.photos.visible())
    if basis == collection.scored_with:
        photos = photos.filter(revision__gt=collection.scored_revision)
    if collection.method == visual_words.METHOD:
        visual_words.describe_missing(collection, photos, run.progress)
    photo_ids = list(photos.order_by("id").values_list("id", flat=True))
    for step, batch in enumerate(batched(photo_ids, PHOTOS_A_STEP)):
        run.progress("", step * PHOTOS_A_STEP, len(photo_ids))
        _score(suggester, batch)
    Collection.objects.filter(pk=collection.pk).update(scored_revision=revision, scored_with=basis)


def _basis(suggester: Suggester) -> str:
    """Changes when the stored suggestions of untouched photos would be noticeably different."""
    collection, library, vocabulary = suggester.actor.collection, suggester.library, suggester.vocabulary
    # As of the fit, or the rescoring that comes before a refit would pass for the one after it.
    model = fitted_models.in_use(collection, collection.method)
    verdicts = model.summary["verdicts"] if model else library.tags.nnz + library.rejected.nnz
    with_vectors = int((vocabulary.has_text & vocabulary.suggestible & ~vocabulary.starter).sum())
    sizes = [round(math.log(1 + size, GROWTH)) for size in (verdicts, with_vectors)]
    guidance = [(tag.pk, tag.description, tag.never_suggest) for tag in suggester.words.tags if tag.listed]
    choices: list[object] = [collection.method, collection.strategy, collection.automatic_precision]
    choices += [collection.closed_vocabulary, collection.uses_starter_words, model is None]
    choices += [collection.top_count, collection.adaptive_weight, collection.eagerness]
    choices += [collection.held_model_id, vars(suggester.scorer), suggester.selector.strategy_name]
    if precision := collection.automatic_precision:
        choices.append(automatic.threshold(suggester.fit, precision))
    overrides = [suggester.selector.pins, suggester.words.noise_overrides]
    return hashlib.sha256(repr([sizes, guidance, choices, overrides]).encode()).hexdigest()


def _score(suggester: Suggester, photo_ids: Sequence[int]) -> None:
    incomplete = Photo.objects.filter(pk__in=sql.among(photo_ids), scope=None).values_list("id", flat=True)
    photos = suggester.stored(list(incomplete))
    rows = [
        StoredSuggestion(photo_id=photo_id, tag_id=suggestion.tag.pk, confidence=suggestion.confidence)
        for photo_id, suggestions in zip(photos.ids.tolist(), suggester.suggest(photos), strict=True)
        for suggestion in suggestions
    ]
    with editing(suggester.actor) as edit:
        # Scoring took place outside the lock, so people may have judged or deleted some of these since.
        collection = edit.collection
        tag_ids = set(
            collection.tags.filter(pk__in={row.tag_id for row in rows}).values_list("id", flat=True)
        )
        open_ids = set(collection.photos.filter(pk__in=photo_ids, scope=None).values_list("id", flat=True))
        stored = StoredSuggestion.objects.filter(photo_id__in=photo_ids)
        stored.delete()
        StoredSuggestion.objects.bulk_create(
            r for r in rows if r.tag_id in tag_ids and r.photo_id in open_ids
        )
        stored.judged().delete()
        automatic.apply(edit, suggester.fit, stored)
