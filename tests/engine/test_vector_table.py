import numpy as np
import pytest

from annotation.engine.corpus import tag_matrix
from annotation.engine.vector_table import Vectors, VectorTable
from tests.engine.scorers import world

ARRAY = np.random.default_rng(0).standard_normal((5000, 8)).astype(np.float32)
ARRAY /= np.linalg.norm(ARRAY, axis=1, keepdims=True)


def packed():
    table = VectorTable.packed(8, np.int16)
    parts = [table.add(ARRAY[start : start + 1000]) for start in range(0, 5000, 1000)]
    return Vectors(table, np.concatenate(parts))


def partly_given():
    table = VectorTable(ARRAY[:3000], added_as=np.int16)
    return Vectors(table, np.append(np.arange(3000), table.add(ARRAY[3000:])))


@pytest.mark.parametrize("make", [packed, partly_given, lambda: Vectors.of(ARRAY)])
@pytest.mark.parametrize("other", [ARRAY[0], ARRAY[:2].T, ARRAY[:9].T], ids=["one", "few", "many"])
def test_vectors_act_as_their_array(make, other):
    backwards, members = make().select(slice(None, None, -1)), tag_matrix([range(0, 5000, 2), [], [3]], 5000)
    np.testing.assert_allclose(backwards[[[0, 7]]], ARRAY[::-1][[[0, 7]]], atol=5e-5)
    np.testing.assert_allclose(backwards @ other, ARRAY[::-1] @ other, atol=1e-4)
    np.testing.assert_allclose(backwards.sums(members), members @ ARRAY[::-1], atol=1e-2)


def test_a_vector_keeps_its_row_until_it_changes_and_earlier_readers_see_no_change():
    vectors = packed()
    assert vectors.table.add(ARRAY[[4, 9]], np.array([4, 5])).tolist() == [4, 5000]
    assert vectors.table.add(ARRAY[[9]], np.array([5000])).tolist() == [5000]
    np.testing.assert_allclose(vectors[5], ARRAY[5], atol=5e-5)


def test_what_follows_from_a_row_is_worked_out_once():
    vectors, seen = packed(), []

    def first_values(block):
        seen.append(len(block))
        return block[:, 0]

    vectors.derived("first", first_values)
    added = Vectors(vectors.table, vectors.table.add(ARRAY[[7]]))
    assert added.derived("first", first_values) == pytest.approx([ARRAY[7, 0]], abs=5e-5)
    assert sum(seen) == 5001


def test_eight_bits_keep_the_cosines_of_vectors_like_the_image_models():
    array, table = world.library().embeddings, VectorTable.packed(world.WIDTH)
    vectors = Vectors(table, table.add(array))
    np.testing.assert_allclose(vectors @ vectors[:].T, array @ array.T, atol=0.006)
    np.testing.assert_allclose(vectors.total(), vectors[:].sum(axis=0), atol=1e-4)
