import re

from django.urls import URLResolver, get_resolver, resolve

from benchmarks.scale import calls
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
    assert "| grid | 10.0 ms | 25.0 ms | 2.50× at 1,000 (at most 2×: MISSED) |" in tables
    assert "seconds 9.00× at 1,000 (at most 10×: met)" in tables
    assert "Limits missed: 1" in tables
