"""Past a few hundred photos, only the closest vote one by one."""

import gc
import weakref

import numpy as np
import pytest

from annotation.engine import nearest
from annotation.engine.scorers.learned import Learned, neighbours
from annotation.engine.scorers.learned.label_index import LabelIndex
from tests.engine.scorers import world
from tests.engine.scorers.world import columns, joined, photos

VOCABULARY = world.vocabulary()
ASKED = joined(photos("coast", 3, seed=9), photos("town", 3, ["car"], seed=9))


@pytest.fixture(scope="module")
def library():
    return world.library(each=400)


@pytest.fixture(scope="module")
def state(library):
    return Learned().fit(library, VOCABULARY)


@pytest.fixture(autouse=True)
def searched_by_clusters(monkeypatch):
    monkeypatch.setattr(nearest, "MAX_EXACT", 500)
    monkeypatch.setattr(nearest, "CANDIDATES", 400)


def test_scores_are_close_to_those_for_which_every_photo_votes(library, state, monkeypatch):
    scores = Learned().score(ASKED, library, VOCABULARY, state)
    monkeypatch.setattr(nearest, "MAX_EXACT", len(library))
    monkeypatch.setattr(neighbours, "VISUAL_NEIGHBOURS", len(library))
    np.testing.assert_allclose(scores, Learned().score(ASKED, library, VOCABULARY, state), atol=0.02)


def test_a_photos_scores_do_not_depend_on_its_batch(library, state):
    alone = [Learned().score(ASKED.take([row]), library, VOCABULARY, state)[0] for row in range(len(ASKED))]
    np.testing.assert_allclose(Learned().score(ASKED, library, VOCABULARY, state), alone, atol=1e-4)


def test_a_few_rejections_on_look_alikes_count_among_many_photos(library, state):
    pets, asked = photos("pet", 3, ["Rex"], spread=0.3), photos("pet", 5, seed=9, spread=0.3)
    refused = photos("pet", 3, rejected=["Rex"], seed=1, spread=0.3)
    before, after = (
        Learned().score(asked, joined(library, *more), VOCABULARY, state)[:, columns("Rex")].mean()
        for more in ([pets], [pets, refused])
    )
    assert after < 0.8 * before and before > 0.5


def test_one_tag_on_a_thousand_closer_photos_does_not_crowd_the_descriptions_out(library, state):
    reviewed = photos("coast", 1000, ["holiday"], seed=1, spread=0.1, keyworded=np.zeros(1000, bool))
    before, after = (
        Learned().score(ASKED.take(slice(3)), known, VOCABULARY, state)[:, columns("beach")].mean()
        for known in (library, joined(library, reviewed))
    )
    assert after > before - 0.01 > 0.8


def test_what_was_worked_out_for_a_library_goes_with_it_at_once(state):
    library = world.library()
    Learned().score(ASKED, library, VOCABULARY, state)
    labels = weakref.ref(library.derived(LabelIndex))
    gc.disable()  # Each click makes a new library, and the collector would come far too late.
    try:
        del library
        assert labels() is None
    finally:
        gc.enable()
