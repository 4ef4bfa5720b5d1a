"""The workers' periodic upkeep: find work that no message announced or whose worker died, and free memory."""

import logging
import os
import socket
import time
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db import close_old_connections
from django.utils import timezone

from annotation.models import Collection, Invitation, Job
from annotation.models.deletions import FileToDelete
from annotation.models.files import IndexedFolder, SidecarSettings
from annotation.models.immich import ImmichServer
from annotation.models.jobs import Worker
from annotation.services.exchange import sidecars
from annotation.services.exchange.immich import reading, syncing
from annotation.services.index import collection_index, snapshots
from annotation.services.jobs import leases, outages, runner
from annotation.services.jobs.queues import Queue
from annotation.services.jobs.scheduling import OPEN
from annotation.services.photos import analysis, decoders, model_loader, place_lookup, scanning
from annotation.services.site import health, submissions
from annotation.services.site.accounts import credentials
from annotation.services.site.deleting import stored_files
from annotation.services.suggestions import upgrading
from tagsite import memory, storage

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 2
WORKER_HEARTBEAT_SECONDS = 8
BACKGROUND_IDLE_SECONDS = 15


def run_until_stopped(queues: Sequence[str]) -> None:
    """Sweep until the worker stops. Every worker sweeps, so there is no scheduler process to keep alive."""
    # Each step, with the least number of seconds between two of its runs.
    steps: list[tuple[Callable[[], object], float]] = [
        (runner.recover, 0),
        (analysis.recover, 0),
        (model_loader.prepare_if_missing, 0),
        (lambda: _send_heartbeat(queues), WORKER_HEARTBEAT_SECONDS),
        (clamp_future_times, WORKER_HEARTBEAT_SECONDS),
        (runner.delete_old, 600),
        (submissions.delete_old, 600),
        (leases.delete_stale_locks, 600),
        (snapshots.delete_outdated, 600),
        (lambda: release_idle_models(queues), 0),
        (collection_index.forget_if_idle, 0),
        (decoders.release_idle, 0),
        (memory.malloc_trim, 0),
    ]
    if Queue.IMPORT in queues:
        steps += [(scanning.request_due_rescans, 5), (sidecars.request_due_writes, 5)]
        steps += [(analysis.redo_outdated, 60), (_wake_analysis, 0), (_check_storage, 10)]
        steps += [(stored_files.request_if_due, 30), (upgrading.request_due, 20)]
        steps += [(place_lookup.request_due, 10), (syncing.request_due, 10)]
    due = dict.fromkeys(steps, 0.0)
    while not runner.stopping.is_set():
        for step, pause in steps:
            if due[step, pause] <= time.monotonic():
                _attempt(step)
                due[step, pause] = time.monotonic() + pause
        runner.stopping.wait(INTERVAL_SECONDS)


def release_idle_models(queues: Sequence[str]) -> None:
    """Unload idle encoders. Only a worker that people wait for keeps the text's, 150 MB, for minutes."""
    if Queue.INTERACTIVE in queues:
        model_loader.release_idle()
    else:
        model_loader.release_idle(BACKGROUND_IDLE_SECONDS)


def clamp_future_times() -> None:
    """Mend stored times after the clock was set back, so that nothing waits for the old time."""
    leases.clamp_times(Worker.objects.all(), "seen_at")
    leases.clamp_times(Job.objects.exclude(state__in=OPEN), "alive_at")
    leases.clamp_times(IndexedFolder.objects.all(), "rescan_at", scanning.RESCAN_EVERY)
    leases.clamp_times(SidecarSettings.objects.all(), "retry_at", sidecars.RETRY_AFTER)
    leases.clamp_times(ImmichServer.objects.all(), "sync_at", syncing.SYNC_EVERY)
    leases.clamp_times(ImmichServer.objects.all(), "compare_at", reading.COMPARE_EVERY)
    leases.clamp_times(FileToDelete.objects.all(), "due_at", stored_files.GRACE_PERIOD)
    leases.clamp_times(Invitation.objects.all(), "expires_at", credentials.INVITATION_LIFETIME)


def _attempt(step: Callable[[], object]) -> None:
    """Run a step, and log its failure so that the other steps still run."""
    try:
        step()
    except Exception as error:
        if outages.reason(error) in (outages.DATABASE_AWAY, outages.DISK_FULL):
            leases.note_outage()
        outages.log(logger, error, "The sweep failed")
        close_old_connections()


def _send_heartbeat(queues: Sequence[str]) -> None:
    name, now = f"{socket.gethostname()}, process {os.getpid()}", timezone.now()
    facts = {"queues": list(queues), "problems": health.process_problems(), "seen_at": now}
    Worker.objects.update_or_create(name=name, defaults=facts)
    Worker.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()


def _check_storage() -> None:
    """Raise if storage is away, so that the site says so before anyone needs a file."""
    storage.default().require(f"{storage.UPLOADS}/")


def _wake_analysis() -> None:
    # By their ids, or the database may go through all the photos that wait in a paused collection.
    working = list(Collection.objects.filter(analysis_paused=False).values_list("id", flat=True))
    if analysis.unclaimed().filter(collection__in=working).exists():
        for _ in range(analysis.CONCURRENT_BATCHES):
            analysis.request()
