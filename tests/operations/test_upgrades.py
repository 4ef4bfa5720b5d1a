import shutil
import sqlite3
import sys
from contextlib import closing

from annotation.engine.siglip import store
from annotation.models import Job
from annotation.services.vision import image_model
from tests.resources import REPOSITORY
from tests.running_site import Site

LATER_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("annotation", "{last}")]
    operations = [
        migrations.RunSQL("UPDATE annotation_collection SET name = 'Upgraded'"),
        migrations.AddField("collection", "motto", models.TextField(null=True)),
    ]
"""


def later_version(folder):
    """Variables that run Tagsite with one more migration."""
    migrations = shutil.copytree(REPOSITORY / "annotation" / "migrations", folder / "later_migrations")
    last = max(migrations.glob("0*.py")).stem
    (migrations / "9999_later.py").write_text(LATER_MIGRATION.format(last=last))
    (folder / "later.py").write_text(
        "from tagsite.settings import *\nMIGRATION_MODULES = {'annotation': 'later_migrations'}\n"
    )
    return {"PYTHONPATH": str(folder), "DJANGO_SETTINGS_MODULE": "later"}


def test_a_later_version_copies_the_database_before_migrating_and_restores_older_backups(site, tmp_path):
    later, django = later_version(tmp_path), (sys.executable, "-m", "django")
    site.run("backup", tmp_path / "old.zip")

    with Site(tmp_path / "later", django, **later) as fresh:
        fresh.run("restore", tmp_path / "old.zip")
        assert fresh.sql("SELECT name, motto FROM annotation_collection") == [("Upgraded", None)]

    Site(site.folder, django, **site.environment | later).run("backup", tmp_path / "new.zip")
    assert site.sql("SELECT name FROM annotation_collection") == [("Upgraded",)]
    if not site.environment["DATABASE_URL"]:
        with closing(sqlite3.connect(site.home / "before-upgrade.sqlite3")) as copy:
            assert copy.execute("SELECT name FROM annotation_collection").fetchall() == [("Photos",)]
    assert "newer version" in site.run("export", fails=True).stderr


def test_a_backup_and_a_database_of_the_first_release_open_whole(site):
    def contents():
        return site.run("export").stdout, site.sql(
            "SELECT name, waiting FROM annotation_reviewqueue JOIN annotation_tag ON id = tag_id ORDER BY 2"
        )

    site.run("restore", REPOSITORY / "tests" / "operations" / "release-0.1.0.backup")
    tags, queues = contents()
    assert all(word in tags for word in ("a.jpg", "dog", "Paris", "b.jpg", "beach"))
    assert queues == [("Paris", 1), ("dog", 2)]
    site.run("migrate", "annotation", "0001")
    assert contents() == (tags, queues)


def test_a_model_that_could_not_be_rewritten_is_not_ready_because_the_old_one_was(db, no_model):
    old = image_model.PREPARE.request(None, model=store.MODEL_ID, machine="as the first release named it")
    Job.objects.filter(pk=old.pk).update(state=Job.State.DONE)
    Job.objects.filter(pk=image_model.job_if_missing().pk).update(state=Job.State.FAILED, error="disk full")
    assert image_model.status() == image_model.Status(is_ready=False, problem="disk full")
