from django.db import models
from django.utils import timezone

from annotation.models.collections import Collection
from annotation.models.photos import Photo
from annotation.models.tags import Tag


class Evidence(models.Model):
    """How relevant an outside source makes a tag to a photo. Rows of one photo, tag and source add up."""

    class Source(models.TextChoices):
        SEARCH = "search", "search ranks"
        CLICKS = "clicks", "clicks"

    log = models.ForeignKey("EvidenceLog", models.CASCADE, related_name="evidence", db_index=False)
    photo = models.ForeignKey(Photo, models.CASCADE, related_name="evidence")
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="evidence")
    source = models.CharField(max_length=10, choices=Source)
    relevance = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["log", "photo"])]

    def __str__(self) -> str:
        return f"{self.tag} for {self.photo}, by {self.source}"


class EvidenceLog(models.Model):
    """An imported file. It outlasts its evidence, which undoing a tag's deletion may bring back."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="evidence_logs")
    source = models.CharField(max_length=10, choices=Evidence.Source)
    name = models.TextField()
    digest = models.CharField(max_length=32)  # of what its lines say, however they are saved and ordered
    imported_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "source", "digest"], name="one_log_a_content")
        ]

    def __str__(self) -> str:
        return self.name
