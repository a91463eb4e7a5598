"""What a core sends for one document, and a decoder for one packet of ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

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

    # These are fields only in the packets of a core that has them.
    offsets: ClassVar[list[tuple[int, int]] | None] = None
    """With `offsets`: for each id, its first byte in its text and the one after its last."""
    word_starts: ClassVar[list[bool] | None] = None
    """With `offsets`, unless they come in band: whether each id starts a word."""
    windows: ClassVar[list["Packet"] | None] = None
    """With a stride: all of them, each with status bit 4 if another follows. The other fields are
    then the first one's, but for the status, which is the last one's."""

    @classmethod
    def of(cls, tokens: Sequence[Token], status: int) -> Self:
        return cls(
            ids=[token.id for token in tokens],
            status=status,
            type_ids=[token.type_id for token in tokens],
            attention_mask=[int(not token.padding) for token in tokens],
        )

    @staticmethod
    def of_windows(windows: list["Packet"]) -> "Packet":
        fields: dict[str, Any] = vars(windows[0]) | {
            "status": windows[-1].status,
            "windows": windows,
        }
        return DetailedPacket(**fields)

    def with_offsets(
        self, offsets: list[tuple[int, int]], word_starts: list[bool] | None
    ) -> "Packet":
        return DetailedPacket(**vars(self), offsets=offsets, word_starts=word_starts)

    @property
    def packets(self) -> list["Packet"]:
        """Its windows, or else itself."""
        return self.windows or [self]

    def as_fields(self) -> list[dict[str, Any]]:
        """For the benches: of each of its packets, the `words` and the other fields that it has."""
        return [
            {
                "words" if name == "ids" else name: v
                for name, v in vars(one).items()
                if v is not None
            }
            for one in self.packets
        ]

    def counted(self) -> Self:
        """What a core that only counts sends in its place."""
        return type(self).of([Token(sum(self.attention_mask))], self.status)

    @property
    def flagged(self) -> bool:
        """The core does not vouch for the ids."""
        return bool(self.status & 0b1010)


@dataclass(frozen=True)
class DetailedPacket(Packet):
    offsets: list[tuple[int, int]] | None = None  # type: ignore[misc]
    word_starts: list[bool] | None = None  # type: ignore[misc]
    windows: list[Packet] | None = None  # type: ignore[misc]


@dataclass(frozen=True)
class Text:
    """What a decoder sent for one packet."""

    text: str
    status: int
    """Bit 0: bytes were replaced. Bit 1: a limit was passed. Bit 3: an id was not in the table.
    Bit 4: it ended at a stop id."""

    def as_fields(self) -> list[dict[str, Any]]:
        """As for a `Packet`."""
        return [{"words": list(self.text.encode()), "status": self.status}]
