"""The linear model's word on each shortlisted tag, from the taggings as they are now."""

import numpy as np
from scipy import sparse

from annotation.engine.scorers.learned.shortlist import Shortlist
from annotation.engine.scorers.learned.verdicts import only
from annotation.engine.scorers.learned.weights import totals


class Linear:
    """A photo's weight is linear in its vector, so a tag's weight follows from the sum of its photos'."""

    def __init__(self, tags: Shortlist) -> None:
        ridge, weights, vectors = tags.ridge, tags.weights, tags.verdicts.vectors
        fitted = np.isin(tags.library.ids, ridge.photo_ids) & tags.verdicts.described
        own_fitted = weights.is_own * fitted[weights.own.rows]
        self.directions = ridge.directions(weights.vectors)
        own_leverage = totals(self.directions * (vectors[weights.own.rows[:, 0]] - ridge.mean))

        def leverages(name: str, carriers: sparse.csr_array) -> np.ndarray:
            keys = [(name, tag_id) for tag_id in tags.vocabulary.ids[tags.wanted].tolist()]
            counts = np.diff(carriers.indptr).astype(np.float32)[:, None]
            return tags.pick((vectors.sums(carriers, keys) - counts * ridge.mean) @ self.directions.T)

        carriers, base = only(tags.carriers, fitted), 1 / max(len(ridge.photo_ids), 1)
        self.photos = np.count_nonzero(fitted) - own_fitted  # (B, 1) that it was fitted on
        self.examples = np.diff(carriers.indptr)[tags.places] - tags.own.yes * own_fitted
        everyone = vectors.table.total("fitted", vectors.rows[fitted]) - fitted.sum() * ridge.mean.astype(
            float
        )
        total = (self.directions @ everyone)[:, None] - own_fitted * own_leverage + base * self.photos
        weight = (
            leverages("fitted", carriers) - tags.own.yes * own_fitted * own_leverage + base * self.examples
        )
        # The weights of all the fitted photos add up to 1. Scaling the rest back up to that is exactly
        # the model that would have been fitted without the photo itself.
        self.prediction = (weight * (self.examples > 0) / total.clip(0.2, 2)).astype(np.float32)

        # Unlike the model itself, this also counts the examples that it was not fitted on.
        pull = (leverages("all", tags.carriers) - tags.own.yes * own_leverage) * (tags.overall.yes > 0)
        to_itself = totals(self.directions * (weights.vectors - ridge.mean))
        self.likeness = pull / np.maximum(tags.overall.yes, 1) / (to_itself + 1e-6)
