"""Decoding photos: upright, in sRGB, and no larger than is needed."""

import io
import re
import threading
from contextlib import nullcontext, suppress
from itertools import product
from typing import BinaryIO, NamedTuple

import simplejpeg
from PIL import (
    AvifImagePlugin,
    GifImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from annotation.formats.containers import heif, tiff
from annotation.formats.containers.blocks import MAX_BLOCK_BYTES, Blocks, size_of
from annotation.formats.containers.kinds import identify
from annotation.formats.errors import FormatError, refusing
from annotation.formats.folders import is_raw_name
from annotation.formats.pixels import finish

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_PIXELS",
    "Decoded",
    "check_header",
    "decode",
    "encode_preview",
    "is_raw_name",
]

MAX_FILE_BYTES = 2 * 2**30
MAX_PIXELS = 300_000_000
MAX_SIDE = 100_000
# Past this size, a picture that must be decoded whole waits its turn, and may not be nearly blank.
_LARGE_PIXELS = 100_000_000
_MAX_PIXELS_PER_BYTE = 100
_MAX_JPEG_SCANS = 500

# Set once, for the process: Pillow's own limits stop short of a 200 MP photo and of a long edit history.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = MAX_BLOCK_BYTES
# Pillow reads a CMYK TIFF's fifth channel as padding, unless it is labelled as alpha.
for _order, _alpha in product((TiffImagePlugin.II, TiffImagePlugin.MM), (1, 2)):
    TiffImagePlugin.OPEN_INFO.setdefault((_order, 5, (1,), 1, (8,) * 5, (_alpha,)), ("CMYK", "CMYKX"))

