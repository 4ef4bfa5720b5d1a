from django.db.models import prefetch_related_objects
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api import serializers
from annotation.api.base import Endpoint
from annotation.models import Photo
from annotation.services import access, decisions, naming, uploads
from annotation.services.photo_review import WITH_TAGS
from annotation.services.search import Criteria, Search


def photo_response(photo: Photo, status: int = 200) -> Response:
    prefetch_related_objects([photo], WITH_TAGS)
    return Response(serializers.PhotoSerializer(photo).data, status)


class PhotoList(Endpoint):
    serializer_class = serializers.PhotoSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(
        parameters=[serializers.PhotoFilterSerializer], responses=serializers.PhotoSerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        """The collection's photos, in the order in which they were added."""
        query = self.query(serializers.PhotoFilterSerializer)
        actor = self.actor(query)
        keywords = [naming.parse(actor.collection, name) for name in query.get("tag", ())]
        tags = [naming.find_keyword(actor.collection, keyword) for keyword in keywords]
        photos = Search(actor, Criteria(tag_ids=[tag.pk if tag else 0 for tag in tags])).photos
        page = self.paginate_queryset(photos.prefetch_related(WITH_TAGS))
        return self.get_paginated_response(serializers.PhotoSerializer(page, many=True).data)

    @extend_schema(
        request=serializers.UploadSerializer,
        responses={201: serializers.PhotoSerializer, 200: serializers.PhotoSerializer},
    )
    def post(self, request: Request) -> Response:
        """Stores a photo. Sending the same file again gives the same photo, with 200."""
        body = self.body(serializers.UploadSerializer)
        photo, created = uploads.store(self.actor(body), body["file"], body["file"].name)
        return photo_response(photo, 201 if created else 200)


class PhotoDetail(Endpoint):
    serializer_class = serializers.PhotoSerializer

    def get(self, request: Request, id: int) -> Response:
        return photo_response(access.photo(self.user, id)[1])


class PhotoTags(Endpoint):
    @extend_schema(request=serializers.TagNamesSerializer, responses=serializers.PhotoSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Adds tags, making those that are new."""
        actor, photo = access.photo(self.user, id)
        names = self.body(serializers.TagNamesSerializer)["tags"]
        decisions.add(actor, [photo.pk], [naming.parse(actor.collection, name) for name in names])
        return photo_response(photo)


class PhotoRejections(Endpoint):
    @extend_schema(request=serializers.TagNamesSerializer, responses=serializers.PhotoSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Takes tags off the photo if it has them, and keeps them from being suggested for it."""
        actor, photo = access.photo(self.user, id)
        names = self.body(serializers.TagNamesSerializer)["tags"]
        decisions.reject(actor, [photo.pk], [naming.existing(actor.collection, name).pk for name in names])
        return photo_response(photo)
