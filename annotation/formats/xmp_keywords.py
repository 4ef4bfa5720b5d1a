"""The XMP fields in which programs keep keywords, and how they add up to one set of tags."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from annotation.formats.errors import FormatError
from annotation.formats.keywords import Keyword, TagPath, clean_path, distinct, name_key, split_names
from annotation.formats.rdf import Packet, parse_xml

MAX_KEYWORDS = 5000
_MAX_SLASHED_NAMES = 200  # Each is looked for in every path.

SUBJECT = "{http://purl.org/dc/elements/1.1/}subject"
LIGHTROOM = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"
DIGIKAM = "{http://www.digikam.org/ns/1.0/}TagsList"
MEDIA_PRO = "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets"
ACDSEE_KEYWORDS = "{http://ns.acdsee.com/iptc/1.0/}keywords"
ACDSEE_CATEGORIES = "{http://ns.acdsee.com/iptc/1.0/}categories"
# Windows writes its namespace both with and without the last slash.
WINDOWS = tuple(
    f"{{http://ns.microsoft.com/photo/1.0{slash}}}LastKeyword{source}"
    for slash in ("/", "")
    for source in ("XMP", "IPTC")
)
FIELDS = (SUBJECT, LIGHTROOM, DIGIKAM, MEDIA_PRO, ACDSEE_KEYWORDS, ACDSEE_CATEGORIES, *WINDOWS)
# Our own field: the `|`-joined paths of those keywords that the machine gave and nobody confirmed.
UNCONFIRMED = "{urn:tagsite:xmp:1/}Unconfirmed"


def read_keywords(packets: Sequence[Packet], problems: list[str]) -> tuple[Keyword, ...] | None:
    """The union of the fields, or None if there is no such field."""
    if not any(field in packet for packet in packets for field in FIELDS):
        return None

    def values(*fields: str) -> list[str]:
        found = (value for packet in packets for field in fields for value in packet.values(field))
        return within_limit([value for value in found if value.strip()], problems)

    piped = values(LIGHTROOM, MEDIA_PRO, ACDSEE_KEYWORDS)
    repeated = {text for text in piped if "|" in text}  # Some programs put whole paths in dc:subject too.
    names = [name for name in values(SUBJECT) if name not in repeated]
    paths = [split_names(text, "|") for text in piped]
    for text in values(ACDSEE_CATEGORIES):
        paths += within_limit(list(_categories(text, problems)), problems)
    paths += _split_at_slashes(values(DIGIKAM), paths, names)
    # Windows only records what it last saw, so its fields are stale once another program has made a change.
    last_seen = _split_at_slashes(values(*WINDOWS), paths, names)
    if any(field in packet for packet in packets for field in (SUBJECT, LIGHTROOM, DIGIKAM)):
        unplaced = {name_key(name) for name in names} - {name_key(name) for path in paths for name in path}
        last_seen = [path for path in last_seen if len(path) > 1 and name_key(path[-1]) in unplaced]
    return place(names, paths + last_seen, problems)


def unconfirmed_among(keywords: Iterable[Keyword], marks: Iterable[str]) -> set[Keyword]:
    """A program that knows no hierarchy keeps only the last name of a marked path."""
    paths = {name_key(mark) for mark in marks}
    leaves = {path.rpartition("|")[2] for path in paths}
    return {
        keyword
        for keyword in (keywords if paths else ())
        if (key := name_key("|".join(keyword.path))) in paths or (not keyword.placed and key in leaves)
    }


def within_limit(values: list, problems: list[str]) -> list:
    if len(values) > MAX_KEYWORDS:
        problems.append(f"Only the first {MAX_KEYWORDS:,} of {len(values):,} keywords were read.")
    return values[:MAX_KEYWORDS]


def place(names: Iterable[str], paths: Iterable[Sequence[str]], problems: list[str]) -> tuple[Keyword, ...]:
    """One tag for each path, and for each bare name that is not the end of one."""
    placed = list(_cleaned(paths, problems))
    leaves = {name_key(path[-1]) for path in placed}
    branches: dict[str, list[TagPath]] = defaultdict(list)
    for path in placed:
        for depth, name in enumerate(path[:-1], 1):
            branches[name_key(name)].append(path[:depth])
    keywords = [Keyword(path, placed=True) for path in placed]
    for path in _cleaned(([name] for name in names if name.strip()), problems):
        key = name_key(path[0])
        if key not in leaves:
            leaves.add(key)
            keywords += [Keyword(branch, placed=True) for branch in branches[key]] or [Keyword(path, False)]
    return distinct(keywords)


def _cleaned(paths: Iterable[Sequence[str]], problems: list[str]) -> Iterator[TagPath]:
    for path in filter(None, paths):
        try:
            yield clean_path(path)
        except FormatError as error:
            problems.append(str(error))


def _split_at_slashes(texts: list[str], paths: list[list[str]], names: list[str]) -> list[list[str]]:
    """Paths that `paths` lacks. The other fields tell `Music/AC/DC` from a path of three levels."""
    known = {name_key("/".join(path)) for path in paths}
    whole = sorted({name for path in (names, *paths) for name in path if "/" in name})[:_MAX_SLASHED_NAMES]
    return [
        split_names(text, "/", [name for name in whole if name in text])
        for text in texts
        if name_key(text) not in known
    ]


def _categories(text: str, problems: list[str]) -> Iterator[list[str]]:
    """ACDSee keeps a small XML tree inside one property."""
    try:
        tree = parse_xml(text.encode())
    except FormatError:
        problems.append("The ACDSee categories are damaged, and were not read.")
        return
    for category in tree.iterfind(".//Category[@Assigned='1']"):
        levels = [category, *category.iterancestors("Category")]
        yield [level.text for level in reversed(levels) if level.text and level.text.strip()]
