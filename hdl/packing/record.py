"""What the manifest of a core that loads its tables says about their layout."""

import json
import zlib
from dataclasses import dataclass, field
from typing import Any, Self

MAX_SIZE = 1 << 27


@dataclass(kw_only=True)
class LayoutRecord:
    """With this and a vocabulary, the packers can write an image for the core.

    Keys start with the name of a table. A folder of format 2 has only `sizes`.
    """

    sizes: dict[str, int] = field(default_factory=dict)
    """The most that a vocabulary may need of each thing."""
    encodings: dict[str, int] = field(default_factory=dict)
    """The version of each packer."""
    fields: dict[str, list[list[Any]]] = field(default_factory=dict)
    """The name and width of each field of a word, from the low bits up."""
    constants: dict[str, Any] = field(default_factory=dict)
    """Numbers that the logic is built around, such as the masks of a hash."""
    order: list[str] = field(default_factory=list)
    """The memories, as the image has them."""

    def checksum(self) -> int:
        return zlib.crc32(json.dumps(vars(self), sort_keys=True).encode())

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"checksum": self.checksum()}

    @classmethod
    def from_json(cls, stored: Any, format_version: int) -> Self | None:
        """None if it is damaged."""
        if not isinstance(stored, dict) or not _are_sizes(stored.get("sizes")):
            return None
        if format_version < 3:
            return cls(sizes=stored["sizes"])
        record = cls(**{name: stored.get(name) for name in vars(cls())})  # type: ignore[arg-type]
        return record if record.checksum() == stored.get("checksum") else None


def _are_sizes(sizes: Any) -> bool:
    return isinstance(sizes, dict) and all(
        type(size) is int and 0 <= size <= MAX_SIZE for size in sizes.values()
    )
