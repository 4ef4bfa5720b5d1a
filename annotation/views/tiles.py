"""The HTML of one photo in the grid. A page has 90, and a template would take most of its time over them."""

from collections.abc import Sequence
from html import escape

from django.utils.safestring import SafeString

from annotation.models import Photo
from annotation.services.tags.photo_tags import PhotoTag
from annotation.templatetags.pages import aspect, image_url, page_url

GIVEN_SHOWN, SUGGESTED_SHOWN = 6, 4


def tile(
    photo: Photo,
    given: Sequence[PhotoTag],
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


def _caption(given: Sequence[PhotoTag], suggested: Sequence[tuple[int, str]]) -> str:
    given_ids, lines = {tag.id for tag in given}, []
    if given:
        lines.append(f'<span class="given">{"".join(map(_given_tag, given[:GIVEN_SHOWN]))}</span>')
    if names := [name for tag_id, name in suggested if tag_id not in given_ids]:
        text = escape(", ".join(names[:SUGGESTED_SHOWN]))
        lines.append(f'<span class="suggested" title="Suggested, and not accepted yet">{text}</span>')
    return f'<span class="caption">{" ".join(lines)}</span>' if lines else ""


def _given_tag(tag: PhotoTag) -> str:
    attributes = ' class="machine"' if tag.automatic else ""
    return f"<span{attributes}>{escape(tag.name)}</span>"
