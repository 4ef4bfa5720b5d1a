from django.db import models


class Worker(models.Model):
    """A Celery worker's sign of life. The embedded broker has no way to ask who is listening."""

    name = models.CharField(max_length=300, primary_key=True)  # host and process id
    queues = models.JSONField()
    problems = models.JSONField(default=list)  # the outages that it has met lately, as sentences
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
