from django.urls import include, path

from annotation.views.exchange import actions, overview

collection_patterns = [
    path("", overview.exchange, name="exchange"),
    path("jobs/", overview.recent_jobs, name="exchange-jobs"),
    path("jobs/cancel/", actions.cancel, name="exchange-cancel"),
    path("folders/", actions.change_folders, name="exchange-folders"),
    path("table/", actions.import_table, name="exchange-table"),
    path("flickr/", actions.import_flickr, name="exchange-flickr"),
    path("vocabulary/", actions.import_vocabulary, name="exchange-vocabulary"),
    path("tag-sets/", actions.change_tag_sets, name="exchange-tag-sets"),
    path("sidecars/", actions.change_sidecars, name="exchange-sidecars"),
    path("download/", overview.download, name="exchange-download"),
]

urlpatterns = [path("c/<int:collection_id>/exchange/", include(collection_patterns))]
