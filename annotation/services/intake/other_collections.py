"""What the site's other collections wrote to the sidecars of files that this one indexes too."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.db.models import Q

from annotation.models import Collection
from annotation.models.files import PhotoFile
from annotation.services.intake.sources import Written


def written_by_others(collection: Collection, rows: Sequence[PhotoFile]) -> dict[str, Written]:
    """By the path of each of the rows."""
    others = list(Collection.objects.exclude(pk=collection.pk).values_list("id", flat=True))
    paths = defaultdict(list)
    for row in rows:
        paths[row.digest].append(row.path)
    # Each condition stands alone, so that it uses its index.
    conditions = (Q(collection__in=others, path__in=[row.path for row in rows]), Q(digest__in=paths))
    stored: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for condition in conditions if others else ():
        found = PhotoFile.objects.filter(condition, written__isnull=False)
        for collection_id, path, digest, written in found.values_list(
            "collection", "path", "digest", "written"
        ):
            if collection_id != collection.pk:
                for ours in {path, *(other for other in paths.get(digest, ()) if _may_be(path, other))}:
                    stored[ours].append(written or {})
    return {row.path: Written.from_json(*stored[row.path]) for row in rows}


def _may_be(path: str, other: str) -> bool:
    """Whether two paths with the same content are one file, linked or moved, and not two copies."""
    try:
        return path == other or Path(path).samefile(other)
    except OSError:
        return True
