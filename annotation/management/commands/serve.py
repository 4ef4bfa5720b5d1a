import shutil
import socket
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import waitress
from django.conf import settings
from django.core.management.base import CommandError
from django.db import Error, close_old_connections
from django.urls import reverse
from threadpoolctl import threadpool_limits

from annotation.formats.images import MAX_FILE_BYTES
from annotation.management.base import CollectionCommand
from annotation.management.progress import ProgressBars
from annotation.models import Job
from annotation.services.core import access, recent_counts
from annotation.services.jobs import leases
from annotation.services.photos import analysis, model_loader, scanning
from annotation.services.site import health
from annotation.services.site.accounts import credentials
from annotation.services.suggestions import suggester
from tagsite import api_gate, desktop, hosts, web_threads
from tagsite.memory import malloc_trim, use_one_malloc_arena
from tagsite.stopping import stop_signal
from tagsite.workers import Workers

MAX_REQUEST_BYTES = max(MAX_FILE_BYTES, 4 << 30) + (1 << 20)


def _photos_to_analyse() -> list[int]:
    """Return how many are under way, and how many are paused."""
    groups = analysis.under_way(), analysis.paused()
    return recent_counts.of("to analyse", lambda: [photos.count() for photos in groups], sum)


class Watcher:
    """Shows the workers' progress in the terminal."""

    def __init__(self, progress: ProgressBars, note: Callable[[str], None]) -> None:
        self._progress, self._note = progress, note
        self._problem, self._most_pending, self._was_paused = "", 0, False

    def update(self) -> None:
        try:
            # Workers that start together may each queue this job, and all but one of those wait.
            setup = model_loader.local_jobs().exclude(state=Job.State.QUEUED).order_by("-alive_at").first()
            pending, paused = _photos_to_analyse()
        except Error:  # It is restarting; the site recovers by itself.
            close_old_connections()
            return
        if paused and not self._was_paused:
            self._most_pending = 0
            self._note("Photos wait, because analysis is paused. Resume it under Settings › Jobs.")
        self._was_paused = bool(paused)
        has_image_tower = model_loader.is_ready()
        is_missing = not (has_image_tower and model_loader.text_is_ready())
        problem = setup.error if setup and is_missing else ""
        if problem and problem != self._problem:
            self._problem = problem
            meanwhile = "The starter words are suggested" if has_image_tower else "Tagging by hand works"
            self._note(f"{problem} {meanwhile} meanwhile.")
        if has_image_tower and (self._most_pending or pending):
            self._most_pending = max(self._most_pending, pending)
            self._progress("Analysing photos", self._most_pending - pending, self._most_pending)
            if not pending:
                self._most_pending = 0
        elif setup and setup.state == Job.State.RUNNING:
            self._progress(setup.stage or setup.title, setup.done, setup.total)
        else:
            self._progress.close()


class Command(CollectionCommand):
    help = "Runs the site and its workers, and indexes the folders. Their files are never changed."
    creates_collection = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes any free port")
        parser.add_argument(
            "--host", default="127.0.0.1", help="default: 127.0.0.1; 0.0.0.0 lets other devices in"
        )
        parser.add_argument("--no-workers", action="store_true", help="for workers that run elsewhere")
        parser.add_argument("--no-browser", action="store_true", help="do not open the site in a browser")

    def handle(self, *args: Any, **options: Any) -> None:
        if sys.stderr.isatty():
            self.stderr.write(
                "Starting… The first start makes the database, and takes longer.", style_func=str
            )
        super().handle(*args, **options)

    def run(self, actor: access.Actor, **options: Any) -> None:
        use_one_malloc_arena()
        threadpool_limits(1)  # Requests have their own threads, and BLAS's would spin beside the workers.
        server = self._listen(options["host"], options["port"])
        shutil.rmtree(settings.QUEUE_FOLDER, ignore_errors=True)  # The first sweep finds all that is due.
        settings.QUEUE_FOLDER.mkdir(exist_ok=True)
        for folder in options["folders"]:
            scanning.request_scan(actor, folder.expanduser())

        leases.register_process()
        model_loader.clear_failures()
        stopping = stop_signal()
        workers = None if options["no_workers"] else Workers()
        try:
            threading.Thread(target=server.run, daemon=True).start()
            threading.Thread(target=suggester.preload, args=[actor], daemon=True).start()
            link = self._announce(server.effective_host, server.effective_port)
            if not options["no_browser"]:
                desktop.open_browser(link)
            watcher = Watcher(self.progress, self.note)
            for second in count():
                if stopping.wait(1):
                    break
                if second % 10 == 0:
                    malloc_trim()
                if workers:
                    workers.check(health.queues_served_here())
                if settings.LOG_FORMAT == "plain":
                    watcher.update()
            self.note("Stopping…")
            server.task_dispatcher.shutdown(cancel_pending=False)
        finally:
            if workers:
                workers.stop()

    def _listen(self, host: str, port: int) -> Any:
        address = "127.0.0.1" if host == "localhost" else host
        try:
            # Waitress's own socket could, on Windows, silently share a port that is in use.
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            listener = socket.create_server((address, port), family=family)
            server = waitress.create_server(
                hosts.application(address),
                sockets=[listener],
                _dispatcher=web_threads.Dispatcher(),
                ident="tagsite",
                connection_limit=500,
                asyncore_use_poll=True,
                max_request_body_size=MAX_REQUEST_BYTES,
                clear_untrusted_proxy_headers=False,  # `trust_proxies` decides what to believe.
            )
        except (OSError, ValueError, OverflowError) as error:
            reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0].rstrip(".")
            raise CommandError(
                f"Cannot listen on {host}:{port}: {reason}. Choose another with --port."
            ) from error
        server.channel_class = api_gate.Channel
        return server

    def _announce(self, host: str, port: int) -> str:
        """Print the site's addresses, and return the link to open on this machine."""
        lines, path = [f"Tagsite is running, with its data in {settings.HOME}. Ctrl-C stops it."], ""
        if secret := credentials.first_run_secret():
            lines.append("Open this link to make the administrator's account. It works once.")
            path = reverse("join", args=[secret])
        link = (settings.SITE_URL or hosts.own_address(host, port)) + path
        lines += ["", f"    {link}", ""]
        if not settings.SITE_URL and (addresses := hosts.network_addresses(host, port)):
            lines += ["From a phone or another computer on this network:", ""]
            lines += [*(f"    {address}{path}" for address in addresses), ""]
            if desktop.is_in_container():
                lines += ["This is a container: use its host's address and published port instead.", ""]
        self.stdout.write("\n".join([*lines, ""]))
        self.stdout.flush()
        return link
