from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine.selection import STRATEGIES, Tuning, select

ALL = np.ones(6, bool)
SCORES = np.array([0.5, 0.31, 0.62, 0.45, 0.25, 0.1])
# By least squares, the three thresholds are closest to 2 μ + 0 σ: 0.4 for every tag but the last.
TUNING = Tuning.of(
    6,
    thresholds=np.array([0.55, 0.25, 0.4, np.nan, np.nan, np.nan]),
    means=np.array([0.2, 0.2, 0.2, 0.2, 0.2, 0.02]),
    deviations=np.array([0.2, 0.2, 0.5, 0.3, 0.01, 0.3]),
    k=2,
)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("top-k", [2, 0]),
        ("mean-std", [0, 4]),
        ("lsq", [2, 0, 3, 5]),
        ("learned-mean-std", [2, 1, 4]),
        ("learned-lsq", [2, 3, 1, 5]),
        ("adaptive", [2, 3, 1, 4]),
    ],
)
def test_each_row_of_table_1_follows_its_own_rule(strategy, expected):
    assert select(strategy, SCORES, TUNING, ALL).tolist() == expected


@pytest.mark.parametrize(
    "strategy", ["top-k", "mean-std", "lsq", "learned-mean-std", "learned-lsq", "adaptive"]
)
def test_with_nothing_tuned_the_papers_strategies_are_top_5(strategy):
    assert select(strategy, SCORES, Tuning.of(6), ALL).tolist() == [2, 0, 3, 1, 4]


@pytest.mark.parametrize("strategy", [*STRATEGIES, None])
def test_a_pinned_threshold_holds_both_ways(strategy):
    selected = select(strategy, SCORES, TUNING.with_pins({2: 0.9, 0: 0.5, 5: 0.05}), ALL).tolist()
    assert 5 in selected
    assert not {0, 2} & set(selected)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.sampled_from([*STRATEGIES, None]),
    st.lists(st.floats(0, 1), min_size=6, max_size=6),
    st.lists(st.booleans(), min_size=6, max_size=6),
)
def test_a_selection_holds_allowed_tags_with_a_score_once_and_best_first(strategy, scores, allowed):
    selected = select(strategy, np.array(scores), TUNING.with_pins({1: 0.1}), np.array(allowed)).tolist()
    assert all(allowed[column] and scores[column] > 0 for column in selected)
    assert selected == sorted(set(selected), key=lambda column: (-scores[column], column))


def test_the_default_does_not_flood_where_eq_1_does():
    thresholds = np.append(np.full(30, 0.5), np.full(1500, np.nan))
    scores = np.where(np.arange(1530) < 3, 0.9, 0.01)
    tuning, allowed = Tuning.of(1530, thresholds=thresholds, chosen="adaptive"), np.ones(1530, bool)
    assert len(select("adaptive", scores, tuning, allowed)) == 153
    assert len(select(None, scores, tuning, allowed)) == 10


def test_the_default_keeps_every_likely_novel_tag():
    assert len(select(None, np.full(15, 0.9), Tuning.of(15), np.ones(15, bool))) == 15


def test_scores_that_are_no_probabilities_default_to_top_k():
    assert select(None, SCORES, replace(TUNING, calibrated=False), ALL).tolist() == [2, 0]
