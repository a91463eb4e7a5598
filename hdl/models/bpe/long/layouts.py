"""What the long-piece unit keeps of a token. `spines` explains the terms."""

from typing import Any

from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ....lib.streams import pulses
from ....packing.merges import Sizes


class SpineLayouts:
    """With well-ordered merges a token's birth is its code, and an entry's limit is the birth of
    the next entry. Neither is then stored.
    """

    def __init__(self, sizes: Sizes) -> None:
        self.sizes, self.longest = sizes, max(2, sizes.longest)
        self.position = range(self.longest)
        """Within a lap."""
        self.depth = range(max(2, sizes.spine_depth))
        """A place on a spine."""
        code, extra = sizes.code_bits, 0 if sizes.well_ordered else sizes.code_bits
        self.token = data.StructLayout(
            {"code": code, "length": range(self.longest + 1), "birth": extra}
        )
        self.entry = data.StructLayout({"token": self.token, "next_birth": code, "limit": extra})
        """A spine's last entry has all bits of `next_birth` and `limit` set."""
        self.outcome = data.StructLayout({"grows": 1, "token": self.token, "rank": extra})
        """Of a round: whether the current token `grows`, into which, and at what rank."""

    def birth(self, token: Any) -> Any:
        return token.code if self.sizes.well_ordered else token.birth

    def limit(self, entry: Any) -> Any:
        return entry.next_birth if self.sizes.well_ordered else entry.limit


def merge_table_members(sizes: Sizes) -> dict[str, Any]:
    """Of a part that waits for its turn at the merge table."""
    return {"request": Out(stream.Signature(sizes.pair.size)), "response": In(pulses(sizes.merge))}
