"""The one place where a text file's bytes become text."""

import chardet

from annotation.formats.errors import FormatError, refusing


def decode_text(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=max(1, len(data)), prefer_superset=True)["encoding"]
    if encoding is None:
        raise FormatError("This is not a text file.")
    with refusing("The file's encoding is not clear; save it as UTF-8"):
        return data.decode(encoding)
