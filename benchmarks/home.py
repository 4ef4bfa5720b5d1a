"""Importing this starts Django in a home of its own, for benchmarks that go through the real services.

That is a temporary one, or the folder that BENCHMARK_HOME names. It uses SQLite, or the PostgreSQL database
that BENCHMARK_DATABASE_URL names.
"""

import atexit
import os
import shutil
import tempfile

import django

if not (HOME := os.environ.get("BENCHMARK_HOME", "")):
    HOME = tempfile.mkdtemp(prefix="tagsite-benchmark-")
    atexit.register(shutil.rmtree, HOME, ignore_errors=True)
os.environ["TAGSITE_HOME"] = HOME
os.environ["DATABASE_URL"] = os.environ.get("BENCHMARK_DATABASE_URL", "")
os.environ["CELERY_BROKER_URL"] = os.environ["TAGSITE_URL"] = os.environ["TAGSITE_S3_BUCKET"] = ""
os.environ["DJANGO_SETTINGS_MODULE"] = "tagsite.settings"
django.setup()
