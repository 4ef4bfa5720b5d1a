"""When a library is so large that a fit measures a sample of it, and how that sample is drawn."""

import numpy as np

from annotation.engine.corpus import Photos

LARGE_LIBRARY = 20_000  # photos with labels
MAX_PHOTOS, MAX_TAGGINGS = 50_000, 1_000_000
# Photos are drawn in runs, so that each keeps the neighbours in time and folder that predict its tags.
RUN_LENGTH = 8


def is_large(photo_count: int) -> bool:
    return photo_count > LARGE_LIBRARY


def sample_rows(library: Photos) -> np.ndarray:
    """Return the ascending rows of all of a small library, or of a sample of a large one's tagged photos."""
    if not is_large(len(library)):
        return np.arange(len(library))
    lengths = np.diff(library.tags.indptr)
    in_order = np.lexsort((library.folders, library.taken_at))
    in_order = in_order[lengths[in_order] > 0]
    turns = np.random.default_rng(0).permutation(len(in_order) // RUN_LENGTH + 1)
    drawn = in_order[np.argsort(turns[np.arange(len(in_order)) // RUN_LENGTH], kind="stable")[:MAX_PHOTOS]]
    return np.sort(drawn[np.cumsum(lengths[drawn]) <= MAX_TAGGINGS])
