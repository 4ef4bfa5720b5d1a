"""The requests that are timed. `Browser.subjects` fills in the braces, anew for each request."""

from dataclasses import dataclass
from typing import Any

from benchmarks.scale.figures import PLAIN

API, HERE, ADMIN = "/api/v1", "/c/{collection}", "/admin/c/{collection}"


@dataclass(frozen=True)
class Call:
    name: str
    path: str
    method: str = "GET"
    body: dict[str, Any] | None = None  # JSON for the API, and a form for a page
    upload: bool = False
    first_page: str = ""  # the call that this is the last page of


PLAIN_CALL = Call(PLAIN, API + "/photos/{photo}/")
PHOTO_PAGE = Call("photo page", "/photos/{photo}/")
REVIEW = Call("review by tag", "/tags/{common}/review/")
THRESHOLD = Call("a tag's threshold page", "/admin/tags/{common}/")
SETTINGS = Call("Settings", HERE + "/settings/")
SELECTION = Call("suggestions for 100 selected photos", HERE + "/selection/", "POST", {"photo": "{hundred}"})
# Those that grew most with the library in version 0.2.0.
KEY_PAGES = [PHOTO_PAGE, REVIEW, THRESHOLD, SETTINGS, SELECTION]

# These may take at most twice as long in a library ten times the size, or while an import runs.
BROWSING = [
    Call("grid", HERE + "/"),
    Call("grid, last page", HERE + "/?after={nearly_oldest}", first_page="grid"),
    Call("grid, untagged", HERE + "/?show=untagged"),
    Call("search, the commonest tag", HERE + "/?tag={commonest}"),
    Call(
        "search, last page",
        HERE + "/?tag={commonest}&after={nearly_oldest}",
        first_page="search, the commonest tag",
    ),
    Call("search, a rare tag", HERE + "/?tag={rare}"),
    Call("search, and not", HERE + "/?q=sky+and+not+water"),
    Call("search, or and brackets", HERE + "/?q=(tree+or+grass)+and+not+(sky+or+people)"),
    Call("search, folder", HERE + "/?folder={folder}"),
    Call("search, date, rating and camera", HERE + "/?since=2010-01-05&rating=3&camera=canon"),
    Call("search, like a photo", HERE + "/?like={photo}"),
    Call("search, by description", HERE + "/?text=a+red+boat"),
    Call("search, a file name", HERE + "/?q=1007.jpg"),
    Call("search, picture matches", HERE + "/search/pictures/?q=a+red+boat"),
    Call("search, completion", HERE + "/search/complete/?q=sky+and+{prefix}"),
    Call("autocomplete", HERE + "/tags/complete/?q={prefix}"),
    Call("autocomplete, one letter", HERE + "/tags/complete/?q=s"),
    Call("tag cloud", HERE + "/tags/"),
    Call("review overview", HERE + "/review/"),
    Call("places", HERE + "/places/"),
    Call("review a place", HERE + "/places/{place}/"),
    Call("REST photos", API + "/photos/"),
    Call("REST photos, last page", API + "/photos/?cursor={nearly_last}", first_page="REST photos"),
    Call("REST photos by tag", API + "/photos/?tag_id={commonest}"),
    Call("REST search", API + "/photos/?q=sky+and+not+water&order=newest"),
]

