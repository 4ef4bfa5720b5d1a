"""Refitting a collection's model, and tuning its selection, when people have said enough that is new."""

import time
from dataclasses import asdict, dataclass, replace

import numpy as np
from django.db.models import Q
from scipy import sparse

from annotation.engine import shipped
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.evaluation.tuning import accuracy, tune
from annotation.engine.remembered_matches import with_remembered_matches
from annotation.engine.sampling import is_large
from annotation.engine.score_scale import ScoreScale
from annotation.models import Collection, FittedModel, Job
from annotation.services.index import library_index, photo_arrays, similarities, tag_vectors
from annotation.services.index.photo_store import StoredPhotos
from annotation.services.index.tag_index import TagIndex
from annotation.services.jobs import follow_ups, job_kinds
from annotation.services.jobs.runner import Progress, Run
from annotation.services.photos import model_loader, vectors
from annotation.services.suggestions import fitted_models, methods
from annotation.services.suggestions.fitted_models import Fit
from annotation.services.suggestions.suggester import make_selector
from tagsite import memory

# Scoring reads the live library, so a fit goes stale only slowly.
STALE_SHARE = 0.02
BACKGROUND_PHOTOS = 2000


def learn(run: Run, force: bool = False, method: str | None = None) -> None:
    """The refit job: fit the model unless too little has changed since the last fit, and then rescore."""
    collection = run.collection
    method = method or collection.method
    if model_loader.status().is_ready:  # Until then, their rows say that a fit is due.
        fitted_models.discard_other_formats(collection)
    if force:  # as it is after a model could not be read
        fitted_models.discard_damaged(collection)
    last = fitted_models.newest_if_there(collection, method)
    if last and not _has_same_inputs(last, collection):
        last = None
    if last and last.labels_revision >= collection.labels_revision:
        return
    is_due = force or not last or _is_stale(last, collection)
    if is_due or (not has_large_library(collection) and similarities.has_few_pairs(collection)):
        run.progress("Counting tags that go together")
        similarities.refresh(collection)
    if not is_due:
        follow_ups.request_rescoring(collection)
        return
    if not force and _vectors_are_on_their_way(collection):
        follow_ups.after_labels_change(collection)  # A fit made now would lack the new tags' meanings.
        return
    if model_loader.status().is_ready:
        fit(collection, method, run.progress)
    job_kinds.RESCORE.request(collection, delay=1)


def has_large_library(collection: Collection) -> bool:
    """Whether the last fit found so many photos that a refit is too slow to make after a small change."""
    last = fitted_models.versions(collection, collection.method).first()
    return last is not None and is_large(last.photo_count)


def fit(collection: Collection, method: str, progress: Progress) -> None:
    """Fit a method, tune its selection on held-out photos, and publish the result."""
    scorer = methods.scorer_for(collection, method)
    lacks_text_tower = not model_loader.text_status().is_ready
    index = library_index.of(collection)
    if not (len(index.photos) and len(index.tag_index)):
        return
    index = index.without_unused_fine_grained()
    vocabulary = index.tag_index.vocabulary
    library = ready_for_fits(collection, index.photos, vocabulary)
    started, outside_ids = time.monotonic(), _outside_ids(collection)
    hooks = methods.hooks_for(collection, method)
    state, revision = hooks.fit(library, vocabulary, with_malloc_trim(progress))
    library = hooks.with_features(library)

    tuned = tune(
        scorer,
        library,
        vocabulary,
        outside_similarities(collection, index.tag_index, library),
        state=state,
        on_step=lambda: with_malloc_trim(progress)("Measuring it on held-out photos", 0, 0),
    )
    held_out, summary = tuned.cross_validation, asdict(tuned.summary)
    scale = vars(ScoreScale.measure(held_out.holdout)) if held_out and not scorer.calibrated else {}
    fitted = Fit(state, tuned.tuning.to_arrays(vocabulary.ids), scale)
    if held_out:
        selector = make_selector(collection, method, fitted, tuned.tuning, index.tag_index)
        summary |= accuracy(held_out, selector)
    fitted_models.publish(
        collection,
        method,
        fitted,
        held_out.to_arrays(vocabulary) if held_out else None,
        labels_revision=revision,
        photo_count=len(library),
        seconds=time.monotonic() - started,
        summary=summary
        | {
            "settings": scorer.settings,
            "weights": shipped.load().digest,
            "outside_tag_sets": outside_ids,
            "lacked_text_tower": lacks_text_tower and bool(tag_vectors.lacking(collection)),
            "verdicts": library.tags.nnz + library.rejected.nnz,
        },
    )
    hooks.after_publish()


