"""Which of a folder's sidecars may belong to which photo, going by their names alone."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

# The kinds of sidecar. These names are stored in the database.
LONG, SHORT = "long", "short"  # a.nef.xmp, a.xmp
MAIN = (LONG, SHORT)  # in the order in which they count
VERSION = "version "  # and its number: darktable keeps a_01.nef.xmp for a further version of a.nef

_VERSION = re.compile(r"(.+)_(\d{2,4})(\.[^.]+)", re.DOTALL)


def stem_key(name: str) -> str:
    """Equal for the photos that would share `a.xmp`."""
    return _key(name.rpartition(".")[0] or name)


def by_stem(names: Sequence[str]) -> dict[str, list[str]]:
    # Every scan comes here for every photo, and one call for all names is several times as quick.
    keys = _key("/".join([name.rpartition(".")[0] or name for name in names])).split("/")
    grouped: dict[str, list[str]] = {key: [] for key in keys}
    for key, name in zip(keys, names, strict=False):
        grouped[key].append(name)
    return grouped


def assign(sidecars: Iterable[str], photos: dict[str, list[str]]) -> dict[str, dict[str, str]]:
    """For each photo that has any, its sidecars by kind. `photos` are grouped by `by_stem`."""
    assigned: dict[str, dict[str, str]] = defaultdict(dict)
    for sidecar in sorted(sidecars, reverse=True):  # `a.xmp` counts before `a.XMP`.
        kind, names = _photos_of(sidecar[:-4], photos)
        for name in names:
            if kind not in assigned[name] or sidecar == f"{name}.xmp":
                assigned[name][kind] = sidecar
    return dict(assigned)


def _photos_of(base: str, photos: dict[str, list[str]]) -> tuple[str, list[str]]:
    if "." in base and (named := _named(base, photos)):
        return LONG, named
    if namesakes := photos.get(_key(base)):
        return SHORT, [name for name in namesakes if name.startswith(base)] or namesakes
    if version := _VERSION.fullmatch(base):
        return VERSION + version[2], _named(version[1] + version[3], photos)
    return LONG, []


def _named(name: str, photos: dict[str, list[str]]) -> list[str]:
    namesakes = photos.get(stem_key(name), [])
    return [name] if name in namesakes else [other for other in namesakes if _key(other) == _key(name)]


def _key(name: str) -> str:
    """A copy between macOS and another system may change a name's Unicode form, or its letter case."""
    return unicodedata.normalize("NFC", name).lower()
