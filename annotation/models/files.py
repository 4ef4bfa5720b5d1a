from django.db import models

from annotation.models.collections import Collection
from annotation.models.photos import Photo


class PhotoFile(models.Model):
    """A file in an indexed folder. Copies of a photo, and a RAW with its JPEG, share one `Photo`."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="files")
    photo = models.ForeignKey(Photo, models.CASCADE, related_name="files")
    path = models.TextField()
    digest = models.CharField(max_length=64, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["collection", "path"], name="one_file_a_path")]

    def __str__(self) -> str:
        return self.path
