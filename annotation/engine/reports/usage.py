"""What people did with the suggestions that they were shown."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from annotation.engine.reports.findings import Chart, Column, Findings, Row, Table, TooLittleData

FEWEST_DECISIONS = 30
FEWEST_FOR_A_RATE = 10
LAST_RANK = 15


class Tally(NamedTuple):
    """How many suggestions had all of this in common."""

    week: str  # the date of its Monday
    rank: int
    method: str
    selected: bool
    outcome: str  # "shown", "accepted" or "rejected"
    number: int


def measure(tallies: Sequence[Tally]) -> Findings:
    total = _rates(tallies)
    if (decided := total["accepted"] + total["rejected"]) < FEWEST_DECISIONS:
        raise TooLittleData(
            f"There is too little to measure. It takes at least {FEWEST_DECISIONS} suggestions that someone"
            f" accepted or rejected, and there {'is' if decided == 1 else 'are'} {decided}."
        )

    def table(column: Column, group: Callable[[Tally], object], note: str, chart: Chart | None) -> Table:
        groups = defaultdict(list)
        for tally in tallies:
            groups[group(tally)].append(tally)
        counts = [Column(key, key.capitalize(), "count") for key in ("shown", "accepted", "rejected")]
        return Table(
            f"by_{column.key}",
            f"Acceptance by {column.key}",
            note,
            [column, *counts, Column("acceptance", "Acceptance", "share")],
            [{column.key: value} | _rates(groups[value]) for value in sorted(groups)],  # type: ignore[type-var]
            chart,
            compared=["acceptance"],
        )

    line = Chart("lines", ["acceptance"], "Acceptance")
    tables = [
        table(
            Column("rank", "Rank", "count"),
            lambda tally: min(tally.rank, LAST_RANK),
            f"The place at which a tag was first shown. {LAST_RANK} stands for that or lower.",
            line,
        ),
        table(Column("method", "Method", "text"), lambda tally: tally.method, "", None),
        table(
            Column("week", "Week of", "text"),
            lambda tally: tally.week,
            "By when a tag was first shown.",
            line,
        ),
        table(
            Column("selection", "Tags", "text"),
            lambda tally: "selected" if tally.selected else "only offered",
            "",
            None,
        ),
    ]
    weeks = tables[2].rows
    return Findings(
        f"People accepted {total['acceptance']:.0%} of the {total['shown']:,} suggestions that they were"
        f" shown, and rejected {total['rejected'] / total['shown']:.0%}.",
        [
            "Every suggestion shown on a photo's page or through the API, from the week of"
            f" {weeks[0]['week']} to that of {weeks[-1]['week']}. A tag counts once for a photo.",
            "Acceptance is the share of those shown, so a photo that was only looked at lowers it."
            f" It is given from {FEWEST_FOR_A_RATE} suggestions up.",
        ],
        total,
        tables,
    )


def _rates(tallies: Sequence[Tally]) -> Row:
    outcomes: Counter[str] = Counter()
    for tally in tallies:
        outcomes[tally.outcome] += tally.number
    shown = outcomes.total()
    return {
        "shown": shown,
        "accepted": outcomes["accepted"],
        "rejected": outcomes["rejected"],
        "acceptance": outcomes["accepted"] / shown if shown >= FEWEST_FOR_A_RATE else None,
    }
