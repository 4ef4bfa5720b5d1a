from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine import shipped
from annotation.engine.redundancy import compatible, needless

STARTER = shipped.load().matcher.starter.new_collection()
COLUMNS = {name: column for column, name in enumerate(STARTER.names)}


def columns(names):
    return np.array([COLUMNS[name] for name in names], int)


def offered(chances, has=(), own=(), listed=()):
    possible = sorted((name for name in chances if name not in has), key=COLUMNS.get)
    probabilities = np.array([chances[name] for name in possible])
    used = np.isin(np.arange(len(STARTER)), columns(own))
    vocabulary = replace(STARTER, used=used, new=~used & ~np.isin(np.arange(len(STARTER)), columns(listed)))
    hidden = needless(probabilities, columns(possible), columns(has), vocabulary)
    return {name for name in chances if COLUMNS[name] not in hidden}


def highlighted(*names, has=()):
    return [STARTER.names[column] for column in compatible(columns(names), columns(has), STARTER)]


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


def test_a_kind_that_stands_clear_is_highlighted_and_its_parent_is_still_offered():
    assert offered({"bird": 0.99, "egret": 0.95, "snowy egret": 0.8}) == {"egret", "snowy egret"}
    assert highlighted("egret", "snowy egret") == ["snowy egret"]
    assert offered({"bird": 0.99, "egret": 0.95}, has=["snowy egret"]) == set()


def test_guesses_at_a_species_are_all_offered_and_only_the_best_is_highlighted():
    egrets = {"great egret": 0.7, "snowy egret": 0.65}
    assert offered(egrets) == set(egrets)
    assert highlighted(*egrets) == ["great egret"]


@pytest.mark.parametrize("names", [("cat", "dog"), ("man", "woman"), ("puppy", "beagle"), ("car", "bus")])
def test_words_that_can_share_a_photo_are_both_highlighted(names):
    assert highlighted(*names) == list(names)


def test_of_two_opposites_the_given_or_likelier_one_stays():
    assert highlighted("white background", "black background", "cat") == ["white background", "cat"]
    assert highlighted("outdoors", "cat", has=["indoors"]) == ["cat"]


def test_a_new_word_never_takes_the_place_of_the_owners_parent_word():
    assert offered({"dog": 0.95, "beagle": 0.8}, own=["dog"]) == {"dog", "beagle"}


def test_in_the_owners_tree_a_likely_name_stands_for_a_parent_that_is_on_no_photo():
    assert offered({"dog": 0.95, "beagle": 0.8}, listed=["dog", "beagle"]) == {"beagle"}


def test_a_word_that_is_on_no_photo_hides_no_likelier_starter_word():
    assert "sunset" in offered({"sunset": 0.9, "sunrise": 0.7}, listed=["sunrise"])


def test_two_likely_siblings_both_stay():
    assert offered({"man": 0.8, "woman": 0.7}) == {"man", "woman"}


def test_the_collections_own_word_wins_over_a_starter_word_of_the_same_meaning():
    assert offered({"sculpture": 0.9, "statue": 0.65}, own=["statue"]) == {"statue"}


NAMES = st.sampled_from(["animal", "dog", "puppy", "pug", "bulldog", "sunset", "sunrise", "city", "town"])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.dictionaries(NAMES, st.floats(0.01, 1), min_size=1), st.sets(NAMES))
def test_own_words_are_never_dropped_and_something_always_stays(chances, own):
    kept = offered(chances, own=own)
    assert kept and kept >= own & set(chances)
