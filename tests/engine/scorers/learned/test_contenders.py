"""Scoring and selecting among a few tags gives what doing so among all does."""

from dataclasses import replace

import numpy as np
import pytest

from annotation.engine.by_photo import highest_in_rows
from annotation.engine.corpus import Photos, RegionsInMemory, Vocabulary, columns_of, tag_matrix
from annotation.engine.revised_library import RevisedLibrary
from annotation.engine.scorers.learned import Learned
from annotation.engine.selector import Selector
from annotation.engine.text_match.matcher import MIN_LOGIT, UNLIKELY
from annotation.engine.usual_count import toward_usual_count, with_odds_times
from annotation.engine.vector_table import Vectors
from tests.engine.scorers import world

EXTRA = 2100


class StoredMatches(RegionsInMemory):
    def regions(self, keys):
        return None

    def text_logits(self, keys, vocabulary):
        logits = np.array([np.random.default_rng(abs(key)).normal(-9, 3, len(vocabulary)) for key in keys])
        return np.where(logits < MIN_LOGIT, UNLIKELY, logits)


def large_world():
    """The starter words, of which the first 900 are the collection's own, on a library with rejections."""
    vocabulary = world.MATCHER.starter.new_collection().select(np.arange(1500))
    own = np.arange(len(vocabulary)) < 900
    vocabulary = replace(vocabulary, new=~own, used=own, listed=own & (np.arange(len(own)) % 2 == 0))
    library, random = world.library(each=10), np.random.default_rng(0)

    def some(count):
        return tag_matrix((random.integers(200, size=count) for _ in library.ids), len(vocabulary))

    return Photos.of(library.embeddings, some(6), rejected=some(1), store=StoredMatches(None)), vocabulary


@pytest.mark.parametrize("settings", [{}, {"eagerness": 2}, {"eagerness": -1, "pins": {5: 0.01, 9: 0.9}}])
def test_the_contenders_have_the_scores_and_give_the_selection_of_all_tags(settings):
    library, vocabulary = large_world()
    selector, photos = replace(Selector.plain(vocabulary), **settings), library.take(slice(0, None, 3))
    whole = Learned().assess(photos, library, vocabulary, {})
    found = Learned().contenders(photos, library, vocabulary, {}, selector.least_selected)
    selected = 0
    for row, contenders in enumerate(found):
        assert len(contenders.columns) < len(vocabulary) / 2
        for few, every in zip(contenders.scores, whole, strict=True):
            assert few == pytest.approx(every[row, contenders.columns], abs=1e-5)
        given, rejected = columns_of(photos.tags, row), columns_of(photos.rejected, row)
        scores, pinned = whole.for_selection[row], list(selector.pins)
        scores[pinned] = whole.confidence[row, pinned]
        expected = selector.selected(
            scores, selector.offered(whole.confidence[row], given, rejected), True, given
        )
        selected += len(expected)
        assert selector.selected_contenders(contenders, given, rejected).tolist() == expected.tolist()
    assert selected > len(photos)


def test_small_chances_count_toward_the_usual_count_as_they_would_one_by_one():
    chances = np.append([0.9, 0.8, 0.5], np.random.default_rng(0).uniform(0, 0.002, 20_000))
    vocabulary = Vocabulary.of([""] * len(chances), np.zeros((0, 1)), listed=np.ones(len(chances), bool))
    factor = 1.0
    for _ in range(10):
        factor *= 3 * chances.sum() ** 0.25 / with_odds_times(chances, factor).sum()
    scaled = toward_usual_count(chances[None].astype(np.float32), vocabulary)[0]
    assert scaled == pytest.approx(with_odds_times(chances, factor), rel=1e-4)


@pytest.mark.parametrize("width", [70, 5000, 5003])
def test_the_highest_in_long_rows_are_those_that_sorting_finds(width):
    values = np.random.default_rng(width).integers(width // 2, size=(5, width))
    found = highest_in_rows(values, 64)
    assert all(len(set(row)) == 64 for row in found.tolist())
    assert (np.sort(np.take_along_axis(values, found, axis=1)) == np.sort(values)[:, -64:]).all()


def test_among_many_words_the_best_are_matched_as_they_are_among_few():
    vectors = Vectors.of(world.MATCHER.starter.vectors[:EXTRA])
    views = world.photos("coast", 3, seed=1).views()
    halves = [vectors.select(slice(1000)), vectors.select(slice(1000, None))]
    exact = np.hstack([world.MATCHER.word_logits(views, half) for half in halves])
    found = world.MATCHER.word_logits(views, vectors)
    matched = found != UNLIKELY
    assert found[matched] == pytest.approx(exact[matched], abs=1e-3)
    assert matched.mean() < 0.3 and (exact > -1).any() and matched[exact > -1].all()


@pytest.mark.parametrize("columns", [[], [3], [0, 8, 11]])
def test_the_confidences_of_a_few_tags_are_those_among_all(columns):
    library = world.joined(world.library(), world.photos("pet", 3, ["Rex"], rejected=["sea"]))
    asked = world.joined(library.take([0, 40, 121]), world.photos("coast", 2, seed=9))
    given = asked, RevisedLibrary.of(library), world.vocabulary(), {}
    found = Learned().confidences(*given, np.array(columns, int))
    np.testing.assert_allclose(found, Learned().assess(*given).confidence[:, columns], atol=1e-6)
