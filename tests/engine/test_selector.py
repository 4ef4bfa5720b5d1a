from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine.score_scale import ScoreScale
from annotation.engine.selection import STRATEGIES
from annotation.engine.selection.trial import Trial
from annotation.engine.selector import Selector
from tests.engine.toy_library import toy_vocabulary

WIDTH = 20
NOTHING = np.zeros(0, int)


def selected(scores, begun=False, **choices):
    selector = replace(Selector.plain(toy_vocabulary(WIDTH)), **choices)
    return selector.selected(scores, selector.offered(scores, NOTHING), begun)


def photos(count, seed=0):
    return np.random.default_rng(seed).beta(0.3, 1.5, (count, WIDTH)).astype(np.float32)


@pytest.mark.parametrize("strategy", [None, "top-k", "expected-f"])
def test_each_step_toward_more_tags_gives_more(strategy):
    counts = [
        sum(len(selected(row, strategy=strategy, eagerness=e)) for row in photos(20)) for e in range(-2, 3)
    ]
    assert counts == sorted(set(counts))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(0, 999),
    st.floats(0, 1),
    st.sampled_from([None, *STRATEGIES]),
    st.integers(-2, 2),
    st.booleans(),
)
def test_a_pin_decides_whatever_else_is_set(seed, pin, strategy, eagerness, begun):
    [scores] = photos(1, seed)
    choices = {"strategy": strategy, "eagerness": eagerness, "noise": np.arange(WIDTH) % 2 == seed % 2}
    assert (3 in selected(scores, begun, pins={3: pin}, **choices)) == (float(scores[3]) > pin)


def test_a_method_without_probabilities_gives_its_best_c_however_many_that_is():
    assert len(selected(photos(1)[0], calibrated=False, top_count=15)) == 15


def test_w_replaces_the_tuned_weight():
    similar = np.zeros((WIDTH, WIDTH), np.float32)
    similar[0, 19] = 1
    thresholds = np.where(np.arange(WIDTH) < 10, 0.3, np.nan)
    tuning = Selector.plain(toy_vocabulary(WIDTH)).tuning
    tuning = replace(tuning, thresholds=thresholds, similarities=type(tuning.similarities)(similar), weight=1)
    scores = np.full(WIDTH, 0.01, np.float32)
    scores[[0, 18, 19]] = 0.9, 0.2, 0.1
    assert selected(scores, strategy="adaptive", tuning=tuning).tolist() == [0, 18]
    assert selected(scores, strategy="adaptive", tuning=tuning, weight=0.5).tolist() == [0, 19]


def test_a_probability_picks_the_same_photos_on_scores_of_another_scale():
    chances = photos(600)
    truth = np.random.default_rng(1).random(chances.shape) < chances
    rows, everything = np.arange(len(chances)), np.ones_like(truth)
    for scores in (chances, chances / (chances + 5 * (1 - chances))):
        scale = ScoreScale.measure(Trial(rows, rows, rows, scores, everything, everything, truth))
        assert np.mean((scores > scale.score_for(0.4)) == (chances > 0.4)) > 0.98
        assert scale.probabilities(np.array(scale.score_for(0.4))) == pytest.approx(0.4)
