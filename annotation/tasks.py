"""The Celery tasks. Each takes ids, can run twice, and leaves the state of its work in rows."""

import logging
import threading
from typing import Any

from celery import shared_task, signals
from django.db import close_old_connections
from django.db.models import Q

from annotation.services import analysis, job_runner, sweep

logger = logging.getLogger(__name__)


@shared_task
def run_job(job_id: int) -> None:
    job_runner.run(job_id)


@shared_task
def analyse() -> None:
    """One batch, and a message for the next, so that other work gets its turn in between."""
    if not job_runner.stopping.is_set() and analysis.analyse_batch():
        analysis.request()


@shared_task
def analyse_these(photo_ids: list[int]) -> None:
    analysis.analyse_batch(Q(pk__in=photo_ids), in_this_thread=True)


@signals.worker_ready.connect
def start_sweeping(**_: Any) -> None:
    """Every worker sweeps, so there is no scheduler process to keep alive."""
    threading.Thread(target=_sweep_until_stopped, daemon=True).start()


@signals.worker_shutting_down.connect
def stop_jobs(**_: Any) -> None:
    job_runner.stopping.set()


def _sweep_until_stopped() -> None:
    while not job_runner.stopping.is_set():
        try:
            sweep.pick_up_work()
        except Exception:  # The database may be away; the next sweep will find it back.
            logger.exception("The sweep failed")
        close_old_connections()
        job_runner.stopping.wait(sweep.EVERY_SECONDS)
