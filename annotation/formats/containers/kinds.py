"""Which kind of image a file is, by its content."""

from collections.abc import Callable
from typing import BinaryIO

from annotation.formats.containers import gif, heif, jpeg, jxl, png, psd, tiff, webp
from annotation.formats.containers.blocks import Blocks
from annotation.formats.errors import FormatError

Reader = Callable[[BinaryIO, Blocks], None]

_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_BMP_HEADER_LENGTHS = (12, 40, 52, 56, 64, 108, 124)
_SIGNATURES: list[tuple[tuple[bytes, ...], str, Reader | None]] = [
    ((b"\xff\xd8\xff",), "JPEG", jpeg.read_blocks),
    ((b"\x89PNG\r\n\x1a\n",), "PNG", png.read_blocks),
    ((b"GIF87a", b"GIF89a"), "GIF", gif.read_blocks),
    ((jxl.CONTAINER,), "JXL", jxl.read_blocks),
    ((jxl.CODESTREAM,), "JXL", None),
    ((b"8BPS\0\1", b"8BPS\0\2"), "PSD", psd.read_blocks),
    ((b"IIRO", b"IIRS", b"MMOR", b"IIU\0"), "RAW", tiff.read_blocks),  # Olympus, Panasonic.
    ((b"FUJIFILM",), "RAW", jpeg.read_raf_blocks),
    ((b"II\x1a\0\0\0HEAPCCDR", b"\0MRM"), "RAW", None),  # Canon CRW, Minolta.
]


def identify(file: BinaryIO) -> tuple[str, Reader | None]:
    """The format's name, such as JPEG or RAW, and the reader of its metadata."""
    file.seek(0)
    head = file.read(64)
    for signatures, name, reader in _SIGNATURES:
        if head.startswith(signatures):
            return name, reader
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WEBP", webp.read_blocks
    if head.startswith(b"BM") and int.from_bytes(head[14:18], "little") in _BMP_HEADER_LENGTHS:
        return "BMP", None
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        # Canon's CR2 and Phase One's IIQ mark themselves just after the header.
        raw = head[8:12] in (b"CR\x02\0", b"IIII") or tiff.Tiff(file).holds_sensor_data()
        return "RAW" if raw else "TIFF", tiff.read_blocks
    if head[4:8] == b"ftyp":
        brands = {head[at : at + 4] for at in range(8, min(64, int.from_bytes(head[:4])), 4)}
        if b"crx " in brands:
            return "RAW", heif.read_cr3_blocks
        if brands & {b"avif", b"avis"}:
            return "AVIF", heif.read_blocks
        if brands & _HEIF_BRANDS:
            return "HEIC", heif.read_blocks
    if not head:
        raise FormatError("The file is empty.")
    raise FormatError(
        "This is not a JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF, HEIC, JPEG XL, PSD or camera RAW image."
    )
