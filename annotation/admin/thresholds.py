"""The table of tags, and the page where one tag's threshold is tried."""

from math import isnan
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET, require_POST

from annotation.admin.forms import TargetForm, ThresholdForm
from annotation.engine.evaluation.threshold_curve import THRESHOLDS
from annotation.formats.keywords import name_key
from annotation.models import Tag
from annotation.presentation import charts
from annotation.services.browsing import overview
from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused
from annotation.services.evaluation import threshold_preview, threshold_table, thresholds
from annotation.services.evaluation.threshold_preview import ThresholdPreview
from annotation.services.evaluation.threshold_table import ThresholdTable
from annotation.templatetags.pages import image_url, page_url
from annotation.views.base import announce, back, ids_in, page, valid

PAGE_SIZE = 100
COLUMNS = {
    "tag": "Tag",
    "threshold": "Threshold",
    "examples": "Examples",
    "held_out": "Held out",
    "precision": "Precision",
    "recall": "Recall",
    "f": "F",
    "acceptance": "Accepted",
    "seen": "Kind",
}


@require_GET
def table(request: HttpRequest, actor: Actor) -> HttpResponse:
    order = request.GET.get("sort", "")
    order = order if order.removeprefix("-") in COLUMNS else "-examples"
    rows = _matching(actor, request.GET.get("q", "")).sorted_by(
        order.removeprefix("-"), order.startswith("-")
    )
    return page(
        request,
        actor,
        "admin/thresholds/table.html",
        rows=Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        headings=[_heading(key, order) for key in COLUMNS],
        model=overview.model_in_use(actor),
    )


@require_GET
def tag_page(request: HttpRequest, actor: Actor, tag: Tag) -> HttpResponse:
    preview = threshold_preview.of(actor, tag)
    return page(
        request,
        actor,
        "admin/thresholds/tag.html",
        tag=tag,
        preview=preview,
        data=_for_slider(preview),
        **_charts(preview),
    )


@require_POST
def change(request: HttpRequest, actor: Actor) -> HttpResponse:
    values = request.POST
    tag_ids = []
    if "all" in values and "q" in values:
        tag_ids = _matching(actor, values["q"]).tag_ids.tolist()
        if values["all"] != str(len(tag_ids)):
            raise Refused("The list of tags has changed since this page showed it. Reload the page.")
    tag_ids = tag_ids or ids_in(values, "tag")
    if not tag_ids:
        raise Refused("Tick some tags first.")
    match values.get("do"):
        case "pin":
            pinned = thresholds.pin(actor, tag_ids, valid(ThresholdForm(values))["threshold"])
        case "reset":
            pinned = thresholds.pin(actor, tag_ids, None)
        case "precision":
            precision = valid(TargetForm(values))["precision"] / 100
            pinned = thresholds.pin_for_precision(actor, tag_ids, precision)
            if pinned.missed:
                messages.error(request, thresholds.missed_message(pinned.missed, precision))
        case _:
            raise Refused("There is no such action.")
    announce(request, pinned.action)
    return back(request)


def _heading(key: str, order: str) -> dict[str, str | None]:
    """Describe a column's heading, whose link sorts by it, or reverses the order if it is sorted by it."""
    direction = {key: "ascending", f"-{key}": "descending"}.get(order)
    # A first click puts names in order, and the largest figures first.
    link_ascends = direction == "descending" if direction else key == "tag"
    return {"label": COLUMNS[key], "link": key if link_ascends else f"-{key}", "sorted": direction}


def _matching(actor: Actor, text: str) -> ThresholdTable:
    return threshold_table.of(actor).matching(name_key(text) if text.strip() else "")


def _for_slider(preview: ThresholdPreview) -> dict[str, Any]:
    photos = [
        {
            "name": item.photo.name,
            "page": page_url(item.photo),
            "image": image_url(item.photo),
            "score": item.probability,
            "selected": item.selected,
            "hasTag": item.has_tag,
        }
        for item in preview.photos
    ]
    # JSON has no NaN, which is the precision of selecting nothing.
    curves = preview.curve and {
        name: [None if isnan(value) else round(value, 4) for value in getattr(preview.curve, name).tolist()]
        for name in ("precision", "recall", "f")
    }
    return {"photos": photos, "curves": curves}


def _charts(preview: ThresholdPreview) -> dict[str, Any]:
    curve = preview.curve
    if not curve:
        return {}
    figures = {"Precision": curve.precision, "Recall": curve.recall, "F": curve.f}
    scores = {
        label: [item.probability for item in preview.photos if item.has_tag is has_tag]
        for label, has_tag in (("With the tag", True), ("Without it", False))
    }
    return {
        "curves": charts.lines(THRESHOLDS, figures, "Threshold", "Share"),
        "curve_names": figures,
        "scores": charts.histograms(scores, "Score"),
        "score_names": scores,
    }
