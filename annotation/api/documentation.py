"""The schema and its page, which need no token."""

from django.urls import path
from drf_spectacular import renderers
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView


class Schema(SpectacularAPIView):
    rate = "description"
    renderer_classes = [
        renderers.OpenApiJsonRenderer2,
        renderers.OpenApiJsonRenderer,
        renderers.OpenApiYamlRenderer,
        renderers.OpenApiYamlRenderer2,
    ]


class Docs(SpectacularSwaggerSplitView):
    """Its script comes in a request of its own, since the content security policy runs no inline one."""

    rate = "description"
    url_name = "api:schema"


urlpatterns = [path("schema/", Schema.as_view(), name="schema"), path("docs/", Docs.as_view(), name="docs")]
