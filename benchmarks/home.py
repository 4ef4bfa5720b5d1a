"""Importing this starts Django in a temporary home, for benchmarks that go through the real services.

It uses SQLite, or the empty PostgreSQL database that BENCHMARK_DATABASE_URL names.
"""

import atexit
import os
import shutil
import tempfile

import django

HOME = os.environ["TAGSITE_HOME"] = tempfile.mkdtemp(prefix="tagsite-benchmark-")
atexit.register(shutil.rmtree, HOME, ignore_errors=True)
os.environ["DATABASE_URL"] = os.environ.get("BENCHMARK_DATABASE_URL", "")
os.environ["CELERY_BROKER_URL"] = os.environ["TAGSITE_URL"] = os.environ["TAGSITE_S3_BUCKET"] = ""
os.environ["DJANGO_SETTINGS_MODULE"] = "tagsite.settings"
django.setup()
