"""REST calls for the tags' thresholds."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import CollectionEndpoint
from annotation.api.inputs import InCollection, TagsField
from annotation.api.outputs import AboutTag, ChangeSerializer, TagSerializer
from annotation.services.evaluation import threshold_table, thresholds
from annotation.services.tags import tag_names


def _share(**options: Any) -> serializers.FloatField:
    return serializers.FloatField(min_value=0, max_value=1, **options)


class TagThresholdSerializer(AboutTag):
    seen = serializers.BooleanField(help_text="It has held-out examples. False: it is novel.")
    examples = serializers.IntegerField()
    threshold = _share(allow_null=True, help_text="The pinned one, or else the one with the best F.")
    pinned = serializers.BooleanField()
    held_out = serializers.IntegerField(help_text="The held-out photos that have the tag.")
    precision = _share(allow_null=True, help_text="Of what is selected now, on held-out photos.")
    recall = _share(allow_null=True)
    f = _share(allow_null=True)
    shown = serializers.IntegerField(help_text="How often it was suggested to someone.")
    acceptance = _share(allow_null=True)

    example = TagSerializer.example | {
        **{"seen": True, "examples": 140, "threshold": 0.42, "pinned": False, "held_out": 61},
        **{"precision": 0.81, "recall": 0.74, "f": 0.77, "shown": 52, "acceptance": 0.63},
    }


class PinSerializer(InCollection):
    tags = TagsField()
    threshold = _share(required=False, allow_null=True, help_text="A probability. Null resets the tags.")
    precision = _share(required=False, help_text="Instead: pin each tag where it measures this precise.")

    example = {"tags": ["Paris"], "threshold": 0.6}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("threshold" in attrs) == ("precision" in attrs):
            raise serializers.ValidationError("Give either `threshold` or `precision`.")
        return attrs


class PinnedTagSerializer(AboutTag):
    threshold = _share(allow_null=True)


class PinnedSerializer(ChangeSerializer):
    tags = PinnedTagSerializer(many=True)
    missed = TagSerializer(many=True, help_text="No threshold gives these the precision. They are unchanged.")

    example = {
        **{"action": 88, "summary": "Pinned “Paris” at 0.6"},
        **{"tags": [TagSerializer.example | {"threshold": 0.6}], "missed": []},
    }


class Thresholds(CollectionEndpoint):
    @extend_schema(responses=TagThresholdSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the tags with their thresholds and held-out figures. For owners."""
        page = self.page()
        table = threshold_table.of(self.actor)
        first = int(table.tag_ids.searchsorted(page.cursor or 0, "right"))
        rows = page.cut(table[first : first + page.size + 1], lambda row: row.tag.pk)
        return page.response(TagThresholdSerializer(rows, many=True).data, len(table))

    @extend_schema(request=PinSerializer, responses=PinnedSerializer)
    def post(self, request: Request) -> Response:
        """Pin tags at a threshold or for a precision, or reset them. For owners."""
        actor, body = self.actor, self.body(PinSerializer)
        tag_ids = tag_names.ids_for(actor, body["tags"])
        if "precision" in body:
            pinned = thresholds.pin_for_precision(actor, tag_ids, body["precision"])
        else:
            pinned = thresholds.pin(actor, tag_ids, body["threshold"])
        tags = [{"tag": tag, "threshold": threshold} for tag, threshold in pinned.thresholds.items()]
        answer = ChangeSerializer.of(pinned.action) | {"tags": tags, "missed": pinned.missed}
        return Response(PinnedSerializer(answer).data)


urlpatterns = [path("thresholds/", Thresholds.as_view())]
