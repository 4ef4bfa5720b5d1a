import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from annotation.engine import cooccurrence
from annotation.engine.cooccurrence import (
    context_similarities,
    google_distance,
    pair_counts,
    similarity_matrix,
    tag_counts,
)
from annotation.engine.corpus import tag_matrix

tag_sets = st.lists(st.sets(st.integers(0, 5)), max_size=12)
seeded = settings(derandomize=True, deadline=None, max_examples=50)


def similarity_of_two(together, counts, photo_count, rho=None):
    pairs = sparse.csr_array([[counts[0], together], [together, counts[1]]])
    return context_similarities([pairs], np.array(counts), photo_count, rho)[0][0, 1]


def test_a_worked_example_gives_the_known_values():
    assert google_distance([100], [1000], [400], 10**6) == pytest.approx([0.294296], abs=1e-6)
    assert similarity_of_two(100, [1000, 400], 10**6, rho=0.25) == pytest.approx(0.308145, abs=1e-6)


def test_rho_is_the_mean_distance_of_the_pairs_that_occur():
    pairs = sparse.csr_array([[5, 2, 0], [2, 3, 0], [0, 0, 3]])
    similarities = context_similarities([pairs], pairs.diagonal(), 100)[0]
    assert similarities.toarray()[0] == pytest.approx([0, np.exp(-1), 0])


def test_tags_that_are_on_every_photo_are_alike():
    assert similarity_of_two(4, [4, 4], 4) == 1


def test_untagged_photos_do_not_change_similarities():
    photos = [[0, 1], [0], [1, 2], [2]]
    padded = similarity_matrix(tag_matrix([*photos, [], []], 3), rho=1)
    assert (padded != similarity_matrix(tag_matrix(photos, 3), rho=1)).nnz == 0


@pytest.mark.parametrize("closest", [None, 3])
def test_blocks_give_the_plain_similarities_or_each_tags_closest(monkeypatch, closest):
    monkeypatch.setattr(cooccurrence, "_ENTRIES_PER_BLOCK", 40)
    tags = tag_matrix(np.random.default_rng(0).integers(20, size=(50, 4)), 22)
    together, counts = pair_counts(tags).toarray() * (1 - np.eye(22)), tag_counts(tags)
    distances = google_distance(together, counts[:, None], counts, 50)
    expected = np.exp(-distances / distances[together > 0].mean())
    if closest:
        np.put_along_axis(expected, np.lexsort((distances, together < 2))[:, closest:], 0, axis=1)
    found = similarity_matrix(tags, closest=closest).toarray()
    assert found == pytest.approx(expected + np.diag(counts > 0), abs=1e-6)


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
