"""The libraries of other photo programs: folders that only those programs may change."""

from pathlib import PurePath

# By the end of the folder's name: how far below it the folder of originals is, if there is one.
_LIBRARIES: dict[str, int | None] = {
    # Apple's Photos, iPhoto and Aperture
    **dict.fromkeys((".photoslibrary", ".photolibrary", ".migratedphotolibrary", "iphoto library"), 0),
    **dict.fromkeys((".aplibrary", ".migratedaplibrary", ".aplib"), 0),
    **dict.fromkeys((".apvault", "ipod photo cache", ".imovielibrary", ".fcpbundle"), None),
    # Capture One
    ".cocatalog": 0,
    # Lightroom, and the previews and masks of Lightroom Classic
    ".lrlibrary": 1,
    **dict.fromkeys((".lrdata", ".lrcat-data"), None),
}
_ORIGINALS = ("originals", "masters")


def is_in_library(folder: PurePath) -> bool:
    """Whether the folder is another program's library, or inside one."""
    return any(_ending(name) for name in folder.parts)


def holds_originals(folder: PurePath) -> bool:
    """False for the folders of a library whose pictures are previews, renderings or thumbnails."""
    for place, name in enumerate(folder.parts, 1):
        if ending := _ending(name):
            depth, below = _LIBRARIES[ending], folder.parts[place:]
            return depth is not None and len(below) > depth and below[depth].lower() in _ORIGINALS
    return True


def leads_to_originals(folder: PurePath) -> bool:
    """Whether a scan has to enter the folder."""
    return any(holds_originals(folder / below) for below in ("", "originals", "any/originals"))


def _ending(name: str) -> str | None:
    _, dot, suffix = name.lower().rpartition(".")
    ending = dot + suffix
    return ending if ending in _LIBRARIES else None
