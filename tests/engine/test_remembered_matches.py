from dataclasses import replace

import numpy as np
import pytest

from annotation.engine import remembered_matches
from annotation.engine.corpus import RegionsInMemory
from annotation.engine.remembered_matches import with_remembered_matches
from annotation.engine.text_match.matcher import TextMatcher
from tests.engine.scorers import world

VOCABULARY = world.vocabulary()
REGIONS = world.library(6).embeddings.reshape(12, 2, -1)
LIBRARY = replace(world.library(3), keys=np.arange(12)[::-1], store=RegionsInMemory(REGIONS))


@pytest.mark.parametrize("room", [1000, 30])
def test_any_part_has_the_matches_that_it_would_have_had(monkeypatch, room):
    monkeypatch.setattr(remembered_matches, "MAX_MATCHES", room)
    library = with_remembered_matches(world.MATCHER, LIBRARY, VOCABULARY)
    plain = world.MATCHER.logits(LIBRARY, VOCABULARY)
    for rows, columns in (([7, 2, 3], [0, 4]), ([3, 9, 7, 0], [1, 4, 8])):
        part = library.take(np.array(rows)).with_columns(columns)
        found = world.MATCHER.logits(part, VOCABULARY.select(np.array(columns)))
        assert found == pytest.approx(plain[np.ix_(rows, columns)], abs=1e-4)
        assert np.array_equal(part.views(), LIBRARY.views()[rows])


def test_a_photo_is_matched_once(monkeypatch):
    library = with_remembered_matches(world.MATCHER, LIBRARY, VOCABULARY)
    first = world.MATCHER.logits(library, VOCABULARY)
    monkeypatch.delattr(TextMatcher, "word_logits")
    assert np.array_equal(world.MATCHER.logits(library, VOCABULARY), first)
