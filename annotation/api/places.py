"""The places of a collection, a photo's position, and accepting many places at once."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import CollectionEndpoint, Endpoint
from annotation.api.bulk import SelectionEndpoint, SelectionSerializer
from annotation.api.inputs import Query
from annotation.api.outputs import AboutTag, ChangeSerializer, Output, TagSerializer
from annotation.services.browsing import place_lists
from annotation.services.core import access
from annotation.services.tags import places


class PlacesQuery(Query):
    top = serializers.IntegerField(
        min_value=1, max_value=place_lists.MAX_LISTED, default=place_lists.MAX_LISTED
    )


class PlaceSerializer(AboutTag):
    suggested = serializers.BooleanField(source="is_suggested", help_text="Nobody has accepted it for these.")
    photo_count = serializers.IntegerField()
    cover = serializers.IntegerField(source="photo.pk", help_text="One of the photos.")

    example = TagSerializer.example | {"suggested": False, "photo_count": 58, "cover": 12}


class PlacesSerializer(Output):
    places = PlaceSerializer(many=True, help_text="The accepted ones and then the suggested, largest first.")
    left_out = serializers.CharField(help_text="On places that a closed vocabulary lacks; mostly empty.")


class PositionSerializer(Output):
    latitude = serializers.FloatField(allow_null=True)
    longitude = serializers.FloatField(allow_null=True)

    example = {"latitude": 48.8584, "longitude": 2.2945}


class Places(CollectionEndpoint):
    @extend_schema(parameters=[PlacesQuery], responses=PlacesSerializer)
    def get(self, request: Request) -> Response:
        """List the collection's places. Suggested ones are only for those who may see originals."""
        found = place_lists.listed(self.actor, self.query(PlacesQuery)["top"])
        return Response(PlacesSerializer({"places": found, "left_out": places.left_out(self.actor)}).data)


class AcceptPlaces(SelectionEndpoint):
    @extend_schema(request=SelectionSerializer, responses=ChangeSerializer)
    def post(self, request: Request) -> Response:
        """Give each photo the place that is suggested for it. An empty search is the whole collection."""
        photo_ids, _ = self.selection(SelectionSerializer)
        return Response(ChangeSerializer.of(places.accept_all(self.actor, photo_ids)))


class Position(Endpoint):
    @extend_schema(responses=PositionSerializer)
    def get(self, request: Request, id: int) -> Response:
        """Get a photo's position. It is only for those who may see originals."""
        latitude, longitude = places.position(*access.photo(self.user, id)) or (None, None)
        return Response({"latitude": latitude, "longitude": longitude})


urlpatterns = [
    path("places/", Places.as_view()),
    path("bulk/places/", AcceptPlaces.as_view()),
    path("photos/<int:id>/position/", Position.as_view()),
]