_PAGES = {
    "reason for a suggestion": "/photos/{photo}/reason/?tag={common}",
    "which one": "/photos/{photo}/which-one/?tag={common}",
    "thumbnail": "/photos/{real}/thumbnail.jpg",
    "preview": "/photos/{real}/screen.jpg",
    "original": "/photos/{real}/original/",
    "tiles": HERE + "/tiles/?photo={photo}",
    "sidebar": HERE + "/sidebar/?folder={folder}",
    "overview": HERE + "/overview/",
    "grid, at a month": HERE + "/?month=2010-01",
    "grid, recently added": HERE + "/?show=recent",
    "select all": HERE + "/selection/ids/",
    "states of uploads": HERE + "/upload/states/?photo={photo}",
    "activity": HERE + "/activity/",
    "tag page": "/tags/{common}/",
    "tag tree, a late page": HERE + "/tags/branch/?after=t",
    "tag page, its term": "/tags/{common}/term/",
    "vocabulary": HERE + "/vocabulary/",
    "vocabulary, status": HERE + "/vocabulary/status/?proposals",
    "photo page, a new word": "/photos/{photo}/new-word/",
    "proposed merges": HERE + "/tags/merges/",
    "find a tag": HERE + "/tags/find/?name=sky",
    "empty the trash, question": HERE + "/trash/empty/",
    "delete the collection, question": HERE + "/delete/",
    "excluded files": HERE + "/excluded/",
    "history": HERE + "/history/",
    "automatic tagging, status": HERE + "/automatic/status/",
    "automatic tagging, check": HERE + "/automatic/check/",
    "members": HERE + "/members/",
    "import and export": HERE + "/exchange/",
    "import and export, jobs": HERE + "/exchange/jobs/",
    "export page": HERE + "/exchange/export/?format=csv",
    "ranks and clicks": HERE + "/evidence/",
    "ranks and clicks, state": HERE + "/evidence/state/",
    "home": "/",
    "account": "/account/",
    "sign-in form": "/login/",
    "health": "/healthz",
    "metrics": "/metrics",
    "admin": "/admin/",
    "admin thresholds": ADMIN + "/thresholds/",
    "admin method": ADMIN + "/method/",
    "admin jobs": ADMIN + "/jobs/",
    "admin reports": ADMIN + "/reports/",
    "admin report": "/admin/reports/{report}/",
    "admin report, download": "/admin/reports/{report}/download.csv",
    "admin reports compared": ADMIN + "/reports/compare/?run={report}&run={earlier_report}",
}
_REST = [
    *("me/", "collections/", "collections/{collection}/", "members/", "invitations/"),
    *("photos/{photo}/suggestions/", "photos/{photo}/which-one/?tag_id={common}", "photos/{photo}/burst/"),
    *("photos/{real}/thumbnail/", "photos/{real}/preview/", "photos/{real}/original/"),
    *("taggings/", "taggings/?tag_id={common}", "rejections/", "history/"),
    *("tags/", "tags/?q={prefix}", "tags/ranked/", "tags/ranked/?q={prefix}", "tags/named/?name=sky"),
    *("tags/duplicates/", "tags/{common}/", "tags/{common}/related/", "tags/{common}/review/"),
    *("places/", "photos/{real}/position/"),
    *("review/", "automatic/", "thresholds/", "activity/", "jobs/", "jobs/{job}/"),
    *("trash/", "collections/{collection}/deletion/", "excluded-files/", "accounts/"),
    *("folders/", "indexed-folders/", "sidecars/", "sidecars/failures/", "tag-sets/", "proposals/"),
    *("reports/", "reports/{report}/", "reports/{report}/download/"),
    *("reports/{report}/comparison/?before={earlier_report}", "schema/", "docs/"),
]


def _rest(method: str, path: str, body: dict[str, Any] | None = None, upload: bool = False) -> Call:
    return Call(f"REST {method} {path}", f"{API}/{path}", method, body, upload)


_SOME, _TAG = {"photos": "{hundred}"}, {"tags": [{"id": "{common}"}]}

