"""What the scenarios with real processes share: photos, people who tag, and the final reckoning."""

import json
import re
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from annotation.engine import starter
from annotation.image_model import manifest
from tests.image_model.real_model import converted_model
from tests.library import jpeg, put
from tests.running_site import wait_until

FAULTS = {"PYTHONPATH": str(Path(__file__).parent / "faults")}
LOGS = {"TAGSITE_LOG_FORMAT": "json", "TAGSITE_LOG_LEVEL": "info"}
WORDS = ["beach", "dog", "snow", "tree", "boat"]


def photo(number, **options):
    return jpeg(number, [WORDS[number % 3], WORDS[3 + number % 2]], **options)


def photos(folder, numbers, gated=()):
    converted_model()
    for number in numbers:
        put(folder / f"{number:02}.jpg", photo(number, comment=b"wait at the gate" * (number in gated)))
    return folder


def crasher():
    return jpeg(999, comment=b"crash the decoder")


def damaged_image_model(folder):
    """Variables for a site whose image model has wrong bytes in a file of the right size."""
    sound = converted_model()
    (copy := folder / sound.name).mkdir(parents=True)
    for file in sound.iterdir():
        if file.name == manifest.IMAGE_TOWER:
            with (copy / file.name).open("wb") as zeros:
                zeros.truncate(file.stat().st_size)
        else:
            (copy / file.name).symlink_to(file)
    return FAULTS | {"TAGSITE_MODEL_CACHE": str(folder), "SOUND_MODEL": str(sound)}


def upload(site, number):
    answer = site.api("POST", "photos/", files={"file": (f"{number}.jpg", photo(number))})
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def photo_ids(site, at_least):
    def found():
        ids = [pk for (pk,) in site.sql("SELECT id FROM annotation_photo ORDER BY id")]
        return len(ids) >= at_least and ids

    return wait_until(found, f"{at_least} photos are indexed")


class Taggers:
    """Clients that keep tagging, and note what the site acknowledged."""

    def __init__(self, site, photo_ids, clients=1, pause=0.3):
        self.site, self.pause = site, pause
        self.acknowledged, self.statuses = set(), Counter()
        # Each pair comes up once, so no later write can hide a lost one.
        self._pairs = iter([(pk, word) for word in self._words() for pk in photo_ids])
        self._stop, self._counting = threading.Event(), threading.Lock()
        self._threads = [threading.Thread(target=self._tag, daemon=True) for _ in range(clients)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self, count=2, status=200):
        goal = self.statuses[status] + count
        wait_until(lambda: self.statuses[status] >= goal, f"{count} more tags are answered with {status}")

    @staticmethod
    def _words():
        """Their vectors are shipped, so they cost no inference."""
        return [word.name for word in starter.words() if word.suggestible and word.name not in WORDS][:400]

    def _tag(self):
        for photo_id, word in self._pairs:
            with suppress(requests.RequestException):
                status = self.site.api("POST", f"photos/{photo_id}/tags/", json={"tags": [word]}).status_code
                with self._counting:
                    self.statuses[status] += 1
                    if status < 300:
                        self.acknowledged.add((photo_id, word))
            if self._stop.wait(self.pause):
                return


def skip_the_quiet_time(site):
    """Refits wait for a pause in the tagging. Work that was interrupted is not touched."""
    waiting = "state = 'queued' AND started_at IS NULL AND queue = 'training' AND due_at > CURRENT_TIMESTAMP"
    if site.sql(f"SELECT 1 FROM annotation_job WHERE {waiting}"):
        site.sql(f"UPDATE annotation_job SET due_at = CURRENT_TIMESTAMP WHERE {waiting}")


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


class Gate:
    """Holds a worker in the middle of its work, so that a fault is sure to strike there.

    An import waits while it decodes a gated photo, and training while it writes the fitted model.
    """

    def __init__(self, site, queue):
        self.site, self.queue, self._seen = site, queue, set()
        (site.folder / f"{queue}.gate").touch()

    def catch(self):
        """Returns the next worker that comes to the gate."""

        def newcomers():
            if self.queue == "training":
                skip_the_quiet_time(self.site)
            marks = self.site.folder.glob(f"{self.queue}.reached.*")
            return set(filter(is_alive, (int(mark.suffix[1:]) for mark in marks))) - self._seen

        self._seen.add(pid := wait_until(newcomers, f"the {self.queue} worker is at work").pop())
        return psutil.Process(pid)

    def open(self):
        (self.site.folder / f"{self.queue}.gate").unlink()


def settle(site):
    def is_idle():
        skip_the_quiet_time(site)
        return not site.sql(
            "SELECT 1 FROM annotation_job WHERE state IN ('queued', 'running')"
            " UNION SELECT 1 FROM annotation_photo WHERE status = 'pending'"
        )

    wait_until(is_idle, "no work is left")


def logged(site):
    return [json.loads(line) for line in re.findall(r"^\{.*\}$", site.log.read_text(), re.MULTILINE)]


def analysed_by(site):
    return [pk for record in logged(site) for pk in record.get("photos", [])]


def assert_nothing_was_lost(site, taggers, photo_count):
    given = "SELECT photo_id, name FROM annotation_tagging JOIN annotation_tag ON tag_id = annotation_tag.id"
    assert taggers.acknowledged
    assert taggers.acknowledged <= set(site.sql(given))

    with_features = "annotation_photo JOIN annotation_features ON photo_id = id"
    assert site.sql(f"SELECT status, count(*) FROM {with_features} GROUP BY status") == [
        ("ready", photo_count)
    ]
    assert max(Counter(analysed_by(site)).values()) == 1
    assert site.sql("SELECT title, error FROM annotation_job WHERE state = 'failed'") == []
    assert site.sql("SELECT 1 FROM annotation_fittedmodel")

    taggings = site.sql("SELECT DISTINCT photo_id, tag_id FROM annotation_tagging ORDER BY 1, 2")
    counts = site.sql("SELECT id, photo_count FROM annotation_tag WHERE photo_count > 0")
    assert dict(counts) == Counter(tag for _, tag in taggings)
