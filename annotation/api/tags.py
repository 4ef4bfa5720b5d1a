from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api import serializers
from annotation.api.base import Endpoint
from annotation.services import tag_lookup


class TagList(Endpoint):
    serializer_class = serializers.CountedTagSerializer

    @extend_schema(
        parameters=[serializers.TagFilterSerializer], responses=serializers.CountedTagSerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        """The collection's own tags; with `q`, also the starter words that match."""
        query = self.query(serializers.TagFilterSerializer)
        actor = self.actor(query)
        tags = tag_lookup.matching(actor, query["q"]) if "q" in query else tag_lookup.own(actor)
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(tags), many=True).data)
