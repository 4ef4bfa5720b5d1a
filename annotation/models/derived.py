"""What the machine worked out. All of it can be rebuilt from the photos and from what people said."""

from django.db import models
from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotation.models.collections import Collection
from annotation.models.photos import Photo
from annotation.models.tags import Rejection, Tag, Tagging


class Features(models.Model):
    photo = models.OneToOneField(Photo, models.CASCADE, primary_key=True, related_name="features")
    model = models.CharField(max_length=60, db_index=True)
    embedding = models.BinaryField()
    cedd = models.BinaryField()

    def __str__(self) -> str:
        return f"Features of {self.photo}"


class TagVector(models.Model):
    """The text vector of a tag that has no shipped one."""

    tag = models.OneToOneField(Tag, models.CASCADE, primary_key=True, related_name="vector")
    made_from = models.CharField(max_length=64)  # a digest of the model and the prompts
    vector = models.BinaryField()

    def __str__(self) -> str:
        return f"Vector of {self.tag}"


class TagPair(models.Model):
    """On how many photos people put both tags. `first` has the lower id."""

    first = models.ForeignKey(Tag, models.CASCADE, related_name="+", db_index=False)
    second = models.ForeignKey(Tag, models.CASCADE, related_name="+")
    photo_count = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="one_row_a_pair")]

    def __str__(self) -> str:
        return f"{self.first} with {self.second}"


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
    arrays = models.FileField(max_length=200)
    labels_revision = models.BigIntegerField()
    photo_count = models.PositiveIntegerField()
    seconds = models.FloatField()
    summary = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.method}, from {self.photo_count} photos"


class StoredSuggestionQuerySet(models.QuerySet["StoredSuggestion"]):
    def judged(self) -> "StoredSuggestionQuerySet":
        same = {"photo": OuterRef("photo"), "tag": OuterRef("tag")}
        return self.filter(Exists(Tagging.objects.filter(**same)) | Exists(Rejection.objects.filter(**same)))


class StoredSuggestion(models.Model):
    """A selected tag that nobody has judged yet, as of the last scoring of the whole collection."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="stored_suggestions")
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="stored_suggestions")
    confidence = models.FloatField()

    objects = StoredSuggestionQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.tag} for {self.photo}"
