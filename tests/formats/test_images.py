import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, TiffImagePlugin

from annotation.formats import images
from annotation.formats.errors import FormatError
from tests.formats.samples import encoded, exif, noise, picture

KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "AVIF", "HEIC", "BMP", "JXL"]


def decode(data, side=360):
    return images.decode(io.BytesIO(data), side)


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_is_told_by_its_content(kind):
    decoded = decode(encoded(kind=kind))
    assert decoded[1:] == (64, 48, kind)
    assert difference(decoded.image, picture()) < 10


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
@pytest.mark.parametrize("orientation", [0, 2, 3, 4, 5, 6, 7, 8])
def test_a_picture_is_turned_upright_once(kind, orientation):
    stored = picture()
    stored.info["exif"] = exif({274: orientation})
    upright = ImageOps.exif_transpose(stored)
    decoded = decode(encoded(picture(), kind, exif=stored.info["exif"]))
    assert (decoded.width, decoded.height) == upright.size
    assert difference(decoded.image, upright) < 10


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("height", [20, 39, 40, 79, 159, 161, 319, 333, 801])
def test_the_shorter_side_is_from_the_one_asked_for_to_under_twice_that(kind, height):
    decoded = decode(encoded(picture(height + 30, height), kind), 20)
    assert 20 <= decoded.image.height < 40
    assert decoded.height == height


def test_sixteen_bit_grey_is_scaled():
    grey = Image.fromarray(np.full((8, 8), 0x4040, np.uint16))
    assert decode(encoded(grey, "PNG")).image.getpixel((0, 0)) == (64, 64, 64)


def test_transparency_is_shown_on_white():
    assert decode(encoded(Image.new("RGBA", (8, 8)), "PNG")).image.getpixel((0, 0)) == (255, 255, 255)


def test_strips_of_a_large_picture_join_up():
    large = picture(2400, 2001)
    assert difference(decode(encoded(large.convert("P"), "PNG"), 100).image, large.reduce(20)) == 0


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize("mode", ["CMYK", "L"])
def test_cmyk_and_grey_become_rgb(kind, mode):
    stored = picture().convert(mode)
    assert difference(decode(encoded(stored, kind)).image, stored.convert("RGB")) < 5


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red, _, blue = decode(encoded(kind="PNG", icc_profile=swapped)).image.getpixel((0, 0))
    assert red < 5 and blue > 250


def test_a_damaged_colour_profile_is_ignored():
    assert decode(encoded(kind="PNG", icc_profile=b"nonsense")).image.getpixel((0, 0)) == (255, 0, 0)


def test_a_dng_without_a_preview_is_developed_upright():
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update({262: 32803, 271: "Maker", 272: "Model", 274: 6, 33421: (2, 2), 33422: b"\0\1\1\2"})
    tags.update({50706: b"\1\4\0\0", 50717: 65535})
    tags.tagtype[33422] = 1
    sensor = np.full((200, 300), 500, np.uint16)
    sensor[:, :150] = 40000
    data = encoded(Image.fromarray(sensor), "TIFF", tiffinfo=tags)
    photometric = struct.pack("<HHI", 262, 3, 1)
    decoded = decode(data.replace(photometric + b"\1\0", photometric + struct.pack("<H", 32803)), 100)
    assert decoded[1:] == (200, 300, "RAW")
    assert decoded.image.getpixel((50, 20))[1] > 2 * decoded.image.getpixel((50, 130))[1]


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_only_its_end_marker_is_decoded(progressive):
    data = encoded(noise(), progressive=progressive)
    assert difference(decode(data[:-2]).image, decode(data).image) == 0


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(50_000)], ids=["cut", "closed", "zeros"])
def test_a_half_written_jpeg_is_refused(progressive, ending):
    data = encoded(noise(), progressive=progressive)
    with pytest.raises(FormatError, match="incomplete"):
        decode(data[: len(data) * 3 // 4] + ending)


def test_a_jpeg_with_a_piece_missing_is_refused():
    data = encoded(noise())
    with pytest.raises(FormatError, match="damaged"):
        decode(data[:5000] + data[15000:])


def test_spare_bytes_in_and_after_a_jpeg_do_no_harm():
    data = encoded(noise())
    padded = data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1) + b"a motion photo's video"
    assert difference(decode(padded).image, decode(data).image) < 1


def test_spare_bytes_do_not_hide_that_a_jpeg_is_half_written():
    data = encoded(noise()).replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    assert decode(data[:-2]).width == 320
    with pytest.raises(FormatError):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize("kind", KINDS)
def test_half_a_file_is_refused(kind):
    data = encoded(noise(96, 64), kind)
    with pytest.raises(FormatError):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize(("side", "message"), [(30_000, "megapixels"), (15_000, "in only")])
def test_a_pixel_bomb_is_refused_from_its_header(side, message):
    data = encoded(kind="PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(FormatError, match=message):
        decode(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])


@pytest.mark.parametrize("data", [b"", b"text", b"BMW and other cars" * 9, encoded(kind="EPS")], ids=range(4))
def test_other_formats_are_refused(data):
    with pytest.raises(FormatError, match=r"empty|not a JPEG"):
        decode(data)


def test_threads_get_the_same_pictures():
    files = [encoded(noise(96, 64), kind) for kind in KINDS] * 3
    with ThreadPoolExecutor(4) as pool:
        assert [d.image for d in pool.map(decode, files)] == [decode(data).image for data in files]


def test_a_preview_is_small_and_has_no_metadata():
    source = Image.open(io.BytesIO(encoded(exif=exif({271: "secret"}), comment="secret")))
    preview = images.encode_preview(source, 32)
    assert Image.open(io.BytesIO(preview)).size == (32, 24)
    assert b"secret" not in preview
