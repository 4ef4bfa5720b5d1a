"""Random samples of a collection's automatic tags, which an owner checks to measure their precision."""

from django.db import models
from django.utils import timezone

from annotation.models.collections import Collection
from annotation.models.photos import Photo
from annotation.models.tags import Tag


class Sample(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="samples")
    precision = models.FloatField()  # the collection's setting when it was drawn
    population = models.PositiveIntegerField()  # how many automatic tags there were
    size = models.PositiveIntegerField()  # how many were drawn; their photos may since have been deleted
    drawn_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.size} of {self.population} automatic tags"


class SampledTag(models.Model):
    """One automatic tag of a sample. They are asked in the order of their ids, which is random."""

    class Answer(models.TextChoices):
        RIGHT = "right"
        WRONG = "wrong"
        UNSURE = "unsure"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="tags")
    photo = models.ForeignKey(Photo, models.CASCADE, related_name="+")
    # It outlasts its tag, or deleting a word that is often wrong would raise the measured precision.
    tag = models.ForeignKey(Tag, models.SET_NULL, null=True, related_name="+")
    drawn_name = models.CharField(max_length=255)
    answer = models.CharField(max_length=10, choices=Answer, blank=True)

    def __str__(self) -> str:
        return f"{self.name} on {self.photo}"

    @property
    def name(self) -> str:
        return self.tag.name if self.tag else self.drawn_name
