"""The tags that go with a photo's own. Each start tag has one vote, shared among its described carriers."""

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.scorers.learned.label_index import LabelIndex
from annotation.engine.scorers.learned.neighbours import Neighbours
from annotation.engine.sparse_rows import columns_of


class CooccurrenceVotes:
    def __init__(self, photos: Photos, labels: LabelIndex, neighbours: Neighbours) -> None:
        self.votes = np.zeros(photos.tags.shape, np.float32)  # (B, T)
        self.total = np.zeros((len(photos), 1), np.float32)  # the weight of all the photos that vote
        shares = np.zeros_like(self.votes)  # each start tag's, for one carrier
        for row in np.flatnonzero(np.diff(photos.tags.indptr)).tolist():
            starts, own_tags = (
                columns_of(photos.tags, row),
                columns_of(labels.given, neighbours.own.rows[row, 0]),
            )
            if not (neighbours.is_own[row] and neighbours.own.described[row]):
                own_tags = own_tags[:0]
            has_own = (starts[:, None] == own_tags).any(axis=1)
            carriers = labels.among_described.yes[starts] - has_own
            shares[row, starts] = share = 1 / (carriers + 2) / len(starts)
            self.total[row] = share @ carriers
            for start, part in zip(starts.tolist(), share, strict=True):
                columns, counts = labels.together(start)
                self.votes[row, columns] += part * counts
            self.votes[row, own_tags] = (self.votes[row, own_tags] - share @ has_own).clip(0)
        # (B, M) the weight of each photo of the circle, by its start tags and by its look
        self.alike = neighbours.look.carrying(shares) * neighbours.look.described * neighbours.alike["broad"]
