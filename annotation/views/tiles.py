"""The HTML of one photo in the grid. A page has 90, and a template would take most of its time over them."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import islice, starmap

from django.utils.safestring import SafeString

from annotation.models import Photo
from annotation.templatetags.pages import aspect, image_url, page_url

GIVEN_SHOWN, SUGGESTED_SHOWN = 6, 4


def tile(
    photo: Photo,
    given: Mapping[int, tuple[str, bool]],
    suggested: Sequence[tuple[int, str]] | None,
    query: str,
    *,
    has_tick: bool,
) -> SafeString:
    """`suggested` has ids and names of tags, and is None while the photo waits for its suggestions."""
    label, state = escape(str(photo)), photo.status + " waiting" * (suggested is None)
    link = escape(f"{page_url(photo)}?{query}")
    tick = f'<input type="checkbox" class="tick" aria-label="Select {label}">' if has_tick else ""
    return SafeString(
        f'<div class="tile {state}" data-photo="{photo.pk}" style="--aspect: {aspect(photo)}">'
        f'<a href="{link}">{_picture(photo, label)} {_caption(given, suggested or ())}</a>{tick}</div>'
    )


def _picture(photo: Photo, label: str) -> str:
    if photo.status == Photo.Status.FAILED:
        return f'<b>{escape(photo.name)}</b> <span class="muted">{escape(photo.error)}</span>'
    if photo.thumbnail:
        return f'<img src="{escape(image_url(photo))}" alt="{label}" loading="lazy">'
    return f'<span class="muted">{escape(photo.name)}</span>'


def _caption(given: Mapping[int, tuple[str, bool]], suggested: Sequence[tuple[int, str]]) -> str:
    lines = []
    if given:
        shown = "".join(starmap(_given_tag, islice(given.values(), GIVEN_SHOWN)))
        lines.append(f'<span class="given">{shown}</span>')
    if names := [name for tag_id, name in suggested if tag_id not in given]:
        text = escape(", ".join(names[:SUGGESTED_SHOWN]))
        lines.append(f'<span class="suggested" title="Suggested, and not accepted yet">{text}</span>')
    return f'<span class="caption">{" ".join(lines)}</span>' if lines else ""


def _given_tag(name: str, is_automatic: bool) -> str:
    attributes = ' class="machine"' if is_automatic else ""
    return f"<span{attributes}>{escape(name)}</span>"
