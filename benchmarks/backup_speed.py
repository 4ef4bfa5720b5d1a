"""Time and memory of `tagsite backup`, `restore` and `verify` on a made-up collection.

usage: python -m benchmarks.backup_speed [PHOTOS]
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.home import HOME  # isort: skip
from annotation.engine.siglip.store import DIMENSIONS
from benchmarks import filling

TAGS, TAGS_A_PHOTO = 300, 5
THUMBNAIL = b"\xff\xd8" + bytes(20_000) + b"\xff\xd9"
# A child's peak memory starts from its parent's, so a small process of its own measures each command.
MEASURE = """
import resource, subprocess, sys, time
started = time.monotonic()
subprocess.run([sys.executable, "-m", "tagsite", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{sys.argv[1]:8} {time.monotonic() - started:6.1f} s, {used.ru_utime + used.ru_stime:6.1f} s of CPU,"
      f" {used.ru_maxrss / 1024:4.0f} MB")
"""


def fill(count: int) -> None:
    random, actor = np.random.default_rng(0), filling.new_collection("Made up")
    names = [f"previews/1/{number % 256}/{number}-thumbnail.jpg" for number in range(count)]
    for name in names:
        (file := Path(HOME, "files", name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(THUMBNAIL)
    embeddings = random.standard_normal((count, DIMENSIONS), np.float32)
    photo_ids = filling.add_photos(actor, embeddings, ({"thumbnail": name} for name in names))
    words = filling.add_words(actor, (f"word {n}" for n in range(TAGS)), np.ones((TAGS, DIMENSIONS)))
    tag_ids = list(words.values())
    given = [random.choice(tag_ids, TAGS_A_PHOTO, replace=False).tolist() for _ in photo_ids]
    filling.add_taggings(actor, photo_ids, given)


def measure(*arguments: object, **environment: str) -> None:
    command = [sys.executable, "-c", MEASURE, *map(str, arguments)]
    subprocess.run(command, env=os.environ | environment, check=True)


def main(count: int) -> None:
    fill(count)
    file = Path(HOME, "backup.zip")
    measure("backup", file)
    print(f"{count:,} photos make a file of {file.stat().st_size / 1e6:,.0f} MB", flush=True)
    measure("restore", file, TAGSITE_HOME=str(Path(HOME, "restored")), DATABASE_URL="")
    measure("verify")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
