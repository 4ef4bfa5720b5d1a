from django import template
from django.urls import reverse

from annotation.models import Photo

register = template.Library()


@register.filter
def image_url(photo: Photo, size: str = "thumbnail") -> str:
    return f"{reverse('image', args=[photo.pk, size])}?v={photo.digest[:8]}"


@register.filter
def aspect(photo: Photo) -> str:
    """Width over height, within what a row of the grid can hold."""
    return f"{min(max(photo.width / photo.height, 0.5), 2.5):.3f}" if photo.height else "1.4"


@register.filter
def percent(share: float) -> str:
    """Never 100%: no suggestion is certain."""
    return f"{min(round(100 * share), 99)}%"
