"""Votes for tags from a photo's context: the tags that it has, its folder and its tagger."""

import numpy as np

from annotation.engine.corpus import Photos, columns_of
from annotation.engine.scorers.learned.label_index import LabelIndex
from annotation.engine.scorers.learned.neighbours import Neighbours


class CooccurrenceVotes:
    """Votes by co-occurrence. Each start tag has one, shared among the annotated photos that have it."""

    def __init__(self, photos: Photos, labels: LabelIndex, neighbours: Neighbours) -> None:
        self.votes = np.zeros(photos.tags.shape, np.float32)  # (B, T)
        self.total = np.zeros((len(photos), 1), np.float32)  # the weight of all the photos that vote
        shares = np.zeros_like(self.votes)  # each start tag's vote, for one photo that has it
        given = labels.given[neighbours.own.rows[:, 0]]
        for row in np.flatnonzero(np.diff(photos.tags.indptr)).tolist():
            starts = columns_of(photos.tags, row)
            own_tags = columns_of(given, row)
            if not (neighbours.is_own[row] and neighbours.own.annotated[row]):
                own_tags = own_tags[:0]
            has_own = (starts[:, None] == own_tags).any(axis=1)
            photo_counts = labels.among_annotated.yes[starts] - has_own
            shares[row, starts] = share = 1 / (photo_counts + 2) / len(starts)
            self.total[row] = share @ photo_counts
            for start, part in zip(starts.tolist(), share, strict=True):
                columns, counts = labels.together(start)
                self.votes[row, columns] += part * counts
            self.votes[row, own_tags] = (self.votes[row, own_tags] - share @ has_own).clip(0)
        # (B, M) the weight of each visual neighbour, by the start tags that it has and by its similarity
        self.alike = neighbours.visual.sum_over_tags(shares) * neighbours.visual.annotated
        self.alike *= neighbours.visual_weights["broad"]


class GroupVotes:
    """Votes of the library photos that have the same value in a `field`, such as the folder."""

    def __init__(self, field: str, photos: Photos, labels: LabelIndex, neighbours: Neighbours) -> None:
        ours, theirs = getattr(photos, field), labels.field(field)
        self._own = neighbours.own
        same_group = (theirs[neighbours.own.rows[:, 0]] == ours) & (ours >= 0)
        self.holds_own = neighbours.is_own * same_group[:, None]  # (B, 1) its own row is in its group
        self._groups = [
            (np.flatnonzero(ours == value), *labels.group(field, value))
            for value in np.unique(ours[ours >= 0]).tolist()
        ]

    def add_votes(self, votes: np.ndarray) -> None:
        """Add to (B, T) `votes` the share of each photo's group that has each tag."""
        shares = np.zeros_like(self.holds_own)
        for rows, size, sums in self._groups:
            shares[rows] = 1 / (size + 1 - self.holds_own[rows])
            votes[rows] += sums.yes * shares[rows]
        if self.holds_own.any():
            votes -= self._own.votes(shares * self.holds_own, self._own.given)

    def sums_at(self, columns: np.ndarray) -> np.ndarray:
        """Return the fields of a `VoteSums` at (B, C) columns, with the photos' own rows still in."""
        fields = np.zeros((5, *columns.shape), np.float32)
        for rows, _, sums in self._groups:
            fields[:, rows] = sums.at(columns[rows])
        return fields
