"""The measured figures: saving them, and setting each beside its baselines and limits."""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

PLAIN = "REST photo"
UNITS = {"median": "{} ms", "p95": "p95 {}", "first": "first {}", "seconds": "{} s", "CPU": "CPU {} s"}
UNITS |= {"MB": "{} MB"}


@dataclass(frozen=True)
class Baseline:
    """A figure of the same library, or with no name this one's in the next smaller library."""

    name: str = ""
    value: str = "median"
    limit: float | None = None  # the largest ratio allowed


@dataclass(frozen=True)
class Figure:
    group: str
    name: str
    values: dict[str, float]  # by the keys of UNITS
    baselines: list[Baseline] = field(default_factory=list)
    grows: bool = False  # True: each value may grow as the library does, and no faster


class Record:
    """Each figure's runs, from the latest invocation that measured it."""

    def __init__(self, file: Path) -> None:
        self._file, self._invocation = file, time.time_ns()
        self._runs: dict[tuple[str, int, str], list[Figure]] = {}
        self._invocations: dict[tuple[str, int, str], int] = {}
        for row in map(json.loads, file.read_text().splitlines() if file.exists() else ()):
            row["baselines"] = [Baseline(**baseline) for baseline in row["baselines"]]
            self._keep(row.pop("invocation"), row.pop("series"), row.pop("photos"), Figure(**row))

    def add(self, series: str, photos: int, figure: Figure) -> None:
        self._keep(self._invocation, series, photos, figure)
        with self._file.open("a") as output:
            where = {"invocation": self._invocation, "series": series, "photos": photos}
            print(json.dumps(where | asdict(figure)), file=output)
        print(f"{series}, {photos:,}: {figure.name}: {_cell([figure])}", file=sys.stderr, flush=True)

    def _keep(self, invocation: int, series: str, photos: int, figure: Figure) -> None:
        key = (series, photos, figure.name)
        if self._invocations.get(key) != invocation:
            self._invocations[key], self._runs[key] = invocation, []
        self._runs[key].append(figure)

    def runs(self, series: str, photos: int, name: str, value: str) -> np.ndarray:
        """The value in each run. Raises KeyError if it was not measured."""
        return np.array([figure.values[value] for figure in self._runs[series, photos, name]])

    def series(self) -> list[str]:
        return list(dict.fromkeys(key[0] for key in self._runs))

    def tables(self) -> Iterator[str]:
        """Markdown. A row's comparisons are for the largest library in which it was measured."""
        missed = []
        for series in self.series():
            own = {key[1:]: runs for key, runs in self._runs.items() if key[0] == series}
            sizes = sorted({photos for photos, _ in own})
            groups = {name: runs[0].group for (_, name), runs in own.items()}
            order = list(dict.fromkeys(groups.values()))
            for group, names in groupby(sorted(groups, key=lambda n: order.index(groups[n])), groups.get):
                yield f"\n| {series}: {group} | {' | '.join(f'{size:,}' for size in sizes)} | against |"
                yield "|---" * (len(sizes) + 2) + "|"
                for name in names:
                    cells = [_cell(own[size, name]) if (size, name) in own else "" for size in sizes]
                    measured = [size for size in sizes if (size, name) in own]
                    verdicts = list(self._comparisons(series, measured, name))
                    missed += [f"- {series}, {name}: {text}" for text in verdicts if "MISSED" in text]
                    yield f"| {name} | {' | '.join(cells)} | {'; '.join(verdicts)} |"
        yield f"\nLimits missed: {len(missed)}"
        yield from missed

    def _comparisons(self, series: str, sizes: list[int], name: str) -> Iterator[str]:
        *smaller, size = sizes
        figure = self._runs[series, size, name][0]
        baselines = figure.baselines
        if figure.grows and smaller:
            baselines = [Baseline(value=value, limit=size / smaller[-1]) for value in figure.values]
        for baseline in baselines:
            key = (size, baseline.name) if baseline.name else (max(smaller, default=0), name)
            if (series, *key) in self._runs:
                own, other = (self.runs(series, *each, baseline.value) for each in ((size, name), key))
                ratio = np.median(own / paired(other, own))
                what = "" if baseline.value == "median" else f"{baseline.value} "
                limit = baseline.limit and f" (at most {baseline.limit:g}×: {verdict(ratio, baseline.limit)})"
                yield f"{what}{ratio:.2f}× {baseline.name or f'at {key[0]:,}'}{limit or ''}"


def paired(other: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """What each of the runs is compared with: the run beside it or, if their numbers differ, the median."""
    return other if len(other) == len(runs) else np.median(other, keepdims=True)


def verdict(value: float, limit: float) -> str:
    return "met" if value <= limit else "MISSED"


def with_spread(runs: np.ndarray, form: str) -> str:
    """The median in that form and, after several runs, the lowest and the highest."""
    median, low, high = (
        f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" for value in np.quantile(runs, [0.5, 0, 1])
    )
    return form.format(median) + f" ({low} to {high})" * (len(runs) > 1)


def _cell(runs: list[Figure]) -> str:
    values = {kind: np.array([run.values[kind] for run in runs]) for kind in runs[0].values}
    return ", ".join(with_spread(found, UNITS[kind]) for kind, found in values.items())
