"""Which photos have each tag, for searches. An edit copies only the taggings of the photos that changed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# Past this share of the base, the changes are merged into it.
MAX_CHANGED_SHARE = 0.05


class Taggings(NamedTuple):
    """One entry a tagging, in the order of the tags."""

    tag_ids: np.ndarray = np.empty(0, np.int64)
    rows: np.ndarray = np.empty(0, np.int32)  # of their photos

    def take(self, entries: np.ndarray) -> Taggings:
        return Taggings(self.tag_ids[entries], self.rows[entries])

    def plus(self, other: Taggings) -> Taggings:
        order = np.argsort(other.tag_ids, kind="stable")
        places = self.tag_ids.searchsorted(other.tag_ids[order])
        return Taggings(*(np.insert(own, places, more[order]) for own, more in zip(self, other, strict=True)))

    def counts(self, tag_ids: np.ndarray) -> np.ndarray:
        return self.tag_ids.searchsorted(tag_ids, "right") - self.tag_ids.searchsorted(tag_ids)

    def mark(self, mask: np.ndarray, tag_ids: np.ndarray, value: bool) -> None:
        """Set the mask at the photos that have any of the tags."""
        starts, ends = self.tag_ids.searchsorted(tag_ids), self.tag_ids.searchsorted(tag_ids, "right")
        for start, end in zip(starts[ends > starts].tolist(), ends[ends > starts].tolist(), strict=True):
            mask[self.rows[start:end]] = value


@dataclass(frozen=True)
class TaggingsByTag:
    """The `base`, less all that it says of the photos that changed since, plus those photos' taggings now."""

    base: Taggings = field(default_factory=Taggings)
    outdated: Taggings = field(default_factory=Taggings)
    recent: Taggings = field(default_factory=Taggings)

    def __len__(self) -> int:
        return len(self.base.rows) - len(self.outdated.rows) + len(self.recent.rows)

    def counts(self, tag_ids: np.ndarray) -> np.ndarray:
        return self.base.counts(tag_ids) - self.outdated.counts(tag_ids) + self.recent.counts(tag_ids)

    def mask_of(self, tag_ids: np.ndarray, photo_count: int) -> np.ndarray:
        """Return the mask of the photos that have any of the tags."""
        mask = np.zeros(photo_count, bool)
        for taggings, value in ((self.base, True), (self.outdated, False), (self.recent, True)):
            taggings.mark(mask, tag_ids, value)
        return mask

    def whole(self) -> Taggings:
        base = self.base
        if len(self.outdated.rows):
            base = base.take(~np.isin(base.rows, self.outdated.rows))
        return base.plus(self.recent)

    def revised(self, rows: np.ndarray, fresh: Taggings) -> TaggingsByTag:
        """Drop the taggings of the photos at those rows, and add the `fresh` ones, which are in any order."""
        outdated = self.outdated
        if len(first_changed := np.setdiff1d(rows, outdated.rows)):
            outdated = outdated.plus(self.base.take(np.isin(self.base.rows, first_changed)))
        recent = self.recent.take(~np.isin(self.recent.rows, rows)).plus(fresh)
        revised = TaggingsByTag(self.base, outdated, recent)
        if len(outdated.rows) + len(recent.rows) > MAX_CHANGED_SHARE * len(self.base.rows):
            return TaggingsByTag(revised.whole())
        return revised
