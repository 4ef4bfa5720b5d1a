"""Counting tags afresh from the taggings, and the review queues from the stored suggestions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count

from annotation.models import Collection, ReviewQueue, StoredSuggestion, Tag
from annotation.services.core import access, tag_counts
from annotation.services.core.edits import editing
from annotation.services.core.sql import batched


@dataclass(frozen=True)
class _Corrections:
    photos: dict
    tags: dict
    queues: dict

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))


def fix_counts(collection: Collection) -> int:
    """Correct the stored counts, and return how many were wrong."""
    if not _corrections(collection):  # The usual case keeps no tagger waiting.
        return 0
    with editing(access.operator(collection)) as edit:
        wrong = _corrections(collection)
        for batch in batched(wrong.photos.items()):
            tag_counts.store_tag_counts(dict(batch), edit.revision)
        for tag_id, count in wrong.tags.items():
            Tag.objects.filter(pk=tag_id).update(photo_count=count)
        for tag_id, count in wrong.queues.items():
            ReviewQueue.objects.update_or_create({"waiting": count}, tag_id=tag_id, collection=collection)
        edit.touch_tags(wrong.tags)
        edit.labels_changed = bool(wrong)
    return len(wrong)


def _corrections(collection: Collection) -> _Corrections:
    photos: dict[int, int] = {}
    tags: Counter[int] = Counter()
    for batch in batched(collection.photos.values_list("id", "tag_count").iterator()):
        right, tag_ids = tag_counts.counted_tags([pk for pk, _ in batch])
        photos |= {pk: right[pk] for pk, stored in batch if stored != right[pk]}
        tags.update(tag_ids)
    suggestions = StoredSuggestion.objects.filter(tag__collection=collection)
    waiting = suggestions.values_list("tag").annotate(Count("id"))
    queues = ReviewQueue.objects.filter(collection=collection).values_list("tag", "waiting")
    return _Corrections(
        photos,
        _differences(tags, collection.tags.values_list("id", "photo_count").iterator()),
        _differences(Counter(dict(waiting)), queues),
    )


def _differences(expected: Counter, stored: Iterable[tuple]) -> dict:
    """Return the right value of each count that is wrong or absent. This changes `expected`."""
    wrong = {}
    for key, count in stored:
        right = expected.pop(key, 0)
        if count != right:
            wrong[key] = right
    return wrong | expected
