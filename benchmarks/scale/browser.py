"""A signed-in client of the running site, which times its requests."""

import itertools
import random
import re
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests

from benchmarks.scale.calls import API, Call
from tests.running_site import PASSWORD, Site

FIRST_PLACE_ID = 10**15  # as in annotation.models.places, which needs Django
_BRACES = re.compile(r"\{(\w+)\}")
FRESH_PHOTOS = 200  # untagged ones, which no other request has touched when a tag is accepted for them
DOOMED_PHOTOS = 110  # for the trash; no other request names them


class Browser:
    def __init__(self, site: Site, token: str, pictures: list[Path]) -> None:
        self._site, self.token, self._pictures = site, token, itertools.cycle(pictures)
        self._pages, self._api = requests.Session(), requests.Session()
        self._pages.trust_env = self._api.trust_env = False  # The search for a proxy would be timed too.
        self._api.headers["Authorization"] = f"Bearer {token}"
        self._pages.headers["Authorization"] = "Bearer benchmark"  # for /metrics
        self.subjects = _subjects(site)

    def sign_in(self) -> None:
        self._pages.get(f"{self._site.url}/login/")
        self._post_form("/login/", {"username": "admin", "password": PASSWORD})

    def send(self, call: Call, **subjects: Any) -> tuple[float, requests.Response]:
        """Returns the milliseconds until the whole answer was there."""
        path, body = (self._filled(part, subjects) for part in (call.path, call.body))
        files = None
        if call.upload:  # with a tail, so that it is a new photo each time
            files = {"file": ("photo.jpg", next(self._pictures).read_bytes() + uuid.uuid4().bytes)}
        started = time.perf_counter()
        if path.startswith(API):
            answer = self._api.request(call.method, self._site.url + path, json=body, files=files)
        elif call.method == "POST":
            answer = self._post_form(path, body, files, {"HX-Request": "true"})
        else:
            answer = self._pages.get(self._site.url + path, allow_redirects=False)
        milliseconds = 1000 * (time.perf_counter() - started)
        # A search that fails, and a session that has ended, are answered quickly and without an error.
        if (
            not answer.ok
            or b"No results" in answer.content
            or "/login/" in answer.headers.get("Location", "")
        ):
            raise RuntimeError(f"{call.method} {path}: {answer.status_code} {answer.text[:300]}")
        return milliseconds, answer

    def _post_form(self, path: str, body: Any, files: Any = None, headers: Any = None) -> requests.Response:
        headers = {"X-CSRFToken": self._pages.cookies["tagsite_csrf"]} | (headers or {})
        url = self._site.url + path
        return self._pages.post(url, body, files=files, headers=headers, allow_redirects=False)

    def _filled(self, part: Any, given: dict[str, Any]) -> Any:
        def subject(name: str) -> Any:
            return given[name] if name in given else self.subjects[name]()

        if isinstance(part, dict):
            return {name: self._filled(value, given) for name, value in part.items()}
        if isinstance(part, list):
            return [self._filled(value, given) for value in part]
        if not isinstance(part, str):
            return part
        if whole := _BRACES.fullmatch(part):
            return subject(whole[1])
        return _BRACES.sub(lambda found: str(subject(found[1])), part)


def _subjects(site: Site) -> dict[str, Callable[[], Any]]:
    def column(query: str) -> list[Any]:
        return [row[0] for row in site.sql(query)]

    def newest(table: str, where: str = "id > 0") -> Callable[[], int]:
        return lambda: column(f"SELECT max(id) FROM annotation_{table} WHERE {where}")[0]

    def in_turn(values: list[Any]) -> Callable[[], Any]:
        return itertools.cycle(values).__next__

    chance = random.Random(0)
    photos = column("SELECT id FROM annotation_photo WHERE trashed_at IS NULL ORDER BY dated_at")
    untagged = column(
        "SELECT id FROM annotation_photo WHERE tag_count = 0 AND trashed_at IS NULL ORDER BY id"
    )
    fresh = chance.sample(untagged, min(FRESH_PHOTOS, len(untagged)))
    others = sorted(set(photos) - set(fresh))
    doomed = [others.pop(len(others) // 2) for _ in range(DOOMED_PHOTOS)]
    tags = column("SELECT id FROM annotation_tag WHERE photo_count > 0 ORDER BY photo_count DESC, id")
    collection = newest("collection", "is_default")()
    return {
        "collection": lambda: collection,
        "photo": lambda: chance.choice(others),
        "hundred": lambda: chance.sample(others, 100),
        "doomed": doomed.pop,
        "doomed_hundred": lambda: doomed[:100],
        "fresh": in_turn(fresh),
        "nearly_oldest": lambda: photos[90],
        "nearly_last": lambda: photos[-100],
        "real": newest("photo", "width > 0"),
        "folder": in_turn(column("SELECT id FROM annotation_folder ORDER BY id")),
        "commonest": lambda: tags[0],
        "common": in_turn(tags[:30]),
        "rare": in_turn(tags[-60:-40]),
        "spare": tags.pop,
        "prefix": in_turn(["su", "be", "tr", "lo", "wat", "pe", "mo", "flow", "ca", "ni"]),
        "new_name": lambda: f"word {chance.getrandbits(40):x}",
        "place": lambda: FIRST_PLACE_ID + newest("place")(),
        "sampled": lambda: column("SELECT min(id) FROM annotation_sampledtag WHERE answer = ''")[0],
        "action": newest("action", "undone_at IS NULL"),
        "job": newest("job", "title <> '' AND collection_id IS NOT NULL"),
        "report": newest("report", "kind = 'usage'"),
        "earlier_report": lambda: column("SELECT min(id) FROM annotation_report WHERE kind = 'usage'")[0],
    }
