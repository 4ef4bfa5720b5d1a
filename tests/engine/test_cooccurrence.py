import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine.cooccurrence import (
    context_similarity,
    google_distance,
    pair_counts,
    similarity_matrix,
    tag_counts,
)
from annotation.engine.corpus import tag_matrix

tag_sets = st.lists(st.sets(st.integers(0, 5)), max_size=12)
seeded = settings(derandomize=True, deadline=None, max_examples=50)


def test_a_worked_example_gives_the_known_values():
    assert google_distance([100], [1000], [400], 10**6) == pytest.approx([0.294296], abs=1e-6)
    assert context_similarity([100], [1000], [400], 10**6, rho=0.25) == pytest.approx([0.308145], abs=1e-6)


def test_rho_is_the_mean_distance_of_the_pairs_that_occur():
    assert context_similarity([2, 0], [5, 5], [3, 3], 100) == pytest.approx([np.exp(-1), 0])


def test_tags_that_are_on_every_photo_are_alike():
    assert context_similarity([4], [4], [4], 4) == [1]


def test_untagged_photos_do_not_change_similarities():
    photos = [[0, 1], [0], [1, 2], [2]]
    padded = similarity_matrix(tag_matrix([*photos, [], []], 3), rho=1)
    assert (padded != similarity_matrix(tag_matrix(photos, 3), rho=1)).nnz == 0


@seeded
@given(tag_sets)
def test_counts_are_numbers_of_photos(photos):
    tags = tag_matrix(photos, 6)
    expected = [[sum({a, b} <= photo for photo in photos) for a in range(6)] for b in range(6)]
    assert pair_counts(tags).toarray().tolist() == expected
    assert (tag_counts(tags) == np.diag(expected)).all()


@seeded
@given(tag_sets)
def test_similarities_are_symmetric_and_positive_just_for_tags_that_meet(photos):
    tags = tag_matrix(photos, 6)
    similarities = similarity_matrix(tags).toarray()
    assert (similarities == similarities.T).all()
    assert ((similarities > 0) == (pair_counts(tags).toarray() > 0)).all()
    assert (np.diag(similarities) == (tag_counts(tags) > 0)).all()
