"""Keeps tag frequencies and co-occurrence exact, by the difference that an edit makes to each photo."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

from django.db import connection
from django.db.models import F, Q

from annotation.models import Photo, Tag, Tagging, TagPair
from annotation.services.batches import batched
from annotation.services.errors import Refused

# Pairs grow with the square of this.
MAX_TAGS_A_PHOTO = 500

TagSets = dict[int, frozenset[int]]  # by photo id


def counted_tags(photo_ids: Iterable[int]) -> TagSets:
    """The tags that people gave each photo; none for a photo in the trash."""
    tags: dict[int, set[int]] = {photo_id: set() for photo_id in photo_ids}
    for batch in batched(tags):
        taggings = Tagging.objects.by_people().filter(photo_id__in=batch, photo__trashed_at=None)
        for photo_id, tag_id in taggings.values_list("photo_id", "tag_id"):
            tags[photo_id].add(tag_id)
    return {photo_id: frozenset(tag_ids) for photo_id, tag_ids in tags.items()}


def apply(before: TagSets, after: TagSets) -> set[int]:
    """Moves every count from one state to the other. Returns the tags that came into use or left it."""
    frequencies: Counter[int] = Counter()
    pairs: Counter[tuple[int, int]] = Counter()
    photos_by_count = defaultdict(list)
    for photo_id, old in before.items():
        new = after[photo_id]
        if old == new:
            continue
        if len(new) > max(MAX_TAGS_A_PHOTO, len(old)):
            raise Refused(f"A photo can have at most {MAX_TAGS_A_PHOTO} tags.")
        photos_by_count[len(new)].append(photo_id)
        frequencies.update(new - old)
        frequencies.subtract(old - new)
        pairs.update(_pairs_added(new - old, old & new))
        pairs.subtract(_pairs_added(old - new, old & new))
    for count, photo_ids in photos_by_count.items():
        for batch in batched(photo_ids):
            Photo.objects.filter(pk__in=batch).update(tag_count=count)
    _add_pairs(pairs)
    return _add_frequencies(frequencies)


def _pairs_added(added: frozenset[int], kept: frozenset[int]) -> Iterable[tuple[int, int]]:
    yield from combinations(sorted(added), 2)
    yield from ((min(one, other), max(one, other)) for one in added for other in kept)


def _add_frequencies(changes: Counter[int]) -> set[int]:
    tags_by_change = defaultdict(list)
    for tag_id, change in changes.items():
        if change:
            tags_by_change[change].append(tag_id)
    crossed_zero: set[int] = set()
    for change, tag_ids in tags_by_change.items():
        for batch in batched(tag_ids):
            tags = Tag.objects.filter(pk__in=batch)
            crossed_zero.update(
                tags.filter(Q(photo_count=0) | Q(photo_count=-change)).values_list("id", flat=True)
            )
            tags.update(photo_count=F("photo_count") + change)
    return crossed_zero


def _add_pairs(changes: Counter[tuple[int, int]]) -> None:
    table = TagPair._meta.db_table
    for batch in batched((*pair, change) for pair, change in changes.items() if change):
        with connection.cursor() as cursor:
            # The ORM's upsert can replace a value but not add to it.
            cursor.execute(
                f"INSERT INTO {table} (first_id, second_id, photo_count)"
                f" VALUES {', '.join(['(%s, %s, %s)'] * len(batch))} ON CONFLICT (first_id, second_id)"
                f" DO UPDATE SET photo_count = {table}.photo_count + excluded.photo_count"
                " RETURNING id, photo_count",
                [value for row in batch for value in row],
            )
            emptied = [pair_id for pair_id, count in cursor.fetchall() if not count]
        if emptied:
            TagPair.objects.filter(pk__in=emptied).delete()
