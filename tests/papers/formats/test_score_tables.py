import io
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.formats.errors import FormatError
from annotation.papers.formats import imageclef_files
from annotation.papers.formats.query_logs import read_clicks, read_ranks
from annotation.papers.formats.score_tables import read_scores, read_similarities
from annotation.papers.formats.truth_tables import read_truth

SCORES = {("a.jpg", "cat"): 0.9, ("a.jpg", "café"): 0.25, ("b.jpg", "cat"): -0.5}


def entries(reader, content, *more):
    matrix = reader(io.BytesIO(content.encode() if isinstance(content, str) else content), *more)
    places = np.argwhere(~np.isnan(matrix.values))
    return {(matrix.photos[row], matrix.tags[at]): matrix.values[row, at] for row, at in places}


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "file,cat,café\na.jpg,0.9,0.25\nb.jpg,-0.5,\n",
        "Photo;scores\r\n\r\nFile;cat;café\r\na.jpg;0,9;25%\r\n;;\r\nb.jpg;-5,0E-01\r\n",
        "cat,café,file\n0.9,0.25,a.jpg\n-0.5,,b.jpg\n0.4,0.25,Total\n",
        ",cat,café\na.jpg,0.9,0.25\nb.jpg,-0.5,\n",
        ",file,cat,café\n0,a.jpg,0.9,0.25\n1,b.jpg,-0.5,\n",
        "id,file,cat,café\n0,a.jpg,0.9,0.25\n1,b.jpg,-0.5,\n",
        "Bild\tcat\tcafé\na.jpg\t0.9\t0.25\nb.jpg\t-0.5\t\n".encode("utf-16"),
        "score,tag,file\n0.9,cat,a.jpg\n0.25,café,a.jpg\n-0.5,CAT,b.jpg\n0.9,cat,a.jpg\n",
    ],
)
def test_wide_and_long_tables_give_the_same_scores_however_they_are_saved(content):
    assert entries(read_scores, content) == SCORES


def test_a_workbook_may_have_more_tags_than_a_table_of_tags_has_columns():
    rows = [["file", *(f"tag {number}" for number in range(300))], ["a.jpg", *[1.234] * 300]]
    assert list(entries(read_scores, workbook(rows)).values()) == [1.234] * 300
    with pytest.raises(FormatError, match="Several sheets"):
        entries(read_scores, workbook(rows, rows))


@pytest.mark.parametrize("header", ["id,photo,label,value", "key,file,tag,score"])
def test_tags_may_be_named_like_headings(header):
    read = entries(read_scores, f"{header}\n17,0.1,0.2,0.3\n")
    assert list(read) == [("17", tag) for tag in header.split(",")[1:]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,cat,dog\na,0.5,0.1\nb,0.5,NaN\n", "Line 3, column 'dog': 'NaN' is not a number"),
        ("file,cat,dog\na,0,5,0,1\n", "Line 2 has '0' under no heading"),
        ("file,tag,score\na,cat,NaN\nb,dog,0.5\nc,cat,0.1\n", "Line 2, column 'score': 'NaN'"),
        ("Datei;Wort;Wert\na.jpg;cat;0,9\nb.jpg;cat;-0,5\n", "or 'file', 'tag' and 'score'"),
        (",cat,dog\na,NA,0.5\nb,NA,0.1\n", "needs a header"),
        ("file,cat,Cat\na,1,2\n", "Two columns"),
        ("file,cat\na,1\na,2\n", "Lines 2 and 3 both name 'a'"),
        ("file,tag,score\na,cat,1\nb,cat,1\na,Cat,2\n", "Lines 2 and 4 give different numbers"),
        ("file,tag,score\na,cat,1\n,cat,1\n", "Line 3 names no photo"),
        ('file,cat\n"a,1\nb,2\n', "Line 2 has a quotation mark"),
        ("a.jpg,0.5,0.1\nb.jpg,0.2,0.3\n", "needs a header"),
        ("a.jpg,cat,0.1\nb.jpg,cat,0.3\n", "needs a header"),
        ("file,cat\n", "no numbers"),
        ("", "empty"),
    ],
)
def test_a_bad_table_of_scores_is_refused_with_its_cause(content, message):
    with pytest.raises(FormatError, match=message):
        entries(read_scores, content)


def test_a_long_table_that_would_fill_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr("annotation.papers.formats.matrices.MAX_CELLS", 8)
    with pytest.raises(FormatError, match="more than 8 pairs"):
        entries(read_scores, "file,tag,score\na,x,1\nb,y,1\nc,z,1\n")


