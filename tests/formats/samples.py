"""Small files for the tests, and tags that are awkward in one format or another."""

import io
import json
import subprocess
import tempfile
from xml.sax.saxutils import escape

import imagecodecs
import numpy as np
import openpyxl
import pillow_heif
from hypothesis import settings
from hypothesis import strategies as st
from PIL import Image

from annotation.formats import tagged_copies
from annotation.formats.errors import FormatError
from annotation.formats.keywords import clean_name, path_key
from tests.resources import program

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)

NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "other": "http://example.com/other/",
}


def _cleaned(text):
    try:
        return clean_name(text)
    except FormatError:
        return None


names = (
    st.one_of(st.text(max_size=8), st.text("ab7,;|/\\\"'<&>=+-@[]{}. é東я", min_size=1, max_size=4))
    .map(_cleaned)
    .filter(bool)
)
tag_sets = st.lists(st.lists(names, min_size=1, max_size=3).map(tuple), max_size=5, unique_by=path_key)


def paths_of(found):
    return sorted(keyword.path for keyword in found.keywords)


def bag(field, *values):
    items = "".join(f"<rdf:li>{escape(value)}</rdf:li>" for value in values)
    return f"<{field}><rdf:Bag>{items}</rdf:Bag></{field}>"


def packet(*properties, attributes=""):
    declared = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" {declared} {attributes}>{"".join(properties)}</rdf:Description>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


def picture(width=64, height=48):
    """Blue, with a red top left quarter."""
    image = Image.new("RGB", (width, height), "blue")
    image.paste("red", (0, 0, width // 2, height // 2))
    return image


def noise(width=320, height=240):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def encoded(image=None, kind="JPEG", **options):
    image, file = image or picture(), io.BytesIO()
    if kind == "HEIC":
        pillow_heif.from_pillow(image).save(file, **options)
    elif kind == "JXL":
        return imagecodecs.jpegxl_encode(np.asarray(image), **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Page {number + 1}")
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_file(content):
    return io.BytesIO(content if isinstance(content, bytes) else content.encode())


def exif(fields):
    block = Image.Exif()
    block.update(fields)
    return block.tobytes()


def jpeg_with(*segments):
    data = encoded()
    added = b"".join(bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body for marker, body in segments)
    return data[:2] + added + data[2:]


def iptc_segment(*keywords):
    records = b"".join(b"\x1c\x02\x19" + len(keyword).to_bytes(2) + keyword for keyword in keywords)
    return 0xED, b"Photoshop 3.0\x008BIM\x04\x04\0\0" + len(records).to_bytes(4) + records


def xmp_segment(data):
    return 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + data


def tagged_copy(data, paths, **options):
    """The copy, and its sidecar if it needs one."""
    with tempfile.TemporaryFile() as scratch:
        chunks, sidecar = tagged_copies.make(io.BytesIO(data), scratch, paths, **options)
        return b"".join(chunks), sidecar


def tagged(data, paths, **options):
    copy, sidecar = tagged_copy(data, paths, **options)
    assert sidecar is None
    return copy


def exiftool(*arguments):
    command = [program("exiftool"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def exiftool_fields(files):
    """Every field of each file as text, and lists as lists of text."""
    options = ["-j", "-G1", "-a", "-n", "-u", "-e", "-struct", "--System:all", "-all"]
    return json.loads(exiftool(*options, *files), parse_int=str, parse_float=str)
