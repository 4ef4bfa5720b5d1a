"""Copies of photos with tags embedded. A copy is the original's bytes with a few ranges replaced."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from PIL import WebPImagePlugin

from annotation.formats import iptc, xmp_keywords
from annotation.formats.containers import jpeg, png, tiff, webp
from annotation.formats.containers.blocks import Blocks, read_at, size_of
from annotation.formats.containers.kinds import identify
from annotation.formats.containers.tiff import Tag
from annotation.formats.errors import FormatError, refusing
from annotation.formats.keywords import TagPath
from annotation.formats.rdf import Packet
from annotation.formats.xmp import write_xmp

_SEGMENT_BYTES = 65533
_COPY_BYTES = 2**20


class NeedsSidecar(FormatError):
    """Tags cannot safely go inside this file. Copy it as it is, and put a sidecar beside the copy."""


class _Edit(NamedTuple):
    start: int
    end: int
    data: bytes = b""


def embed_keywords(
    source: BinaryIO, paths: Iterable[Sequence[str]], unconfirmed: Iterable[TagPath] = ()
) -> Iterator[bytes]:
    """The bytes of a copy whose XMP has exactly these tags, and which has no IPTC or Windows keywords.

    A refusal is raised by this call, before any byte is given. `source` must stay open during iteration.
    """
    paths = list(paths)
    write_xmp(None, paths)  # A sidecar would not help with a tag that XMP cannot hold.
    try:
        with refusing("The file's metadata is damaged"):
            edits = sorted(_plan(source, paths, unconfirmed), key=lambda edit: edit[:2])
        ends = [0, *(edit.end for edit in edits)]
        starts = [*(edit.start for edit in edits), size_of(source)]
        if any(start < end for start, end in zip(starts, ends, strict=True)):
            raise FormatError("The file's metadata is damaged.")
    except FormatError as error:
        raise NeedsSidecar(str(error)) from error
    return _copy(source, edits)


def _plan(source: BinaryIO, paths: list[Sequence[str]], unconfirmed: Iterable[TagPath]) -> Iterable[_Edit]:
    kind, reader = identify(source)
    if kind == "RAW" and reader is tiff.read_blocks and Tag.DNG_VERSION in tiff.Tiff(source).first:
        kind = "TIFF"
    planners = {"JPEG": _plan_jpeg, "PNG": _plan_png, "WEBP": _plan_webp, "TIFF": _plan_tiff}
    if reader is None or kind not in planners:
        raise FormatError(f"Tags are not embedded in {kind} files.")
    blocks = Blocks()
    reader(source, blocks)
    if any(field in packet for packet in map(Packet, blocks.xmp[1:]) for field in xmp_keywords.FIELDS):
        raise FormatError("The file has keywords in a second XMP packet.")
    return planners[kind](source, write_xmp(next(iter(blocks.xmp), None), paths, unconfirmed), blocks)


def _copy(source: BinaryIO, edits: list[_Edit]) -> Iterator[bytes]:
    position, size = 0, size_of(source)
    for edit in (*edits, _Edit(size, size)):
        for start in range(position, edit.start, _COPY_BYTES):
            yield read_at(source, start, min(_COPY_BYTES, edit.start - start))
        if edit.data:
            yield edit.data
        position = edit.end


def _erase(structure: tiff.Tiff, tag: Tag) -> list[_Edit]:
    """Zero a value, so that a removed keyword cannot be found in the copy's bytes either."""
    offset, length = structure.extent(structure.first[tag]) if tag in structure.first else (None, 0)
    return [] if offset is None else [_Edit(offset, offset + length, bytes(length))]


def _without_windows_keywords(exif: bytes) -> bytes:
    """Edited in place and at the same length, since maker notes hold offsets that cannot be updated."""
    blocks = Blocks()
    tiff.read_exif(exif, blocks)
    if Tag.WINDOWS_KEYWORDS not in blocks.exif:
        return exif
    structure = tiff.open_exif(exif)
    kept = structure.pack_first({t: e for t, e in structure.first.items() if t != Tag.WINDOWS_KEYWORDS})
    directory = _Edit(structure.first_offset, structure.first_offset + len(kept), kept)
    edited, shift = bytearray(exif), len(exif) - size_of(structure.file)
    for edit in (*_erase(structure, Tag.WINDOWS_KEYWORDS), directory):
        edited[shift + edit.start : shift + edit.end] = edit.data
    return bytes(edited)


