import hashlib
from collections import defaultdict

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.models import Q

OWN = Q(photo_count__gt=0) | Q(listed=True)


def shorten_scopes(apps: Apps, schema_editor: object) -> None:
    """Each scope keeps its id, which journals name, and its meaning.

    The scopes of a growing vocabulary hold one another. So they are numbered by size, a tag is own since
    the number from which all scopes hold it, and a scope lists only what that leaves out.
    """
    Scope = apps.get_model("annotation", "Scope")
    for collection in apps.get_model("annotation", "Collection").objects.all():
        rows = collection.scopes.values_list("id", "tag_ids").iterator(20)
        by_size = sorted((len(tag_ids), pk) for pk, tag_ids in rows)
        now = len(by_size) + 1
        own_since = dict.fromkeys(collection.tags.filter(OWN).values_list("id", flat=True), now)
        in_all = set(own_since)
        for number, (_, pk) in reversed(list(enumerate(by_size, 1))):
            tag_ids = set(Scope.objects.get(pk=pk).tag_ids)
            in_all &= tag_ids
            own_since.update(dict.fromkeys(in_all, number))
            rest = sorted(tag_ids - in_all)
            digest = hashlib.sha256(str((number, rest)).encode()).hexdigest()
            Scope.objects.filter(pk=pk).update(own_at=number, tag_ids=rest, digest=digest)

        tags_by_number = defaultdict(list)
        for tag_id, number in own_since.items():
            tags_by_number[number].append(tag_id)
        for number, ids in tags_by_number.items():
            for start in range(0, len(ids), 2000):
                tags = apps.get_model("annotation", "Tag").objects.filter(pk__in=ids[start : start + 2000])
                tags.update(own_since=number)
        if collection.vocabulary_revision < now:
            collection.vocabulary_revision = now
            collection.revision = max(collection.revision, now)
            collection.save(update_fields=["revision", "vocabulary_revision"])


def spell_out_scopes(apps: Apps, schema_editor: object) -> None:
    for scope in apps.get_model("annotation", "Scope").objects.exclude(own_at=None).iterator(20):
        own = scope.collection.tags.filter(OWN, own_since__lte=scope.own_at).values_list("id", flat=True)
        scope.tag_ids = sorted({*scope.tag_ids, *own})
        scope.save()


class Migration(migrations.Migration):
    dependencies = [("annotation", "0003_tag_categories")]

    operations = [
        migrations.AddField("scope", "own_at", models.BigIntegerField(null=True)),
        migrations.AddField("tag", "own_since", models.BigIntegerField(null=True)),
        migrations.AddField("tag", "own_until", models.BigIntegerField(null=True)),
        migrations.RunPython(shorten_scopes, spell_out_scopes),
    ]
