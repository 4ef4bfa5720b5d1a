"""Every error is `{"detail": "one sentence"}`, with `fields` or `candidates` where they help."""

from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from annotation.api.serializers import TagSerializer
from annotation.services.errors import REFUSALS, status_of
from annotation.services.naming import Ambiguous


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Ambiguous):
        return Response(
            {"detail": str(error), "candidates": TagSerializer(error.candidates, many=True).data}, 400
        )
    if isinstance(error, REFUSALS):
        return Response({"detail": str(error)}, status_of(error))
    if isinstance(error, ValidationError) and isinstance(error.detail, dict):
        fields = {name: _first_message(messages) for name, messages in error.detail.items()}
        detail = " ".join(
            text if name == "non_field_errors" else f"{name}: {text}" for name, text in fields.items()
        )
        return Response({"detail": detail, "fields": fields}, 400)
    return exception_handler(error, context)


def _first_message(detail: Any) -> str:
    while isinstance(detail, dict | list):
        detail = next(iter(detail.values() if isinstance(detail, dict) else detail))
    return str(detail)
