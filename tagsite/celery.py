import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tagsite.settings")
# Django's checks import every page, which a worker has no use for.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("tagsite", include=["annotation.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
