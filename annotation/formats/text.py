"""The one place where a text file's bytes become text."""

import chardet

from annotation.formats.errors import FormatError, refusing

# What Excel and Notepad save on Windows. Central European (cp1250) is left out: as a candidate, it is
# chosen for about half of French and Spanish tables.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949"),
)


def decode_text(data: bytes) -> tuple[str, str]:
    """The text, and the name of its encoding. Outside Unicode that is a guess, which users should see."""
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, prefer_superset=True)
    if found["encoding"] is None:
        raise FormatError("This is not a text file.")
    with refusing("The file's encoding is not clear; save it as UTF-8"):
        return data.decode(found["encoding"]), found["encoding"]
