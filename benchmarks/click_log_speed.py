"""Imports a made-up click log, of whose lines a tenth name a photo and a tag of the collection.

python -m benchmarks.click_log_speed [LINES]
"""

import random
import sys
import tempfile
import time

import numpy as np

import benchmarks.home  # noqa: F401

from annotation.image_model.store import DIMENSIONS, REGIONS
from annotation.models.evidence import Evidence
from annotation.papers.services import evidence_imports
from benchmarks import filling

PHOTOS, TAGS = 1000, 200
ONE_MATCH_IN = 10


def main(lines: int) -> None:
    actor, chance = filling.new_collection("Made up"), random.Random(0)
    views = np.random.default_rng(0).standard_normal((PHOTOS, 1 + REGIONS, DIMENSIONS), np.float32)
    filling.add_photos(actor, views, ({"name": f"photo{number}.jpg"} for number in range(PHOTOS)))
    filling.add_words(actor, (f"word{number}" for number in range(TAGS)), views[:TAGS, 0])
    with tempfile.TemporaryFile() as log:
        for line in range(lines):
            key = f"other{line}" if line % ONE_MATCH_IN else f"photo{chance.randrange(PHOTOS)}"
            log.write(f"{key}\tword{chance.randrange(TAGS)}\t{chance.randint(1, 20)}\n".encode())
        log.seek(0)
        started = time.process_time()
        summary = evidence_imports.import_log(actor, log, "log.tsv", Evidence.Source.CLICKS, lambda *_: None)
    print(f"{lines:,} lines: {time.process_time() - started:.1f} s of CPU; {dict(summary.counts)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
