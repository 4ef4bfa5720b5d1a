import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from annotation.engine import metrics

random = np.random.default_rng(0)
TRUTH = random.random((60, 12)) < 0.2
SCORES = np.round(random.random((60, 12)) * 0.7 + TRUTH * 0.3, 1)  # rounded, so that there are ties
SELECTED = SCORES > 0.6


def test_mean_f_agrees_with_scikit_learn():
    expected = reference.f1_score(TRUTH, SELECTED, average="samples", zero_division=0)
    assert metrics.mean_f(TRUTH, SELECTED) == pytest.approx(expected)


def test_map_agrees_with_scikit_learn_and_leaves_out_photos_without_a_relevant_tag():
    tagged = TRUTH.any(axis=1)
    expected = reference.average_precision_score(TRUTH[tagged], SCORES[tagged], average="samples")
    assert not tagged.all()
    assert metrics.mean_average_precision(TRUTH, SCORES) == pytest.approx(expected)


def test_label_scores_agree_with_scikit_learn():
    selected = SELECTED & (np.arange(12) > 1)
    precision, recall, f, _ = reference.precision_recall_fscore_support(
        TRUTH, selected, average="macro", zero_division=0
    )
    scores = metrics.label_scores(TRUTH, selected)
    assert (scores.precision, scores.recall, scores.mean_f) == pytest.approx((precision, recall, f))
    assert scores.f1 == pytest.approx(2 / (1 / precision + 1 / recall))
    assert scores.recalled == 10


def test_calibration_bands_agree_with_scikit_learn():
    probabilities = np.random.default_rng(1).random(TRUTH.shape)
    accuracy, confidence = calibration_curve(TRUTH.ravel(), probabilities.ravel(), n_bins=10)
    bands = metrics.calibration_bands(TRUTH, probabilities)
    assert [band.accuracy for band in bands] == pytest.approx(accuracy)
    assert [band.confidence for band in bands] == pytest.approx(confidence)


def test_calibration_error_weighs_bands_by_size():
    bands = metrics.calibration_bands(np.array([1, 1, 1, 0]), np.array([1, 1, 1, 0.4]))
    assert metrics.calibration_error(bands) == pytest.approx(0.1)


def test_no_photos_score_zero():
    assert (
        metrics.mean_f(TRUTH[:0], SELECTED[:0]) == metrics.mean_average_precision(TRUTH[:0], SCORES[:0]) == 0
    )
