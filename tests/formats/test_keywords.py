import pytest
from hypothesis import given

from annotation.formats.errors import FormatError
from annotation.formats.keywords import MAX_DEPTH, clean_name, clean_path, name_key
from tests.formats.samples import names, seeded


def test_a_name_is_trimmed_folded_and_composed():
    assert clean_name(" Cafe\u0301 \t au\xa0lait\n") == "Café au lait"


@pytest.mark.parametrize("text", ["", " \n", "x" * 256, "a\0b", "a\ud800", "\uffff"])
def test_a_name_that_cannot_be_stored_is_refused(text):
    with pytest.raises(FormatError):
        clean_name(text)


def test_a_path_past_the_depth_limit_is_refused():
    with pytest.raises(FormatError, match="deeper"):
        clean_path(["a"] * (MAX_DEPTH + 1))


def test_case_spacing_and_composition_do_not_make_another_tag():
    assert name_key("Café") == name_key("CAFE\u0301 ") != name_key("cafe")


@seeded
@given(names)
def test_cleaning_twice_changes_nothing(name):
    assert clean_name(name) == name
