"""The tags that go with a photo's own. Each start tag has one vote, shared among its described carriers."""

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos
from annotation.engine.scorers.learned.verdicts import Verdicts
from annotation.engine.scorers.learned.weights import Weights, totals


class Company:
    def __init__(self, photos: Photos, verdicts: Verdicts, weights: Weights) -> None:
        starts = np.unique(photos.tags.indices)
        self.votes = np.zeros(photos.tags.shape, np.float32)  # (B, T)
        self.total = np.zeros((len(photos), 1), np.float32)  # the weight of all the photos that vote
        self.alike = np.zeros(weights.look.rows.shape, np.float32)  # (B, M) each one's, by its look too
        if not len(starts):
            return
        given = photos.tags[:, starts].toarray()
        own_tags = (
            verdicts.given[weights.own.rows[:, 0]].multiply(weights.is_own * weights.own.described).tocsr()
        )
        own_starts = own_tags[:, starts].toarray()
        carriers = verdicts.among_described.yes[starts] - own_starts
        shares = given / (carriers + 2) / np.maximum(totals(given), 1)
        self.total = totals(shares * carriers)
        self.votes[:, starts] = shares
        self.alike = weights.look.carrying(self.votes) * weights.look.described * weights.alike["broad"]
        votes = sparse.csr_array(shares) @ verdicts.together(starts) - own_tags.multiply(
            totals(shares * own_starts)
        )
        self.votes = votes.maximum(0).toarray()
