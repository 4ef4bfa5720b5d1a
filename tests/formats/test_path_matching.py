import pytest

from annotation.formats.errors import FormatError
from annotation.formats.path_matching import NoMatch, PathIndex, contradicted


@pytest.fixture
def known():
    paths = PathIndex(with_stems=True)
    paths.add("/home/ann/Pictures/2024/wedding/a.jpg", 0, within_library="2024/wedding/a.jpg")
    paths.add("/home/ann/trip/b.jpg", 1, within_library="b.jpg")
    for target, path in enumerate(["upload.jpg", "x/twin.jpg", "y/twin.jpg", "bare"], 2):
        paths.add(path, target)
    return paths


@pytest.mark.parametrize(
    ("row", "target"),
    [
        ("A.JPG", 0),
        ("..\\wedding\\a", 0),
        ("D:\\Fotos\\2024\\wedding\\a.jpg", 0),
        ("/mnt/nas/trip/b.jpg", 1),
        ("any/where/upload.jpg", 2),
        ("more/y/twin", 4),
        ("bare.png", 5),
    ],
)
def test_a_row_finds_the_path_that_ends_like_it(known, row, target):
    assert known.find(row).target == target


@pytest.mark.parametrize(
    "row",
    [
        "2019/a.jpg",
        "2019/wedding/a.jpg",
        "/old/party/wedding/a.jpg",
        "/old/2019/trip/b.jpg",
        "/old/b.jpg",
        "a.png",
        "..",
    ],
)
def test_a_folder_or_extension_that_disagrees_is_no_match(known, row):
    with pytest.raises(NoMatch):
        known.find(row)


def test_a_name_that_several_have_is_refused(known):
    with pytest.raises(FormatError, match="2 photos"):
        known.find("twin.jpg")


def test_rows_that_disagree_with_each_other_cannot_mean_one_photo(known):
    rows = ["p/upload.jpg", "q/upload.jpg", "upload.jpg", "a.jpg", "wedding/a.jpg"]
    assert contradicted({row: known.find(row) for row in rows}) == {"p/upload.jpg", "q/upload.jpg"}
