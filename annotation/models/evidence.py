from django.db import models

from annotation.models.photos import Photo
from annotation.models.tags import Tag


class Evidence(models.Model):
    """How relevant an outside source makes a tag to a photo."""

    class Source(models.TextChoices):
        SEARCH = "search"
        CLICKS = "clicks"

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="evidence")
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="evidence")
    source = models.CharField(max_length=10, choices=Source)
    relevance = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["photo", "tag", "source"], name="one_relevance_a_source")
        ]

    def __str__(self) -> str:
        return f"{self.tag} for {self.photo}, by {self.source}"
