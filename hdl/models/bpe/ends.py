"""Finds an end of a token among the boundaries of a fragment."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Value
from amaranth.lib import data

from ...lib.bits import first_set
from ...lib.streams import delay
from ...lib.structs import struct
from .layouts import POSITION_BITS

LEFTWARD, RIGHTWARD = -1, 1

END = data.StructLayout({"boundary": POSITION_BITS, "merged": 1})
"""An open boundary, and whether one of the two tokens beside it is more than a symbol."""


def first_open(
    m: Module,
    is_open: Value,
    merged: Sequence[Value],
    direction: int,
    *,
    group_bits: int,
    name: str,
) -> data.View:
    """The `END` at the first boundary that `is_open`, a clock later. `merged` has a bit for each.

    If none is open, it is the boundary after the last, and is not `merged`. A slot has too many for
    one clock: the first of each group is found before the register, and the first group after it.
    """
    size = 1 << group_bits
    in_group = data.StructLayout({"place": group_bits, "merged": 1})
    has_open, ends = [], []
    for lowest in range(0, len(is_open), size)[::direction]:
        boundaries = range(lowest, min(lowest + size, len(is_open)))[::direction]
        bits = [is_open[at] for at in boundaries]
        choices = [struct(in_group, place=at - lowest, merged=merged[at]) for at in boundaries]
        first = delay(m, in_group(first_set(bits, choices)), name=f"{name}_in_group")
        has_open.append(delay(m, Cat(bits).any(), name=f"{name}_has_open"))
        group = Const(lowest // size, POSITION_BITS)
        ends.append(struct(END, boundary=Cat(first.place, group), merged=first.merged))
    return END(first_set([*has_open, Const(1)], [*ends, struct(END, boundary=len(is_open))]))
