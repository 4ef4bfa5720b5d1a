"""Reviewing the places that are suggested, one by one or all at once."""

from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from annotation.services.browsing import place_lists, selections
from annotation.services.core.access import Actor
from annotation.services.core.errors import Conflict, NotFound
from annotation.services.tags import places
from annotation.views.base import announce, ids_in, in_collection, page


@require_http_methods(["GET", "POST"])
@in_collection
def places_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        shown = selections.as_counted(
            place_lists.waiting_photo_ids(actor), request.POST.get("shown") or "0-0"
        )
        if shown is None:
            raise Conflict("Other photos wait than the page counted, so nothing was accepted. Reload it.")
        announce(request, places.accept_all(actor, shown.tolist()))
        return redirect("places", actor.collection.pk)
    suggested, waiting = place_lists.suggested(actor), place_lists.waiting_photo_ids(actor)
    return page(
        request,
        actor,
        "places/page.html",
        suggested=suggested,
        left_out=places.left_out(actor),
        waiting=len(waiting),
        fingerprint=selections.fingerprint(waiting),
        accepted=place_lists.accepted(actor, place_lists.MAX_LISTED),
    )


@require_http_methods(["GET", "POST"])
@in_collection
def review(request: HttpRequest, actor: Actor, place_id: int) -> HttpResponse:
    if request.method == "POST":
        judged, right = ids_in(request.POST, "judged"), set(ids_in(request.POST, "right"))
        right_ids, wrong_ids = [pk for pk in judged if pk in right], [pk for pk in judged if pk not in right]
        announce(request, places.review(actor, place_id, right_ids, wrong_ids))
        return redirect("review-place", actor.collection.pk, place_id)
    with suppress(NotFound):
        if candidates := places.candidates(actor, place_id):
            tag = places.find(actor, place_id).as_tag()
            return page(request, actor, "places/review.html", tag=tag, candidates=candidates)
    return redirect("places", actor.collection.pk)
