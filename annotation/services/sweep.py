"""Finds the work that no message announced, or whose worker died."""

from django.utils import timezone

from annotation.services import analysis, image_model, job_runner, scanning, sidecars

EVERY_SECONDS = 5


def pick_up_work() -> None:
    job_runner.recover()
    job_runner.forget_old()
    image_model.request_if_missing()
    scanning.request_due_rescans()
    sidecars.request_due_writes()
    analysis.redo_outdated()
    batches_in_work = analysis.pending().filter(claimed_until__gt=timezone.now()).values("claimed_until")
    # A second batch keeps the cores busy while the first is being stored.
    if analysis.unclaimed().exists() and batches_in_work.distinct().count() < 2:
        analysis.request()
