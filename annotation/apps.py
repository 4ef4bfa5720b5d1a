"""Connects the parts that may not import each other, once Django has loaded the models."""

from collections.abc import Sequence
from typing import Any, BinaryIO

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from annotation import papers


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        from annotation.services.core import edits
        from annotation.services.index import text_index
        from annotation.services.jobs import follow_ups
        from annotation.services.photos import originals
        from annotation.services.suggestions import automatic_places
        from annotation.services.tags import starter_landing, starter_language

        edits.last_steps = [starter_landing.land_new_words, starter_language.follow]
        edits.listeners = [text_index.after_edit, follow_ups.after_edit, automatic_places.after_edit]
        originals.fetch_preview = fetch_immich_preview
        papers.register()
        connection_created.connect(tune_postgresql)
        post_migrate.connect(retry_failed_photos, sender=self)
        post_migrate.connect(text_index.install, sender=self)


def fetch_immich_preview(asset: Any) -> BinaryIO:
    from annotation.services.exchange.immich import previews  # Most commands need no HTTP client.

    return previews.fetch(asset)


def tune_postgresql(connection: Any, **_: Any) -> None:
    """Replace two of PostgreSQL's defaults, unless the server's administrator has set them.

    Compiling a query takes longer than running it. And the default cost of a page is that of a spinning disk
    with no cache, at which the planner reads all tags to find a hundred.
    """
    if connection.vendor == "postgresql":
        with connection.connection.cursor() as cursor:  # PgBouncer refuses them as a connection's options.
            cursor.execute(
                "SELECT set_config(name, wanted, false) FROM pg_settings"
                " JOIN (VALUES ('jit', 'off'), ('random_page_cost', '1.1')) AS tuned (name, wanted)"
                " USING (name) WHERE source = 'default'"
            )


def retry_failed_photos(plan: Sequence[tuple[Any, bool]] | None = None, **_: Any) -> None:
    """Queue failed photos again after an upgrade, as the new version may read what the old one refused."""
    from annotation.models import Photo

    if plan and not any(is_backwards for _, is_backwards in plan):
        failed = Photo.objects.filter(status=Photo.Status.FAILED)
        failed.update(status=Photo.Status.PENDING, error="", attempts=0)
