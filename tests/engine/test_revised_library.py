"""A library that follows edits gives the same answers as one that is made anew."""

from dataclasses import replace

import numpy as np
import pytest

from annotation.engine.corpus import TAG_MATRICES, Photos, tag_matrix
from annotation.engine.judged_tags import NEVER
from annotation.engine.revised_library import RevisedLibrary
from annotation.engine.scorers.learned import Learned, neighbours, reasons_for
from annotation.engine.scorers.learned.label_index import LabelIndex
from annotation.engine.vector_table import Vectors, VectorTable
from tests.engine.scorers import world

VOCABULARY = world.vocabulary()
WIDTH = len(VOCABULARY)
PICTURES = world.joined(*(world.photos(look, 60) for look in world.SCENES))
TABLE = VectorTable(PICTURES.embeddings)
TIMES = np.random.default_rng(0).permutation(len(PICTURES)) * 200.0


def labelled(rows, random, width=WIDTH):
    """Those pictures with random labels. The first five always have the same outside evidence."""

    def matrix(most):
        return tag_matrix((random.choice(width, random.integers(most + 1)) for _ in rows), width)

    return Photos.of(
        Vectors(TABLE, rows),
        matrix(4),
        ids=rows.astype(np.int64),
        rejected=matrix(1),
        keyworded=random.random(len(rows)) < 0.8,
        judged=random.choice([-1, -1, -1, 0, 1], len(rows)),
        judged_sets=tag_matrix([[0], [1, 2]], width),
        judged_set_revisions=np.array([-1, 5]),
        own_since=np.where(np.arange(width) < 8, 3, NEVER),
        click_relevance=tag_matrix(([1] if row < 5 else [] for row in rows), width)
        .multiply(rows[:, None] + 1.0)
        .tocsr()
        .astype("f4"),
        cedd=PICTURES.cedd[rows],
        taken_at=TIMES[rows],
        folders=rows // 20,
        taggers=random.integers(2, size=len(rows)),
    )


@pytest.fixture(autouse=True)
def few_neighbours(monkeypatch):
    monkeypatch.setattr(neighbours, "TIME_NEIGHBOURS", 9)
    monkeypatch.setattr(neighbours, "VISUAL_NEIGHBOURS", 50)


@pytest.mark.parametrize("seed", range(4))
def test_scores_and_reasons_are_those_of_the_whole_library(seed):
    random = np.random.default_rng(seed)
    narrow = labelled(np.flatnonzero(np.arange(len(PICTURES)) % 6 != 5), random, WIDTH - 2)
    state = Learned().fit(narrow, VOCABULARY.select(np.arange(WIDTH - 2))) if seed else {}
    library = RevisedLibrary.of(narrow)
    for added, dropped in ((0, 0), (0, 3), (1, 0), (12, 4), (12, 0)):
        fresh = np.sort(random.choice(len(PICTURES), added, replace=False))
        changed = np.union1d(fresh, random.choice(np.arange(5, len(PICTURES)), dropped)).astype(int)
        library = library.revised(changed, labelled(fresh, random))
        assert library.base is narrow
        asked = labelled(np.union1d(changed[:6], random.choice(len(PICTURES), 6)), random)
        found, expected = (
            Learned().assess(asked, one, VOCABULARY, state) for one in (library, library.whole)
        )
        np.testing.assert_allclose(found, expected, atol=2e-4)
        photo, columns = asked.take([0]), np.arange(WIDTH)
        assert reasons_for(photo, columns, library) == reasons_for(photo, columns, library.whole)
        assert library.label_count == library.whole.tags.nnz + library.whole.rejected.nnz


def test_the_whole_has_the_latest_labels_by_ascending_id():
    random = np.random.default_rng(0)
    base, fresh = labelled(np.arange(10, 100, 2), random), labelled(np.array([11, 12, 200]), random)
    whole = RevisedLibrary.of(base).revised(np.array([11, 12, 14, 200]), fresh).whole
    assert whole.ids.tolist() == [10, 11, 12, *range(16, 100, 2), 200]
    for name in set(TAG_MATRICES) - {"judged_sets"}:
        assert not (getattr(whole, name)[[1, 2, -1]] != getattr(fresh, name)).nnz
        assert not (getattr(whole, name)[3:-1] != getattr(base, name)[3:]).nnz


def test_an_edit_indexes_only_the_photos_that_changed():
    random = np.random.default_rng(0)
    before = RevisedLibrary.of(labelled(np.arange(200), random))
    after = before.revised(np.array([7]), labelled(np.array([7]), random))
    [(_, kept)], [(_, base), *changes] = (one.derived(LabelIndex).segments for one in (before, after))
    assert base is kept
    assert [(sign, len(segment)) for sign, segment in changes] == [(-1, 1), (1, 1)]


@pytest.mark.parametrize(
    "change",
    [
        lambda fresh: replace(fresh, click_relevance=fresh.click_relevance * 9),
        lambda fresh: replace(fresh, own_since=np.full(WIDTH, NEVER)),
    ],
    ids=["stronger evidence", "a tag is no longer judged"],
)
def test_a_change_to_what_other_photos_labels_mean_makes_a_new_base(change):
    random = np.random.default_rng(0)
    base = labelled(np.arange(200), random)
    library = RevisedLibrary.of(base).revised(np.array([2]), change(labelled(np.array([2]), random)))
    assert library.base is not base and not len(library.recent)
