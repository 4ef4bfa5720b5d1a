from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import migrations, models
from django.db.models import Q

OWNER = 3
LIFE = timedelta(days=7)


def name_the_makers(apps: Any, schema_editor: Any) -> None:
    """Older links do not say who made them. One stays only if a single person can have."""
    for link in apps.get_model("annotation", "Invitation").objects.exclude(collection=None):
        made_at = link.expires_at - LIFE
        since = link.collection.actions.filter(Q(created_at__gte=made_at) | Q(undone_at__gte=made_at))
        changed_members = since.filter(
            summary__regex=r"^(Made .* an? (owner|tagger|viewer)|Removed .* from the collection|Left the collection)$"
        )
        owners = list(link.collection.members.filter(role=OWNER).values_list("user_id", flat=True))
        if len(owners) == 1 and not changed_members.exists():
            link.made_by_id = owners[0]
            link.save()
        else:
            link.delete()
    if schema_editor.connection.vendor == "postgresql":  # Or the new column's index cannot be made.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [("annotation", "0004_scopes_by_revision")]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="made_by",
            field=models.ForeignKey(
                null=True, on_delete=models.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.RunPython(name_the_makers, migrations.RunPython.noop),
    ]
