from annotation.api import (
    bulk,
    collections,
    deletions,
    documentation,
    exchange,
    folders,
    history,
    jobs,
    people,
    photos,
    reports,
    review,
    suggestions,
    tagging,
    tags,
    thresholds,
)

_SUBJECTS = (
    *(photos, tagging, bulk, suggestions, tags, review),
    *(collections, people, history, jobs, exchange, folders, thresholds, reports),
    *(deletions, documentation),
)

app_name = "api"
urlpatterns = [pattern for subject in _SUBJECTS for pattern in subject.urlpatterns]
