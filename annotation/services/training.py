"""Refitting a collection's model, and tuning its selection, when people have said enough that is new."""

import time
from dataclasses import asdict

from annotation.engine.assurance import Assurance
from annotation.engine.selection.tuning import tune
from annotation.models import Collection, FittedModel
from annotation.services import fitted_models, follow_ups, image_model, methods, similarities, snapshots
from annotation.services.fitted_models import Fit
from annotation.services.job_runner import Progress, Run

# Scoring reads the live library, so a fit goes stale only slowly.
STALE_SHARE = 0.02


def learn(run: Run, force: bool = False, method: str | None = None) -> None:
    collection = run.collection
    method = method or collection.method
    last = fitted_models.versions(collection, method).first()
    if last and last.labels_revision >= collection.labels_revision:
        return
    if not force and last and _changed_photos(collection, last) < STALE_SHARE * last.photo_count:
        follow_ups.after_analysis(collection)
        return
    run.progress("Counting tags that go together")
    similarities.refresh(collection)
    if image_model.status().is_ready:
        fit(collection, method, run.progress)
    follow_ups.RESCORE.request(collection, delay=1)


def fit(collection: Collection, method: str, progress: Progress) -> None:
    scorer = methods.scorer_for(collection, method)
    snapshot = snapshots.library(collection)
    library, vocabulary = snapshot.photos, snapshot.words.vocabulary
    # Paper B's methods have nothing to fit, and always give their best C.
    if scorer.needs_start_tag or not (len(library) and len(vocabulary)):
        return
    started = time.monotonic()
    progress("Fitting the model", 0, 2)
    state = scorer.fit(library, vocabulary)
    progress("Measuring it on held-out photos", 1, 2)
    outside = (
        similarities.matrix(collection, snapshot.words) if collection.outside_tag_sets.exists() else None
    )
    tuned = tune(scorer, library, vocabulary, outside, state)
    assurance = vars(Assurance.measure(tuned.trial, vocabulary.ids)) if tuned.trial else {}
    fitted_models.publish(
        collection,
        method,
        Fit(state, tuned.tuning.to_arrays(vocabulary.ids), assurance),
        labels_revision=collection.revision,
        photo_count=len(library),
        seconds=time.monotonic() - started,
        summary=asdict(tuned.report),
    )


def _changed_photos(collection: Collection, last: FittedModel) -> int:
    return collection.photos.filter(revision__gt=last.labels_revision).count()
