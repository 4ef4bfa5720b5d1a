"""Flickr's machine tags, such as `geo:lat=48.85`. They are data for programs, not keywords."""

import re

MACHINE_TAGS = "Flickr machine tags not used"  # Their label in a summary.

_MACHINE_TAG = re.compile(r"\s*[a-z]\w*:[a-z]\w*=\S", re.ASCII | re.IGNORECASE)


def is_machine_tag(name: str) -> bool:
    return _MACHINE_TAG.match(name) is not None
