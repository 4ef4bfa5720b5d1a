"""The photo grid: searching, paging, the sidebar, and live progress."""

from datetime import date
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.dates import MONTHS
from django.utils.safestring import SafeString
from django.views.decorators.http import require_GET, require_POST

from annotation.models import Photo
from annotation.services.browsing import folder_tree, overview, selections, sidebar
from annotation.services.browsing.search import SHOWN, Criteria, Search
from annotation.services.browsing.timeline import Timeline
from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused, Unavailable
from annotation.services.photos import analysis
from annotation.services.suggestions import bulk_review
from annotation.services.tags import photo_tags
from annotation.views.base import back, ids_in, in_collection, page, valid
from annotation.views.forms import SearchForm
from annotation.views.tiles import tile

PAGE_SIZE = 90
SCREENFUL = 24


class MonthForm(forms.Form):
    month = forms.DateField(required=False, input_formats=["%Y-%m"])


def search_in(values: QueryDict, actor: Actor) -> tuple[Search, str]:
    """Return the search that a URL holds, and its query string for the links that carry it on."""
    kept = QueryDict(mutable=True)
    kept.update({name: str(values[name]) for name in SearchForm.base_fields if values.get(name)})
    return Search(actor, SearchForm(kept).criteria()), kept.urlencode()


@require_GET
@in_collection
def grid(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Render the page, which may start `at` a photo or a `month`, or the days `after` or `before` a photo."""
    try:
        search, query = search_in(request.GET, actor)
        timeline = Timeline(actor, search)
        context = {"query": query, "criteria": search.criteria} | _window(
            request, actor, search, timeline, query
        )
        if request.GET.get("after") or request.GET.get("before"):
            return page(request, actor, "grid/days.html", **context)
        context |= {
            "search": search,
            "count": search.count(),
            "fingerprint": selections.fingerprint(timeline.ids()),
            "months": _labelled(timeline.months()),
            "filters": _filters(actor, search.criteria, query),
        }
    except Refused as refusal:
        if refusal.status not in (Refused.status, Unavailable.status):
            raise
        context = {"problem": str(refusal)}
    form, activity = SearchForm(request.GET), overview.activity(actor)
    return page(request, actor, "grid/page.html", form=form, activity=activity, **context)


@require_GET
@in_collection
def tiles(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Render tiles anew, with suggestions also for photos that were analysed a moment ago."""
    photos = list(actor.collection.photos.filter(pk__in=ids_in(request.GET, "photo")[:PAGE_SIZE]))
    return HttpResponse("\n".join(_tiles(actor, photos, score_now=True).values()))


@require_GET
@in_collection
def trees(request: HttpRequest, actor: Actor) -> HttpResponse:
    criteria = SearchForm(request.GET).criteria()
    found = sidebar.sidebar(actor, criteria, request.GET.getlist("open"), reveal="exactly" not in request.GET)
    is_plain = criteria == Criteria(show=criteria.show)
    return page(request, actor, "grid/sidebar.html", sidebar=found, show=criteria.show if is_plain else None)


@require_GET
@in_collection
def activity(request: HttpRequest, actor: Actor) -> HttpResponse:
    return page(request, actor, "grid/activity.html", activity=overview.activity(actor))


@require_POST
@in_collection
def retry_failed(request: HttpRequest, actor: Actor) -> HttpResponse:
    analysis.retry(actor, actor.collection.photos.all())
    return back(request)


def _window(
    request: HttpRequest, actor: Actor, search: Search, timeline: Timeline, query: str
) -> dict[str, Any]:
    """Return a page of days with their tiles, and the photos at which earlier and later pages join it."""

    def named(name: str) -> Photo | None:
        ids = ids_in(request.GET, name)
        return actor.collection.photos.filter(pk=ids[0]).first() if ids else None

    month = valid(MonthForm(request.GET))["month"]
    start = timeline.first_in(month) if month else named("at")
    if end := named("before"):
        photos, has_later = search.before(end, PAGE_SIZE), False
    else:
        previous = next(iter(search.before(start, 1)), None) if start else named("after")
        photos = search.after(previous, PAGE_SIZE + 1)
        if start and not photos:  # That photo and all after it have left the search.
            photos = search.before(start, PAGE_SIZE)
        photos, has_later = photos[:PAGE_SIZE], len(photos) > PAGE_SIZE
    by_id = _tiles(actor, photos, query)
    return {
        "days": [(day, [by_id[photo.pk] for photo in day.photos]) for day in timeline.by_day(photos)],
        "first": photos[0] if photos else None,
        "has_earlier": bool((start or end) and photos and search.before(photos[0], 1)),
        "last": photos[-1] if has_later else None,
    }


def _tiles(
    actor: Actor, photos: list[Photo], query: str = "", *, score_now: bool = False
) -> dict[int, SafeString]:
    if pending := [photo.pk for photo in photos if photo.status == Photo.Status.PENDING]:
        analysis.prioritise(pending[:SCREENFUL])  # With the whole page, the top might come last.
    suggested = bulk_review.found_in(actor, photos, score_now=score_now)
    has_ticks = selections.are_offered(actor)
    return {
        photo.pk: tile(photo, given, suggested.get(photo.pk), query, has_tick=has_ticks)
        for photo, given in zip(photos, photo_tags.briefly(photos), strict=True)
    }


def _labelled(months: list[date]) -> list[tuple[str, str, str]]:
    """Return one month's value and label, and the year at a year's first. A template would take long."""
    firsts = {month.year: month for month in reversed(months)}
    years = {month: str(year) for year, month in firsts.items()}
    return [(one.isoformat()[:7], f"{MONTHS[one.month]} {one.year}", years.get(one, "")) for one in months]


def _filters(actor: Actor, criteria: Criteria, query: str) -> list[tuple[str, str]]:
    """Return what narrows the search without showing in its box: a label, and the query without it."""
    labels: dict[tuple[str, ...], str] = {}
    if criteria.show:
        labels["show",] = SHOWN[criteria.show]
    if criteria.folder:
        folder = folder_tree.of(actor.collection).node(criteria.folder, criteria.up)
        labels["folder", "up"] = f"In {folder.name}"
    for tag in actor.collection.tags.filter(pk__in=criteria.tag_ids) if criteria.tag_ids else ():
        labels["tag",] = f"Tagged {tag.name}"
    for tag in actor.collection.tags.filter(pk=criteria.found) if criteria.found else ():
        labels["found",] = f"Tagged or suggested: {tag.name}"
    for photo in actor.collection.photos.filter(pk=criteria.like) if criteria.like else ():
        labels["like",] = f"Like {photo}"

    def without(names: tuple[str, ...]) -> str:
        return urlencode([(name, value) for name, value in QueryDict(query).items() if name not in names])

    return [(label, without(names)) for names, label in labels.items()]
