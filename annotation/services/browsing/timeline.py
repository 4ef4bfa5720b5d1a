"""A search's photos by time: the days that head the grid, the scrubber's months, and shoots."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import numpy as np
from django.utils import dateformat

from annotation.engine.shoots import LONGEST_PAUSE
from annotation.models import Photo
from annotation.services.browsing import selections
from annotation.services.browsing.search import Search
from annotation.services.core.access import Actor


@dataclass(frozen=True)
class Day:
    start: date | None  # None where the photos are not in the order of time
    photos: list[Photo]  # those on this page
    count: int = 0  # on all pages
    fingerprint: str = ""

    @property
    def title(self) -> str:
        """The day or, for photos whose date is only roughly known, those dates: "1957, about 1957"."""
        dates = (str(photo.date) if photo.rough_date else photo.dated_at.date() for photo in self.photos)
        return ", ".join(each if isinstance(each, str) else _worded(each) for each in dict.fromkeys(dates))


def _worded(day: date) -> str:
    return dateformat.format(day, "D, j M Y")


class Timeline:
    """Goes by when the photos were taken or, in "Recently added", by when they were added."""

    def __init__(self, actor: Actor, search: Search) -> None:
        self._collection = actor.collection
        self._search, self._index, self._mask = search, search.index, search.mask
        self._by_addition = search.criteria.show == "recent"

    def ids(self, day: date | None = None) -> np.ndarray:
        """Return the ids of all the photos, or of one day's, in ascending order."""
        return self._index.ids[self._mask & (self._days == _number_of(day)) if day else self._mask]

    def by_day(self, photos: list[Photo]) -> list[Day]:
        """Group a page of the search's photos."""
        if self._search.is_ranked or not photos:
            return [Day(None, photos)] if photos else []
        shown = [_number_of(self._day_of(photo)) for photo in photos]
        rows = np.flatnonzero(self._mask & (self._days >= min(shown)) & (self._days <= max(shown)))
        ids, numbers = self._index.ids[rows], self._days[rows]
        days = []
        for day, on_page in groupby(photos, self._day_of):
            of_day = ids[numbers == _number_of(day)]
            days.append(Day(day, list(on_page), len(of_day), selections.fingerprint(of_day)))
        return days

    def months(self) -> list[date]:
        """Return the months that have photos, newest first."""
        if self._search.is_ranked:
            return []
        days = self._days[self._mask]
        # Photos of one day mostly follow each other, so this leaves few to sort.
        days = np.unique(np.append(days[:1], days[1:][days[1:] != days[:-1]]))
        return np.unique(days.astype("datetime64[D]").astype("datetime64[M]"))[::-1].tolist()

    def first_in(self, month: date) -> Photo | None:
        """Return the photo at which the grid reaches that month, or the next older one that has photos."""
        end = (np.datetime64(month, "M") + 1).astype("datetime64[D]").astype(int)
        rows = np.flatnonzero(self._mask & (self._days < int(end)))
        if not len(rows):
            return None
        newest = rows[self._index.column("id" if self._by_addition else "dated_at")[rows].argmax()]
        return self._collection.photos.filter(pk=int(self._index.ids[newest])).first()

    def shoots_of(self, photo_ids: Sequence[int]) -> np.ndarray:
        """Return the ids of those photos, and of all that were taken with them with no long pause.

        A photo with no time of day was taken with no other.
        """
        chosen, dates = self._mask & self._index.among(photo_ids), self._index.column("dated_at")
        rows = np.flatnonzero(self._mask & self._index.column("has_clock"))
        rows = rows[dates[rows].argsort()]
        shoots = np.cumsum(np.diff(dates[rows], prepend=-np.inf) > LONGEST_PAUSE)
        chosen[rows[np.isin(shoots, shoots[chosen[rows]])]] = True
        return self._index.ids[chosen]

    def folders_of(self, photo_ids: Sequence[int]) -> np.ndarray:
        """Return the ids of the photos that are in the same folders as those. Uploads are in none."""
        chosen, folders = self._mask & self._index.among(photo_ids), self._index.column("folder")
        return self._index.ids[chosen | self._mask & np.isin(folders, folders[chosen & (folders > 0)])]

    def _day_of(self, photo: Photo) -> date:
        return (photo.added_at if self._by_addition else photo.dated_at).date()

    @property
    def _days(self) -> np.ndarray:
        return self._index.column("added_on" if self._by_addition else "dated_on")


def _number_of(day: date) -> int:
    """Return the day as the search index has it."""
    return (day - date(1970, 1, 1)).days
