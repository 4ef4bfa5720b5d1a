"""The XMP extension of a GIF file."""

from typing import BinaryIO

from annotation.formats.containers.blocks import MAX_BLOCK_BYTES, Blocks

_EXTENSION = b"\x21\xff\x0bXMP DataXMP"
_TRAILER = b"\x01\xff\xfe\xfd"


def read_blocks(file: BinaryIO, blocks: Blocks) -> None:
    # The packet is stored unframed, so a search finds it sooner than a walk through every frame.
    file.seek(0)
    packet = file.read(MAX_BLOCK_BYTES).partition(_EXTENSION)[2].partition(_TRAILER)[0]
    if packet:
        blocks.xmp.append(packet)
