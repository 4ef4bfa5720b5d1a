"""Builds one library with the code on PYTHONPATH, which may be an earlier version's. `libraries` runs it.

python building.py DATA_FOLDER PHOTOS COLLECTIONS STOCK HOME
"""

import shutil
import sys
from pathlib import Path

from django.db import connection

import benchmarks.home

from annotation.models import Collection, Job
from benchmarks import filling, synthetic
from tests.running_site import PASSWORD


def main(data: str, photos: str, collections: str, stock: str, home: str) -> None:
    built = []
    for number in range(int(collections)):
        actor = synthetic.build(Path(data), int(photos), **({"stock": True} if stock else {}))
        Collection.objects.filter(pk=actor.collection.pk).update(name=f"Synthetic {number}")
        built.append(actor.collection.pk)
        if int(collections) > 1:  # A single one is fitted later, and timed.
            filling.learn(actor)
    actor.user.set_password(PASSWORD)
    actor.user.save()
    Collection.objects.exclude(pk__in=built).delete()
    Collection.objects.filter(pk=built[0]).update(is_default=True)
    Job.objects.all().delete()
    connection.close()
    shutil.copytree(benchmarks.home.HOME, home)


if __name__ == "__main__":
    main(*sys.argv[1:])
