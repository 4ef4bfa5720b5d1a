"""The library photos that share a folder, or a tagger, with each of the B photos to score."""

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.scorers.learned.label_index import LabelIndex
from annotation.engine.scorers.learned.neighbours import Neighbours


class GroupVotes:
    def __init__(self, field: str, photos: Photos, library: Photos, neighbours: Neighbours) -> None:
        ours, theirs, labels = getattr(photos, field), getattr(library, field), library.derived(LabelIndex)
        self._own = neighbours.own
        # (B, 1) ones where the photo's own row is in its group
        self.holds_own = (
            neighbours.is_own * ((theirs[neighbours.own.rows[:, 0]] == ours) & (ours >= 0))[:, None]
        )
        self._each = [
            (np.flatnonzero(ours == value), *labels.group(field, theirs, value))
            for value in np.unique(ours[ours >= 0]).tolist()
        ]

    def add_votes(self, votes: np.ndarray) -> None:
        """Adds to (B, T) the share of each group that carries each tag."""
        shares = np.zeros_like(self.holds_own)
        for rows, size, tally in self._each:
            shares[rows] = 1 / (size + 1 - self.holds_own[rows])
            votes[rows] += tally.yes * shares[rows]
        if self.holds_own.any():
            votes -= self._own.votes(shares * self.holds_own, self._own.given)

    def sums_at(self, columns: np.ndarray) -> np.ndarray:
        """The fields of a `VoteSums` at (B, C) columns, with the photos' own rows still in."""
        fields = np.zeros((5, *columns.shape), np.float32)
        for rows, _, tally in self._each:
            fields[:, rows] = tally.at(columns[rows])
        return fields
