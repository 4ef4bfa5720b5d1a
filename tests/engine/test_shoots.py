import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine.corpus import Photos, tag_matrix
from annotation.engine.shoots import folds_of, shoots_of


def unrelated(count, **known):
    vectors = np.random.default_rng(0).standard_normal((count, 64), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Photos.of(vectors, tag_matrix([[]] * count, 1), **known)


def test_no_photos_make_no_shoots():
    assert len(folds_of(shoots_of(unrelated(0)), 5)) == 0


def test_photos_with_nothing_in_common_are_each_their_own_shoot():
    assert len(set(shoots_of(unrelated(600)))) == 600


def test_a_long_pause_ends_a_shoot():
    minutes = np.array([0, 200, 20, 40, 210, np.nan, np.nan])
    assert shoots_of(unrelated(7, taken_at=minutes * 60)).tolist() == [0, 1, 0, 0, 1, 2, 3]


def test_a_small_folder_of_undated_photos_is_a_shoot_but_the_main_folder_is_not():
    shoots = shoots_of(unrelated(50, folders=np.repeat([7, 8], [4, 46])))
    assert len(set(shoots[:4])) == 1
    assert len(set(shoots)) == 47


def test_copies_far_apart_in_the_library_are_one_shoot():
    photos = unrelated(2000)
    photos.embeddings[1500:1600] = photos.embeddings[:100]
    shoots = shoots_of(photos)
    assert (shoots[1500:1600] == shoots[:100]).all()
    assert len(set(shoots)) == 1900


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20), min_size=1), st.integers(2, 5))
def test_folds_keep_shoots_whole_and_none_is_needlessly_empty(shoots, count):
    folds = folds_of(np.array(shoots), count)
    assert len(set(zip(shoots, folds, strict=True))) == len(set(shoots))
    assert len(set(folds)) == min(count, len(set(shoots)))
