from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from annotation.services.errors import REFUSALS, Refused, status_of
from annotation.views.base import back

# Nothing loads from another host, and no inline script runs. Inline styles size the photos.
POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline';"
    " object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return respond


class RefusalMiddleware(MiddlewareMixin):
    """Turns a service's refusal into a message for the person who asked."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, REFUSALS):
            return None
        status = status_of(error)
        if "HX-Request" in request.headers:
            return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=status)
        if request.method == "POST" and status == Refused.status:
            messages.error(request, str(error))
            return back(request)
        return render(request, "refused.html", {"reason": str(error)}, status=status)
