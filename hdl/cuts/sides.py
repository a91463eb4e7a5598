"""Which characters stand beside each place of a beat. All places are looked at together."""

from functools import reduce
from operator import and_
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream

from ...golden.cuts import Characters
from ..lib.bits import any_of

HISTORY = 3
"""The bytes of earlier beats that count: those of one character."""


class Side(NamedTuple):
    """One of `characters`, which `starts_at` so many bytes after a place.

    With None, it ends at the place.
    """

    characters: Characters
    starts_at: int | None


class Places:
    """There is one before each byte of the beat at `i`. A *mask* has a bit for each.

    What follows a place must be in the same beat. What comes before it may be in earlier ones.
    """

    def __init__(self, m: Module, i: stream.Interface) -> None:
        values, kept = Signal(8 * HISTORY, reset_less=True), Signal(HISTORY)
        all_values, self._kept = Cat(values, i.p.data), Cat(kept, i.p.keep)
        with m.If(i.valid & i.ready):
            m.d.sync += values.eq(all_values[-len(values) :])
            m.d.sync += kept.eq(Mux(i.p.last, 0, self._kept[-HISTORY:]))
        self._m, self._width = m, len(i.p.keep)
        self._planes = [self._named(all_values[bit::8], f"bit{bit}") for bit in range(8)]
        self._ranges: dict[tuple[int, int], Value] = {}

    def beside(self, side: Side) -> Value:
        """The mask of the places that have that side."""
        spelled = [Const(0, self._width)]
        for form in side.characters:
            first = HISTORY + (-len(form) if side.starts_at is None else side.starts_at)
            bytes_ = (self._within(*ends) >> first + n for n, ends in enumerate(form))
            spelled.append(reduce(and_, bytes_)[: self._width])
        return any_of(spelled)

    def _within(self, low: int, high: int) -> Value:
        """A bit for each byte, the history's too: whether it is kept and in that range."""
        if (low, high) not in self._ranges:
            are_within = self._kept & self._at_least(low) & ~self._at_least(high + 1)
            self._ranges[low, high] = self._named(are_within, f"from_{low:02x}_to_{high:02x}")
        return self._ranges[low, high]

    def _at_least(self, least: int) -> Value:
        """It compares from the lowest bit up, and needs no carry chain."""
        so_far: Value = Const(-1, len(self._kept))
        for bit, plane in enumerate(self._planes):
            so_far = plane & so_far if least >> bit & 1 else plane | so_far
        return so_far if least <= 0xFF else Const(0, len(self._kept))

    def _named(self, value: Value, name: str) -> Signal:
        signal = Signal(len(value), name=name)
        self._m.d.comb += signal.eq(value)
        return signal
