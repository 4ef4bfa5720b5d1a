"""The measured figures: saving them, and setting each beside its baselines and limits."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path

PLAIN = "REST photo"
MOST_MEGABYTES = 1500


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
    values: dict[str, float]  # median, p95 and first in ms; seconds; MB
    baselines: list[Baseline] = field(default_factory=list)
    grows: bool = False  # True: each value may grow as the library does, and no faster


class Record:
    """The latest of each figure, over all the runs that wrote to the file."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._figures: dict[tuple[str, int, str], Figure] = {}
        for row in map(json.loads, file.read_text().splitlines() if file.exists() else ()):
            row["baselines"] = [Baseline(**baseline) for baseline in row["baselines"]]
            key = (row.pop("database"), row.pop("photos"), row["name"])
            self._figures[key] = Figure(**row)

    def add(self, database: str, photos: int, figure: Figure) -> None:
        self._figures[database, photos, figure.name] = figure
        with self._file.open("a") as output:
            print(json.dumps({"database": database, "photos": photos} | asdict(figure)), file=output)
        print(f"{database} {photos:,}: {figure.name}: {_values(figure)}", file=sys.stderr, flush=True)

    def tables(self) -> Iterator[str]:
        """Markdown. A row's comparisons are for the largest library in which it was measured."""
        missed = []
        for database in dict.fromkeys(key[0] for key in self._figures):
            own = {key[1:]: figure for key, figure in self._figures.items() if key[0] == database}
            sizes = sorted({photos for photos, _ in own})
            groups = {name: figure.group for (_, name), figure in own.items()}
            order = list(dict.fromkeys(groups.values()))
            for group, names in groupby(sorted(groups, key=lambda n: order.index(groups[n])), groups.get):
                yield f"\n| {database}: {group} | {' | '.join(f'{size:,}' for size in sizes)} | against |"
                yield "|---" * (len(sizes) + 2) + "|"
                for name in names:
                    cells = [_values(own[size, name]) if (size, name) in own else "" for size in sizes]
                    verdicts = list(_comparisons(own, name))
                    missed += [f"- {database}, {name}: {text}" for text in verdicts if "MISSED" in text]
                    yield f"| {name} | {' | '.join(cells)} | {'; '.join(verdicts)} |"
        yield f"\nLimits missed: {len(missed)}"
        yield from missed


def _values(figure: Figure) -> str:
    forms = {"median": "{:,.1f} ms", "p95": "p95 {:,.1f}", "first": "first {:,.0f}"}
    forms |= {"seconds": "{:,.2f} s", "MB": "{:,.0f} MB"}
    return ", ".join(forms[kind].format(value) for kind, value in figure.values.items())


def _comparisons(figures: dict[tuple[int, str], Figure], name: str) -> Iterator[str]:
    *smaller, size = sorted(photos for photos, other in figures if other == name)
    figure, baselines = figures[size, name], figures[size, name].baselines
    if figure.grows and smaller:
        baselines = [Baseline(value=value, limit=size / smaller[-1]) for value in figure.values]
    for baseline in baselines:
        key = (size, baseline.name) if baseline.name else (max(smaller, default=0), name)
        if other := figures.get(key):
            ratio = figure.values[baseline.value] / other.values[baseline.value]
            what = "" if baseline.value == "median" else f"{baseline.value} "
            limit = _verdict(ratio, baseline.limit, "×") if baseline.limit else ""
            yield f"{what}{ratio:.2f}× {baseline.name or f'at {key[0]:,}'}{limit}"
    if figure.group == "memory":
        yield f"site and workers{_verdict(figure.values['MB'], MOST_MEGABYTES, ' MB')}"


def _verdict(value: float, limit: float, unit: str) -> str:
    return f" (at most {limit:,g}{unit}: {'met' if value <= limit else 'MISSED'})"
