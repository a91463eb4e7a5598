"""What a core sends for one document, and a decoder for one packet of ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..golden.finish import Token


@dataclass(frozen=True)
class Packet:
    """What a core sent for one document."""

    ids: list[int]
    """From a core that only counts, one number: how many there are."""
    status: int
    """Bit 0: invalid UTF-8. Bit 1: a limit was passed, and the ids may differ. Bit 2: truncated.
    Bit 3: the core had no good tables."""
    type_ids: list[int]
    attention_mask: list[int]

    @classmethod
    def of(cls, tokens: Sequence[Token], status: int) -> Self:
        return cls(
            ids=[token.id for token in tokens],
            status=status,
            type_ids=[token.type_id for token in tokens],
            attention_mask=[int(not token.padding) for token in tokens],
        )

    def counted(self) -> Self:
        """What a core that only counts sends in its place."""
        return type(self).of([Token(sum(self.attention_mask))], self.status)

    @property
    def flagged(self) -> bool:
        """The core does not vouch for the ids."""
        return bool(self.status & 0b1010)


@dataclass(frozen=True)
class Text:
    """What a decoder sent for one packet."""

    text: str
    status: int
    """Bit 0: bytes were replaced. Bit 1: a limit was passed. Bit 3: an id was not in the table.
    Bit 4: it ended at a stop id."""
