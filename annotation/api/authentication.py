from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from annotation.models import ApiToken, User
from annotation.services import accounts


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        found = super().authenticate(request)
        view = (request.parser_context or {}).get("view")
        writes = request.method not in SAFE_METHODS and not getattr(view, "stores_nothing", False)
        if found and found[1].read_only and writes:
            raise PermissionDenied("This token is read-only.")
        return found

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        if token := accounts.token(key):
            return token.user, token
        raise AuthenticationFailed("This token is unknown or has been revoked.")


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