def _plan_jpeg(source: BinaryIO, packet: bytes, blocks: Blocks) -> Iterator[_Edit]:
    def segment(marker: int, data: bytes) -> bytes:
        return bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data

    if len(jpeg.XMP + packet) > _SEGMENT_BYTES:
        raise FormatError("The XMP is larger than the 64 KB that a JPEG segment holds.")
    added = segment(jpeg.APP1, jpeg.XMP + packet)
    resources, step = iptc.resources_without_keywords(blocks.photoshop), _SEGMENT_BYTES - len(jpeg.PHOTOSHOP)
    for start in range(0, len(resources), step):
        added += segment(jpeg.APP13, jpeg.PHOTOSHOP + resources[start : start + step])
    place, replaced, pinned = 2, False, False
    for marker, start, end in jpeg.segments(source):
        data = read_at(source, start, end - start)
        is_exif = marker == jpeg.APP1 and data.startswith(jpeg.EXIF)
        is_packet = marker == jpeg.APP1 and data.startswith(jpeg.XMP) and not replaced
        if start - 4 == place and (marker == jpeg.APP0 or is_exif):
            place = end  # JFIF and EXIF must come first.
        if is_exif:
            yield _Edit(start, end, _without_windows_keywords(data))
        elif is_packet or (marker == jpeg.APP13 and data.startswith(jpeg.PHOTOSHOP)):
            replaced |= is_packet
            yield _Edit(start - 4, end, segment(jpeg.APP15, bytes(len(data))) if pinned else b"")
        # A gain map or preview after the picture is found by its distance from this segment.
        pinned |= marker == jpeg.APP2 and data.startswith(b"MPF\0")
    yield _Edit(place, place, added)


def _plan_png(source: BinaryIO, packet: bytes, blocks: Blocks) -> Iterator[_Edit]:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    cleaners = {
        "exif": _without_windows_keywords,
        "iptc": iptc.without_keywords,
        "photoshop": iptc.resources_without_keywords,
    }
    place, replaced = next(png.chunks(source)).end + 4, False
    yield _Edit(place, place, chunk(b"iTXt", png.XMP_LABEL + bytes(5) + packet))
    for (name, start, end), kind, data in png.metadata_chunks(source):
        if kind == "xmp":
            if not replaced:
                yield _Edit(start - 8, end + 4)
            replaced = True
        elif (cleaned := cleaners[kind](data)) != data:
            if name != b"eXIf":
                label = b"exif" if kind == "exif" else b"iptc"
                text = b"\n%s\n%8d\n%s\n" % (label, len(cleaned), cleaned.hex("\n", -36).encode())
                name, cleaned = b"zTXt", b"Raw profile type %s\0\0%s" % (label, zlib.compress(text))
            yield _Edit(start - 8, end + 4, chunk(name, cleaned))


def _plan_webp(source: BinaryIO, packet: bytes, blocks: Blocks) -> list[_Edit]:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return kind + len(data).to_bytes(4, "little") + data + bytes(len(data) % 2)

    has_xmp, has_alpha = 0x04, 0x10
    chunks = list(webp.chunks(source))
    end = chunks[-1].end + chunks[-1].end % 2
    edits = [_Edit(end, end, chunk(b"XMP ", packet))]
    if chunks[0].type == b"VP8X":
        edits.append(_Edit(20, 21, bytes([read_at(source, 20, 1)[0] | has_xmp])))
    else:  # The simple layout has no room for metadata.
        source.seek(0)
        image = WebPImagePlugin.WebPImageFile(source)
        flags = has_xmp | (has_alpha if image.mode == "RGBA" else 0)
        canvas = b"".join((side - 1).to_bytes(3, "little") for side in image.size)
        edits.append(_Edit(12, 12, chunk(b"VP8X", flags.to_bytes(4, "little") + canvas)))
    for kind, start, stop in chunks:
        if kind in webp.XMP_CHUNKS:
            edits.append(_Edit(start - 8, stop + stop % 2))
        elif kind == b"EXIF":
            edits.append(_Edit(start, stop, _without_windows_keywords(read_at(source, start, stop - start))))
    length = end - 8 + sum(len(edit.data) - (edit.end - edit.start) for edit in edits)
    return [_Edit(4, 8, length.to_bytes(4, "little")), *edits]


def _plan_tiff(source: BinaryIO, packet: bytes, blocks: Blocks) -> Iterator[_Edit]:
    """New values and a new first directory go at the end, so that no offset in the file changes."""
    structure, size = tiff.Tiff(source), size_of(source)
    values = {
        Tag.XMP: packet,
        Tag.IPTC: iptc.without_keywords(blocks.iptc),
        Tag.PHOTOSHOP: iptc.resources_without_keywords(blocks.photoshop),
        Tag.WINDOWS_KEYWORDS: b"",
    }
    directory, tail = dict(structure.first), bytes(size % 2)
    for tag, value in values.items():
        yield from _erase(structure, tag)
        directory.pop(tag, None)
        if value:
            directory[tag] = structure.new_entry(tag, value, size + len(tail))
            tail += value + bytes(len(value) % 2)
    yield _Edit(structure.word.size, 2 * structure.word.size, structure.word.pack(size + len(tail)))
    yield _Edit(size, size, tail + structure.pack_first(directory))
