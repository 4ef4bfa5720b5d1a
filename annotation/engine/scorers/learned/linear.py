"""The linear model's word on each shortlisted tag, from the taggings as they are now."""

from weakref import WeakKeyDictionary

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.scorers.learned.shortlist import Shortlist
from annotation.engine.scorers.learned.tag_sums import TagSums
from annotation.engine.scorers.learned.tallies import Tallies
from annotation.engine.scorers.learned.verdicts import Verdicts
from annotation.engine.scorers.learned.weights import totals


class Linear:
    """A photo's weight is linear in its vector, so a tag's weight follows from the sum of its photos'."""

    def __init__(self, tags: Shortlist, tallies: Tallies, ridge: Ridge) -> None:
        weights, fitted, self.mean = tags.weights, _Fitted.of(tags.library, ridge), ridge.mean
        self.directions = ridge.directions(weights.vectors)
        own_fitted = weights.is_own * fitted.mask[weights.own.rows]
        own_leverage = totals(self.directions * (tags.verdicts.vectors[weights.own.rows[:, 0]] - ridge.mean))

        def leverages(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
            return tags.pick((sums - counts[:, None].astype(np.float32) * ridge.mean) @ self.directions.T)

        # Unlike the model itself, this also counts the examples that it was not fitted on.
        counts = tags.verdicts.sums.counts[tags.wanted]
        pull = (leverages(tags.sums, counts) - tallies.own.yes * own_leverage) * (tallies.overall.yes > 0)
        to_itself = totals(self.directions * (weights.vectors - ridge.mean))
        self.likeness = pull / np.maximum(tallies.overall.yes, 1) / (to_itself + 1e-6)

        sums = tags.sums - fitted.others.of(tags.wanted, tags.vocabulary.ids[tags.wanted])[0]
        counts, base = counts - fitted.others.counts[tags.wanted], 1 / max(len(ridge.photo_ids), 1)
        self.photos = fitted.count - own_fitted  # (B, 1) that it was fitted on
        self.examples = counts[tags.places] - tallies.own.yes * own_fitted
        weight = leverages(sums, counts) - tallies.own.yes * own_fitted * own_leverage + base * self.examples
        total = (
            (self.directions @ fitted.centred_sum)[:, None] - own_fitted * own_leverage + base * self.photos
        )
        # The weights of all the fitted photos add up to 1. Scaling the rest back up to that is exactly
        # the model that would have been fitted without the photo itself.
        self.prediction = (weight * (self.examples > 0) / total.clip(0.2, 2)).astype(np.float32)


class _Fitted:
    """The photos of a library that a ridge was fitted on, and that are still described."""

    _last: WeakKeyDictionary[Photos, "_Fitted"] = WeakKeyDictionary()

    @classmethod
    def of(cls, library: Photos, ridge: Ridge) -> "_Fitted":
        if not (known := cls._last.get(library)) or known.photo_ids is not ridge.photo_ids:
            known = cls._last[library] = cls(library, ridge)
        return known

    def __init__(self, library: Photos, ridge: Ridge) -> None:
        verdicts, self.photo_ids = Verdicts.of(library), ridge.photo_ids
        self.mask = np.isin(library.ids, ridge.photo_ids) & verdicts.described
        self.count, vectors = np.count_nonzero(self.mask), verdicts.vectors
        total = vectors.table.total("fitted", vectors.rows[self.mask])
        self.centred_sum = total - self.count * ridge.mean.astype(float)
        others = np.flatnonzero(~self.mask)  # They are mostly the fewer.
        self.others = TagSums("not fitted", vectors.select(others), library.tags[others].T.tocsr())
