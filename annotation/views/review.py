"""Reviewing by tag, and teaching a new one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from annotation.formats.keywords import Keyword
from annotation.models import Tag
from annotation.services.browsing import overview, place_lists
from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused
from annotation.services.index import near_misses
from annotation.services.suggestions import tag_review
from annotation.services.tags import decisions, places, tag_editing, typed_tags
from annotation.views import bulk
from annotation.views.base import announce, id_in, ids_in, in_collection, on_tag, page


@require_GET
@in_collection
def queues(request: HttpRequest, actor: Actor) -> HttpResponse:
    return page(
        request,
        actor,
        "review/queues.html",
        queues=tag_review.longest_queues(actor),
        places=place_lists.suggested(actor, 6),
        places_left_out=places.left_out(actor),
        activity=overview.activity(actor),
        model=overview.model_in_use(actor),
    )


@require_POST
@in_collection
def teach(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.POST.get("tag"):
        keyword = Keyword(tuple(actor.tag(id_in(request.POST, "tag")).path), placed=True)
    else:
        keyword, *others = typed_tags.keywords(actor.collection, request.POST.get("name", ""))
        if others:
            raise Refused("Photos are found for one tag at a time. Put a name with a comma in quotes.")
    examples = bulk.ticked_photo_ids(request, actor)
    if examples or request.POST.get("suggest"):
        return redirect("review-tag", tag_editing.teach(actor, keyword, examples).pk)
    return redirect("review-tag", tag_editing.look_up(actor, keyword).pk)


@require_http_methods(["GET", "POST"])
@on_tag
def review_tag(request: HttpRequest, actor: Actor, tag: Tag) -> HttpResponse:
    if request.method == "POST":
        shown, marked = ids_in(request.POST, "judged"), set(ids_in(request.POST, "right"))
        right_ids = [pk for pk in shown if pk in marked]
        wrong_ids = [pk for pk in shown if pk not in marked]
        announce(request, decisions.review_tag(actor, tag.pk, right_ids, wrong_ids))
        return redirect("review-tag", tag.pk)
    candidates = tag_review.candidates(actor, tag)
    is_unused_word = not (tag.is_own or tag.is_starter)
    return page(
        request,
        actor,
        "review/tag.html",
        tag=tag,
        candidates=candidates,
        has_likely=any(candidate.is_likely for candidate in candidates),
        next_tag=tag_review.next_tag(actor, tag),
        is_unused_word=is_unused_word,
        near_misses=near_misses.of(actor.collection, tag.name) if is_unused_word else [],
    )
