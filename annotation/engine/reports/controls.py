"""What results are held against: a method that ignores the photo, and tags that were dealt out at random."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Scorer, State

BASELINE = "frequency"


class Frequency(Scorer):
    """A tag's score is the share of the photos that carry it.

    It counts the held-out photos too. That makes it as good as a method that ignores the photo can be, so
    whatever beats it has learned something of the photo.
    """

    def __init__(self, whole_library: Photos) -> None:
        self.shares = (tag_counts(whole_library.tags) / max(len(whole_library), 1)).astype(np.float32)

    def score(self, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State) -> np.ndarray:
        return np.tile(self.shares, (len(photos), 1))


def shuffled(library: Photos, seed: int) -> Photos:
    """Each tag on as many photos as before, drawn independently. Whatever then beats the baseline leaks."""
    random = np.random.default_rng(seed)
    counts = tag_counts(library.tags)
    rows = [random.choice(len(library), count, replace=False) for count in counts]
    places = np.concatenate(rows).astype(np.int32), np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    tags = sparse.csr_array((np.ones(counts.sum(), np.float32), places), library.tags.shape)
    nothing = sparse.csr_array(tags.shape, dtype=np.float32)
    return replace(
        library,
        tags=tags,
        keyworded=np.ones(len(library), bool),
        rejected=nothing,
        search_relevance=nothing,
        click_relevance=nothing,
    )
