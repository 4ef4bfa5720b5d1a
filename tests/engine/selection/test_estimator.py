import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from annotation.engine.selection.estimator import TagSelector

random = np.random.default_rng(0)
RELEVANT = random.random((90, 8)) < 0.3
SCORES = RELEVANT * 2 - 1 + random.normal(0, 0.1, RELEVANT.shape)
TRUTH = np.where(np.arange(8) < 4, RELEVANT, np.nan)


def test_tags_that_were_not_judged_are_novel():
    assert np.isnan(TagSelector().fit(SCORES, TRUTH).thresholds_).tolist() == [False] * 4 + [True] * 4


def test_it_selects_as_many_novel_tags_as_eq_1_says():
    selected = TagSelector().fit(SCORES, TRUTH).predict([[1, 1, -1, -1, -0.9, -0.5, -0.7, -0.8]])
    assert np.flatnonzero(selected).tolist() == [0, 1, 5, 6]


def test_a_photos_own_vocabulary_limits_its_selection():
    allowed = np.arange(8) % 2 == 0
    selected = TagSelector("top-k", k=2).fit(SCORES, TRUTH).predict([np.arange(8)], allowed)
    assert np.flatnonzero(selected).tolist() == [4, 6]


def test_a_clone_has_the_same_parameters():
    assert (
        clone(TagSelector("lsq", weight=0.3, k=2)).get_params()
        == TagSelector("lsq", None, 0.3, 2).get_params()
    )


def test_a_grid_search_finds_the_better_strategy():
    search = GridSearchCV(TagSelector(similarities=np.eye(8)), {"strategy": ["top-k", "learned-lsq"]}, cv=2)
    assert search.fit(SCORES, TRUTH).best_params_ == {"strategy": "learned-lsq"}


@pytest.mark.parametrize(
    ("scores", "truth", "message"),
    [
        ([[0.1, np.nan]], [[0, 1]], "row 0, column 1 is NaN"),
        ([[0.1, 0.2]], [[0, 1, 1]], "shape"),
        ([[0.1, 0.2]], [[0, 2]], "must hold 1, 0, or NaN"),
    ],
)
def test_bad_input_names_its_cause(scores, truth, message):
    with pytest.raises(ValueError, match=message):
        TagSelector().fit(scores, truth)


def test_without_any_ground_truth_it_is_top_k():
    assert (TagSelector().fit(SCORES, np.full_like(SCORES, np.nan)).predict(SCORES).sum(axis=1) == 5).all()


def test_scores_outside_a_photos_vocabulary_teach_nothing():
    allowed = np.random.default_rng(1).random(SCORES.shape) < 0.7
    first, second = (
        TagSelector("learned-lsq").fit(np.where(allowed, SCORES, filler), TRUTH, allowed)
        for filler in (0, 99)
    )
    np.testing.assert_allclose(first.tuning_.means, np.mean(SCORES, axis=0, where=allowed))
    np.testing.assert_array_equal(first.predict(SCORES), second.predict(SCORES))
