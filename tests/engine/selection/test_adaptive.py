import numpy as np
import pytest
from scipy import sparse

from annotation.engine.selection import Tuning
from annotation.engine.selection.adaptive import novel_count, refined


@pytest.mark.parametrize(("accepted", "expected"), [(7, 7), (6, 6)])
def test_eq_1_matches_the_papers_examples(accepted, expected):
    assert novel_count(accepted, seen=107, novel=100) == expected


def test_eq_1_rounds_halves_up():
    assert [novel_count(1, seen=2, novel=novel) for novel in (1, 3, 5)] == [1, 2, 3]


def test_eq_3_mixes_a_score_with_the_margins_of_similar_accepted_tags():
    similarities = sparse.csr_array(([0.5, 0.2], ([0, 1], [2, 2])), (3, 3))
    tuning = Tuning.of(3, thresholds=np.array([0.4, 0.2, np.nan]), similarities=similarities)
    support = (0.5 * (0.8 / 0.4 - 1) + 0.2 * (0.6 / 0.2 - 1)) / 2
    [result] = refined(np.array([0.8, 0.6, 0.1]), tuning, np.array([0, 1]), [0.75])
    assert result[2] == pytest.approx(0.75 * 0.1 + 0.25 * support)
