"""Votes for tags from a photo's context: the tags that it has, its folder and its tagger."""

import numpy as np
from scipy import sparse

from annotation.engine.by_photo import gather
from annotation.engine.corpus import Photos
from annotation.engine.scorers.learned.label_index import LabelIndex
from annotation.engine.scorers.learned.neighbours import Neighbours


class CooccurrenceVotes:
    """Votes by co-occurrence. Each start tag has one, shared among the annotated photos that have it."""

    def __init__(self, photos: Photos, labels: LabelIndex, neighbours: Neighbours) -> None:
        tags, own = photos.tags, neighbours.own
        lengths = np.diff(tags.indptr)
        rows = np.repeat(np.arange(len(photos)), lengths)  # of each start tag
        cells = rows * tags.shape[1] + tags.indices
        own_cells = own.cells(neighbours.is_own * own.annotated, own.given)
        has_own = np.isin(cells, own_cells)
        photo_counts = labels.among_annotated.yes[tags.indices] - has_own
        shares = (1 / (photo_counts + 2) / lengths[rows]).astype(np.float32)  # for one photo that has it
        # (B, 1) the weight of all the photos that vote
        self.total = np.bincount(rows, shares * photo_counts, len(photos)).astype(np.float32)[:, None]
        # (B, M) the weight of each visual neighbour, by the start tags that it has and by its similarity
        self.alike = np.zeros(neighbours.visual.rows.shape, np.float32)
        self._votes: np.ndarray | None = None  # (B, T)
        if not tags.nnz:
            return

        self._votes = votes = np.zeros(tags.shape, np.float32)
        votes.put(cells, shares)
        self.alike = neighbours.visual.sum_over_tags(votes) * neighbours.visual.annotated
        self.alike *= neighbours.visual_weights["broad"]
        starts, places = np.unique(tags.indices, return_inverse=True)
        columns, counts = zip(*map(labels.together, starts.tolist()), strict=True)
        ends = np.cumsum([0, *map(len, columns)])
        entries = np.concatenate(counts).astype(np.float32), np.concatenate(columns), ends
        together = sparse.csr_array(entries, (len(starts), tags.shape[1]))
        (sparse.csr_array((shares, places, tags.indptr), (len(photos), len(starts))) @ together).toarray(
            out=votes
        )
        own_votes = np.bincount(rows, shares * has_own, len(photos))[own_cells // tags.shape[1]]
        votes.put(own_cells, (votes.take(own_cells) - own_votes).clip(0))

    def add_votes(self, votes: np.ndarray) -> None:
        if self._votes is not None:
            votes += self._votes

    def votes_at(self, columns: np.ndarray) -> np.ndarray:
        return np.zeros(columns.shape, np.float32) if self._votes is None else gather(self._votes, columns)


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
            columns = np.flatnonzero(sums.yes > 0)
            votes[rows[:, None], columns] += sums.yes[columns] * shares[rows]
        self._own.add_votes(votes, -shares * self.holds_own, self._own.given)

    def sums_at(self, columns: np.ndarray) -> np.ndarray:
        """Return the fields of a `VoteSums` at (B, C) columns, with the photos' own rows still in."""
        fields = np.zeros((5, *columns.shape), np.float32)
        for rows, _, sums in self._groups:
            fields[:, rows] = sums.at(columns[rows])
        return fields
