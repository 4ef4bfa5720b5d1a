"""The one place where a text file's bytes become text."""

import re

import chardet

from annotation.formats.errors import FormatError, refusing

# What Excel and Notepad save: Unicode, then the code pages of Windows, of DOS and of old Macs.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{number}" for number in (*range(1250, 1258), 874, 932, 949)),
    *("gb18030", "big5", "cp850", "cp852", "cp866", "mac-roman"),
)
# File names and plain words are the same in every code page, and would drown the letters that differ.
_PLAIN_RUN = re.compile(rb"([\s!-~]{6})[\s!-~]+([\s!-~]{6})")
# The Western code page's score, as a share of the best. French often scores alike as Western and as Czech.
_AS_GOOD, _RULED_OUT = 0.95, 0.7


def decode_text(data: bytes) -> tuple[str, str]:
    """The text, and a notice for users if its encoding was a guess."""
    sample = _PLAIN_RUN.sub(rb"\1\2", data)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        include_encodings=_ENCODINGS,
        compat_names=False,
    )
    scores = {guess["encoding"]: guess["confidence"] for guess in guesses}
    if (best := guesses[0]["encoding"]) is None:
        raise FormatError("This is not a text file.")
    western = scores.get("cp1252", 0) / scores[best]
    encoding = "cp1252" if western >= _AS_GOOD else best
    with refusing("The file's encoding is not clear; save it as UTF-8"):
        text = data.decode(encoding)
    if text.isascii() or encoding.startswith("utf"):
        return text, ""
    if western > _RULED_OUT and text != data.decode("cp1252", "replace"):
        raise FormatError(f"The file's encoding is not clear (cp1252 or {encoding}); save it as UTF-8.")
    return text, f"The file was read as {encoding}. If letters look wrong, save it as UTF-8."
