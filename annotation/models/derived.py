"""Derived data. All of it can be rebuilt from the photos and from what people said."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import connection, models
from django.db.models.expressions import RawSQL
from django.utils import timezone

from annotation.models.collections import Collection
from annotation.models.photos import Photo
from annotation.models.tags import Tag, Tagging

_ROWS_PER_STATEMENT = 10_000


class Features(models.Model):
    photo = models.OneToOneField(Photo, models.CASCADE, primary_key=True, related_name="features")
    model = models.CharField(max_length=60, db_index=True)
    embedding = models.BinaryField()
    cedd = models.BinaryField()

    def __str__(self) -> str:
        return f"Features of {self.photo}"


class Regions(models.Model):
    """The vectors of a photo's regions. A new analysis makes a new row, which ends the old one's matches."""

    photo = models.OneToOneField(Photo, models.CASCADE, related_name="regions")
    vectors = models.BinaryField()

    def __str__(self) -> str:
        return f"Regions of {self.photo}"


class TextMatches(models.Model):
    """The words that may fit a photo by their text, with their log-odds."""

    regions = models.OneToOneField(Regions, models.CASCADE, primary_key=True, related_name="+")
    made_with = models.CharField(max_length=64)
    revision = models.BigIntegerField()  # Tag vectors up to this one were matched.
    starter = models.BinaryField(null=True)  # by the starter word's number; None: not matched
    own = models.BinaryField()  # by tag id

    def __str__(self) -> str:
        return f"Text matches of {self.regions}"


class TagVector(models.Model):
    """The text vector of a tag that has no shipped one."""

    tag = models.OneToOneField(Tag, models.CASCADE, primary_key=True, related_name="vector")
    made_from = models.CharField(max_length=64)  # a digest of the model and the prompts
    vector = models.BinaryField()
    revision = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Vector of {self.tag}"


class TagSimilarity(models.Model):
    """Flickr Context Similarity, over the collection's photos and its outside tag sets."""

    tag = models.ForeignKey(Tag, models.CASCADE, related_name="similarities")
    other = models.ForeignKey(Tag, models.CASCADE, related_name="+")
    similarity = models.FloatField()
    together = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.tag} ~ {self.other}"


class FittedModel(models.Model):
    """One fit of a method, with its tuned selection. The row is made once the file is whole."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="fitted_models")
    method = models.CharField(max_length=30)
    image_model = models.CharField(max_length=60)
    format_version = models.PositiveSmallIntegerField(default=0)  # 0: from before there were versions
    arrays = models.FileField(max_length=200)
    labels_revision = models.BigIntegerField()
    photo_count = models.PositiveIntegerField()
    seconds = models.FloatField()
    summary = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.method}, from {self.photo_count} photos"


class IndexSnapshot(models.Model):
    """Vouches for files in one machine's home that hold a part of the collection's index."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="+")
    token = models.CharField(max_length=32, unique=True)  # the name of their folder
    revision = models.BigIntegerField()
    made_with = models.CharField(max_length=120)
    arrays = models.JSONField()  # their names

    def __str__(self) -> str:
        return f"The index of {self.collection} at revision {self.revision}"


class ReviewQueue(models.Model):
    """How many stored suggestions a tag has. Counting them anew would take longer in a larger library."""

    tag = models.OneToOneField(Tag, models.CASCADE, primary_key=True, related_name="+")
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="+", db_index=False)
    waiting = models.IntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["collection", "-waiting", "tag"])]

    def __str__(self) -> str:
        return f"{self.waiting} waiting for {self.tag}"


def _lengthen_queues(changes: Mapping[int, int]) -> None:
    """Add to the queues' counts. Call it within the edit that stores or deletes the suggestions."""
    queues, tags = ReviewQueue._meta.db_table, Tag._meta.db_table
    for start in range(0, len(rows := list(changes.items())), 2000):
        batch = rows[start : start + 2000]
        with connection.cursor() as cursor:
            # The ORM's upsert can replace a value but not add to it. SQLite cannot parse one without a WHERE.
            cursor.execute(
                f"INSERT INTO {queues} (tag_id, collection_id, waiting) SELECT id, collection_id, column2"
                f" FROM (VALUES {', '.join(['(%s, %s)'] * len(batch))}) changes JOIN {tags} ON id = column1"
                " WHERE true ON CONFLICT (tag_id)"
                f" DO UPDATE SET waiting = {queues}.waiting + excluded.waiting",
                [value for row in batch for value in row],
            )


class StoredSuggestionQuerySet(models.QuerySet["StoredSuggestion"]):
    """`bulk_create`, `replace` and `delete` keep the review queues' counts, and alone may write."""

    def bulk_create(self, objs: Iterable["StoredSuggestion"], *args: Any, **options: Any) -> list[Any]:
        rows = super().bulk_create(objs, *args, **options)
        _lengthen_queues(Counter(row.tag_id for row in rows))
        return rows

    def delete(self) -> tuple[int, dict[str, int]]:
        if not (counts := Counter(self.values_list("tag", flat=True))):
            return 0, {}
        _lengthen_queues({tag_id: -count for tag_id, count in counts.items()})
        return super().delete()

    delete.queryset_only = True  # type: ignore[attr-defined]

    def replace(self, confidences: Mapping[tuple[int, int], float]) -> None:
        """Make these rows be those given by photo id and tag id. A row that is the same is not written."""
        missing, stale, changes = dict(confidences), [], Counter[int]()
        for pk, photo_id, tag_id, confidence in self.values_list("id", "photo", "tag", "confidence"):
            if missing.get((photo_id, tag_id)) == confidence:
                del missing[photo_id, tag_id]
            else:
                stale.append(str(pk))
                changes[tag_id] -= 1
        changes.update(tag_id for _, tag_id in missing)
        # Numbers are written into the statements, as binding them takes longer than storing them.
        rows = [f"({photo_id:d},{tag_id:d},{value:.17g})" for (photo_id, tag_id), value in missing.items()]
        table = StoredSuggestion._meta.db_table
        with connection.cursor() as cursor:
            for start in range(0, len(stale), _ROWS_PER_STATEMENT):
                ids = ",".join(stale[start : start + _ROWS_PER_STATEMENT])
                cursor.execute(f"DELETE FROM {table} WHERE id IN ({ids})")
            for start in range(0, len(rows), _ROWS_PER_STATEMENT):
                values = ",".join(rows[start : start + _ROWS_PER_STATEMENT])
                cursor.execute(f"INSERT INTO {table} (photo_id, tag_id, confidence) VALUES {values}")
        _lengthen_queues({tag_id: change for tag_id, change in changes.items() if change})

    def judged(self) -> "StoredSuggestionQuerySet":
        """Those that a person has given or rejected. Every click asks, and the ORM's subqueries are slow."""
        same = " AND ".join(f"{key} = annotation_storedsuggestion.{key}" for key in ("photo_id", "tag_id"))
        given = f"EXISTS (SELECT 1 FROM annotation_tagging WHERE {same} AND how <> %s)"
        rejected = f"EXISTS (SELECT 1 FROM annotation_rejection WHERE {same})"
        is_judged = RawSQL(f"{given} OR {rejected}", [Tagging.How.MACHINE.value], models.BooleanField())
        return self.filter(is_judged)


class StoredSuggestion(models.Model):
    """A selected tag that no person has judged yet, as of the last scoring. It may be an automatic tag."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="stored_suggestions")
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="stored_suggestions", db_index=False)
    confidence = models.FloatField()

    objects = StoredSuggestionQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["tag", "-confidence"])]

    def __str__(self) -> str:
        return f"{self.tag} for {self.photo}"