@pytest.mark.parametrize(
    "content",
    [
        "file,tags\na.jpg,cat|label\nb.jpg,\n",
        '{"file": "a.jpg", "tags": ["cat", "label"]}\n{"file": "b.jpg", "tags": []}\n',
        "file,cat,label,dog\na.jpg,1,1,\nb.jpg,0,0,\n",
        "file;cat;label\na.jpg;TRUE;1,0\nb.jpg;FALSE;0,0\n",
        "file,tag,shown\na.jpg,cat,1\na.jpg,label,1\nb.jpg,cat,0\nb.jpg,label,0\n",
        "file,tag,shown\na.jpg,cat,yes\na.jpg,label,yes\nb.jpg,cat,no\nb.jpg,label,no\n",
    ],
)
def test_every_form_of_ground_truth_gives_the_same_judgements(content):
    expected = {("a.jpg", "cat"): 1, ("a.jpg", "label"): 1, ("b.jpg", "cat"): 0, ("b.jpg", "label"): 0}
    assert entries(read_truth, content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,cat,dog\na,1,\nb,,1\n", "has no 0"),
        ("file,cat\na,0\nb,0.7\n", "Line 3, column 'cat': '0.7' is no judgement"),
        ("file,tags\na.jpg,cat,dog\n", "Line 2: The row has more cells"),
    ],
)
def test_ground_truth_that_may_be_misread_is_refused(content, message):
    with pytest.raises(FormatError, match=message):
        entries(read_truth, content)


@pytest.mark.parametrize(
    "content", ["tag,other,similarity\nwolf,dog,0.8\nlion,cat,0.7\n", ",dog,cat\nwolf,0.8,\nlion,,0.7\n"]
)
def test_similarities_come_as_pairs_or_as_a_matrix(content):
    assert entries(read_similarities, content) == {("wolf", "dog"): 0.8, ("lion", "cat"): 0.7}


LISTS = imageclef_files.read_concept_lists(io.BytesIO(b"-a_1 cat dog\n-a_1 sky cat\n"))


def test_imageclef_samples_go_by_line_and_are_judged_on_their_own_lists():
    run = imageclef_files.read_run(io.BytesIO(b"-a_1 0.1 0 0.2 1\r\n-a_1 0.3 0 0.4 0\r\n"), LISTS)
    truth = imageclef_files.read_ground_truth(io.BytesIO(b"-a_1 dog sky\n-a_1\n"), LISTS)
    np.testing.assert_array_equal(run.values, [[0.1, 0.2, np.nan], [0.4, np.nan, 0.3]])
    np.testing.assert_array_equal(truth.values, [[0, 1, np.nan], [0, np.nan, 0]])


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("-a_1 0.1 0 0.2 1\n", "ends before"),
        ("-a_1 0.1 0 0.2 1\nb 0.1 0 0.2 1\n", "Line 2 has 'b' where the lists have '-a_1'"),
        ("-a_1 0.1 0.2\n", "Line 1 has 2 values"),
        ("-a_1 0 0.1 1 0.2\n", "decision must be 0 or 1"),
        ("-a_1 0.1 0 nan 1\n", "Line 1, concept 'dog': 'nan' is not a number"),
    ],
)
def test_a_run_that_does_not_follow_its_lists_is_refused(run, message):
    with pytest.raises(FormatError, match=message):
        entries(imageclef_files.read_run, run, LISTS)


WORDS = [
    "file",
    "tag",
    "tags",
    "score",
    "query",
    "rank",
    "clicks",
    "a.jpg",
    "",
    "1",
    "0",
    "0,5",
    "2",
    '"',
    "g",
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=5), max_size=4), st.sampled_from(",;\t "))
def test_no_table_causes_any_error_but_a_format_error(rows, separator):
    data = "\n".join(separator.join(row) for row in rows).encode()
    for reader in (read_scores, read_truth, read_similarities):
        with suppress(FormatError):
            matrix = reader(io.BytesIO(data))
            assert matrix.values.shape == (len(matrix.photos), len(matrix.tags))
    for reader in (read_ranks, read_clicks):
        with suppress(FormatError):
            assert all(entry.line <= len(rows) for entry in reader(io.BytesIO(data)).entries)


def test_a_table_whose_start_does_not_tell_its_encoding_is_refused(monkeypatch):
    monkeypatch.setattr("annotation.formats.text.SAMPLE_BYTES", 8)
    with pytest.raises(FormatError, match="name its encoding"):
        read_scores(io.BytesIO("file,café,sea\na.jpg,0.5,0.25\n".encode("cp1252")))


@pytest.mark.parametrize("is_long", [False, True])
def test_untidy_rows_among_thousands_of_plain_ones_are_read_or_named(is_long):
    scores = {(f"{row}.jpg", tag): row / 10**4 + at for row in range(2500) for at, tag in enumerate("ab")}
    if is_long:
        lines = ["file,tag,score", *(f"{photo},{tag},{score}" for (photo, tag), score in scores.items())]
    else:
        lines = ["file,a,b", *(f"{p},{scores[p, 'a']},{scores[p, 'b']}" for p, tag in scores if tag == "a")]
    start, _, number = lines[1500].rpartition(",")
    lines[1500] = f"{start},{100 * float(number):.2f} %"
    assert entries(read_scores, "\n".join(lines)) == pytest.approx(scores)
    lines[2400] += "x"
    with pytest.raises(FormatError, match="Line 2401, column"):
        entries(read_scores, "\n".join(lines))
