"""From a decoder's output, in any mode, depth and colour profile, to a small sRGB picture."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

_STRIP_PIXELS = 4_000_000
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def finish(image: Image.Image, shortest_side: int, orientation: int, profile: bytes | None) -> Image.Image:
    """Reduce by a whole factor, convert to sRGB, turn upright, and drop all metadata."""
    image = _to_srgb(_reduce(image, max(1, min(image.size) // shortest_side)), profile)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    image.info = {}
    return image


def _reduce(image: Image.Image, factor: int) -> Image.Image:
    """A plain 8-bit copy. Conversion goes strip by strip, so that a large picture is never held twice."""
    if image.mode in ("RGB", "L", "CMYK") and not image.has_transparency_data:
        return image.reduce(factor)
    white = _white_level(image)
    rows = max(1, _STRIP_PIXELS // (image.width * factor)) * factor
    reduced = None
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        strip = _flatten(strip, white).reduce(factor)
        reduced = reduced or Image.new(strip.mode, (strip.width, -(-image.height // factor)))
        reduced.paste(strip, (0, top // factor))
    assert reduced is not None
    return reduced


def _white_level(image: Image.Image) -> float | None:
    """The value of white in a grey picture of more than 8 bits."""
    if image.mode.startswith("I;16"):
        return 2 ** getattr(image, "tag_v2", {}).get(258, (16,))[0] - 1  # TIFF also has 12 bits.
    if image.mode in ("I", "F"):
        brightest = float(np.max(image.getextrema()))
        return next((level for level in (1, 255, 65535) if brightest <= level * 1.5), brightest)
    return None


def _flatten(strip: Image.Image, white: float | None) -> Image.Image:
    if white:
        levels = np.nan_to_num(np.asarray(strip, np.float32)) * (255 / white)
        return Image.fromarray(levels.clip(0, 255).round().astype(np.uint8))
    mode = "L" if strip.mode in ("1", "L", "LA") else "RGB"
    if strip.has_transparency_data:
        strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
    return strip.convert(mode)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is sRGB already, is damaged, or is for another mode than the picture's."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        # Without its one-pixel cache, a transform can be shared between threads.
        target = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(source, target, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
