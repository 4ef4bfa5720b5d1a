from typing import Any, cast

from rest_framework.generics import GenericAPIView
from rest_framework.pagination import CursorPagination
from rest_framework.serializers import Serializer

from annotation.api.serializers import InCollectionSerializer
from annotation.models import User
from annotation.services import access


class Pages(CursorPagination):
    ordering = "id"
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


class Endpoint(GenericAPIView[Any]):
    pagination_class = Pages

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def query(self, serializer: type[Serializer[Any]]) -> dict[str, Any]:
        return _validated(serializer, self.request.query_params)

    def body(self, serializer: type[Serializer[Any]]) -> dict[str, Any]:
        return _validated(serializer, self.request.data)

    def actor(self, values: dict[str, Any]) -> access.Actor:
        """The collection may be named in the body or in the query."""
        return access.actor(
            self.user, values.get("collection") or self.query(InCollectionSerializer).get("collection")
        )


def _validated(serializer: type[Serializer[Any]], data: Any) -> dict[str, Any]:
    checked = serializer(data=data)
    checked.is_valid(raise_exception=True)
    return checked.validated_data
