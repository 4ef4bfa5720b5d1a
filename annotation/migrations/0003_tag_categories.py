"""Lightroom's [categories] get a mark of their own. Until now they were marked "never export"."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import migrations, models


def tags_marked_by(action: Any) -> Iterator[int]:
    """The ids of the tags whose "never export" the action changed."""
    for entry in action.journal:
        if (entry["change"], entry["model"]) == ("update", "annotation.tag"):
            rows = json.loads(entry["rows"]) if isinstance(entry["rows"], str) else entry["rows"]
            yield from (row["id"] for row in rows if "never_export" in row)


def mark_categories(apps: Any, schema_editor: Any) -> None:
    """Only the history tells an imported mark from one that a person set, which must stay."""
    actions = apps.get_model("annotation", "Action").objects.filter(undone_at=None)
    tags = apps.get_model("annotation", "Tag").objects
    parents = set(tags.filter(never_export=True, children__isnull=False).values_list("id", flat=True))
    if not parents:
        return
    for action in actions.filter(summary__regex="^(Changed the tag|Renamed) ").iterator(100):
        parents.difference_update(tags_marked_by(action))
    for action in actions.filter(summary__startswith="Imported the vocabulary ").iterator(1):
        for tag_id in parents.intersection(tags_marked_by(action)):
            tags.filter(pk=tag_id).update(never_export=False, is_category=True)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0002_review_queues")]

    operations = [
        migrations.AddField(model_name="tag", name="is_category", field=models.BooleanField(default=False)),
        migrations.RunPython(mark_categories, migrations.RunPython.noop),
    ]
