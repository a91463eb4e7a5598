"""The ports of a long-fragment unit, and what it keeps of a token. `spines` explains the terms."""

from amaranth import Module, Value
from amaranth.lib import data, stream, wiring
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

    def birth(self, token: data.View) -> Value:
        return token.code if self.sizes.well_ordered else token.birth

    def limit(self, entry: data.View) -> Value:
        return entry.next_birth if self.sizes.well_ordered else entry.limit


def merge_table_members(sizes: Sizes) -> dict[str, wiring.Member]:
    """Of a part that waits for its turn at the merge table."""
    return {"request": Out(stream.Signature(sizes.pair.size)), "response": In(pulses(sizes.merge))}


def connect_table(m: Module, outer: wiring.Component, inner: wiring.Component) -> None:
    """`inner` reads the merge table through the ports of `outer`, which holds it."""
    wiring.connect(m, inner.request, wiring.flipped(outer.request))
    wiring.connect(m, wiring.flipped(outer.response), inner.response)


class AnyUnit(wiring.Component):
    """Encodes long fragments, in order: a `Unit`, or something that hands them on to one.

    Parameters
        in_flight: the most requests that can be unanswered.

    Members
        i: a `symbol`, and whether it is its fragment's `last`. o: a token's `code`, whether it is
        the `last`, and whether `Traceback` made a `cut` after it. It has the `sideband` of its last
        symbol. request, response: the merge table.
    """

    room_behind = 0
    """The tokens that should be able to wait behind its fragments, so that it gets the next."""

    def __init__(self, sizes: Sizes, sideband: data.Layout, *, in_flight: int) -> None:
        self.sizes, self.sideband, self.in_flight = sizes, sideband, in_flight
        symbol = data.StructLayout({"symbol": sizes.symbol_bits, "last": 1, "sideband": sideband})
        token = data.StructLayout(
            {"code": sizes.code_bits, "last": 1, "cut": 1, "sideband": sideband}
        )
        super().__init__(
            {
                "i": In(stream.Signature(symbol)),
                "o": Out(stream.Signature(token)),
                **merge_table_members(sizes),
            }
        )
