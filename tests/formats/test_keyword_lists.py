import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.formats.errors import FormatError
from annotation.formats.keyword_lists import Entry, read_keyword_list, write_keyword_list
from annotation.formats.keywords import path_key
from tests.formats.samples import names, seeded, tag_sets

LIGHTROOM = "Animals\n\tdog\n\t\t{hound}\n\t\tpug\n[Places]\n\tParis\n"


def test_lightroom_s_list_gives_depth_synonyms_and_categories():
    assert read_keyword_list(LIGHTROOM.encode()) == [
        Entry(("Animals",), (), True, 1),
        Entry(("Animals", "dog"), ("hound",), True, 2),
        Entry(("Animals", "dog", "pug"), (), True, 4),
        Entry(("Places",), (), False, 5),
        Entry(("Places", "Paris"), (), True, 6),
    ]


@pytest.mark.parametrize(
    "data",
    [
        LIGHTROOM.replace("\t", "    ").encode(),
        LIGHTROOM.replace("\n", "\t\r\n").encode("utf-16"),
        LIGHTROOM.replace("\n", "\r").encode("utf-8-sig"),
    ],
    ids=["spaces", "spreadsheet", "old line ends"],
)
def test_a_list_reads_the_same_however_it_was_saved(data):
    assert write_keyword_list(read_keyword_list(data)) == LIGHTROOM


def test_a_plain_list_gives_each_name_once():
    entries = read_keyword_list(b'Beach\n\n beach \n"Smith, John"\nAC/DC\n007')
    assert [entry.path for entry in entries] == [("Beach",), ("Smith, John",), ("AC/DC",), ("007",)]


@pytest.mark.parametrize("line", ["{orphan}", "x" * 300, "[]", "two\tcolumns"])
def test_a_bad_line_is_refused_by_its_number(line):
    with pytest.raises(FormatError, match="Line 2"):
        read_keyword_list(f"\n{line}\n".encode())


def test_an_empty_list_is_refused():
    with pytest.raises(FormatError, match="empty"):
        read_keyword_list(b"\n")


@seeded
@given(tag_sets.filter(bool), st.lists(names, max_size=2, unique=True).map(tuple), st.booleans())
def test_a_list_survives_or_is_refused_by_name(paths, synonyms, exported):
    try:
        text = write_keyword_list([Entry(path, synonyms, exported) for path in paths])
    except FormatError as error:
        assert any(repr(name) in str(error) and name[0] in '[{"' for path in paths for name in path)
        return
    found = {
        path_key(entry.path): (entry.synonyms, entry.exported) for entry in read_keyword_list(text.encode())
    }
    assert set(found) == {path_key(path[: depth + 1]) for path in paths for depth in range(len(path))}
    assert all(found[path_key(path)] == (synonyms, exported) for path in paths)


def test_a_guessed_encoding_is_named():
    notices = []
    entries = read_keyword_list("Москва\nзима\n".encode("cp1251"), notices.append)
    assert [entry.path for entry in entries] == [("Москва",), ("зима",)]
    assert "1251" in notices[0]
