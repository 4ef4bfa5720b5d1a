"""A test set: photos from a table, with their true tags. They are read as `tagsite suggest` reads them."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.holdout import MAX_SCORES
from annotation.services.exchange import file_suggestions
from annotation.services.jobs.runner import Progress
from annotation.services.suggestions import query_photos
from annotation.services.suggestions.suggester import Suggester


@dataclass(frozen=True)
class TestSet:
    photos: Photos  # with the table's tags
    names: dict[int, str]  # by photo id
    notes: list[str]  # on what was left out


def load(suggester: Suggester, table: Path, seed: int, progress: Progress, encoding: str = "") -> TestSet:
    problems: list[str] = []
    remarks: list[str] = []
    files = file_suggestions.gather([], table, problems.append, encoding, remarks.append)
    surplus = max(0, len(files) - MAX_SCORES // max(len(suggester.vocabulary), 1))
    for path in random.Random(seed).sample(list(files), surplus):
        del files[path]
    collection, learned_from = suggester.actor.collection, set(suggester.library.whole.ids.tolist())
    ready: dict[Path, query_photos.QueryPhoto] = {}
    known_already = unknown_tags = 0
    for batch in file_suggestions.read_query_photos(suggester, files, (), progress):
        for path, query in batch.items():
            if isinstance(query, str):
                problems.append(f"{path.name}: {query}")
            elif query.stored and query.stored.pk in learned_from:
                known_already += 1
            else:  # The table alone is the truth, whatever keywords the file holds.
                tag_ids = query_photos.start_tag_ids(collection, files[path])
                unknown_tags += len(files[path]) - int((suggester.tag_index.columns(tag_ids) >= 0).sum())
                ready[path] = replace(query, start_tag_ids=tag_ids)

    photos = query_photos.as_photos(suggester, list(ready.values()))
    user = suggester.actor.user
    left_out = {
        "photos drawn at random, as all would not fit in memory": surplus,
        "photos that the collection has learned from": known_already,
        "taggings with words that the collection lacks": unknown_tags,
        f"rows or files that could not be read (the first: {''.join(problems[:1])})": len(problems),
    }
    notes = [f"Left out of {table.name}, {what}: {count:,}." for what, count in left_out.items() if count]
    return TestSet(
        replace(photos, taggers=np.full(len(photos), user.pk if user else -1)),
        dict(zip(photos.ids.tolist(), (path.name for path in ready), strict=True)),
        remarks + notes,
    )
