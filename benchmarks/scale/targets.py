"""What a large library is required to reach, and the table that says whether it does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.scale import calls
from benchmarks.scale.figures import PLAIN, Record, paired, verdict, with_spread
from benchmarks.scale.libraries import MANY

MILLION = 1_000_000
EARLIER = "0.2.0"
BYTES_A_VECTOR = 768


@dataclass(frozen=True)
class Reading:
    """A figure's value in one library."""

    name: str
    photos: int
    value: str = "median"
    kind: str = ""
    version: str = ""  # blank: that of the table's column


@dataclass(frozen=True)
class Target:
    name: str
    limit: float
    reading: Reading
    baseline: Reading | None = None
    compare: Callable[[np.ndarray, np.ndarray], np.ndarray] = np.divide
    form: str = "{}×"


def _growth(label: str, name: str, value: str, smaller: int, larger: int, limit: float) -> Target:
    label = f"{label}, {larger:,} against {smaller:,}"
    return Target(label, limit, Reading(name, larger, value), Reading(name, smaller, value))


def _targets() -> Iterator[Target]:
    for name in ("first rescoring", "later rescoring"):
        for photos in (100_000, MILLION):
            yield _growth(name, name, "seconds", photos // 10, photos, 11)
            yield _growth(f"{name}, CPU", name, "CPU", photos // 10, photos, 11)
    for photos in (100_000, MILLION):
        few = Reading("rescoring after five taggings", photos, "CPU")
        label = f"{few.name}, CPU, against the first at {photos:,}"
        yield Target(label, 0.02, few, Reading("first rescoring", photos, "CPU"))
    for photos, limit in ((100_000, 1.5), (MILLION, 3)):
        yield _growth(calls.REVIEW.name, calls.REVIEW.name, "median", 10_000, photos, limit)
    page, rest = (f"accept and get suggestions, {way}" for way in ("on the page", "in two REST calls"))
    for photos in (100_000, MILLION):
        for value in ("median", "p95"):
            yield _growth(f"{page}, {value}", page, value, 10_000, photos, 2)
            plain = Reading(f"{PLAIN}, between accepts in two REST calls", photos, value)
            label = f"{rest}, {value}, against the plain call at {photos:,}"
            yield Target(label, 5, Reading(rest, photos, value), plain)
    for call in (calls.THRESHOLD, calls.SETTINGS, calls.SELECTION):
        earlier = Reading(call.name, 100_000, version=EARLIER)
        yield Target(
            f"{call.name}, against {EARLIER} at 100,000", 1 / 3, Reading(call.name, 100_000), earlier
        )
    for name in ("`suggest`, one photo", "from a start to the first photo page", "that page alone"):
        yield _growth(name, name, "seconds", 1000, 100_000, 1.5)
    yield _growth("`suggest`, one photo, CPU", "`suggest`, one photo", "CPU", 1000, 100_000, 1.5)
    for call in calls.BROWSING:
        if call.name.startswith(("grid", "search", "REST search")):
            yield _growth(call.name, call.name, "median", 10_000, MILLION, 3)
    for photos, limit in ((100_000, 1100), (MILLION, 2500)):
        for name in ("after use", "peak in the first fit", "peak in the first rescoring"):
            yield Target(f"memory {name}, at {photos:,}", limit, Reading(name, photos, "MB"), form="{} MB")
        large, small = (Reading("a second web process", size, "MB") for size in (photos, 1000))
        label = f"{large.name}, at {photos:,} less at 1,000; a copy of the vectors is the limit"
        yield Target(label, photos * BYTES_A_VECTOR / 1e6, large, small, np.subtract, "{} MB")
    many, one = (Reading(f"photo page, {used} in use", 1000, kind=MANY) for used in (MANY, "one collection"))
    yield Target(f"{many.name}, against one", 1.5, many, one)


def table(record: Record, database: str) -> Iterator[str]:
    """Markdown. The median of the runs decides."""

    def read(reading: Reading, version: str) -> np.ndarray:
        series = ", ".join(filter(None, (database, reading.kind, reading.version or version)))
        return record.runs(series, reading.photos, reading.name, reading.value)

    def result(target: Target, version: str) -> np.ndarray | None:
        try:
            runs = read(target.reading, version)
            if target.baseline:
                return target.compare(runs, paired(read(target.baseline, version), runs))
        except KeyError:
            return None
        return runs

    yield f"\n| {database}: targets | {EARLIER} | this version | at most | |"
    yield "|---" * 5 + "|"
    for target in _targets():
        earlier, now = result(target, EARLIER), result(target, "")
        cells = ["not run" if runs is None else with_spread(runs, target.form) for runs in (earlier, now)]
        cells += [with_spread(np.array([target.limit]), target.form)]
        cells += ["" if now is None else verdict(np.median(now), target.limit)]
        yield f"| {target.name} | {' | '.join(cells)} |"
