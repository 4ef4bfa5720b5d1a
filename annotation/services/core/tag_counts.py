"""Keeps the counts of tags and photos exact, by the difference that an edit makes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter

from django.db.models import Max

from annotation.models import Collection, Tagging
from annotation.models.tags import OWN
from annotation.services.core import sql
from annotation.services.core.errors import Refused
from annotation.services.core.sql import batched

# The pairs of a photo's tags, which the similarities count, grow with the square of this.
MAX_TAGS_PER_PHOTO = 500


class TouchedPhotos:
    """The photos that an edit is changing, with what they gave to the counts before."""

    def __init__(self) -> None:
        self.tag_counts: dict[int, int] = {}  # by photo id
        self._photo_counts: Counter[int] = Counter()  # by tag id

    def add(self, photo_ids: Iterable[int]) -> None:
        for batch in batched({pk for pk in photo_ids if pk not in self.tag_counts}):
            tag_counts, tag_ids = counted_tags(batch)
            self.tag_counts |= tag_counts
            self._photo_counts.update(tag_ids)

    def recount(self, revision: int) -> set[int]:
        """Move every count from that state to the present one, and stamp the photos with the revision.

        Return the tags that came into use or left it.
        """
        changes: Counter[int] = Counter()
        for batch in batched(sorted(self.tag_counts)):
            tag_counts, tag_ids = counted_tags(batch)
            changes.update(tag_ids)
            if any(count > max(MAX_TAGS_PER_PHOTO, self.tag_counts[pk]) for pk, count in tag_counts.items()):
                raise Refused(f"A photo can have at most {MAX_TAGS_PER_PHOTO} tags.")
            store_tag_counts(tag_counts, revision)
        changes.subtract(self._photo_counts)
        return _add_frequencies(changes)


def counted_tags(photo_ids: Sequence[int]) -> tuple[dict[int, int], list[int]]:
    """Count the tags that people gave a batch of photos; none for a photo in the trash.

    Return each photo's number of tags, and the tags' ids, once for each photo that has them.
    """
    ids = sql.join_ids(photo_ids)
    # Not a join, for which PostgreSQL may read every photo for each batch.
    trashed = f"SELECT id FROM annotation_photo WHERE id IN ({ids}) AND trashed_at IS NOT NULL"
    given = f"SELECT photo_id, tag_id FROM annotation_tagging WHERE photo_id IN ({ids}) AND how <> %s"
    pairs = set(sql.run(f"{given} AND photo_id NOT IN ({trashed})", [Tagging.How.MACHINE.value]))
    return dict.fromkeys(photo_ids, 0) | Counter(map(itemgetter(0), pairs)), [tag_id for _, tag_id in pairs]


def store_tag_counts(tag_counts: dict[int, int], revision: int) -> None:
    """Give a batch of photos these numbers of tags, and the revision."""
    photos_by_count = defaultdict(list)
    for photo_id, count in tag_counts.items():
        photos_by_count[count].append(photo_id)
    cases = (f"WHEN id IN ({sql.join_ids(ids)}) THEN {count}" for count, ids in photos_by_count.items())
    sql.run(
        f"UPDATE annotation_photo SET tag_count = CASE {' '.join(cases)} END, revision = %s"
        f" WHERE id IN ({sql.join_ids(tag_counts)})",
        [revision],
    )


def note_own_tags(collection: Collection, revision: int) -> set[int]:
    """Notes which of the tags that this revision touched became the collection's own, or ceased to be.

    Returns the ids of those that became its own.
    """
    touched = collection.tags.filter(revision=revision)
    touched.exclude(OWN).filter(own_since__isnull=False, own_until=None).update(own_until=revision)
    arrived = touched.filter(OWN).exclude(own_since__isnull=False, own_until=None)
    left_at = dict(arrived.values_list("id", "own_until"))
    touched.filter(OWN, own_since=None).update(own_since=revision, own_until=None)
    returned = touched.filter(OWN, own_until__isnull=False)
    if any(left_at.values()):
        # A photo that was marked complete while the tag was away was not judged on it.
        last_marked = collection.judged_tag_sets.aggregate(last=Max("own_at", default=-1))["last"]
        returned.filter(own_until__lte=last_marked).update(own_since=revision)
        returned.update(own_until=None)
    return set(left_at)


def _add_frequencies(changes: Counter[int]) -> set[int]:
    tags_by_change = defaultdict(list)
    for tag_id, change in changes.items():
        if change:
            tags_by_change[change].append(tag_id)
    crossed_zero: set[int] = set()
    for change, tag_ids in tags_by_change.items():
        for batch in batched(tag_ids):
            counts = sql.run(
                "UPDATE annotation_tag SET photo_count = photo_count + %s"
                f" WHERE id IN ({sql.join_ids(batch)}) RETURNING id, photo_count",
                [change],
            )
            crossed_zero.update(tag_id for tag_id, count in counts if count in (0, change))
    return crossed_zero
