"""A photo as the API gives it, and the criteria that find photos."""

from collections.abc import Sequence
from typing import Any

from rest_framework import serializers

from annotation.api.inputs import IdField, Input, ManyField, NamesField, one_of
from annotation.api.outputs import Output, TagSerializer
from annotation.models import Photo
from annotation.services.browsing import query_parser
from annotation.services.browsing.search import MAX_SIMILAR, SHOWN, Criteria, Search
from annotation.services.core.access import Actor
from annotation.services.photos import originals
from annotation.services.tags import photo_tags, starter_landing, tag_names

_NO_TAG = 0  # an id that finds no photo


class GivenTagSerializer(TagSerializer):
    automatic = serializers.BooleanField(help_text="The machine's, and not confirmed.")
    givers = serializers.ListField(child=serializers.CharField(), help_text="The people who gave it.")

    example = {
        "id": 1603,
        "name": "Paris",
        "path": ["Places", "Paris"],
        "automatic": False,
        "givers": ["admin"],
    }

    def to_representation(self, instance: photo_tags.PhotoTag) -> dict[str, Any]:
        # A page may have thousands, and they need no conversion.
        return {name: getattr(instance, name) for name in self.example}


class PhotoSerializer(Output):
    """A photo and its tags."""

    id = serializers.IntegerField()
    collection = serializers.IntegerField(source="collection_id")
    name = serializers.CharField()
    status = serializers.ChoiceField(Photo.Status.values, help_text="Of its analysis. Tagging need not wait.")
    error = serializers.CharField(help_text="Why it failed.")
    tags = GivenTagSerializer(many=True)
    complete = serializers.BooleanField(help_text="Someone said that it has every tag that applies.")
    trashed = serializers.BooleanField()
    sha256 = serializers.CharField(source="digest")
    location = serializers.CharField(help_text="Its path on the server, for those who may see originals.")
    folder = serializers.IntegerField(source="folder_id", allow_null=True)
    width = serializers.IntegerField(help_text="0 until it is analysed.")
    height = serializers.IntegerField()
    title = serializers.CharField()
    caption = serializers.CharField()
    rating = serializers.IntegerField(allow_null=True)
    camera = serializers.CharField()
    lens = serializers.CharField()
    taken_at = serializers.DateTimeField(allow_null=True, help_text="The camera's clock, written as if UTC.")
    date = serializers.CharField(
        allow_null=True, help_text="As precise as it is known: 1957-06, about 1952. `taken_at` is its start."
    )
    added_at = serializers.DateTimeField()

    example = {
        **{"id": 12, "collection": 1, "name": "seine.jpg", "status": "ready", "error": ""},
        **{"tags": [GivenTagSerializer.example], "complete": False, "trashed": False, "sha256": "9f" * 32},
        **{"location": "/photos/2024/seine.jpg", "folder": 3, "width": 6000, "height": 4000},
        **{"title": "", "caption": "", "rating": 4, "camera": "Canon EOS R6", "lens": "RF50mm F1.8 STM"},
        **{
            "taken_at": "2024-05-04T18:30:00Z",
            "date": "2024-05-04T18:30:00",
            "added_at": "2025-01-10T09:00:00Z",
        },
    }


def photos_data(actor: Actor, photos: Sequence[Photo]) -> Any:
    """Return the photos as JSON, in a number of queries that does not depend on how many they are."""
    locations = originals.locations_for(actor, photos)
    rows = []
    for photo, tags, location in zip(photos, photo_tags.of(photos), locations, strict=True):
        state = {"complete": photo.judged_tags_id is not None, "trashed": photo.trashed_at is not None}
        rows.append(
            vars(photo) | state | {"tags": tags, "location": location, "date": photo.date and photo.date.iso}
        )
    return PhotoSerializer(rows, many=True).data


class CriteriaFields(serializers.Serializer[Any]):
    tag = NamesField(query_parser.MAX_TERMS, help_text="Names or paths. It has each, or a tag below it.")
    tag_id = ManyField(
        child=IdField(), max_length=query_parser.MAX_TERMS, required=False, help_text="As `tag`."
    )
    q = serializers.CharField(
        required=False,
        max_length=1000,
        help_text="Tags, file names, folders, titles and captions: beach and (dog or cat) and not night",
    )
    text = serializers.CharField(
        required=False, max_length=300, help_text=f"What it shows, in any words. The closest {MAX_SIMILAR}."
    )
    like = IdField(required=False, help_text=f"A photo that it looks like. The closest {MAX_SIMILAR}.")
    show = one_of(
        [name for name in SHOWN if name],
        required=False,
        help_text="Default: all but the failed and the trash.",
    )
    folder = IdField(required=False, help_text="An id from folders/. Its subfolders count too.")
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False, help_text="That day included.")
    rating = serializers.IntegerField(required=False, min_value=1, max_value=5, help_text="At least.")
    camera = serializers.CharField(required=False, max_length=255, help_text="A part of its name.")


class SearchSerializer(Input, CriteriaFields):
    """The criteria of `GET photos/`. Photos that match `q` by their picture alone are left out."""

    texts = serializers.BooleanField(
        default=None,
        allow_null=True,
        help_text="Whether `q` also looks in file names, folders, titles and captions, as the search box "
        "does. Default: no in `bulk/`, and yes in `export/`.",
    )

    example = {"q": "beach and not night", "since": "2024-01-01"}


def search(actor: Actor, values: dict[str, Any]) -> Search:
    values = dict(values)
    keywords = [tag_names.keyword_for(actor, name) for name in values.pop("tag", ())]
    tags = [tag_names.find_keyword(actor.collection, keyword) for keyword in keywords]
    tag_ids = (*values.pop("tag_id", ()), *(tag.pk if tag else _NO_TAG for tag in tags))
    tag_sets = [starter_landing.with_landed_words(actor.collection, [tag_id]) for tag_id in tag_ids]
    return Search(actor, Criteria(tag_sets=tag_sets, tags_only=not values.pop("texts", True), **values))
