"""The groups of measurements, in the order in which they run."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.scale import calls
from benchmarks.scale.browser import Browser
from benchmarks.scale.calls import API, Call
from benchmarks.scale.figures import PLAIN, Baseline, Figure
from benchmarks.scale.libraries import MANY, THIS, Library
from benchmarks.scale.trial import HOUR, Trial, cost, megabytes, spread
from tests.running_site import Site, wait_until

ACCEPTS = 40
ROUNDS_DURING_IMPORT = 10
SCORED_TAGS = 50
# The titles of the two jobs, which all versions share.
FIT, RESCORING = "Learning from your tags", "Updating suggestions"
_ASK_FOR_A_FIT = """
from annotation.models import Collection
try:
    from annotation.services.jobs.job_kinds import LEARN
except ImportError:  # version 0.2.0
    from annotation.services.work.follow_ups import LEARN
collection = Collection.objects.get()
collection.revision = collection.labels_revision = collection.revision + 1
collection.scored_with = ""
collection.save()
LEARN.request(collection, force=True)
"""


def memory(trial: Trial) -> None:
    trial.note(Figure("memory", "after use", {"MB": sum(megabytes(trial.site).values())}))
    second = Site(trial.site.folder / "second", trial.site.command, **trial.site.environment)
    browser = Browser(second, trial.browser.token, trial.pictures)
    second.start("--no-workers")
    try:
        _load_library(browser)
        both = sum((megabytes(trial.site) | megabytes(second)).values())
    finally:
        second.kill()
    alone = sum(megabytes(trial.site).values())  # anew, as idle workers have given memory back meanwhile
    trial.note(Figure("memory", "a second web process", {"MB": both - alone}))


def few_taggings(trial: Trial) -> None:
    """Too few for a fit, so its job only counts the tags that go together."""
    trial.quieten()
    last_job = trial.last_job()
    for _ in range(5):
        trial.browser.send(Call("", f"{API}/photos/{{fresh}}/tags/", "POST", {"tags": [{"id": "{common}"}]}))
    trial.job("learning after five taggings", FIT, last_job)
    trial.job("rescoring after five taggings", RESCORING, last_job)


def suggest(trial: Trial) -> None:
    trial.command("`suggest`, one photo", "suggest", trial.pictures[-2])  # not indexed, so the model runs


def key_pages(trial: Trial) -> None:
    for call in calls.KEY_PAGES:
        trial.request("key pages", call, 8)


def collections(trial: Trial) -> None:
    """Photo pages of one collection, and then of each in turn."""
    rows = trial.site.sql("SELECT min(id) FROM annotation_photo GROUP BY collection_id ORDER BY 1")
    firsts = [pk for (pk,) in rows]
    for used, turn in (("one collection", firsts[:1] * len(firsts)), (MANY, firsts)):
        photos = [first + 100 * step + place for step in range(3) for place, first in enumerate(turn)]
        times = [trial.browser.send(calls.PHOTO_PAGE, photo=photo)[0] for photo in photos]
        trial.note(Figure("collections", f"photo page, {used} in use", spread(times[len(turn) :])))


def learning(trial: Trial, which: str = "later") -> None:
    """In the site's own worker, while the other processes hold all that they load when used."""
    trial.quieten()
    last_job = trial.last_job()
    trial.site.run("shell", "-c", _ASK_FOR_A_FIT)
    for name, title in ((f"{which} fit", FIT), (f"{which} rescoring", RESCORING)):
        trial.note(Figure("memory", f"peak in the {name}", {"MB": trial.job(name, title, last_job)}))


def backup(trial: Trial) -> None:
    file = trial.site.folder / "library.backup"
    trial.command("`backup`", "backup", file)
    with trial.library.empty() as restored:
        trial.note(Figure("commands", "`restore`", cost(restored, "restore", file), grows=True))
        for table in ("photo", "features", "regions", "tag", "tagging", "storedsuggestion"):
            count = f"SELECT count(*) FROM annotation_{table}"
            if restored.sql(count) != trial.site.sql(count):
                raise RuntimeError(f"The restored library has another number of rows in {table}.")
    file.unlink()


def commands(trial: Trial) -> None:
    trial.command("`--help`", "--help")
    trial.command("`token`", "token", "admin")
    trial.command("`export` as CSV", "export")
    trial.command("`export` as JSON Lines", "export", "--format=jsonl")
    trial.command("`rescan`, 20 files", "rescan")
    trial.command("`edit`, 20 files", "edit", _real_photos(trial), "--rating=3")
    trial.command("`places`", "places")
    trial.command("`verify`", "verify")


