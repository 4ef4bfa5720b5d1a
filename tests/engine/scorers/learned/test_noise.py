from dataclasses import replace

import numpy as np
import pytest

from annotation.engine.corpus import tag_matrix
from annotation.engine.scorers.learned import Learned
from tests.engine.scorers import world

VOCABULARY = world.vocabulary(ids=np.arange(len(world.NAMES)) * 10)
LIBRARY = world.library(each=75)
ANYWHERE = np.random.default_rng(0).random(len(LIBRARY)) < 0.3


def with_tag(name, where, **known):
    tags = tag_matrix((world.columns(name) if chosen else [] for chosen in where), len(VOCABULARY))
    return replace(LIBRARY, tags=LIBRARY.tags + tags, **known)


def noise_in(library):
    return [world.NAMES[tag // 10] for tag in Learned().noise_tags(Learned().fit(library, VOCABULARY))]


def test_a_tag_given_at_random_is_noise():
    assert noise_in(with_tag("nikon", ANYWHERE)) == ["nikon"]


def test_a_name_that_shows_in_the_pixels_is_not_noise():
    assert noise_in(with_tag("Rex", np.arange(len(LIBRARY)) < 75)) == []


def test_a_tag_with_few_examples_is_never_noise():
    assert noise_in(with_tag("nikon", np.arange(len(LIBRARY)) % 20 == 0)) == []


def test_a_tag_on_nearly_every_photo_is_never_noise():
    assert noise_in(with_tag("holiday", np.arange(len(LIBRARY)) % 50 > 0)) == []


@pytest.mark.parametrize(
    "known",
    [{"folders": ANYWHERE.astype(int)}, {"taken_at": ANYWHERE * 1e8 + np.arange(len(LIBRARY)) * 3600}],
)
def test_a_tag_that_follows_the_folder_or_the_time_is_not_noise(known):
    assert noise_in(with_tag("holiday", ANYWHERE, **known)) == []


def test_predictability_runs_from_chance_to_perfect():
    ids, values = Learned().predictability(Learned().fit(with_tag("nikon", ANYWHERE), VOCABULARY))
    by_name = {world.NAMES[tag // 10]: value for tag, value in zip(ids, values, strict=True)}
    assert by_name["nikon"] < 0.2 < 0.9 < by_name["beach"]
    assert "Rex" not in by_name


def test_nothing_is_noise_before_the_first_fit():
    assert len(Learned().noise_tags({})) == len(Learned().predictability({})[0]) == 0


def test_two_tags_accepted_on_different_photos_of_one_kind_do_not_make_each_other_noise():
    reviews = [world.photos("coast", 100, [name], seed) for seed, name in enumerate(["Rex", "holiday"])]
    assert noise_in(world.joined(*reviews)) == []
