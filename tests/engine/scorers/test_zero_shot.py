from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit

from annotation.engine import starter
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.scorers.zero_shot import ZeroShot, zero_shot_logits
from annotation.engine.siglip.encoders import ImageEncoder
from tests.engine.siglip.real_model import converted_model
from tests.resources import data_set

STARTER = starter.vocabulary()
EMBEDDINGS = np.random.default_rng(0).normal(size=(40, 768)).astype(np.float32) / 768**0.5


def own(*names):
    return Vocabulary.of(names, STARTER.text_vectors[[STARTER.names.index(name) for name in names]])


@pytest.fixture(scope="module")
def cat_and_coffee():
    folder, encoder = data_set("cedd"), ImageEncoder(converted_model())
    files = [folder / "cat_451x300.png", folder / "coffee_333x221.png"]
    return np.array([encoder.embed(Image.open(file).convert("RGB")) for file in files])


def test_starter_words_that_fit_are_likely_and_few(cat_and_coffee):
    cat, coffee = zero_shot_logits(cat_and_coffee, STARTER) > 0
    assert cat[STARTER.names.index("cat")] and coffee[STARTER.names.index("coffee")]
    assert cat.sum() < 20 and coffee.sum() < 20


def test_the_only_word_of_a_vocabulary_is_likely_only_where_it_fits(cat_and_coffee):
    [cat], [coffee] = expit(zero_shot_logits(cat_and_coffee, own("cat")))
    assert cat > 0.5 and coffee < 0.05


def test_many_words_for_one_thing_share_a_few_tags(cat_and_coffee):
    cat, _ = expit(zero_shot_logits(cat_and_coffee, own(*["cat"] * 30)))
    assert 2 < cat.sum() < 4.5


def test_own_words_do_not_change_a_starter_words_score():
    mixed = replace(STARTER, starter=np.arange(len(STARTER)) < 100)
    among, alone = (zero_shot_logits(EMBEDDINGS, words)[:, :100] for words in (mixed, STARTER))
    np.testing.assert_allclose(among, alone, atol=1e-3)


def test_other_photos_do_not_change_a_photos_scores():
    among = zero_shot_logits(EMBEDDINGS, STARTER)[-1:]
    np.testing.assert_allclose(among, zero_shot_logits(EMBEDDINGS[-1:], STARTER), atol=1e-3)


def test_a_tag_without_a_text_vector_scores_zero():
    vocabulary = own("cat", "dog")
    vocabulary = replace(vocabulary, text_vectors=vocabulary.text_vectors * np.float32([[1], [0]]))
    photos = Photos.of(EMBEDDINGS, tag_matrix([[]] * len(EMBEDDINGS), 2))
    scores = ZeroShot().score(photos, photos.take(slice(0)), vocabulary, {})
    assert scores[:, 0].all() and not scores[:, 1].any()
