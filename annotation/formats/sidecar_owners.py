"""Which of the files named `a` the sidecar `a.xmp` is about, going by what it and they say."""

from collections.abc import Mapping

from annotation.formats.folders import extension_of, is_raw_name
from annotation.formats.metadata import Metadata
from annotation.formats.times import best_time

_SPELLINGS = {"jpeg": "jpg", "jpe": "jpg", "jfif": "jpg", "tiff": "tif", "heif": "heic", "hif": "heic"}


def owners(sidecar: Metadata, files: Mapping[str, Metadata]) -> list[str]:
    """The names of the files that the sidecar is about: none if that is another file, or cannot be told."""
    same_time = [name for name, file in files.items() if _has_time_of(sidecar, file)]
    if sidecar.for_extension:
        wanted = _format(sidecar.for_extension)
        # The time still tells it after a RAW was converted to DNG, or deleted from its pair.
        return [name for name in files if _format(extension_of(name)) == wanted] or same_time
    names = same_time or [name for name, file in files.items() if not _cameras_differ(sidecar, file)]
    names = [name for name in names if is_raw_name(name)] or names  # As Lightroom and Bridge have it.
    return names if len({files[name].clock_time for name in names} - {None}) <= 1 else []


def are_pair(first: str, second: str, files: Mapping[str, Metadata]) -> bool:
    """Whether they are the RAW and the JPEG of one exposure."""
    time = files[first].clock_time
    return is_raw_name(first) != is_raw_name(second) and time is not None and time == files[second].clock_time


def _has_time_of(sidecar: Metadata, file: Metadata) -> bool:
    told = best_time([*sidecar.capture_times, *file.capture_times]) if sidecar.clock_time else None
    return told is not None and bool(sidecar.capture_times) and told.start == file.clock_time


def _cameras_differ(sidecar: Metadata, file: Metadata) -> bool:
    one, other = sidecar.camera.lower(), file.camera.lower()
    return one not in other and other not in one


def _format(extension: str) -> str:
    return _SPELLINGS.get(extension, extension)
