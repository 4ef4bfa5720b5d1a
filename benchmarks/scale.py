"""Times the site's pages, REST calls, commands and tasks on a synthetic library.

    python -m benchmarks.scale DATA_FOLDER --photos 10000

The library is Corel5k's embeddings, perturbed, in shoots of 50. Seven photos in ten are tagged: with their
source's words, and with a real hashtag set that their shoot shares. There is one tag for five photos.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil
import requests
from django.conf import settings
from django.test import Client

import benchmarks.home

from annotation.engine import starter
from annotation.formats.keywords import Keyword
from annotation.services import access
from annotation.services.people import accounts
from annotation.services.tagging import decisions, history
from benchmarks import filling
from benchmarks.datasets import load
from tests.running_site import Site

SHOOT = 50
REQUESTS = 30


def build(data: Path, size: int) -> tuple[access.Actor, list[int]]:
    """Returns the owner, and the ids of the untagged photos."""
    random, source = np.random.default_rng(0), load(data, "corel5k/train.csv")
    hashtags = [line.split() for line in (data / "harrison-tag-sets.txt").read_text().splitlines()]
    actor = filling.new_collection("Synthetic")
    shoots = np.arange(size) // SHOOT
    rows = (random.integers(len(source.tags), size=shoots[-1] + 1)[shoots] + np.arange(size) % SHOOT) % len(
        source.tags
    )
    photo_ids = []
    for start in range(0, size, 2000):
        vectors = source.embeddings[rows[start : start + 2000]]
        vectors = vectors + random.normal(0, 0.012, vectors.shape)
        folder = actor.collection.folders.create(path=f"/photos/{start}", label=f"photos/{start}")
        first_day = datetime(2010, 1, 1, tzinfo=UTC)
        times = [
            first_day + timedelta(days=row // SHOOT, seconds=row % SHOOT * 20)
            for row in range(start, start + len(vectors))
        ]
        fields = (
            {"taken_at": when, "dated_at": when, "folder": folder, "thumbnail": "none"} for when in times
        )
        photo_ids += filling.add_photos(
            actor, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), fields
        )

    tagged = np.flatnonzero(shoots % 10 < 7)
    names = [
        [
            *source.tags[rows[row]],
            *hashtags[shoots[row]][:2],
            f"{hashtags[row // 3][0]} {row // 3 % (size // 5)}",
        ]
        for row in tagged
    ]
    words = list(dict.fromkeys(name for tags in names for name in tags))[: size // 5 + 260]
    texts = starter.text_vectors()[random.integers(len(starter.words()), size=len(words))]
    ids = filling.add_words(actor, words, texts)
    tag_ids = [[ids[name] for name in tags if name in ids] for tags in names]
    filling.add_taggings(actor, [photo_ids[row] for row in tagged], tag_ids)
    return actor, np.delete(photo_ids, tagged).tolist()


def once(name: str, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"| {name} | {time.perf_counter() - started:.1f} s | peak so far {peak} MB |", flush=True)


def time_commands(data: Path) -> None:
    def command(*arguments: object) -> Callable[[], object]:
        line = [sys.executable, "-m", "tagsite", *map(str, arguments)]
        return lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    named = ("--collection", "Synthetic")
    once("`--help`", command("--help"))
    once("`suggest`, one photo", command("suggest", data / "mirflickr-500px/photos/im1.jpg", *named))
    once("`export`", command("export", "--format=jsonl", *named))
    once("`backup`", command("backup", Path(benchmarks.home.HOME, "benchmark.backup")))


def time_requests(actor: access.Actor, untagged: list[int]) -> None:
    collection, client = actor.collection, Client()
    client.force_login(actor.user)
    browser = requests.Session()
    browser.cookies.update(
        {name: cookie.value for name, cookie in client.cookies.items()}
        | {settings.CSRF_COOKIE_NAME: "x" * 32}
    )
    browser.headers.update(
        {
            "X-CSRFToken": "x" * 32,
            "Authorization": f"Bearer {accounts.new_token(actor.user, 'b')}",
        }
    )
    sky, here = collection.tags.get(name="sky").pk, f"/c/{collection.pk}"
    oldest = collection.photos.order_by("dated_at")[100].pk
    calls = {
        "REST: a photo": "/api/v1/photos/{photo}/",
        "REST: its suggestions": "/api/v1/photos/{photo}/suggestions/",
        "REST: photos by tag": f"/api/v1/photos/?tag=sky&collection={collection.pk}",
        "accept a tag, with new suggestions": "/photos/{photo}/panel/",
        "photo page": "/photos/{photo}/",
        "grid": f"{here}/",
        "grid, last page": f"{here}/?after={oldest}",
        "search by tags": f"{here}/?q=sky+and+not+water",
        "more like this": f"{here}/?like={{photo}}",
        "autocomplete": f"{here}/tags/complete/?q=su",
        "review overview": f"{here}/review/",
        "review by tag": f"/tags/{sky}/review/",
        "tag cloud": f"{here}/tags/",
    }
    photos = iter(untagged * REQUESTS)
    with Site(Path(benchmarks.home.HOME, "site")) as site:
        site.environment |= {name: os.environ[name] for name in ("TAGSITE_HOME", "DATABASE_URL")}
        site.start("--no-workers")
        for name, path in calls.items():
            seconds = []
            for _ in range(REQUESTS + 1):
                url, started = site.url + path.format(photo=next(photos)), time.perf_counter()
                answer = (
                    browser.post(url, {"do": "accept", "tag": sky}) if "panel" in path else browser.get(url)
                )
                answer.raise_for_status()
                seconds.append(time.perf_counter() - started)
            median, p95 = 1000 * np.percentile(seconds[1:], [50, 95])
            print(
                f"| {name} | {median:.0f} ms | p95 {p95:.0f} ms; first {1000 * seconds[0]:.0f} ms |",
                flush=True,
            )
        print(f"| the web process | {psutil.Process(site.process.pid).memory_info().rss >> 20} MB | |")
        site.stop()
        site.log.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=10_000)
    parser.add_argument("--skip-rescoring", action="store_true")
    arguments = parser.parse_args()
    actor, untagged = build(arguments.data, arguments.photos)
    print(
        f"{arguments.photos:,} photos, {actor.collection.tags.filter(listed=True).count():,} tags", flush=True
    )
    once("refit", lambda: filling.learn(actor))
    if not arguments.skip_rescoring:
        once("rescoring", lambda: filling.rescore(actor))
    time_commands(arguments.data)
    time_requests(actor, untagged)
    everything = list(actor.collection.photos.values_list("id", flat=True))
    once(
        "tag every photo",
        lambda: decisions.add(actor, everything, [Keyword(("all",), False)], whole_photo=False),
    )
    once("undo that", lambda: history.undo(actor))


if __name__ == "__main__":
    main()
