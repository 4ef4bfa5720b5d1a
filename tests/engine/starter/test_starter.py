from collections import Counter

import numpy as np

from annotation.engine import starter
from annotation.engine.prompts import prompts_for, tag_vector
from annotation.engine.siglip.encoders import TextEncoder
from annotation.engine.starter.make_vectors import checksum
from tests.engine.siglip.real_model import converted_model

WORDS = starter.words()
BY_NAME = {word.name: word for word in WORDS}


def test_a_line_gives_a_word_its_parent_synonyms_and_description():
    assert BY_NAME["tap"] == starter.StarterWord("tap", "household", ("faucet",), "water faucet", True)
    assert not BY_NAME["household"].suggestible


def test_parents_come_before_their_children():
    seen = {None}
    for word in WORDS:
        assert word.parent in seen
        seen.add(word.name)


def test_names_and_synonyms_are_unique_and_lower_case():
    spellings = Counter(spelling for word in WORDS for spelling in (word.name, *word.synonyms))
    assert [spelling for spelling, count in spellings.items() if count > 1] == []
    assert all(spelling == spelling.lower().strip() for spelling in spellings)


def test_every_grouping_holds_words():
    assert {word.name for word in WORDS if not word.suggestible} <= {word.parent for word in WORDS}


def test_lineage_lists_a_word_and_its_ancestors():
    line = starter.lineage()[[WORDS.index(BY_NAME["beagle"])]]
    assert [WORDS[column].name for column in line.indices] == ["animal", "dog", "beagle"]


def test_the_shipped_vectors_were_made_from_this_list_and_these_prompts():
    with np.load(starter.VECTORS_FILE) as stored:
        assert stored["checksums"].tolist() == [checksum(word) for word in WORDS]
    assert starter.text_vectors().shape == (len(WORDS), 768)


def test_the_shipped_vectors_are_what_the_text_model_gives():
    encoder = TextEncoder(converted_model())
    for word in (BY_NAME["crane"], WORDS[-1]):
        vector = tag_vector(encoder.embed(prompts_for(word.name, word.description)))
        assert vector @ starter.text_vectors()[WORDS.index(word)] > 0.998
