import numpy as np
import pytest

from annotation.engine.nearest import MAX_EXACT, NearestNeighbours, best_matches
from annotation.engine.vector_table import Vectors, VectorTable


def clustered(count, seed=0):
    subjects, random = np.random.default_rng(1).standard_normal((100, 32)), np.random.default_rng(seed)
    vectors = subjects[random.integers(100, size=count)] + 0.6 * random.standard_normal((count, 32))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


QUERIES = clustered(20, seed=2)


@pytest.mark.parametrize(("size", "recall"), [(10, 1), (MAX_EXACT, 1), (30_000, 0.97)])
def test_the_closest_are_found_with_their_cosines(size, recall):
    array = clustered(size)
    places, cosines = NearestNeighbours(Vectors.of(array)).find(QUERIES, 50)
    exact = QUERIES @ array.T
    np.testing.assert_allclose(cosines, np.take_along_axis(exact, places, axis=1), atol=1e-5)
    assert np.mean(cosines >= np.sort(exact)[:, -min(50, size), None] - 1e-5) >= recall
    assert all(len(set(row)) == min(50, size) for row in places.tolist())


def test_a_large_search_reads_a_small_part_and_finds_a_vector_that_came_later(monkeypatch):
    table = VectorTable.packed(32)
    NearestNeighbours(Vectors(table, table.add(clustered(30_000)))).find(QUERIES, 1)
    table.add(QUERIES[:1])
    read, values = [], table.values
    monkeypatch.setattr(table, "values", lambda rows: read.append(len(rows)) or values(rows))
    assert NearestNeighbours(Vectors(table, np.arange(30_001))).find(QUERIES[:1], 1)[0].tolist() == [[30_000]]
    assert 0 < sum(read) < 6000


def test_many_copies_of_one_vector_are_searched():
    copies = Vectors.of(np.tile(QUERIES[0], (10_000, 1)))
    assert NearestNeighbours(copies).find(QUERIES[:1], 5)[1] == pytest.approx(np.ones((1, 5)))


@pytest.mark.parametrize("size", [100, 10_000])
@pytest.mark.parametrize("left", [0, 3, 60])
def test_vectors_can_be_passed_over(size, left):
    array = clustered(size)
    rows, _ = NearestNeighbours(Vectors.of(array)).find(QUERIES, 5, without=np.arange(size) >= left)
    assert (np.sort(rows) == np.sort(np.argsort(-QUERIES @ array[:left].T)[:, :5])).all()


@pytest.mark.parametrize("every", [1, 2, 4])
def test_the_best_matches_among_many_quantised_vectors_are_the_exact_ones(every):
    table = VectorTable.packed(32)
    vectors = Vectors(table, table.add(clustered(40_000))[::every])
    rows, products = best_matches(vectors, QUERIES[0], 100)
    exact = vectors[:] @ QUERIES[0]
    np.testing.assert_allclose(products, np.sort(exact)[:-101:-1], atol=1e-6)
    np.testing.assert_allclose(products, exact[rows], atol=1e-6)
