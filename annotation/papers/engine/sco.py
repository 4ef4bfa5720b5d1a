"""Paper B's baseline, statistical co-occurrence: the tags most used on photos that share a start tag."""

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary, lengths_of
from annotation.engine.scorers.base import Scorer, State

_MAX_KNOWN_GROUPS = 1000


class Sco(Scorer):
    """Scores a tag by the share of the group G that carries it. With no start tag every score is 0."""

    calibrated = False
    needs_start_tag = True

    def __init__(self, group_size: int = 400) -> None:
        if group_size < 1:
            raise ValueError(f"The group size must be at least 1, not {group_size}.")
        self.group_size = group_size

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        scores = np.zeros((len(photos), len(vocabulary)), np.float32)
        for row in range(len(photos)):
            photo = photos.take(slice(row, row + 1))
            group = self.group(photo, library)
            if len(group):
                votes = self.votes(photo, group, library)
                scores[row] = _without_ties(votes, library.tags[group], vocabulary)
        return scores

    def group(self, photo: Photos, library: Photos) -> np.ndarray:
        """The library rows of G, for one photo.

        The paper takes Flickr's most interesting photos. Here those with more of the start tags come
        first, then those with more tags of any kind, then the newest.
        """
        # Many photos have the same start tags, and finding their group reads the whole library.
        known, key = library.derived(_known_groups), (self.group_size, *photo.tags.indices.tolist())
        if (rows := known.get(key)) is None:
            shared = library.tags @ photo.tags.toarray()[0]
            rows = np.flatnonzero(shared)
            order = np.lexsort((-library.ids[rows], -lengths_of(library.tags, rows), -shared[rows]))
            rows = rows[order[: self.group_size + 1]]  # One more, for the photo itself.
            if len(known) < _MAX_KNOWN_GROUPS:
                known[key] = rows
        return rows[library.ids[rows] != photo.ids[0]][: self.group_size]

    def votes(self, photo: Photos, group: np.ndarray, library: Photos) -> np.ndarray:
        """How much each photo of the group counts."""
        return np.ones(len(group))


def _known_groups(library: Photos) -> dict[tuple[int, ...], np.ndarray]:
    """Start a library's cache of groups, by their size and start tags."""
    return {}


def _without_ties(votes: np.ndarray, tags: sparse.csr_array, vocabulary: Vocabulary) -> np.ndarray:
    """Each tag's share of the vote, with ties moved just apart: by frequency in G, then by name."""
    shares = (votes @ tags / votes.sum()).astype(np.float32)
    frequencies = tags.sum(axis=0)
    voted = np.flatnonzero(shares)
    names = [vocabulary.names[column] for column in voted.tolist()]
    ranked = voted[np.lexsort((names, -frequencies[voted], -shares[voted]))]
    # Positive floats are ordered as their bits are, so one less in the bits is the next float down.
    places = np.arange(len(ranked), dtype=np.int32)
    bits = shares.view(np.int32)
    bits[ranked] = np.minimum.accumulate(bits[ranked] + places) - places
    return shares
