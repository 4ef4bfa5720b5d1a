"""Vocabularies: a plain list of names, or Lightroom's keyword list."""

import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from annotation.formats.errors import FormatError, quoted
from annotation.formats.keywords import TagPath, clean_name, clean_path, path_key
from annotation.formats.text import decode_text

MAX_LIST_BYTES = 32 * 2**20
MAX_SYNONYMS = 200

# A spreadsheet quotes a name that has a comma or a quotation mark.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


@dataclass(frozen=True)
class Entry:
    path: TagPath
    synonyms: tuple[str, ...] = ()
    exported: bool = True
    line: int = 0


def read_keyword_list(data: bytes, warn: Callable[[str], None] = lambda notice: None) -> list[Entry]:
    """Each keyword once, parents before their children. A bad line refuses the list, by its number."""
    if len(data) > MAX_LIST_BYTES:
        raise FormatError(f"The keyword list is larger than {MAX_LIST_BYTES >> 20} MB.")
    entries: dict[TagPath, Entry] = {}
    above: list[tuple[int, TagPath]] = []  # The indent and key of each keyword that is still open.
    text, notice = decode_text(data)
    if notice:
        warn(notice)
    by_tabs = re.search(r"(^|[\r\n]) *\t+ *\S", text) is not None
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not (name := line.strip()):
            continue
        margin = line[: len(line) - len(line.lstrip())]
        # One stray space is a slip of the hand, not a level.
        indent = margin.count("\t") if by_tabs else len(margin) // 2
        try:
            _add_line(entries, above, _unquoted(name), indent, number)
        except FormatError as error:
            raise FormatError(f"Line {number}: {error}") from error
    if not entries:
        raise FormatError("The keyword list is empty.")
    return list(entries.values())


def _unquoted(text: str) -> str:
    match = _QUOTED.fullmatch(text)
    return match[1].replace('""', '"') if match and re.search('[,;"]', match[1]) else text


def _add_line(
    entries: dict[TagPath, Entry], above: list[tuple[int, TagPath]], text: str, indent: int, line: int
) -> None:
    if "\t" in text:
        raise FormatError(f"{quoted(text)} has several columns; a keyword list has one keyword a line.")
    is_synonym = text[0] + text[-1] == "{}"
    while above and above[-1][0] >= indent:
        above.pop()
    parent = entries[above[-1][1]] if above else None
    if is_synonym:
        if parent is None:
            raise FormatError(f"The synonym {quoted(text)} has no keyword above it.")
        synonyms = tuple(dict.fromkeys((*parent.synonyms, clean_name(text[1:-1]))))
        if len(synonyms) > MAX_SYNONYMS:
            raise FormatError(f"{quoted(parent.path[-1])} has more than {MAX_SYNONYMS} synonyms.")
        entries[above[-1][1]] = replace(parent, synonyms=synonyms)
        return
    exported = text[0] + text[-1] != "[]"
    path = clean_path((*(parent.path if parent else ()), text if exported else text[1:-1]))
    above.append((indent, path_key(path)))
    entries.setdefault(above[-1][1], Entry(path, (), exported, line))


def write_keyword_list(entries: Iterable[Entry]) -> str:
    """Lightroom's keyword list, in order of name. Parents that `entries` lacks are added."""
    tree = {path_key(entry.path): entry for entry in entries}
    for key, entry in list(tree.items()):
        for depth in range(1, len(key)):
            tree.setdefault(key[:depth], Entry(entry.path[:depth]))
    lines = []
    for _, entry in sorted(tree.items()):
        name, indent = entry.path[-1], "\t" * (len(entry.path) - 1)
        if entry.exported and (name[0] + name[-1] in ("[]", "{}") or _unquoted(name) != name):
            raise FormatError(
                f"A keyword list cannot hold the tag {quoted(name)}: its outer marks have a meaning there."
            )
        lines.append(indent + (name if entry.exported else f"[{name}]"))
        lines += [f"{indent}\t{{{synonym}}}" for synonym in entry.synonyms]
    return "".join(line + "\n" for line in lines)
