from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine import starter
from annotation.engine.redundancy import distinct

STARTER = starter.vocabulary()
COLUMNS = {name: column for column, name in enumerate(STARTER.names)}


def offered(chances, has=(), own=()):
    probabilities = np.zeros(len(STARTER))
    probabilities[[COLUMNS[name] for name in chances]] = list(chances.values())
    vocabulary = replace(STARTER, starter=~np.isin(STARTER.names, list(own)))
    worth = distinct(probabilities, np.array([COLUMNS[name] for name in has], int), vocabulary)
    return {name for name in chances if worth[COLUMNS[name]]}


def test_a_likely_word_stands_for_its_ancestors():
    assert offered({"animal": 0.99, "dog": 0.95, "beagle": 0.8, "beach": 0.7}) == {"beagle", "beach"}


def test_an_unlikely_child_leaves_its_parent_on_offer():
    assert offered({"dog": 0.95, "beagle": 0.2}) == {"dog", "beagle"}


def test_a_given_tag_stands_for_its_ancestors():
    assert offered({"animal": 0.9, "dog": 0.9, "beach": 0.7}, has=["beagle"]) == {"beach"}


def test_of_two_words_for_one_thing_the_likelier_stays():
    assert offered({"sunrise": 0.7, "sunset": 0.8}) == {"sunset"}


def test_a_given_tag_hides_a_second_word_for_it():
    assert offered({"sunset": 0.9}, has=["sunrise"]) == set()


def test_a_rival_guess_at_the_same_subject_is_dropped():
    assert offered({"pug": 0.7, "bulldog": 0.3}) == {"pug"}


def test_two_likely_siblings_both_stay():
    assert offered({"man": 0.8, "woman": 0.7}) == {"man", "woman"}


def test_the_collections_own_word_wins_over_a_starter_word_of_the_same_meaning():
    assert offered({"sculpture": 0.9, "statue": 0.6}, own=["statue"]) == {"statue"}


NAMES = st.sampled_from(["animal", "dog", "puppy", "pug", "bulldog", "sunset", "sunrise", "city", "town"])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.dictionaries(NAMES, st.floats(0.01, 1), min_size=1), st.sets(NAMES))
def test_own_words_are_never_dropped_and_something_always_stays(chances, own):
    kept = offered(chances, own=own)
    assert kept and kept >= own & set(chances)
