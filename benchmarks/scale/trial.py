"""One library on one database, with the means to measure it."""

import statistics
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import psutil

from benchmarks import command_cost
from benchmarks.scale.browser import Browser
from benchmarks.scale.calls import PHOTO_PAGE, Call
from benchmarks.scale.figures import PLAIN, Baseline, Figure, Record
from benchmarks.scale.libraries import Library
from tests.running_site import Site, family, wait_until

HOUR = 3600
MILLISECONDS_A_REPEAT = 250


@dataclass
class Peaks:
    """Proportional set sizes in MB, as sampled."""

    web: float = 0
    training: float = 0
    together: float = 0


class Trial:
    browser: Browser

    def __init__(self, library: Library, site: Site, data: Path, record: Record, failures: list[str]) -> None:
        self.library, self.site, self.data, self.failures = library, site, data, failures
        self.note = partial(record.add, library.series, library.photos)
        self.pictures = sorted((data / "mirflickr-500px" / "photos").iterdir())

    def start(self) -> tuple[float, float]:
        """Returns the seconds from the start until a photo page was there, and those of that page alone."""
        token = self.site.run("token", "admin").stdout.strip()
        self.browser = Browser(self.site, token, self.pictures)
        started = time.perf_counter()
        self.site.start()
        self.browser.sign_in()
        page = self.browser.send(PHOTO_PAGE)[0]
        return time.perf_counter() - started, page / 1000

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """A measurement that fails is reported, and costs none of the others."""
        try:
            yield
        except RuntimeError as error:
            self.failures.append(f"{self.library.name}: {error}")
            print(f"FAILED: {error}", file=sys.stderr)

    def command(self, name: str, *arguments: object, group: str = "commands") -> None:
        self.quieten()
        with self.going_on():
            self.note(Figure(group, name, cost(self.site, *arguments), grows=True))

    def request(self, group: str, call: Call, count: int, most_growth: float | None = None) -> None:
        """Once, and then `count` times, or fewer if it is slow."""
        self.quieten()
        with self.going_on():
            first, times = self.browser.send(call)[0], []
            while len(times) < count and sum(times) < MILLISECONDS_A_REPEAT * count:
                times.append(self.browser.send(call)[0])
            baselines = [Baseline(limit=most_growth), *[Baseline(PLAIN)] * (call.name != PLAIN)]
            baselines += [Baseline(call.first_page, limit=1.25)] * bool(call.first_page)
            self.note(
                Figure(group, call.name, {"median": statistics.median(times), "first": first}, baselines)
            )

    def quieten(self) -> None:
        """Drops the learning that earlier steps asked for, and waits until the workers are idle."""
        if not self.site.process:
            return

        def is_idle() -> bool:
            self.site.sql(
                "UPDATE annotation_job SET state = 'cancelled'"
                " WHERE queue = 'training' AND state IN ('queued', 'running')"
            )
            return not (
                self.pending()
                or self.site.sql("SELECT id FROM annotation_job WHERE state IN ('queued', 'running')")
            )

        wait_until(is_idle, "the workers were idle", HOUR)

    def pending(self) -> bool:
        return bool(self.site.sql("SELECT id FROM annotation_photo WHERE status = 'pending' LIMIT 1"))

    def last_job(self) -> int:
        return self.site.sql("SELECT max(id) FROM annotation_job")[0][0] or 0

    def job(self, name: str, title: str, after: int) -> float:
        """Times the first job of that title with an id above `after`. Returns the site's peak MB meanwhile.

        A job that waits for a quiet moment is started at once. CPU time and MB are the training worker's.
        """
        these = f"title = '{title}' AND id > {after}"
        ended = f"SELECT state, error, started_at, alive_at FROM annotation_job WHERE {these} AND state IN"
        if not self.site.sql(f"SELECT id FROM annotation_job WHERE {these}"):
            raise RuntimeError(f"{name} was not queued.")
        worker = next(filter(_is_training, family(self.site.process)))
        before = sum(worker.cpu_times()[:4])
        with self.peaks() as peaks:
            while not (rows := self.site.sql(f"{ended} ('done', 'failed') ORDER BY id")):
                waiting = f"{these} AND state = 'queued' AND due_at > '2001-01-01'"
                self.site.sql(f"UPDATE annotation_job SET due_at = '2000-01-01 00:00:00' WHERE {waiting}")
                time.sleep(0.5)
            cpu = sum(worker.cpu_times()[:4]) - before
        state, error, *times = rows[0]
        if state != "done":
            raise RuntimeError(f"{name} failed: {error}")
        start, end = (datetime.fromisoformat(str(moment)) for moment in times)
        values = {"seconds": (end - start).total_seconds(), "CPU": cpu, "MB": peaks.training}
        self.note(Figure("tasks", name, values, grows=True))
        return peaks.together

    @contextmanager
    def peaks(self, every: float = 0.5) -> Iterator[Peaks]:
        """Of the site and its workers. A PostgreSQL server is not counted."""
        peaks, ended = Peaks(), threading.Event()

        def sample() -> None:
            sizes = megabytes(self.site)
            with suppress(psutil.Error):  # A decoder may end meanwhile.
                peaks.web = max(peaks.web, next(iter(sizes.values())))
                training = (size for process, size in sizes.items() if _is_training(process))
                peaks.training = max(peaks.training, sum(training))
                peaks.together = max(peaks.together, sum(sizes.values()))

        def watch() -> None:
            while not ended.wait(every):
                sample()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield peaks
            sample()
        finally:
            ended.set()


def cost(site: Site, *arguments: object) -> dict[str, float]:
    """Of a command, however long it takes."""
    used = command_cost.measure([*site.command, *arguments], env=site.environment, cwd=site.folder)
    return dict(zip(("seconds", "CPU", "MB"), used, strict=True))


def megabytes(site: Site) -> dict[psutil.Process, float]:
    """The proportional set size of each of its processes, the web process first."""
    sizes = {}
    for process in family(site.process):
        with suppress(psutil.Error):
            sizes[process] = process.memory_full_info().pss / 1e6
    return sizes


def spread(milliseconds: list[float]) -> dict[str, float]:
    p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return {"median": statistics.median(milliseconds), "p95": p95}


def _is_training(process: psutil.Process) -> bool:
    return process.cmdline()[-1:] == ["training"]