READS = [
    *(Call(name, path) for name, path in _PAGES.items()),
    *(_rest("GET", path) for path in _REST),
    _rest("POST", "bulk/summary/", _SOME),
    Call("export 100 selected photos", HERE + "/exchange/export/selection/", "POST", {"photo": "{hundred}"}),
    _rest("POST", "export/", _SOME),
    _rest("POST", "export/check/", _SOME | {"format": "adobe-stock"}),
    _rest("GET", "export/check/?format=shutterstock&like={photo}"),
    _rest("GET", "photos/{photo}/keywords/"),
    _rest("GET", "people/"),
    _rest("GET", "photos/{photo}/faces/"),
    _rest("POST", "suggest/", upload=True),
    _rest("POST", "select/", {"scores": {"sky": 0.9, "sun": 0.5}, "thresholds": {"sky": 0.5}}),
]
WRITES = [
    Call("save a caption", "/photos/{photo}/fields/", "POST", {"caption": "{new_name}"}),
    Call("date 100 photos", HERE + "/selection/fields/", "POST", {"photo": "{hundred}", "date": "1957"}),
    Call("type a new tag", "/photos/{photo}/panel/", "POST", {"do": "add", "name": "{new_name}"}),
    Call(
        "tag 100 photos",
        HERE + "/selection/act/",
        "POST",
        {"do": "accept", "tag": "{common}", "photo": "{hundred}"},
    ),
    Call("undo", HERE + "/undo/", "POST"),
    Call("teach a tag", HERE + "/teach/", "POST", {"name": "{new_name}", "photo": "{photo}"}),
    Call("judge 100 photos by tag", "/tags/{common}/review/", "POST", {"judged": "{hundred}"}),
    Call("rename a tag", "/tags/{rare}/change/", "POST", {"name": "{new_name}"}),
    Call("merge a tag", "/tags/{spare}/merge/", "POST", {"tag": "{common}"}),
    Call("delete a tag", "/tags/{spare}/delete/", "POST"),
    Call(
        "pin a threshold",
        ADMIN + "/thresholds/change/",
        "POST",
        {"do": "pin", "tag": "{common}", "threshold": 0.6},
    ),
    _rest("POST", "photos/{photo}/tags/", _TAG),
    _rest("POST", "photos/{photo}/rejections/", _TAG),
    _rest("POST", "bulk/tags/", _SOME | _TAG),
    _rest("POST", "bulk/rejections/", _SOME | _TAG),
    _rest("POST", "bulk/removals/", _SOME | _TAG),
    _rest("POST", "history/{action}/undo/"),
    _rest("POST", "tags/", {"name": "{new_name}"}),
    _rest("POST", "proposals/", _SOME | {"name": "{new_name}"}),
    _rest("PATCH", "tags/{rare}/", {"name": "{new_name}"}),
    _rest("POST", "tags/{spare}/merge/", {"into": {"id": "{common}"}}),
    _rest("DELETE", "tags/{spare}/"),
    _rest("POST", "bulk/places/", {"photos": "{hundred}"}),
    _rest("POST", "tags/{common}/review/", {"right": "{hundred}"}),
    _rest("POST", "thresholds/", _TAG | {"threshold": 0.6}),
    _rest("PATCH", "photos/{photo}/", {"complete": True}),
    _rest("POST", "bulk/fields/", _SOME | {"caption": "{new_name}"}),
    _rest("POST", "bulk/complete/", _SOME),
    _rest("POST", "bulk/category/", _SOME | {"agency": "shutterstock", "category": "Nature"}),
    _rest("POST", "bulk/keyword-order/", _SOME | {"keywords": []}),
    Call(
        "reset an order", HERE + "/exchange/export/change/", "POST", {"do": "reset-order", "photo": "{photo}"}
    ),
    _rest("DELETE", "photos/{doomed}/"),
    _rest("POST", "bulk/trash/", {"photos": ["{doomed}"]}),
    _rest("POST", "bulk/retry/"),
    Call("retry failed photos", HERE + "/retry/", "POST"),
    Call("upload", HERE + "/upload/", "POST", upload=True),
    _rest("POST", "photos/", upload=True),
    _rest("POST", "photos/batch/", upload=True),
]
DOWNLOADS = [Call("download a CSV", HERE + "/exchange/download/?format=csv"), _rest("GET", "export/")]
TAG_ALL = Call("tag every photo", API + "/bulk/tags/", "POST", {"search": {}, "tags": ["every photo"]})
UNDO_ALL = Call("undo that", API + "/history/{action}/undo/", "POST")
TRASH = Call("trash 100 photos", API + "/bulk/trash/", "POST", {"photos": "{doomed_hundred}"})
# These cannot be repeated, and need this order.
BULK = [*DOWNLOADS, TAG_ALL, UNDO_ALL, TRASH, _rest("DELETE", "trash/")]
AUTOMATIC = [
    *(_rest(method, "automatic/sample/") for method in ("POST", "GET")),
    _rest("POST", "automatic/sample/answers/", {"id": "{sampled}", "answer": "right"}),
    _rest("DELETE", "automatic/"),
]

TIMED = [PLAIN_CALL, *KEY_PAGES, *BROWSING, *READS, *WRITES, *BULK, *AUTOMATIC]

# Patterns for "METHOD route". A test holds every route to being timed or listed here.
UNTIMED = {
    "accounts, members and settings do not depend on the library": [
        *("logout/", "session/", "join/", "reset/", "members/change/", "settings/save/", "method/save/"),
        "(POST|PATCH|DELETE) api/v1/(collections|members|invitations|sidecars)/(<int:id>/)?$",
        "admin/(login|logout|password_change|autocomplete|jsi18n|r/|annotation/|\\^|\\(\\?P)",
    ],
    "these need an Immich server: benchmarks/immich_speed.py times its syncs": ["immich/"],
    "a proposal is decided only once": ["api/v1/proposals/<int:id>/"],
    "deleting for good cannot be repeated": [
        "accounts/<int:(user_)?id>/",
        "DELETE api/v1/excluded-files/",
    ],
    "these only start, cancel or forget background work, or show what it found": [
        *("exchange/(jobs/cancel|folders|table|zips|vocabulary|tag-sets|sidecars)/", "evidence/change/"),
        *("method/(effect|versions)/", "reports/start/", "reports/<int:report_id>/change/", "jobs/change/"),
        *(
            "POST api/v1/(imports/|sidecars/write|indexed-folders|reports/|jobs/|analysis/)",
            "PUT api/v1/automatic/",
        ),
        "DELETE api/v1/(tag-sets|indexed-folders|reports)/",
    ],
}
