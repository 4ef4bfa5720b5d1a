"""The tags that the machine applies by itself, and measuring their precision."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import CollectionEndpoint
from annotation.api.inputs import MAX_ID, InCollection, one_of
from annotation.api.outputs import ChangeSerializer, Output, TagSerializer
from annotation.models.samples import SampledTag
from annotation.services.core.errors import NotFound
from annotation.services.suggestions import automatic, automatic_samples


class AutomaticPreviewSerializer(Output):
    precision = serializers.FloatField()
    threshold = serializers.FloatField(
        allow_null=True, help_text="The lowest confidence that is applied. Null: none reaches the precision."
    )
    tag_count = serializers.IntegerField()
    photo_count = serializers.IntegerField()
    estimated = serializers.BooleanField(source="is_estimate", help_text="The counts are from a sample.")

    example = {
        "precision": 0.95,
        "threshold": 0.95,
        "tag_count": 4200,
        "photo_count": 2600,
        "estimated": False,
    }


class SampledTagSerializer(Output):
    id = serializers.IntegerField(help_text="Send it with the answer.")
    photo = serializers.IntegerField(source="photo_id")
    name = serializers.CharField(help_text="The tag's.")
    tag = TagSerializer(allow_null=True, help_text="Null if it has since been merged or deleted.")

    example = {"id": 31, "photo": 12, "name": "Paris", "tag": TagSerializer.example}


class SampleSerializer(Output):
    drawn_at = serializers.DateTimeField(source="sample.drawn_at")
    setting = serializers.FloatField(source="sample.precision", help_text="The precision that was set then.")
    population = serializers.IntegerField(source="sample.population", help_text="Automatic tags then.")
    size = serializers.IntegerField(source="sample.size")
    right = serializers.IntegerField()
    wrong = serializers.IntegerField()
    unsure = serializers.IntegerField(help_text="They count as not right.")
    remaining = serializers.IntegerField()
    precision = serializers.FloatField(allow_null=True, help_text="The share of right answers so far.")
    interval = serializers.ListField(
        child=serializers.FloatField(), allow_null=True, help_text="Its 95% interval: low, high."
    )
    next = SampledTagSerializer(source="next_tag", allow_null=True, help_text="Null: all are answered.")


class AutomaticSerializer(Output):
    precision = serializers.FloatField(allow_null=True, help_text="Null: the machine tags nothing.")
    applied = serializers.IntegerField(help_text="Automatic tags that nobody has confirmed.")
    updating = serializers.BooleanField(source="is_updating", help_text="A worker has yet to finish.")
    obstacle = serializers.CharField(help_text="Why the collection's method can tag nothing, if so.")
    basis = serializers.CharField(help_text="What is known of the precision, in words for people.")
    measured = SampleSerializer(allow_null=True, help_text="Null until a sample is answered to its end.")
    previews = AutomaticPreviewSerializer(many=True, help_text="The tags that each precision would give now.")


class PrecisionSerializer(InCollection):
    precision = serializers.FloatField(allow_null=True, help_text="At least 0.5, and below 1. Null stops.")

    example = {"precision": 0.8}


class SampleAnswerSerializer(InCollection):
    id = serializers.IntegerField(min_value=1, max_value=MAX_ID, help_text="That of the sample's `next`.")
    answer = one_of(SampledTag.Answer.values)

    example = {"id": 31, "answer": "right"}


class SampleChangeSerializer(ChangeSerializer):
    sample = SampleSerializer(allow_null=True, help_text="The current one, as it is now.")


class Automatic(CollectionEndpoint):
    @extend_schema(responses=AutomaticSerializer)
    def get(self, request: Request) -> Response:
        """See how automatic tagging is set, and what is known of its precision. For owners."""
        return Response(AutomaticSerializer(automatic_samples.status(self.actor)).data)

    @extend_schema(request=PrecisionSerializer, responses=AutomaticSerializer)
    def put(self, request: Request) -> Response:
        """Let the machine apply the tags that reach a precision. For owners.

        A worker adds and removes tags to fit it. Null stops, and keeps the tags that are there.
        """
        automatic.choose(self.actor, self.body(PrecisionSerializer)["precision"])
        return self.get(request)

    @extend_schema(responses={200: ChangeSerializer})
    def delete(self, request: Request) -> Response:
        """Withdraw every automatic tag that nobody confirmed, and stop. For owners."""
        return Response(ChangeSerializer.of(automatic.withdraw_all(self.actor)))


class AutomaticSample(CollectionEndpoint):
    @extend_schema(responses=SampleSerializer)
    def get(self, request: Request) -> Response:
        """See the latest sample of automatic tags at the present precision. For owners."""
        if not (current := automatic_samples.current(self.actor)):
            raise NotFound("No sample has been drawn at this precision.")
        return Response(SampleSerializer(current).data)

    @extend_schema(request=None, responses=SampleSerializer)
    def post(self, request: Request) -> Response:
        """Draw a random sample of the automatic tags. For owners.

        While the current sample has tags to answer, that one is given again.
        """
        return Response(SampleSerializer(automatic_samples.draw(self.actor)).data)


class SampleAnswers(CollectionEndpoint):
    @extend_schema(request=SampleAnswerSerializer, responses=SampleChangeSerializer)
    def post(self, request: Request) -> Response:
        """Say whether the sample's next tag is right. For owners.

        `right` also accepts the tag, and `wrong` rejects it.
        """
        values = self.body(SampleAnswerSerializer)
        action = automatic_samples.answer(self.actor, values["id"], values["answer"])
        change = ChangeSerializer.of(action) | {"sample": automatic_samples.current(self.actor)}
        return Response(SampleChangeSerializer(change).data)


urlpatterns = [
    path("automatic/", Automatic.as_view()),
    path("automatic/sample/", AutomaticSample.as_view()),
    path("automatic/sample/answers/", SampleAnswers.as_view()),
]
