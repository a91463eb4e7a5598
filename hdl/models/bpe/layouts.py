"""The sizes of the merge engine, and what its parts send each other."""

from amaranth import Value
from amaranth.lib import data

from ....golden.spec import ID_BITS
from ...items import Kind, carrying
from ...lib.structs import struct
from ...packing.merges import Sizes

POSITION_BITS = 6
POSITIONS = 1 << POSITION_BITS
"""The most symbols that a slot can be built for. Boundary b lies between symbols b and b + 1."""

SLOT_BITS = 4
SLOTS = 1 << SLOT_BITS
"""The fragments being merged at once: about as many as a turn has clocks."""

RING_BITS = 10
RING = 1 << RING_BITS
"""The symbols that may wait for an earlier fragment: about the clocks that a full slot takes."""


def merged_layout(positions: int) -> data.StructLayout:
    """The boundaries of a fragment that merges have closed, and their number."""
    return data.StructLayout({"joined": positions - 1, "count": range(positions)})


def token_layout(sideband: data.Layout) -> data.StructLayout:
    """Text is a code by now, or with `raw` a symbol of a long fragment, whose end `last` marks."""
    return carrying(sideband, value=ID_BITS, kind=Kind, raw=1, last=1)


def symbol_layout(sizes: Sizes, sideband: data.Layout) -> data.StructLayout:
    """An item, its `merge` with the next one, and whether it ends its fragment."""
    return carrying(sideband, value=ID_BITS, kind=Kind, merge=sizes.merge, last=1)


def choice_layout(sizes: Sizes) -> data.StructLayout:
    """A possible merge. As a number, the lowest is the one to take: by rank, then leftmost."""
    return data.StructLayout(
        {"tie": sizes.tie_bits, "boundary": POSITION_BITS, "rank": sizes.code_bits}
    )


def choice_of(sizes: Sizes, boundary: Value, merge: data.View) -> data.View:
    return struct(choice_layout(sizes), tie=merge.tie, boundary=boundary, rank=merge.rank)


def placed_layout(sizes: Sizes, sideband: data.Layout) -> data.StructLayout:
    """A symbol with its places in a slot and in the ring.

    `closes` ends a fragment, or a slot's worth of a long (`raw`) one. With it, `starts` says that
    the fragment has a merge to make, `best`.
    """
    return data.StructLayout(
        {
            "symbol": symbol_layout(sizes, sideband),
            "slot": SLOT_BITS,
            "position": POSITION_BITS,
            "address": RING_BITS,
            "base": RING_BITS,
            "closes": 1,
            "raw": 1,
            "starts": 1,
            "best": choice_layout(sizes),
        }
    )


def turn_layout(sizes: Sizes, positions: int) -> data.StructLayout:
    """A merge just made: the fragment at `base` in the ring has a token `code` up to `end`."""
    merged = merged_layout(positions)
    return data.StructLayout(
        {"base": RING_BITS, "end": POSITION_BITS, "code": sizes.code_bits, "merged": merged}
    )
