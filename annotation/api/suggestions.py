from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api import serializers
from annotation.api.base import Endpoint
from annotation.services import access, naming, photo_review, probes
from annotation.services.suggestions import Suggester


class PhotoSuggestions(Endpoint):
    @extend_schema(
        parameters=[serializers.SuggestionOptionsSerializer], responses=serializers.SuggestionsSerializer
    )
    def get(self, request: Request, id: int) -> Response:
        """The selected tags, or with `top` the best so many. The photo's own tags are start tags."""
        actor, photo = access.photo(self.user, id)
        options = self.query(serializers.SuggestionOptionsSerializer)
        suggester = Suggester(actor, options.get("method"), options.get("strategy"))
        photos = suggester.with_start_tags(
            photo_review.analysed(suggester, photo), [_start_tags(actor, options)]
        )
        suggestions = suggester.for_one(photos, options.get("top"))
        if actor.may_tag and not getattr(request.auth, "read_only", False):
            photo_review.record_shown(photo, suggester.method, suggestions)
        return Response(serializers.SuggestionsSerializer({"tags": suggestions}).data)


class Suggest(Endpoint):
    parser_classes = [MultiPartParser]
    stores_nothing = True

    @extend_schema(request=serializers.SuggestUploadSerializer, responses=serializers.SuggestionsSerializer)
    def post(self, request: Request) -> Response:
        """Suggestions for a photo that is not stored. Options may also be given in the query."""
        body = self.body(serializers.SuggestUploadSerializer)
        options = self.query(serializers.SuggestionOptionsSerializer) | {
            k: v for k, v in body.items() if v != []
        }
        actor = self.actor(body)
        suggester = Suggester(actor, options.get("method"), options.get("strategy"))
        probe = probes.of_upload(actor.collection, body["file"], _start_tags(actor, options))
        suggestions = suggester.for_one(probes.as_photos(suggester, [probe]), options.get("top"))
        return Response(serializers.SuggestionsSerializer({"tags": suggestions}).data)


def _start_tags(actor: access.Actor, options: dict[str, Any]) -> list[int]:
    keywords = [naming.parse(actor.collection, name) for name in options.get("with", ())]
    return probes.start_tag_ids(actor.collection, keywords)
