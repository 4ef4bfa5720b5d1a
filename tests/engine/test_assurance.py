import numpy as np
import pytest
from scipy.stats import binomtest

from annotation.engine.assurance import precision_bound


def test_with_one_answer_a_shoot_the_bound_is_wilsons():
    right = np.arange(200) < 180
    expected = binomtest(180, 200, alternative="greater").proportion_ci(0.95, "wilson").low
    assert precision_bound(right, np.arange(200)) == pytest.approx((0.9, expected), abs=1e-4)


def test_repeating_each_shoots_answer_adds_no_certainty():
    right, shoots = np.arange(40) < 36, np.arange(40)
    assert precision_bound(right.repeat(25), shoots.repeat(25)) == pytest.approx(
        precision_bound(right, shoots)
    )


def test_a_few_shoots_vouch_for_nothing():
    assert precision_bound(np.ones(900, bool), np.arange(900) % 9) == (1, 0)


def test_the_true_precision_is_rarely_below_the_bound():
    random = np.random.default_rng(0)
    shoots = np.arange(600) // 10
    chances = random.beta(4.5, 0.5, (400, 60))  # 0.9 on average, and alike within a shoot
    bounds = [precision_bound(random.random(600) < row[shoots], shoots)[1] for row in chances]
    assert 0 < np.mean(np.array(bounds) > 0.9) < 0.09
