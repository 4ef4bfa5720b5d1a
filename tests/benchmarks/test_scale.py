import re

from django.urls import URLResolver, get_resolver, resolve

from benchmarks.scale import calls, targets
from benchmarks.scale.figures import Baseline, Figure, Record


def doors(patterns, start=""):
    """A page's route, and each method of an API's."""
    for pattern in patterns:
        route = start + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from doors(pattern.url_patterns, route)
        elif route.startswith("api/"):
            methods = ("get", "post", "put", "patch", "delete")
            yield from (
                f"{method.upper()} {route}" for method in methods if hasattr(pattern.callback.cls, method)
            )
        else:
            yield route


def door_of(call):
    route = resolve(re.sub(r"\{\w+\}", "1", call.path).partition("?")[0]).route
    return f"{call.method} {route}" if route.startswith("api/") else route


def test_every_url_is_timed_or_listed_with_a_reason():
    untimed = set(doors(get_resolver().url_patterns)) - set(map(door_of, calls.TIMED))
    excuses = [pattern for patterns in calls.UNTIMED.values() for pattern in patterns]
    assert not [door for door in untimed if not any(re.search(excuse, door) for excuse in excuses)]
    assert not [excuse for excuse in excuses if not any(re.search(excuse, door) for door in untimed)]


def test_figures_of_several_runs_are_held_to_their_limits(tmp_path):
    for photos, page, task in ((1000, 10, 1), (10_000, 25, 9)):
        run = Record(tmp_path / "figures.jsonl")
        run.add("sqlite", photos, Figure("pages", "grid", {"median": page}, [Baseline(limit=2)]))
        run.add("sqlite", photos, Figure("tasks", "refit", {"seconds": task}, grows=True))
    tables = "\n".join(Record(tmp_path / "figures.jsonl").tables())
    assert "| grid | 10 ms | 25 ms | 2.50× at 1,000 (at most 2×: MISSED) |" in tables
    assert "seconds 9.00× at 1,000 (at most 10×: met)" in tables
    assert "Limits missed: 1" in tables


def test_a_figure_has_the_runs_of_the_last_invocation_that_measured_it(tmp_path):
    for times in ((90, 91), (12, 10, 17)):
        record = Record(tmp_path / "figures.jsonl")
        for time in times:
            record.add("sqlite", 1000, Figure("pages", "grid", {"median": time}))
    assert "| grid | 12 ms (10 to 17) |  |" in list(Record(tmp_path / "figures.jsonl").tables())


def test_a_target_compares_run_with_run_and_gives_no_verdict_on_what_was_not_run(tmp_path):
    record = Record(tmp_path / "figures.jsonl")
    for series, photos, call, times in (
        ("sqlite", 10_000, calls.REVIEW, (100, 200, 100)),
        ("sqlite", 100_000, calls.REVIEW, (140, 220, 160)),
        ("sqlite", 100_000, calls.SETTINGS, (200, 200, 250)),
        ("sqlite, 0.2.0", 100_000, calls.SETTINGS, (500,)),
    ):
        for time in times:
            record.add(series, photos, Figure("key pages", call.name, {"median": time}))
    rows = list(targets.table(record, "sqlite"))
    assert "| review by tag, 100,000 against 10,000 | not run | 1.4× (1.1 to 1.6) | 1.5× | met |" in rows
    assert "| review by tag, 1,000,000 against 10,000 | not run | not run | 3× |  |" in rows
    assert "| Settings, against 0.2.0 at 100,000 | 1× | 0.4× (0.4 to 0.5) | 0.333× | MISSED |" in rows
