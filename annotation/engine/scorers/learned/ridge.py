"""Every tag's linear model at once: ridge regression on the embeddings, kept in its dual form.

A photo's score for a tag is a weighted sum of the library's taggings, and the weights do not depend on
the tags. So only the inverse below needs fitting, and a tagging counts as soon as it is made.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy  # It loads `linalg` on first use, which only workers make.

from annotation.engine.corpus import Photos
from annotation.engine.scorers.learned.label_index import LabelIndex
from annotation.engine.scorers.learned.neighbours import totals
from annotation.engine.scorers.learned.shortlist import Shortlist, Votes

PENALTY = 0.4
_ROWS_PER_BATCH = 4096
_NO_PHOTOS = np.zeros(0, int)  # always this array, so that libraries know their cached `_Fitted`


@dataclass(frozen=True)
class Moments:
    """Sums over a set of photos, from which a fold's can be taken away."""

    photo_ids: np.ndarray
    total: np.ndarray  # (D,)
    products: np.ndarray  # (D, D)

    @classmethod
    def of(cls, library: Photos, rows: np.ndarray) -> Moments:
        width = library.embeddings.shape[1]
        total, products = np.zeros(width), np.zeros((width, width))
        for start in range(0, len(rows), _ROWS_PER_BATCH):
            vectors = library.embeddings[rows[start : start + _ROWS_PER_BATCH]]
            total += vectors.sum(axis=0, dtype=float)
            products += vectors.T @ vectors
        return cls(library.ids[rows], total, products)

    def __sub__(self, part: Moments) -> Moments:
        ids = np.setdiff1d(self.photo_ids, part.photo_ids)
        return Moments(ids, self.total - part.total, self.products - part.products)

    def solve(self) -> Ridge:
        if not len(self.photo_ids):
            return Ridge.unfitted(len(self.total))
        mean = self.total / len(self.photo_ids)
        scatter = (self.products - np.outer(self.total, mean)).astype(np.float32)
        scatter[np.diag_indices_from(scatter)] += PENALTY
        half = scipy.linalg.lapack.spotri(scipy.linalg.cholesky(scatter, lower=True), lower=True)[0]
        return Ridge(self.photo_ids, mean.astype(np.float32), half + np.tril(half, -1).T)


@dataclass(frozen=True)
class Ridge:
    photo_ids: np.ndarray  # the photos that it was fitted on
    mean: np.ndarray  # (D,)
    inverse: np.ndarray  # (D, D) of the centred scatter matrix, with the penalty added

    @classmethod
    def unfitted(cls, width: int) -> Ridge:
        return cls(_NO_PHOTOS, np.zeros(width, np.float32), np.zeros((width, width), np.float32))


class RidgeScores:
    """The (B, C) scores. They are linear, so a tag's follows from the sum of its photos' vectors."""

    def __init__(self, shortlist: Shortlist, votes: Votes, ridge: Ridge) -> None:
        neighbours, fitted = shortlist.neighbours, _fitted(shortlist.labels, ridge)
        self.mean = ridge.mean
        views = shortlist.views
        # (B, V, D) those of the whole photo, and how each region's differ from them
        directions = np.hstack([views[:, :1] - ridge.mean, views[:, 1:] - views[:, :1]])
        directions = (directions.reshape(-1, views.shape[-1]) @ ridge.inverse).reshape(views.shape)
        self.directions = directions[:, 0]
        own_fitted = neighbours.is_own * fitted.mask[neighbours.own.rows]
        own_leverages = np.vecdot(directions, (shortlist.own_vectors - ridge.mean)[:, None])[..., None]
        own_leverage = own_leverages[:, 0]

        def leverages(sums: np.ndarray, counts: np.ndarray, directions: np.ndarray) -> np.ndarray:
            of_mean = (directions @ ridge.mean)[..., None] * counts[shortlist.places][:, None]
            return shortlist.products(sums, directions) - of_mean

        counts = shortlist.labels.sums.counts[shortlist.wanted].astype(np.float32)
        of_fitted = of_all = leverages(shortlist.sums, counts, directions)
        if (unfitted_counts := fitted.others.counts[shortlist.wanted].astype(np.float32)).any():
            unfitted_sums = fitted.others.of(shortlist.wanted)
            of_fitted = of_all - leverages(unfitted_sums, unfitted_counts, directions)

        # Unlike the model itself, this also counts the examples that it was not fitted on.
        pull = (of_all[:, 0] - votes.own.yes * own_leverage) * (votes.overall.yes > 0)
        to_itself = totals(self.directions * (neighbours.vectors - ridge.mean))
        self.similarity = pull / np.maximum(votes.overall.yes, 1) / (to_itself + 1e-6)

        base = 1 / max(len(ridge.photo_ids), 1)
        self.photos = fitted.count - own_fitted  # (B, 1) that it was fitted on
        self.examples = (counts - unfitted_counts)[shortlist.places] - votes.own.yes * own_fitted
        of_fitted = of_fitted - (votes.own.yes * own_fitted)[:, None] * own_leverages
        weight = of_fitted[:, 0] + base * self.examples
        all_leverages = (self.directions @ fitted.centred_sum)[:, None]
        total = all_leverages - own_fitted * own_leverage + base * self.photos
        # How much higher the model scores a tag's best region than the whole photo.
        self.in_best_region = of_fitted[:, 1:].max(axis=1) * (self.examples > 0)
        # The weights of all the fitted photos add up to 1. Scaling the rest back up to that is exactly
        # the model that would have been fitted without the photo itself.
        self.prediction = (weight * (self.examples > 0) / total.clip(0.2, 2)).astype(np.float32)


def _fitted(labels: LabelIndex, ridge: Ridge) -> _Fitted:
    """Return the ridge's photos. The library caches them, since it is scored with one ridge many times."""
    fitted = labels.last_fitted
    if fitted is None or fitted.photo_ids is not ridge.photo_ids:
        fitted = labels.last_fitted = _Fitted(labels, ridge)
    return fitted


class _Fitted:
    """The photos of a library that a ridge was fitted on, and that are still annotated."""

    def __init__(self, labels: LabelIndex, ridge: Ridge) -> None:
        self.photo_ids = ids = ridge.photo_ids
        self.mask = labels.joined(lambda segment: segment.split(ids)[0])
        self.others = labels.sums_over([segment.split(ids)[1] for _, segment in labels.segments])
        self.count = sum(sign * np.count_nonzero(segment.split(ids)[0]) for sign, segment in labels.segments)
        self.centred_sum = np.zeros(len(ridge.mean))  # The mean is theirs, unless some have left.
        if 0 < self.count < len(ids):
            for sign, segment in labels.segments:
                unfitted = segment.vectors.select(segment.annotated & ~segment.split(ids)[0])
                self.centred_sum += sign * (segment.total - unfitted.total())
            self.centred_sum -= self.count * ridge.mean.astype(float)
