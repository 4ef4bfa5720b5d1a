import numpy as np
import pytest

from annotation.services.index import taggings_by_tag
from annotation.services.index.taggings_by_tag import Taggings, TaggingsByTag

PHOTOS, TAGS = 200, 12


@pytest.mark.parametrize("share", [0.05, 9])
def test_masks_and_counts_follow_any_run_of_changes(share, monkeypatch):
    monkeypatch.setattr(taggings_by_tag, "MAX_CHANGED_SHARE", share)
    random, index = np.random.default_rng(0), TaggingsByTag()
    given = np.zeros((PHOTOS, TAGS), int)  # Several people may give one tag.
    for count in (PHOTOS, *random.integers(0, 4, 60)):
        rows = random.permutation(PHOTOS if count == PHOTOS else 20)[:count]
        given[rows] = random.choice([0, 0, 0, 0, 0, 1, 2], (count, TAGS)) * random.integers(0, 2, (count, 1))
        places, tags = np.repeat(np.argwhere(given[rows]), given[rows][given[rows] > 0], axis=0).T
        index = index.revised(rows, Taggings(tags, rows[places]))
        wanted = random.permutation(TAGS)[:2]
        assert index.mask_of(wanted, PHOTOS).tolist() == given[:, wanted].any(axis=1).tolist()
        assert index.counts(np.arange(TAGS)).tolist() == given.sum(axis=0).tolist()
        assert len(index) == len(index.whole().rows) == given.sum()
