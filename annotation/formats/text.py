"""The one place where a text file's bytes become text."""

import chardet

from annotation.formats.errors import FormatError, refusing

# What Excel and Notepad save on Windows. Central European and Baltic are left out: as candidates, they are
# chosen for most Western tables that have English rows too.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp866"),
    *("cp932", "gb18030", "big5", "cp949"),
)


def decode_text(data: bytes) -> tuple[str, str]:
    """The text, and a notice for users if its encoding was a guess."""
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, prefer_superset=True)
    if (encoding := found["encoding"]) is None:
        raise FormatError("This is not a text file.")
    with refusing("The file's encoding is not clear; save it as UTF-8"):
        text = data.decode(encoding)
    is_sure = text.isascii() or encoding.lower().startswith("utf")
    return (
        text,
        "" if is_sure else f"The file was read as {encoding}. If letters look wrong, save it as UTF-8.",
    )
