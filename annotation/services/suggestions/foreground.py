"""Doing the workers' work in a command's own process, so that it needs no running site.

It claims the same rows as a worker does, so the two can run side by side.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from django.db import connection
from django.db.models import Q

from annotation.models import Collection
from annotation.services.index import tag_vectors
from annotation.services.jobs import job_kinds, runner
from annotation.services.jobs.runner import Progress
from annotation.services.photos import analysis, model_loader
from annotation.services.suggestions import training, upgrading

logger = logging.getLogger(__name__)


def analyse(collection: Collection, progress: Progress) -> None:
    """Analyse the collection's pending photos, unless that is paused or their drive is away."""
    _analyse_all(collection, progress)
    if count := analysis.paused().filter(collection=collection).count():
        logger.warning(
            "Analysis is paused in “%s”. Photos that wait: %d. Resume it on the site, under Settings › Jobs.",
            collection.name,
            count,
        )
    elif count := analysis.postponed().filter(collection=collection).count():
        logger.warning("Photos that wait to be analysed, as their drive is away or failing: %d", count)


def _analyse_all(collection: Collection, progress: Progress) -> None:
    analysis.redo_outdated()
    analysis.recover()
    analysis.resume(collection.photos.all())
    pending = analysis.under_way().filter(collection=collection)
    total = pending.count()
    if not total:
        return

    def report() -> None:
        progress("Analysing photos", max(0, total - pending.count()), total)

    while True:
        model_loader.prepare(progress)  # Each time, as another process may have found it damaged.
        _analyse_unclaimed(collection, report)
        if not pending.exists():
            break
        analysis.recover()  # The rest is in the hands of another process, which may have died.
        time.sleep(runner.POLL_SECONDS)
    progress("Analysing photos", total, total)


def _analyse_unclaimed(collection: Collection, report: Callable[[], None]) -> None:
    """Analyse batches until none is left to claim. Counting is slow, so only a batch's end reports it."""
    stopping, batch_done = threading.Event(), threading.Event()

    def work() -> None:
        try:
            while not stopping.is_set() and analysis.analyse_batch(Q(collection=collection)):
                batch_done.set()
        except BaseException:
            stopping.set()
            raise
        finally:
            connection.close()

    report()
    with ThreadPoolExecutor(analysis.CONCURRENT_BATCHES) as feeders:
        running = [feeders.submit(work) for _ in range(analysis.CONCURRENT_BATCHES)]
        try:
            while wait(running, 0.5).not_done:
                if batch_done.is_set():
                    batch_done.clear()
                    report()
        finally:
            stopping.set()
    for feeder in running:
        feeder.result()


def learn(collection: Collection, progress: Progress) -> None:
    """Brings tag vectors, the collection's model and its automatic tags up to date."""
    update_model(collection, progress, force=not training.has_large_library(collection))
    tag_automatically(collection, progress)


def update_model(collection: Collection, progress: Progress, *, force: bool) -> None:
    """Embed new tags and refit the model. Without `force`, it is refitted only if much has changed."""
    model_loader.prepare(progress)
    upgrading.add_starter_words(collection)
    tag_vectors.embed_now(collection, progress)
    runner.run_now(job_kinds.LEARN, collection, progress, force=force)
    collection.refresh_from_db()
    runner.delete_old()  # A home that only commands use has no sweep.


def add_regions(collection: Collection, progress: Progress) -> None:
    """Gives regions to the photos that an earlier version analysed."""
    if collection.lacks_regions:
        model_loader.prepare(progress)
        upgrading.add_regions(collection, progress)


def tag_automatically(collection: Collection, progress: Progress) -> None:
    """Gives new and changed photos their automatic tags, if the collection has that turned on."""
    collection.refresh_from_db()
    if collection.automatic_precision:
        runner.run_now(job_kinds.RESCORE, collection, progress)
