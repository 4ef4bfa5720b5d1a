"""Which photos are *annotated*: tagged as a whole, so that each tag that one lacks is a negative label."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos
from annotation.engine.judged_tags import JudgedTags

# With fewer tags than this, one tag a photo is more likely a few reviews than a way of filing.
MIN_CATEGORIES = 5


class AnnotationRule(NamedTuple):
    """What a library's habits make of its photos."""

    is_filed: bool  # One tag a photo is its way of filing, such as one species. Otherwise a review left that.
    is_broad: np.ndarray  # for each judged set, and last for none: it covers most of the tags in use

    @classmethod
    def of(cls, usage: np.ndarray, judged_sets: JudgedTags) -> AnnotationRule:
        """`usage` is the library's `tag_usage`."""
        counts, alone = usage
        in_use, categories = np.count_nonzero(counts), np.count_nonzero(2 * alone > counts)
        covered = judged_sets.count_by_photo(counts > 0)
        is_filed = categories >= MIN_CATEGORIES and 2 * categories > in_use
        return cls(bool(is_filed), (covered > 1) & (2 * covered > in_use))

    def applied_to(self, photos: Photos) -> np.ndarray:
        """Return the (N,) mask of the annotated photos."""
        has_enough = np.diff(photos.tags.indptr) > (0 if self.is_filed else 1)
        return photos.keyworded & has_enough | self.is_broad[photos.judged]


def annotated_photos(library: Photos) -> np.ndarray:
    """Return the (N,) mask of a whole library's annotated photos."""
    return AnnotationRule.of(tag_usage(library), library.judged_by_set).applied_to(library)


def tag_usage(photos: Photos) -> np.ndarray:
    """Count, as (2, T), the photos that have each tag, and the keyworded ones that have no other."""
    tags = photos.tags
    lone = photos.keyworded & (np.diff(tags.indptr) == 1)
    alone = np.bincount(tags.indices[tags.indptr[:-1][lone]], minlength=tags.shape[1])
    return np.array([tag_counts(tags), alone])