def select(trial: Trial) -> None:
    """Made-up scores for as many photos as the library has, and the truth for a tenth of them."""
    scores = np.random.default_rng(0).random((trial.library.photos, SCORED_TAGS), np.float32)
    tags = np.array([f"word{number}" for number in range(SCORED_TAGS)])
    table, truth = trial.site.folder / "scores.csv", trial.site.folder / "truth.csv"
    rows, header = np.column_stack([np.arange(len(scores)), scores]), ",".join(["file", *tags])
    np.savetxt(table, rows, "%d.jpg" + ",%.3f" * SCORED_TAGS, header=header, comments="")
    judged = enumerate(scores[: len(scores) // 10])
    truth.write_text("file,tags\n" + "".join(f"{n}.jpg,{'|'.join(tags[row > 0.9])}\n" for n, row in judged))
    trial.command(f"`select`, {SCORED_TAGS} scores a photo", "select", table, "--truth", truth)


def reports(trial: Trial) -> None:
    for report in ("selection", "recommendation", "annotation"):
        trial.command(f"`evaluate {report}`", "evaluate", report, group="tasks")


def browsing(trial: Trial) -> None:
    trial.request("browsing", calls.PLAIN_CALL, 20)
    for call in calls.BROWSING:
        trial.request("browsing", call, 5, most_growth=2)


def reads(trial: Trial) -> None:
    """After `accept`, whose decisions give the usage report something to find."""
    trial.site.run("evaluate", "usage")  # so that there are two to compare
    trial.command("`evaluate usage`", "evaluate", "usage", group="tasks")
    for call in calls.READS:
        trial.request("other reads", call, 2)


def accept(trial: Trial) -> None:
    send = trial.browser.send

    def as_the_page_does(photo: int) -> float:
        page = send(Call("", f"/photos/{photo}/"))[1].text
        offered = re.findall(r'class="offer[^"]*" data-tag="(\d+)"', page)
        return send(
            Call("", f"/photos/{photo}/panel/", "POST", {"do": "accept", "tag": offered[0], "place": offered})
        )[0]

    def cold_through_rest(photo: int) -> float:
        given = send(Call("", f"{API}/photos/{photo}/tags/", "POST", {"tags": [{"id": "{common}"}]}))[0]
        return given + send(Call("", f"{API}/photos/{photo}/suggestions/"))[0]

    for name, way in (("on the page", as_the_page_does), ("in two REST calls", cold_through_rest)):
        times, plain = [], []
        for number in range(ACCEPTS):
            if number % 10 == 0:
                trial.quieten()
            plain.append(send(calls.PLAIN_CALL)[0])
            times.append(way(trial.browser.subjects["fresh"]()))
        beside = f"{PLAIN}, between accepts {name}"
        baselines = [Baseline(value="p95"), Baseline(beside, "p95"), Baseline(beside)]
        trial.note(Figure("accept", f"accept and get suggestions, {name}", spread(times), baselines))
        trial.note(Figure("accept", beside, spread(plain)))


def bulk(trial: Trial) -> None:
    for call in calls.BULK:
        _once(trial, call)


def automatic(trial: Trial) -> None:
    trial.command("`autotag`", "autotag", "--precision=0.8")
    for call in calls.AUTOMATIC:
        _once(trial, call)


def _once(trial: Trial, call: Call) -> None:
    trial.quieten()
    with trial.peaks() as peaks:
        milliseconds = trial.browser.send(call)[0]
    trial.note(Figure("tasks", call.name, {"seconds": milliseconds / 1000, "MB": peaks.web}, grows=True))


def writes(trial: Trial) -> None:
    for call in calls.WRITES:
        trial.request("writes", call, 2)


def adding(trial: Trial) -> None:
    """`add` and `evidence` end with a refit."""
    (words := trial.site.folder / "words.txt").write_text("lighthouse keeper\ntide pool\n")
    (clicks := trial.site.folder / "clicks.csv").write_text("file,query,clicks\n1.jpg,sky,3\n")
    trial.command("`vocabulary`, two words", "vocabulary", words)
    trial.command("`tagsets`, HARRISON's", "tagsets", trial.data / "harrison-tag-sets.txt")
    trial.command("`add`, one photo", "add", trial.pictures[-1])
    trial.command("`evidence`, one click", "evidence", "--clicks", clicks)


def importing(trial: Trial) -> None:
    """The same rounds of requests, idle and then while the workers index and analyse 4,500 real files."""

    def rounds(goes_on: Callable[[], bool]) -> dict[str, list[float]]:
        times = defaultdict(list)
        for _ in range(ROUNDS_DURING_IMPORT):
            for call in (calls.PLAIN_CALL, calls.REVIEW, *calls.BROWSING):
                times[call.name].append(trial.browser.send(call)[0])
            if not goes_on():
                raise RuntimeError("The import ended before the requests did.")
        return times

    trial.quieten()
    idle = rounds(lambda: True)
    with trial.peaks(every=1) as peaks:
        folder = str(trial.data / "corel5k" / "train")
        trial.browser.send(Call("", f"{API}/indexed-folders/", "POST", {"path": folder}))
        wait_until(trial.pending, "the import had begun")
        busy = rounds(trial.pending)
    for name, times in busy.items():
        trial.note(Figure("idle", f"{name}, idle", spread(idle[name])))
        trial.note(
            Figure("import", f"{name}, importing", spread(times), [Baseline(f"{name}, idle", limit=2)])
        )
    trial.note(Figure("memory", "peak during an import", {"MB": peaks.together}))


# In their order: those that change little come first.
_GROUPS = (
    *(memory, few_taggings, suggest, key_pages, browsing, accept, collections, backup, reads, commands),
    *(select, reports, automatic, bulk, writes, learning, adding, importing),
)
ALL = [group.__name__ for group in _GROUPS]
SETS = {
    "targets": ["memory", "few_taggings", "suggest", "key_pages", "browsing", "accept", "collections"],
    "calls": ["key_pages", "browsing", "accept", "reads", "writes", "bulk"],
}
_IN_EARLIER_VERSIONS = {*SETS["targets"], "learning", "select"} - {"browsing"}


def fitting(library: Library, chosen: set[str]) -> set[str]:
    """Those of the chosen groups that are measured on this library."""
    chosen = chosen & {"collections"} if library.kind == MANY else chosen - {"collections"}
    chosen |= {"accept"} if "reads" in chosen else set()
    return chosen if library.version is THIS else chosen & _IN_EARLIER_VERSIONS


def prepare(trial: Trial) -> None:
    """Migrates a kept library, and gives it its first fit and rescoring if it has had none."""
    cost(trial.site, "token", "admin")
    mark = trial.library.home / "rescored"
    if trial.library.kind != MANY and not mark.exists():
        trial.start()
        _load_everything(trial)
        learning(trial, "first")
        trial.site.stop()
        trial.library.settle()
        mark.touch()


def run(trial: Trial, chosen: set[str]) -> None:
    since_start, page = trial.start()
    trial.note(Figure("starting", "from a start to the first photo page", {"seconds": since_start}))
    trial.note(Figure("starting", "that page alone", {"seconds": page}))
    if trial.library.kind != MANY:
        _load_everything(trial)
    trial.quieten()
    for group in _GROUPS:
        if group.__name__ in chosen:
            with trial.going_on():
                if group in (reads, commands):
                    _index_real_photos(trial)
                group(trial)


def _load_everything(trial: Trial) -> None:
    """The library's arrays, both halves of the image model, and what the analysis of one upload takes."""
    trial.browser.send(Call("", f"{API}/photos/batch/", "POST", upload=True))
    trial.quieten()
    _load_library(trial.browser)
    trial.browser.send(Call("", f"{API}/suggest/", "POST", upload=True))


def _load_library(browser: Browser) -> None:
    for path in ("photos/{photo}/suggestions/", "photos/?text=a+boat", "tags/{commonest}/review/"):
        browser.send(Call("", f"{API}/{path}"))


def _real_photos(trial: Trial) -> Path:
    return trial.library.work / "real"


def _index_real_photos(trial: Trial) -> None:
    """Synthetic ones have no files."""
    if not (folder := _real_photos(trial)).exists():
        folder.mkdir()
        for picture in trial.pictures[-30:-10]:
            shutil.copy(picture, folder)
    if not trial.site.sql(files := "SELECT id FROM annotation_photofile"):
        trial.browser.send(Call("", f"{API}/indexed-folders/", "POST", {"path": str(folder)}))
        wait_until(lambda: trial.site.sql(files), "the folder was indexed", HOUR)
        trial.quieten()
