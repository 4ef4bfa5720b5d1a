from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from annotation.models.collections import Collection, Role


class User(AbstractUser):
    """An account. An administrator is a superuser."""


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    read_only = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """A link that works once. With no collection, it makes the first administrator."""

    digest = models.CharField(max_length=64, unique=True)
    collection = models.ForeignKey(Collection, models.CASCADE, null=True, related_name="invitations")
    role = models.IntegerField(choices=Role, default=Role.OWNER)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation as {self.get_role_display()}"