# Naming the classes keeps Pillow's other decoders, Ghostscript among them, out of reach.
_DECODERS: dict[str, type[ImageFile.ImageFile]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
    "TIFF": TiffImagePlugin.TiffImageFile,
    "GIF": GifImagePlugin.GifImageFile,
    "AVIF": AvifImagePlugin.AvifImageFile,
}
_JPEG_END = b"\xff\xd9"
_JPEG_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")
# libjpeg's warnings that mean lost pixels. Its others, such as spare bytes, are common in sound files.
_JPEG_DAMAGE = re.compile(r"premature end|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_RAW_ORIENTATIONS = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}  # LibRaw's `flip`, as EXIF.
one_large_picture = threading.Lock()


class Decoded(NamedTuple):
    image: Image.Image
    width: int  # Of the upright original.
    height: int
    format: str


_Picture = tuple[Image.Image, tuple[int, int]]


def decode(file: BinaryIO, shortest_side: int) -> Decoded:
    """The picture, with a shorter side from `shortest_side` to under twice that. It is never enlarged."""
    if size_of(file) > MAX_FILE_BYTES:
        raise FormatError(f"The file is larger than {MAX_FILE_BYTES >> 30} GB.")
    with refusing("The image is damaged, incomplete or of an unsupported kind"):
        kind, _ = identify(file)
        file.seek(0)
        if kind == "JPEG":
            image, size = _decode_jpeg(file.read(), shortest_side)
        elif kind == "RAW":
            image, size = _decode_raw(file, shortest_side)
        else:
            image, size = _decode_whole(file, kind, shortest_side)
    return Decoded(image, *size, kind)


def check_header(file: BinaryIO) -> None:
    """Refuses what is no image, or claims too many pixels. It runs no decoder, so the site can call it."""
    with refusing("The image is damaged"):
        kind, _ = identify(file)
        file_size = size_of(file)
        file.seek(0)
        if kind == "JPEG":
            _check_size(*JpegImagePlugin.JpegImageFile(file).size)
        elif kind in ("PNG", "TIFF", "GIF"):  # Only native code reads the others' sizes.
            _check_claim(*_DECODERS[kind](file).size, file_size)


def encode_preview(image: Image.Image, longest_side: int) -> bytes:
    """A JPEG without metadata, no larger than the picture."""
    preview = image.convert("RGB")
    preview.info = {}
    preview.thumbnail((longest_side, longest_side), Image.Resampling.BICUBIC)
    encoded = io.BytesIO()
    preview.save(encoded, "JPEG", quality=82)
    return encoded.getvalue()


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise FormatError(
            f"The image is {width:,} × {height:,} pixels; "
            f"the limit is {MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE:,} pixels a side."
        )


def _check_claim(width: int, height: int, file_size: int) -> None:
    _check_size(width, height)
    if width * height > max(_LARGE_PIXELS, _MAX_PIXELS_PER_BYTE * file_size):
        raise FormatError(f"The image claims {width:,} × {height:,} pixels in only {file_size:,} bytes.")


def _upright(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation in (5, 6, 7, 8) else size


def _orientation(image: Image.Image) -> int:
    blocks = Blocks()
    tiff.read_exif(image.info.get("exif") or b"", blocks)
    return int(blocks.exif.get(tiff.Tag.ORIENTATION, 1))


def _decode_jpeg(data: bytes, shortest_side: int, orientation: int | None = None) -> _Picture:
    closed = data
    if not data.endswith(_JPEG_END):
        if data.endswith(bytes(64)):  # An interrupted copy may end in zeros, which would decode as pixels.
            data = data.rstrip(b"\0")
        # Without an end marker, only missing pixels should be an error. Pillow just needs room to read ahead.
        closed, data = data + _JPEG_END, data + bytes(16)
    image: Image.Image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    size, profile, orientation = image.size, image.info.get("icc_profile"), orientation or _orientation(image)
    _check_size(*size)
    progressive = "progressive" in image.info
    if progressive and len(_JPEG_SCAN.findall(data)) > _MAX_JPEG_SCANS:  # Each is a pass over the picture.
        raise FormatError(f"The JPEG has more than {_MAX_JPEG_SCANS} scans.")
    image.draft(None, (shortest_side, shortest_side))
    with one_large_picture if progressive and size[0] * size[1] > _LARGE_PIXELS else nullcontext():
        picture = finish(_checked_pixels(closed, image), shortest_side, orientation, profile)
    return picture, _upright(size, orientation)


def _checked_pixels(data: bytes, draft: Image.Image) -> Image.Image:
    """Pillow hides libjpeg's warnings and paints lost parts grey, so it only decodes the unusual files."""
    space = "GRAY" if draft.mode == "L" else draft.mode
    try:
        pixels = simplejpeg.decode_jpeg(data, space, min_width=draft.width, min_height=draft.height)
    except ValueError as error:
        if _JPEG_DAMAGE.search(str(error)):
            raise FormatError("The JPEG is incomplete or damaged: some of its pixels are lost.") from error
        return draft
    if draft.mode == "CMYK":  # Pillow knows that Adobe stores the inks inverted.
        return draft
    return Image.fromarray(pixels[..., 0] if draft.mode == "L" else pixels)


def _decode_whole(file: BinaryIO, kind: str, shortest_side: int) -> _Picture:
    file_size = size_of(file)
    file.seek(0)
    if kind == "HEIC":
        from pillow_heif import HeifImageFile

        image: ImageFile.ImageFile = HeifImageFile(file)
    else:
        image = _DECODERS[kind](file)
    width, height = image.size
    _check_claim(width, height, file_size)
    large = width * height > _LARGE_PIXELS
    image.draft(None, (shortest_side, shortest_side))  # Picks a HEIC's thumbnail, if it is large enough.
    with one_large_picture if large else nullcontext():
        image.load()
        if kind == "HEIC":  # libheif applies the container's rotation, but not EXIF's.
            orientation = 1 if heif.states_rotation(file) else image.info.get("original_orientation") or 1
        else:  # Pillow turns a TIFF, and gives its upright size, by itself.
            orientation = 1 if kind == "TIFF" else _orientation(image)
        picture = finish(image, shortest_side, orientation, image.info.get("icc_profile"))
    return picture, _upright((width, height), orientation)


def _decode_raw(file: BinaryIO, shortest_side: int) -> _Picture:
    import rawpy

    with rawpy.imread(file) as raw:
        sizes = raw.sizes
        _check_size(sizes.raw_width, sizes.raw_height)
        orientation = _RAW_ORIENTATIONS.get(sizes.flip, 1)
        size = _upright((sizes.crop_width or sizes.width, sizes.crop_height or sizes.height), orientation)
        preview = None
        with suppress(rawpy.LibRawError, FormatError, OSError, SyntaxError):
            thumbnail = raw.extract_thumb()
            if isinstance(thumbnail.data, bytes):
                preview, _ = _decode_jpeg(thumbnail.data, shortest_side, orientation)
            else:
                preview = finish(Image.fromarray(thumbnail.data), shortest_side, orientation, None)
        if preview and min(preview.size) >= min(shortest_side, *size):
            return preview, size
        half_size = min(size) >= 2 * shortest_side
        with one_large_picture:
            pixels = raw.postprocess(use_camera_wb=True, half_size=half_size, user_flip=0)
        return finish(Image.fromarray(pixels), shortest_side, orientation, None), size
