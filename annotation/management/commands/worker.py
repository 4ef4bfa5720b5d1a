from argparse import ArgumentParser
from typing import Any

from annotation.management.base import CollectionCommand
from annotation.services.core import access
from annotation.services.jobs import runner
from annotation.services.photos import model_loader
from annotation.services.site import health
from tagsite.stopping import stop_signal
from tagsite.workers import QUEUES, Workers


class Command(CollectionCommand):
    help = "Runs workers for a site that has the same database, broker and files. It restarts any that die."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--queue", action="append", choices=list(QUEUES), help="may be repeated; default: all three"
        )

    def run(self, actor: access.Actor, **options: Any) -> None:
        # The model comes first, or this machine would take work that others could do and it cannot.
        model_loader.clear_failures()
        self._prepare_next_tower()
        if model_loader.text_status().is_ready:  # If no machine has it, the workers fetch it as they work.
            self._prepare_next_tower()
        if not model_loader.is_ready() and (last := model_loader.local_jobs().first()) and last.error:
            self.note(f"{last.error} The workers will keep trying.")
        self.progress.close()

        stopping = stop_signal()
        workers = Workers(dict.fromkeys(options["queue"] or QUEUES))
        try:
            while not stopping.wait(1):
                workers.check(health.queues_served_here())
        finally:
            workers.stop()

    def _prepare_next_tower(self) -> None:
        if job := model_loader.job_if_missing():
            runner.run(job.pk, self.progress)
