"""A photo's keywords and description, from its file and its sidecar."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from annotation.formats import iptc, xmp_keywords
from annotation.formats.containers.blocks import Blocks
from annotation.formats.containers.kinds import identify
from annotation.formats.containers.tiff import Tag
from annotation.formats.errors import FormatError, refusing
from annotation.formats.folders import sidecar_names
from annotation.formats.keywords import Keyword, clean_text
from annotation.formats.rdf import Packet

MAX_LINE_LENGTH = 255  # Title, camera and lens.
MAX_CAPTION_LENGTH = 20_000
_MAX_PACKETS = 8

_DC = "{http://purl.org/dc/elements/1.1/}"
_XMP = "{http://ns.adobe.com/xap/1.0/}"
_TIFF = "{http://ns.adobe.com/tiff/1.0/}"
_ACDSEE = "{http://ns.acdsee.com/iptc/1.0/}"
_TAKEN = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
)
_LENS = ("{http://cipa.jp/exif/1.0/}LensModel", "{http://ns.adobe.com/exif/1.0/aux/}Lens")
_TIME = re.compile(r"(\d{4})[-:/.]?(\d\d)[-:/.]?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?)?")
_CAMERA_CAPTIONS = re.compile(r"[A-Z ]*DIGITAL (STILL )?CAMERA|SONY DSC|DCIM[\\/].*|default")


@dataclass(frozen=True)
class Metadata:
    keywords: tuple[Keyword, ...] | None = None  # None when there is no keyword field at all.
    title: str = ""
    caption: str = ""
    rating: int | None = None  # -1 (rejected) to 5.
    camera: str = ""
    lens: str = ""
    taken_at: datetime | None = None  # Naive: the camera's clock.
    problems: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()  # Marks of the machine's own tags, which `keywords` leaves out.


def read_metadata(file: BinaryIO) -> Metadata:
    """What a photo's file says about it. Whatever cannot be read is named in `problems`, never raised."""
    blocks, packets = Blocks(), []
    problems: list[str] = []
    try:
        with refusing("The metadata is damaged"):
            if reader := identify(file)[1]:
                reader(file, blocks)
    except FormatError as error:
        problems.append(str(error))
    for data in blocks.xmp[:_MAX_PACKETS]:
        try:
            packets.append(Packet(data))
        except FormatError as error:
            problems.append(str(error))
            with suppress(FormatError):  # One stray character in a caption should not cost the keywords.
                packets.append(Packet(data, repair=True))
    return _interpret(packets, blocks, problems)


def read_sidecar(data: bytes) -> Metadata:
    """What an XMP sidecar says. A damaged one says nothing: half of it would look like removed keywords."""
    try:
        return _interpret([Packet(data)], Blocks(), [])
    except FormatError as error:
        return Metadata(problems=(f"The sidecar was not read. {error}",))


def combine(embedded: Metadata, sidecar: Metadata | None) -> Metadata:
    """Each field from the sidecar if it has that field, or else from the file."""
    if sidecar is None:
        return embedded
    return Metadata(
        keywords=embedded.keywords if sidecar.keywords is None else sidecar.keywords,
        title=sidecar.title or embedded.title,
        caption=sidecar.caption or embedded.caption,
        rating=embedded.rating if sidecar.rating is None else sidecar.rating,
        camera=sidecar.camera or embedded.camera,
        lens=sidecar.lens or embedded.lens,
        taken_at=sidecar.taken_at or embedded.taken_at,
        problems=embedded.problems + sidecar.problems,
    )


def sidecar_for(photo: Path) -> Path | None:
    """The photo's existing sidecar: `a.jpg.xmp` before `a.xmp`."""
    for name in sidecar_names(photo.name):
        with suppress(OSError):  # The longer name may be too long for the file system.
            if (sidecar := photo.with_name(name)).is_file():
                return sidecar
    return None


def parse_time(text: str) -> datetime | None:
    """A date as EXIF, XMP or IPTC spell it. Any time zone is dropped, leaving the local clock."""
    if match := _TIME.match(text.strip()):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        with suppress(ValueError):  # An unset clock writes zeros.
            return datetime(year, month, day, hour, minute, second)
    return None


def _interpret(packets: list[Packet], blocks: Blocks, problems: list[str]) -> Metadata:
    fields = iptc.read_fields(blocks.iptc or iptc.from_resources(blocks.photoshop))

    def xmp(*names: str) -> list[str]:
        return [value for name in names for packet in packets for value in packet.values(name)]

    def exif(tag: Tag) -> str:
        return iptc.legacy_text(blocks.exif.get(tag, b"")).strip()

    def windows(tag: Tag) -> str:
        return blocks.exif.get(tag, b"").decode("utf-16-le", "ignore").partition("\0")[0]

    keywords = xmp_keywords.read_keywords(packets, problems)
    if not keywords and (iptc.KEYWORDS in fields or Tag.WINDOWS_KEYWORDS in blocks.exif):
        names = [*fields.get(iptc.KEYWORDS, ()), *windows(Tag.WINDOWS_KEYWORDS).split(";")]
        keywords = xmp_keywords.place(xmp_keywords.within_limit(names, problems), (), problems)
    unconfirmed = tuple(xmp(xmp_keywords.UNCONFIRMED))
    if keywords and (marked := xmp_keywords.unconfirmed_among(keywords, unconfirmed)):
        keywords = tuple(keyword for keyword in keywords if keyword not in marked)
    titles = [*xmp(_DC + "title", _ACDSEE + "caption"), *fields.get(iptc.TITLE, ())]
    captions = [*xmp(_DC + "description", _ACDSEE + "notes"), *fields.get(iptc.CAPTION, ())]
    captions.append(exif(Tag.DESCRIPTION))
    iptc_time = " ".join(fields.get(iptc.DATE, [""])[:1] + fields.get(iptc.TIME, [])[:1])
    times = [exif(Tag.TAKEN), *xmp(*_TAKEN), iptc_time, exif(Tag.DIGITIZED), *xmp(_XMP + "CreateDate")]
    return Metadata(
        keywords=keywords,
        title=_first([*titles, windows(Tag.WINDOWS_TITLE)]),
        caption=_first(
            (c for c in captions if not _CAMERA_CAPTIONS.fullmatch(c.strip())), MAX_CAPTION_LENGTH
        ),
        rating=_rating(_first([*xmp(_XMP + "Rating", _ACDSEE + "rating"), exif(Tag.RATING)])),
        camera=_camera(
            make=_first([exif(Tag.MAKE), *xmp(_TIFF + "Make")]),
            model=_first([exif(Tag.MODEL), *xmp(_TIFF + "Model")]),
        ),
        lens=_first([exif(Tag.LENS), *xmp(*_LENS)]),
        taken_at=next(filter(None, map(parse_time, times)), None),
        problems=tuple(dict.fromkeys(problems)),
        unconfirmed=unconfirmed,
    )


def _first(texts: Iterable[str], limit: int = MAX_LINE_LENGTH) -> str:
    return next(filter(None, map(clean_text, texts)), "")[:limit]


def _rating(text: str) -> int | None:
    return round(float(text)) if re.fullmatch(r"(-1|5)(\.0*)?|[0-4](\.\d*)?", text) else None


def _camera(make: str, model: str) -> str:
    """`NIKON CORPORATION` and `NIKON D80` give `NIKON D80`; `Apple` and `iPhone 7` give `Apple iPhone 7`."""
    brand = make.partition(" ")[0]
    return (model if brand.lower() in model.lower() else f"{brand} {model}".strip())[:MAX_LINE_LENGTH]
