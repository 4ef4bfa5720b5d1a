"""Finding photos and their sidecars in a folder tree, without opening a file."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_RAW = "3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw"
RAW_EXTENSIONS = frozenset(_RAW.split())
PHOTO_EXTENSIONS = RAW_EXTENSIONS | {
    *("jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "gif", "avif", "heic", "heif", "hif"),
    *("jxl", "psd", "psb", "bmp"),
}
# Thumbnails, snapshots and deleted files of Windows, macOS, Synology, QNAP and photo programs.
_SYSTEM_FOLDERS = {
    *("$recycle.bin", "recycler", "system volume information", "lost+found", "__macosx", "captureone"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@__thumb"),
}
_SYSTEM_SUFFIXES = (".lrdata", ".lrcat-data")
_SIDECAR_SUFFIXES = (".xmp", ".XMP", ".Xmp")

OnError = Callable[[str, str], None]


class Found(NamedTuple):
    path: str
    size: int
    mtime_ns: int
    sidecar: str | None = None
    sidecar_size: int | None = None
    sidecar_mtime_ns: int | None = None


def _extension(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return extension.lower() if dot else ""


def is_photo_name(name: str) -> bool:
    return _extension(name) in PHOTO_EXTENSIONS


def is_raw_name(name: str) -> bool:
    return _extension(name) in RAW_EXTENSIONS


def sidecar_names(name: str) -> list[str]:
    """The names that a photo's sidecar may have, in the order in which they count."""
    stem = name.rpartition(".")[0] or name
    return [start + suffix for start in (name, stem) for suffix in _SIDECAR_SUFFIXES]


def walk(root: Path, on_error: OnError = lambda path, message: None) -> Iterator[Found]:
    """Every photo under `root`, a folder at a time and in order of name.

    A folder or file that cannot be read, `root` included, goes to `on_error`: its photos are not missing.
    Links are followed, last and once, so a folder is known by its real path where it has one under `root`.
    """
    pending, links, seen = [os.fspath(root)], list[str](), set()
    real_root = root.resolve() if root.exists() else root
    while pending or links:
        folder = (pending or links).pop()
        try:
            status = os.stat(folder)  # noqa: PTH116
            identity = (status.st_dev, status.st_ino or os.path.realpath(folder))
            if identity in seen:
                continue
            seen.add(identity)
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing if entry.name[0] != "."}
        except OSError as error:
            on_error(_printable(folder), f"The folder cannot be read: {error.strerror}.")
            continue
        sidecars = _sidecars(entries)
        folders = []
        for name in sorted(entries):
            entry = entries[name]
            try:
                if entry.is_dir():
                    if _is_system_folder(name):
                        continue
                    if not entry.is_symlink():
                        folders.append(entry.path)
                    elif not real_root.is_relative_to(os.path.realpath(entry.path)):
                        links.append(entry.path)  # A link to above the root would pull in its neighbours.
                elif is_photo_name(name) and entry.is_file():
                    entry.path.encode()
                    yield _found(entry, sidecars)
            except UnicodeEncodeError:
                on_error(
                    _printable(entry.path), "The name is not valid UTF-8; rename the file or its folder."
                )
            except OSError as error:
                if not entry.is_symlink():  # A link to itself is a loop like any other.
                    on_error(_printable(entry.path), f"The file cannot be read: {error.strerror}.")
        pending.extend(reversed(folders))


def _is_system_folder(name: str) -> bool:
    return name.lower() in _SYSTEM_FOLDERS or name.lower().endswith(_SYSTEM_SUFFIXES)


def _sidecars(entries: dict[str, os.DirEntry[str]]) -> dict[str, os.DirEntry[str]]:
    """By the name before the suffix. Of one name, the spelling that counts first is entered last."""
    names = [name for name in entries if name.endswith(_SIDECAR_SUFFIXES)]
    found = {}
    for name in sorted(names, key=lambda name: -_SIDECAR_SUFFIXES.index(name[-4:])):
        with suppress(OSError):
            if entries[name].is_file():
                found[name[:-4]] = entries[name]
    return found


def _found(entry: os.DirEntry[str], sidecars: dict[str, os.DirEntry[str]]) -> Found:
    status = entry.stat()
    if sidecars and (sidecar := sidecars.get(entry.name) or sidecars.get(entry.name.rpartition(".")[0])):
        other = sidecar.stat()
        return Found(
            entry.path, status.st_size, status.st_mtime_ns, sidecar.path, other.st_size, other.st_mtime_ns
        )
    return Found(entry.path, status.st_size, status.st_mtime_ns)


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
