"""Searching for photos, and paging through the results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from functools import reduce
from operator import and_

import numpy as np
from django.utils.functional import cached_property  # Python 3.11's has one lock for all instances.

from annotation.formats.keywords import clean_text
from annotation.models import Photo, Rejection
from annotation.services.browsing import folder_tree, query_parser
from annotation.services.browsing.word_search import MAX_SCORE, Unknown, WordSearch
from annotation.services.core import sql, tag_tree
from annotation.services.core.access import Actor
from annotation.services.index import search_index
from annotation.services.jobs.scheduling import SECONDS_TO_WAIT

# A search by similarity ranks every photo, and only the best are worth showing.
MAX_SIMILAR = 300
MAX_DESCRIPTION_LENGTH = 300
_SAMPLE_STEP = 64

SHOWN = {
    "": "All photos",
    "recent": "Recently added",
    "untagged": "Untagged",
    "tagged": "Tagged",
    "incomplete": "Not marked complete",
    "automatic": "With automatic tags",
    "failed": "Could not be read",
    "trash": "Trash",
}
# For those that go by a field of the search index: its name, and the value that it must have.
_SHOW_FIELDS = {
    "untagged": ("tagged", False),
    "tagged": ("tagged", True),
    "incomplete": ("complete", False),
    "automatic": ("machine_taggings", True),
}


@dataclass(frozen=True)
class Criteria:
    q: str = ""  # the search box: tags and words, joined by and, or, not
    pictures: bool = False  # instead of the photos that have those, the others whose picture matches them
    tags_only: bool = False  # `q` names tags exactly, and looks in no text
    tag_ids: Sequence[int] = field(default_factory=tuple)  # all of these
    tag_sets: Sequence[Sequence[int]] = field(default_factory=tuple)  # any tag of each of these
    text: str = ""  # what the photo shows, in any words
    like: int | None = None  # a photo
    show: str = ""
    found: int | None = None  # a tag that they have, or that is suggested for them
    folder: int | None = None  # with its subfolders
    up: int | None = None  # not `folder` itself, but the one so many levels above it
    since: date | None = None
    until: date | None = None
    rating: int | None = None  # at least
    camera: str = ""


class Search:
    """The photos that meet the criteria: the best matches first, and of equal ones the newest."""

    def __init__(self, actor: Actor, criteria: Criteria, patience: float = SECONDS_TO_WAIT) -> None:
        """Picture matches need a worker, and are `Unavailable` if none answers in `patience` seconds."""
        self._actor, self._collection, self._patience = actor, actor.collection, patience
        self.criteria = criteria
        self.by_similarity = bool(criteria.text or criteria.like or criteria.pictures)
        self._sort_field = "id" if criteria.show == "recent" else "dated_at"

    @property
    def is_ranked(self) -> bool:
        """Whether some photos match better than others, so that they are not in the order of time."""
        return self.by_similarity or len(self._levels) > 1

    @property
    def description(self) -> str:
        """The words that pictures can be matched with. Empty if the search has none."""
        if self.criteria.text or self.criteria.like or self.criteria.show in ("trash", "failed"):
            return ""
        return query_parser.description(clean_text(self.criteria.q))[:MAX_DESCRIPTION_LENGTH]

    def picture_matches(self, patience: float = SECONDS_TO_WAIT) -> "Search":
        """Return the search for the further photos, whose picture alone matches."""
        further = Search(self._actor, replace(self.criteria, pictures=True), patience)
        further.index, further._words = self.index, self._words
        return further

    def unknown(self) -> list[Unknown]:
        """Return the parts of the search that no photo has."""
        return self._words.unknown() if self._words and not self.criteria.pictures else []

    def score_of(self, photo: Photo) -> int:
        """Return how well a photo matches. One that no longer does comes first, so that none is skipped."""
        row = slice(*self.index.ids.searchsorted([photo.pk, photo.pk + 1]))
        return int(self._words.scores[row].sum() if self._words else 0) or MAX_SCORE

    @cached_property
    def mask(self) -> np.ndarray:
        """Which of the index's photos are found."""
        return self.index.among(self.ids()) if self.by_similarity else self._matches

    def count(self) -> int:
        return len(self._ranking) if self.by_similarity else int(np.count_nonzero(self._matches))

    def ids(self) -> list[int]:
        return self._ranking if self.by_similarity else self._best(self._matches, self.count())

    def after(self, photo: Photo | None, count: int, *, ranked: bool = True) -> list[Photo]:
        """Return the page that follows `photo`, which need no longer match."""
        if self.by_similarity:
            start = self._ranking.index(photo.pk) + 1 if photo and photo.pk in self._ranking else 0
            return self._in_order(self._ranking[start : start + count])
        if not ranked:
            later = self._matches & self._older(photo) if photo else self._matches
            return self._in_order(self._newest(later, count))
        later = self._matches & self._following(photo) if photo else self._matches
        return self._in_order(self._best(later, count))

    def added_after(self, photo_id: int, count: int, score: int | None = None) -> list[Photo]:
        """Return a page in the order of the ids, with no regard to similarity.

        With the `score` that the photo had, better matches come first.
        """
        later = self.index.ids > photo_id
        if score is None or not self._words:
            return self._in_order(self._first(self._matches & later, count))
        scores = self._words.scores
        remaining = self._matches & ((scores < score) | (scores == score) & later)
        found = [pk for level in self._levels for pk in self._first(remaining & level, count)]
        return self._in_order(found[:count])

    def before(self, photo: Photo, count: int) -> list[Photo]:
        """Return the photos that come just before `photo`, the nearest last."""
        if self.by_similarity:
            ids = self._ranking[: self._ranking.index(photo.pk) if photo.pk in self._ranking else 0]
        else:
            earlier = self._matches & ~self._following(photo) & (self.index.ids != photo.pk)
            ids = [pk for level in self._levels for pk in self._oldest(earlier & level, count)]
        return self._in_order(ids[-count:])

    @cached_property
    def index(self) -> search_index.SearchIndex:
        return search_index.of(self._collection)

    @cached_property
    def _matches(self) -> np.ndarray:
        """The mask of all that match, before any ranking by similarity."""
        return reduce(and_, self._conditions())

    @cached_property
    def _words(self) -> WordSearch | None:
        if not self.criteria.q.strip():
            return None
        return WordSearch(self._collection, self.index, self.criteria.q, tags_only=self.criteria.tags_only)

    @cached_property
    def _levels(self) -> list[np.ndarray]:
        """The masks of the photos that match equally well, the best first."""
        if not self._words:
            return [self._matches]
        scores = self._words.scores * self._matches
        levels = []
        while best := scores.max(initial=0):
            levels.append(scores == best)
            scores *= ~levels[-1]
        return levels

    def _conditions(self) -> Iterator[np.ndarray]:
        criteria, column = self.criteria, self.index.column
        yield column("trashed") == (criteria.show == "trash")
        if criteria.show != "trash":
            failed = self._collection.photos.filter(status=Photo.Status.FAILED).values_list("id", flat=True)
            yield self.index.among(failed) == (criteria.show == "failed")
        if criteria.show in _SHOW_FIELDS:
            name, value = _SHOW_FIELDS[criteria.show]
            yield column(name).astype(bool) == value
        if self._words:
            yield (self._words.scores > 0) != criteria.pictures
        yield from (self._with_any_tag([tag_id]) for tag_id in criteria.tag_ids)
        yield from map(self._with_any_tag, criteria.tag_sets)
        if criteria.found:
            suggested = "SELECT photo_id AS id FROM annotation_storedsuggestion WHERE tag_id = %s"
            photo_ids = np.sort(sql.id_array(suggested, [criteria.found]))
            yield self._with_any_tag([criteria.found]) | self.index.among(photo_ids)
        if criteria.folder:
            folder = folder_tree.of(self._collection).node(criteria.folder, criteria.up)
            yield np.isin(column("folder"), folder.folder_ids)
        if criteria.since:
            yield column("dated_at") >= datetime.combine(criteria.since, time.min, UTC).timestamp()
        if criteria.until:
            yield column("dated_at") <= datetime.combine(criteria.until, time.max, UTC).timestamp()
        if criteria.rating:
            yield column("rating") >= criteria.rating
        if criteria.camera:
            yield self.index.taken_with(criteria.camera)

    def _following(self, photo: Photo) -> np.ndarray:
        if not (self._words and self.is_ranked):
            return self._older(photo)
        scores, score = self._words.scores, self.score_of(photo)
        return (scores < score) | (scores == score) & self._older(photo)

    def _older(self, photo: Photo) -> np.ndarray:
        keys = self.index.column(self._sort_field)
        key = photo.pk if self._sort_field == "id" else photo.dated_at.timestamp()
        # Equal dates go by id, as the rows do.
        following = self.index.ids.searchsorted(photo.pk, "right")
        return np.concatenate([keys[:following] < key, keys[following:] <= key])

    def _best(self, mask: np.ndarray, count: int) -> list[int]:
        ids: list[int] = []
        for level in self._levels:
            if len(ids) < count:
                ids += self._newest(mask & level, count - len(ids))
        return ids

    def _first(self, mask: np.ndarray, count: int) -> list[int]:
        """Return the `count` lowest ids of those photos."""
        return self.index.ids[np.flatnonzero(mask)[:count]].tolist()

    def _oldest(self, mask: np.ndarray, count: int) -> list[int]:
        """Return the ids of the `count` oldest of those photos, the oldest last."""
        keys = self.index.column(self._sort_field)
        rows = _candidates(keys, mask, count, lowest=True)
        return self.index.ids[rows[np.argsort(-keys[rows], kind="stable")[-count:]]].tolist()

    def _newest(self, mask: np.ndarray, count: int) -> list[int]:
        """Return the ids of the `count` newest of those photos. Equal dates go by id."""
        keys = self.index.column(self._sort_field)
        rows = _candidates(keys, mask, count)
        return self.index.ids[rows[np.argsort(-keys[rows], kind="stable")[:count]]].tolist()

    @cached_property
    def _ranking(self) -> list[int]:
        from annotation.services.browsing import picture_search  # Other searches need no SciPy.

        criteria, among = self.criteria, self.index.ids[self._matches]
        if criteria.text or criteria.like:
            return picture_search.closest(self._collection, among, criteria.text, criteria.like, MAX_SIMILAR)
        if not (self._words and self.description):
            return []
        ids = picture_search.matching(self._collection, among, self.description, self._patience)
        rejections = Rejection.objects.filter(photo__in=ids, tag__in=self._words.tag_ids)
        rejected = set(rejections.values_list("photo", flat=True))
        return [photo_id for photo_id in ids if photo_id not in rejected][:MAX_SIMILAR]

    def _in_order(self, ids: list[int]) -> list[Photo]:
        photos = {photo.pk: photo for photo in self._collection.photos.filter(pk__in=sql.among(ids))}
        return [photos[photo_id] for photo_id in ids if photo_id in photos]

    def _with_any_tag(self, tag_ids: Sequence[int]) -> np.ndarray:
        return self.index.with_any_tag(tag_tree.with_narrower(tag_ids))


def _candidates(keys: np.ndarray, mask: np.ndarray, count: int, *, lowest: bool = False) -> np.ndarray:
    """Return few rows of the mask that surely include those with the `count` highest, or lowest, keys."""
    sample = np.sort(keys[::_SAMPLE_STEP][mask[::_SAMPLE_STEP]])
    if 0 < count <= len(sample):  # The sample alone has enough that reach this key.
        mask = mask & (keys <= sample[count - 1] if lowest else keys >= sample[-count])
    return np.flatnonzero(mask)


def photo_ids(actor: Actor, text: str) -> list[int]:
    """Return the photos that the search box finds by their tags and texts, never by their pictures alone."""
    return Search(actor, Criteria(q=text)).ids()
