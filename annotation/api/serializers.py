from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.models import Photo, Tag
from annotation.services import photo_review
from annotation.services.decisions import MAX_TAGS_AT_ONCE
from annotation.services.suggestions import MAX_TOP


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=2**63 - 1, **options)


class NamesField(serializers.ListField):
    """Tags by name, or by path as in "Places|Paris"."""

    def __init__(self, **options: Any) -> None:
        super().__init__(child=serializers.CharField(max_length=2000), max_length=MAX_TAGS_AT_ONCE, **options)


class TagSerializer(serializers.ModelSerializer[Tag]):
    path = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = Tag
        fields = ["id", "name", "path"]


class CountedTagSerializer(TagSerializer):
    class Meta:
        model = Tag
        fields = ["id", "name", "path", "photo_count"]


class GivenTagSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="tag.id")
    name = serializers.CharField(source="tag.name")
    path = serializers.ListField(source="tag.path", child=serializers.CharField())
    automatic = serializers.BooleanField(
        source="by_machine", help_text="Applied by the machine, and not confirmed."
    )


class PhotoSerializer(serializers.ModelSerializer[Photo]):
    tags = serializers.SerializerMethodField()

    class Meta:
        model = Photo
        fields = [
            *("id", "collection", "name", "status", "error", "tags", "width", "height"),
            *("title", "caption", "rating", "camera", "lens", "taken_at"),
        ]
        read_only_fields = fields

    @extend_schema_field(GivenTagSerializer(many=True))
    def get_tags(self, photo: Photo) -> Any:
        return GivenTagSerializer(photo_review.given_tags(photo.taggings.all()), many=True).data


class SuggestionSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="tag.id")
    name = serializers.CharField(source="tag.name")
    path = serializers.ListField(source="tag.path", child=serializers.CharField())
    confidence = serializers.FloatField()
    selected = serializers.BooleanField()


class SuggestionsSerializer(serializers.Serializer[Any]):
    tags = SuggestionSerializer(many=True)


class InCollectionSerializer(serializers.Serializer[Any]):
    collection = IdField(required=False, help_text="Default: the caller's first.")


class UploadSerializer(InCollectionSerializer):
    file = serializers.FileField()


class TagNamesSerializer(serializers.Serializer[Any]):
    tags = NamesField(allow_empty=False)


class SuggestionOptionsSerializer(serializers.Serializer[Any]):
    method = serializers.CharField(required=False)
    strategy = serializers.CharField(required=False)
    top = serializers.IntegerField(required=False, min_value=1, max_value=MAX_TOP)

    def get_fields(self) -> dict[str, Any]:
        # "with" cannot be the name of an attribute.
        return super().get_fields() | {"with": NamesField(required=False, help_text="Start tags.")}


class SuggestUploadSerializer(SuggestionOptionsSerializer, UploadSerializer):
    pass


class PhotoFilterSerializer(InCollectionSerializer):
    tag = NamesField(required=False, help_text="Photos with all of these, or with tags below them.")


class TagFilterSerializer(InCollectionSerializer):
    q = serializers.CharField(required=False, max_length=255, help_text="The start of a name or synonym.")
