"""The image of a core's tables: 32-bit words, low byte first.

    MAGIC, the core's id, the vocabulary's id, the number of words
    each external table: a word in 1, 2, 4 or 8 bytes, and zeros up to a multiple of 8
    each table in RAM: a row in as many words as it needs
    zeros, then the CRC-32 of all after the core's id, up to a multiple of BURST_BYTES

Generated cores read this, so it may not change.
"""

import struct
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...golden.errors import TokrtlError
from .contents import Contents, ExternalContents, LoadedContents
from .seams import SAFE_SEAMS

VERSION = 1
MAGIC = int.from_bytes(b"TKI" + bytes([VERSION]), "little")
HEADER = struct.Struct("<4I")
BURST_BYTES = 128


class Header(NamedTuple):
    magic: int
    core_id: int
    vocabulary_id: int
    words: int


def entry_bytes(table: Contents) -> int:
    if isinstance(table, ExternalContents):
        return 1 << (-(-table.width // 8) - 1).bit_length()
    return 4 * -(-table.width // 32)


class ImageLayout:
    """Where each table lies. An encoder and its decoder share one image.

    `order` has the names of the tables, if the core's manifest gives them.
    """

    def __init__(self, contents: Iterable[Contents], order: Sequence[str] = ()) -> None:
        places = {name: place for place, name in enumerate(order)}
        tables = sorted(contents, key=lambda table: places.get(table.name, 0))
        self.external = [table for table in tables if isinstance(table, ExternalContents)]
        self.loaded = [table for table in tables if isinstance(table, LoadedContents)]
        self.tables = [*self.external, *self.loaded]
        self.offsets: dict[str, int] = {}
        end = HEADER.size
        for table in self.tables:
            self.offsets[table.name] = end
            end += entry_bytes(table) * len(table.words)
            if isinstance(table, ExternalContents):
                end += -end % 8
        self.tables_end = end
        self.size = -(-(end + 4) // BURST_BYTES) * BURST_BYTES

    def image(self, core_id: int, vocabulary_id: int) -> bytes:
        image = bytearray(self.size)
        HEADER.pack_into(image, 0, MAGIC, core_id, vocabulary_id, self.size // 4)
        for table in self.tables:
            size, start = entry_bytes(table), self.offsets[table.name]
            data = b"".join(word.to_bytes(size, "little") for word in table.words)
            image[start : start + len(data)] = data
        image[-4:] = zlib.crc32(image[8:-4]).to_bytes(4, "little")
        return bytes(image)

    def reproduces(self, stored: bytes, core_id: int, vocabulary_id: int) -> bool:
        """Whether these tables are those of a `stored` image.

        Which seams are safe does not count: a later release may know of more.
        """
        image = bytearray(self.image(core_id, vocabulary_id))
        if (start := self.offsets.get(SAFE_SEAMS)) is not None:
            image[start : start + 4] = stored[start : start + 4]
        return header_of(stored) is not None and image[:-4] == stored[:-4]


def header_of(image: bytes) -> Header | None:
    """None unless `image` is whole and undamaged."""
    if len(image) < BURST_BYTES:
        return None
    header = Header(*HEADER.unpack_from(image))
    is_whole = header.magic == MAGIC and 4 * header.words == len(image)
    checksum = int.from_bytes(image[-4:], "little")
    return header if is_whole and zlib.crc32(image[8:-4]) == checksum else None


def check_flash_room(offset: int, size: int, room: int, whose: str) -> None:
    if offset + size > room:
        raise TokrtlError(
            f"the image has {size:,} bytes, and from --flash-offset {offset:#x} it would pass the "
            f"end of the {room:,} bytes of flash that {whose}"
        )
