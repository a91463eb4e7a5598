"""Gives every symbol its place in a slot and in the ring."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...items import Kind
from ...lib.bits import lowest_set, only
from ...lib.streams import pulses
from ...packing.merges import Sizes
from .layouts import (
    POSITION_BITS,
    RING_BITS,
    SLOT_BITS,
    SLOTS,
    choice_of,
    placed_layout,
    symbol_layout,
)


class Loader(wiring.Component):
    """Fills one free slot after another, and finds each fragment's first merge on the way.

    A fragment with nothing to merge leaves its slot to the next. So does one that outgrows it,
    which goes on through the ring as it is, for the long-fragment unit.

    Members
        i: symbols. room: the ring can take a few more. finished: slots that are free again.
        o: placed symbols.

    Timing
        One symbol a clock, with one clock of latency.
    """

    def __init__(self, sizes: Sizes, sideband: data.Layout, positions: int) -> None:
        self._sizes, self._positions = sizes, positions
        super().__init__(
            {
                "i": In(stream.Signature(symbol_layout(sizes, sideband))),
                "room": In(1),
                "finished": In(SLOTS),
                "o": Out(pulses(placed_layout(sizes, sideband))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self.i
        placed = Signal(self.o.p.shape(), reset_less=True)
        slot = Signal(SLOT_BITS, reset_less=True)
        has_slot = Signal()
        free = Signal(SLOTS, init=(1 << SLOTS) - 1)
        position = Signal(POSITION_BITS)
        address = Signal(RING_BITS)
        base = Signal(RING_BITS)
        long = Signal()
        mergeable = Signal()

        takes = i.valid & i.ready
        closes = i.p.last | (position == self._positions - 1)
        starts = i.p.last & mergeable & ~long
        m.d.comb += [i.ready.eq(has_slot & self.room), self.o.p.eq(placed)]
        m.d.sync += [
            self.o.valid.eq(takes),
            placed.symbol.eq(i.p),
            placed.slot.eq(slot),
            placed.position.eq(position),
            placed.address.eq(address),
            placed.base.eq(base),
            placed.closes.eq(closes),
            placed.raw.eq(long | ~i.p.last),
            placed.starts.eq(starts),
        ]
        with m.If(takes):
            with m.If((position == 0) | (i.p.merge.rank < placed.best.rank)):
                m.d.sync += placed.best.eq(choice_of(self._sizes, position, i.p.merge))
            with m.If(i.p.kind == Kind.TEXT):
                m.d.sync += address.eq(address + 1)
                with m.If(closes):
                    m.d.sync += base.eq(address + 1)
            with m.If(closes):
                m.d.sync += [position.eq(0), mergeable.eq(0), long.eq(~i.p.last)]
            with m.Else():
                m.d.sync += [
                    position.eq(position + 1),
                    mergeable.eq(mergeable | ~i.p.merge.rank.all()),
                ]

        # A slot leaves `free` a clock after it is picked. No fragment can start from it that soon.
        picks = ~has_slot | takes & starts
        picked = Signal()
        m.d.sync += picked.eq(picks & free.any())
        with m.If(picks):
            m.d.sync += [slot.eq(lowest_set(free)), has_slot.eq(free.any())]
        m.d.sync += free.eq(free & ~Mux(picked, only(slot, SLOTS), 0) | self.finished)
        return m
