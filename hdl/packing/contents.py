"""The words of one memory."""

from dataclasses import dataclass, field, is_dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Contents:
    """The words of one ROM, which is one .mem file."""

    name: str
    width: int
    words: list[int] = field(repr=False)

    home: ClassVar[str] = "rom"
    is_replaceable: ClassVar[bool] = False
    """Another vocabulary's image may bring other words."""

    @property
    def bits(self) -> int:
        return self.width * len(self.words)

    @property
    def key_bits(self) -> int:
        return max(1, (len(self.words) - 1).bit_length())


@dataclass(frozen=True)
class LoadedContents(Contents):
    """The rows of one RAM, or a few registers, which an image fills."""

    home, is_replaceable = "ram", True


@dataclass(frozen=True)
class ExternalContents(Contents):
    """Words that stay in the image, and how logic reads them."""

    ports: int
    latency: int

    home, is_replaceable = "external", True


@dataclass(frozen=True)
class FlashContents(ExternalContents):
    """Words in SPI flash. The core is built for these very words, as it is for a ROM's."""

    home, is_replaceable = "flash", False


def contents_in(*parts: Any) -> list[Any]:
    """Every memory in `parts`, in the order of their items and fields.

    A part may be a packed table, a collection of parts, or anything that lists its `contents`.
    """
    found = []
    for part in parts:
        if isinstance(part, Contents):
            found.append(part)
        elif is_dataclass(part):
            found += contents_in(*vars(part).values())
        elif isinstance(part, dict):
            found += contents_in(*part.values())
        elif isinstance(part, list | tuple):
            found += contents_in(*part)
        else:
            found += getattr(part, "contents", [])
    return found
