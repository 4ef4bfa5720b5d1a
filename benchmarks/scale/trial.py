"""One library on one database, with the means to measure it."""

import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import command_cost
from benchmarks.scale.browser import Browser
from benchmarks.scale.calls import Call
from benchmarks.scale.figures import PLAIN, Baseline, Figure
from tests.running_site import Site, family, wait_until

HOUR = 3600


@dataclass
class Peaks:
    """Proportional set sizes in MB, as sampled."""

    web: float = 0
    training: float = 0
    together: float = 0


class Trial:
    browser: Browser

    def __init__(self, site: Site, data: Path, backup: Path, note: Callable[[Figure], None]) -> None:
        self.site, self.data, self.backup, self.note = site, data, backup, note
        self.pictures = sorted((data / "mirflickr-500px" / "photos").iterdir())
        self.failures: list[str] = []

    def start(self) -> None:
        token = self.site.run("token", "admin").stdout.strip()
        self.site.start()
        self.wait_for_job("prepare_for_site")
        self.browser = Browser(self.site, token, self.pictures)

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """A measurement that fails is reported, and costs none of the others."""
        try:
            yield
        except RuntimeError as error:
            self.failures.append(str(error))
            print(f"FAILED: {error}", file=sys.stderr)

    def command(self, name: str, *arguments: object, group: str = "commands") -> None:
        self.quieten()
        line = [*self.site.command, *arguments]
        seconds, _, megabytes = command_cost.measure(line, env=self.site.environment, cwd=self.site.folder)
        self.note(Figure(group, name, {"seconds": seconds, "MB": megabytes}, grows=True))

    def request(self, group: str, call: Call, count: int, most_growth: float | None = None) -> None:
        """Once, and then `count` times, or fewer if it is slow."""
        self.quieten()
        first, times = self.browser.send(call)[0], []
        while len(times) < count and (len(times) < 2 or sum(times) < 100 * count):
            times.append(self.browser.send(call)[0])
        baselines = [Baseline(limit=most_growth), *[Baseline(PLAIN)] * (call.name != PLAIN)]
        baselines += [Baseline(call.first_page, limit=1.25)] * bool(call.first_page)
        self.note(Figure(group, call.name, spread(times) | {"first": first}, baselines))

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

    def wait_for_job(self, function: str, after: int = 0) -> tuple[object, object]:
        """Returns when the first such job with an id above `after` started and ended."""
        query = (
            "SELECT state, error, started_at, alive_at FROM annotation_job WHERE state IN ('done', 'failed')"
        )
        while not (
            rows := self.site.sql(f"{query} AND function LIKE '%:{function}' AND id > {after} ORDER BY id")
        ):
            time.sleep(0.3)
        state, error, started, ended = rows[0]
        if state != "done":
            raise RuntimeError(f"{function} failed: {error}")
        return started, ended

    @contextmanager
    def peaks(self, every: float = 0.25) -> Iterator[Peaks]:
        """Of the site and its workers. A PostgreSQL server is not counted."""
        peaks, ended = Peaks(), threading.Event()

        def sample() -> None:
            with suppress(psutil.Error):  # A decoder may end meanwhile.
                sizes = {
                    process: process.memory_full_info().pss / 1e6 for process in family(self.site.process)
                }
                peaks.web = max(peaks.web, next(iter(sizes.values())))
                training = (size for process, size in sizes.items() if process.cmdline()[-1:] == ["training"])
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


def spread(milliseconds: list[float]) -> dict[str, float]:
    """The 95th percentile only where there are enough to tell it."""
    values = {"median": statistics.median(milliseconds)}
    if len(milliseconds) >= 20:
        values["p95"] = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return values
