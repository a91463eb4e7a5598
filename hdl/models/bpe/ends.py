"""Finds an end of a token among the boundaries of a fragment.

A slot has too many boundaries to search in one clock. So they form groups: the first open boundary
of each group is found before a register, and the first group that has one after it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data

from ...lib.bits import first_set, select
from ...lib.streams import delay
from ...lib.structs import resized, struct
from .layouts import POSITION_BITS

LEFTWARD, RIGHTWARD = -1, 1

END = data.StructLayout({"boundary": POSITION_BITS, "merged": 1})
"""An open boundary, and whether a token beside it is more than a symbol."""


class _Group(NamedTuple):
    """Whether a group `has_open` boundaries, and the `first` of them."""

    has_open: Value
    first: data.View


def _in_groups(bits: Value, group_bits: int) -> list[Value]:
    size = 1 << group_bits
    return [resized(bits[lowest : lowest + size], size) for lowest in range(0, len(bits), size)]


def _search(
    m: Module, number: Value, is_open: Value, merged: Value, direction: int, *, counts: Value
) -> _Group:
    """Group `number`, a clock later. Unless it `counts`, it is taken to have no open boundary."""
    places = range(len(is_open))[::direction]
    in_group = data.StructLayout({"place": range(len(is_open)), "merged": 1})
    choices = [struct(in_group, place=place, merged=merged[place]) for place in places]
    first = in_group(first_set([is_open[place] for place in places], choices))
    first = delay(m, first, name="first_in_group")
    has_open = delay(m, is_open.any() & counts, name="has_open")
    return _Group(has_open, struct(END, boundary=Cat(first.place, number), merged=first.merged))


def _first_of(groups: Sequence[_Group]) -> data.View:
    return END(first_set([one.has_open for one in groups], [one.first for one in groups]))


def first_open(m: Module, is_open: Value, merged: Value) -> data.View:
    """The lowest boundary that `is_open`, and its bit of `merged`, a clock later."""
    group_bits = 4  # the reader has more to do after the register than before it
    parts = zip(_in_groups(is_open, group_bits), _in_groups(merged, group_bits), strict=True)
    return _first_of(
        [
            _search(m, Const(number), own_open, own_merged, RIGHTWARD, counts=Const(1))
            for number, (own_open, own_merged) in enumerate(parts)
        ]
    )


def nearest_open(m: Module, joined: Value, start: Value, direction: int) -> data.View:
    """The nearest boundary beyond `start` that is not `joined`, a clock later.

    It is `merged` if the token beyond it is. One past the last boundary stands for that beyond
    either end of a slot.
    """
    group_bits, name = 2, "left" if direction == LEFTWARD else "right"
    own_place, own_number = start[:group_bits], start[group_bits:]

    def lies_beyond(value: int, origin: Value) -> Value:
        """As a list of cases, since a comparison would become a slow carry chain."""
        before = range(value + 1, 1 << len(origin)) if direction == LEFTWARD else range(value)
        return origin.matches(*before)

    is_open = Signal(len(joined), name=f"{name}_open")
    m.d.comb += is_open.eq(~joined)
    next_is_joined = Cat(0, joined[:-1]) if direction == LEFTWARD else Cat(joined[1:], 0)
    opens, mergeds = _in_groups(is_open, group_bits), _in_groups(next_is_joined, group_bits)
    others = [
        _search(m, Const(n), opens[n], mergeds[n], direction, counts=lies_beyond(n, own_number))
        for n in range(len(opens))[::direction]
    ]

    # Only a part of the group of `start` lies beyond it. That group is searched apart.
    own_open = Signal(1 << group_bits, name=f"{name}_own_open")
    own_merged = Signal(1 << group_bits, name=f"{name}_own_merged")
    is_beyond = Cat(lies_beyond(place, own_place) for place in range(1 << group_bits))
    m.d.comb += own_open.eq(select(own_number, opens) & is_beyond)
    m.d.comb += own_merged.eq(select(own_number, mergeds))
    number = delay(m, own_number, name="own_group")
    own = _search(m, number, own_open, own_merged, direction, counts=Const(1))
    return _first_of([own, *others, _Group(Const(1), struct(END, boundary=len(joined)))])
