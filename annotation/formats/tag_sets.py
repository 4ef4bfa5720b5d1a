"""Tag sets without photos: one set a line."""

import csv
import io

from annotation.formats.errors import FormatError, refusing
from annotation.formats.keywords import clean_name, name_key
from annotation.formats.text import decode_text

MAX_SETS_BYTES = 32 * 2**20
MAX_TAGS_A_SET = 500


def read_tag_sets(data: bytes) -> tuple[list[list[str]], list[tuple[int, str]]]:
    """The sets as sorted keys, and the lines passed over with their reasons. A leading `#` is dropped."""
    if len(data) > MAX_SETS_BYTES:
        raise FormatError(f"The file of tag sets is larger than {MAX_SETS_BYTES >> 20} MB.")
    lines = [line.strip() for line in io.StringIO(decode_text(data)[0], newline=None)]
    separator = _separator([line for line in lines if line])
    sets, problems, keys = [], [], dict[str, str]()
    for number, line in enumerate(lines, 1):
        try:
            with refusing("The line cannot be read"):
                names = (
                    next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    if separator
                    else line.split()
                )
            names = [name for text in names if (name := text.strip().removeprefix("#"))]
            if len(names) > MAX_TAGS_A_SET:
                raise FormatError(f"The set has more than {MAX_TAGS_A_SET} tags.")
            keys |= {name: name_key(clean_name(name)) for name in names if name not in keys}
        except FormatError as error:
            problems.append((number, str(error)))
        else:
            sets += [sorted({keys[name] for name in names})] if names else []
    if not sets:
        raise FormatError("The file has no tag sets.")
    return sets, problems


def _separator(lines: list[str]) -> str | None:
    """The mark that most lines have, unless it is so rare that the tags are separated by spaces."""
    counts = {mark: sum(mark in line for line in lines) for mark in "|\t;,"}
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] > len(lines) / 10 else None
