"""Giving and rejecting one photo's tags, and the record of who did."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import CollectionEndpoint, Endpoint
from annotation.api.inputs import IdField, Input, Query, TagsField
from annotation.api.outputs import Output, TagSerializer, username
from annotation.api.photo_serializers import PhotoSerializer, photos_data
from annotation.models import Tagging
from annotation.services.browsing import overview
from annotation.services.core import access
from annotation.services.tags import decisions, places


class TagsSerializer(Input):
    tags = TagsField()

    example = {"tags": ["beach", "Places|Paris"]}


class RejectionSerializer(Output):
    photo = serializers.IntegerField(source="photo_id")
    tag = TagSerializer()
    user = username()
    created_at = serializers.DateTimeField()

    example = {
        "photo": 12,
        "tag": TagSerializer.example,
        "user": "admin",
        "created_at": "2025-01-10T09:00:00Z",
    }


class TaggingSerializer(RejectionSerializer):
    how = serializers.ChoiceField(Tagging.How.choices)

    example = RejectionSerializer.example | {"how": "typed"}


class RejectionQuery(Query):
    photo = IdField(required=False)
    tag_id = IdField(required=False)
    user = serializers.CharField(source="user__username", required=False, max_length=150)


class TaggingQuery(RejectionQuery):
    how = serializers.ChoiceField(Tagging.How.choices, required=False)


class PhotoTags(Endpoint):
    @extend_schema(request=TagsSerializer, responses=PhotoSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Add tags to a photo, making those that are new.

        Its other tags stay. The photo need not be analysed yet.
        """
        actor, photo = access.photo(self.user, id)
        decisions.give(actor, [photo.pk], self.body(TagsSerializer)["tags"], whole_photo=True)
        return Response(photos_data(actor, [photo])[0])


class PhotoRejections(Endpoint):
    @extend_schema(request=TagsSerializer, responses=PhotoSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Take tags off a photo if it has them, and keep them from being suggested for it."""
        actor, photo = access.photo(self.user, id)
        decisions.reject(actor, [photo.pk], places.ids_to_reject(actor, self.body(TagsSerializer)["tags"]))
        return Response(photos_data(actor, [photo])[0])


class Taggings(CollectionEndpoint):
    @extend_schema(parameters=[TaggingQuery], responses=TaggingSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List who gave which photo which tag, how and when."""
        filters = self.query(TaggingQuery)
        count = None if filters else overview.tagging_count(self.actor)
        return self.paged(TaggingSerializer, overview.taggings(self.actor).filter(**filters), count=count)


class Rejections(CollectionEndpoint):
    @extend_schema(parameters=[RejectionQuery], responses=RejectionSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List who rejected which tag for which photo."""
        rows = overview.rejections(self.actor).filter(**self.query(RejectionQuery))
        return self.paged(RejectionSerializer, rows)


urlpatterns = [
    path("photos/<int:id>/tags/", PhotoTags.as_view()),
    path("photos/<int:id>/rejections/", PhotoRejections.as_view()),
    path("taggings/", Taggings.as_view()),
    path("rejections/", Rejections.as_view()),
]