def ready_for_fits(collection: Collection, library: Photos, vocabulary: Vocabulary) -> Photos:
    """Return the library with a sample of its collection, and with each photo to be matched only once."""
    assert isinstance(library.store, StoredPhotos)
    store = _MatchingOnDemand(library.store)
    library = replace(library, store=store, background=background_sample(collection))
    return with_remembered_matches(shipped.load().matcher, library, vocabulary)


@dataclass(frozen=True)
class _MatchingOnDemand:
    """A `PhotoStore` that first stores the text matches that it is asked for. A fit reads only samples."""

    stored: StoredPhotos

    def regions(self, keys: np.ndarray) -> np.ndarray:
        return self.stored.regions(keys)

    def text_logits(self, keys: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        if lacking := self.stored.lacking_matches(keys.tolist()):
            # Read anew: the library's embeddings are rounded, and what is stored is shown to people.
            self.stored.store_matches(photo_arrays.load(list(lacking), self.stored.tags))
        return self.stored.text_logits(keys, vocabulary)


def background_sample(collection: Collection) -> np.ndarray:
    """Return embeddings from all over the collection, tagged or not."""
    ids = np.sort(np.fromiter(collection.photos.visible().values_list("id", flat=True).iterator(), np.int64))
    stored = photo_arrays.features_of(ids[:: len(ids) // BACKGROUND_PHOTOS + 1].tolist())
    return vectors.from_bytes(embedding for embedding, _ in stored.values())


def with_malloc_trim(progress: Progress) -> Progress:
    """Wrap `progress` so that each step first returns freed memory to the system."""

    def report(stage: str, done: int, total: int) -> None:
        memory.malloc_trim()
        progress(stage, done, total)

    return report


def outside_similarities(collection: Collection, tags: TagIndex, library: Photos) -> sparse.csr_array | None:
    """Return the tag similarities if there are outside tag sets. Otherwise `tune` computes its own."""
    if not collection.outside_tag_sets.exists():
        return None
    return similarities.matrix(collection, tags, len(library))


def _is_stale(model: FittedModel, collection: Collection) -> bool:
    changed = collection.photos.filter(revision__gt=model.labels_revision)
    return changed.count() >= STALE_SHARE * model.photo_count


def _vectors_are_on_their_way(collection: Collection) -> bool:
    """Whether tags that are on photos are about to get their vectors. A fit needs no others."""
    is_running = job_kinds.EMBED_TAGS.jobs(collection).filter(state=Job.State.RUNNING).exists()
    return is_running and bool(tag_vectors.lacking(collection, Q(photo_count__gt=0)))


def _has_same_inputs(model: FittedModel, collection: Collection) -> bool:
    """Whether it was fitted with today's settings, outside tag sets, shipped weights and tag vectors."""
    return (
        model.summary.get("settings", {}) == methods.scorer_for(collection, model.method).settings
        and model.summary.get("outside_tag_sets", []) == _outside_ids(collection)
        and model.summary.get("weights") == shipped.load().digest
        and not fitted_models.predates_text_tower(model)
    )


def _outside_ids(collection: Collection) -> list[int]:
    return list(collection.outside_tag_sets.order_by("id").values_list("id", flat=True))
