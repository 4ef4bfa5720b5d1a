from django.urls import path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from annotation.api import photos, suggestions, tags

app_name = "api"
urlpatterns = [
    path("photos/", photos.PhotoList.as_view()),
    path("photos/<int:id>/", photos.PhotoDetail.as_view()),
    path("photos/<int:id>/tags/", photos.PhotoTags.as_view()),
    path("photos/<int:id>/rejections/", photos.PhotoRejections.as_view()),
    path("photos/<int:id>/suggestions/", suggestions.PhotoSuggestions.as_view()),
    path("suggest/", suggestions.Suggest.as_view()),
    path("tags/", tags.TagList.as_view()),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
]
