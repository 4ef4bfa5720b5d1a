from annotation.api import (
    bulk,
    collections,
    documentation,
    exchange,
    folders,
    history,
    jobs,
    people,
    photos,
    review,
    suggestions,
    tagging,
    tags,
)

_SUBJECTS = (
    *(photos, tagging, bulk, suggestions, tags, review),
    *(collections, people, history, jobs, exchange, folders, documentation),
)

app_name = "api"
urlpatterns = [pattern for subject in _SUBJECTS for pattern in subject.urlpatterns]
