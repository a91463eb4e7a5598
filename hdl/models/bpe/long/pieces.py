"""Sends long fragments through a unit, and puts their tokens back among the others."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .....golden.finish import LIMIT_PASSED
from ....items import carried, is_end, stage_members
from ....lib.streams import Queue, delay, registered, skid_into
from ....lib.structs import struct
from ..layouts import token_layout
from .layouts import AnyUnit, connect_table, merge_table_members

PLACE_BITS = 5
"""Without a queue, the unit may hold two to this power of fragments, and one more."""


class LongPieces(wiring.Component):
    """Turns raw symbols into tokens, and passes everything else on in order.

    Raw symbols go to the `unit`. The first of each fragment also stays among the other tokens, to
    keep a *place* for those that the unit will make.

    Members
        i, o: tokens; none that leaves is raw. request, response: the merge table.

    Timing
        One token a clock, and for raw symbols see `Spines`. As many tokens can follow a long
        fragment in as the unit has `room_behind`. Further ones wait until it is done.

    Limits
        A fragment that `Traceback` cuts sets the limit bit of its document's status.
    """

    def __init__(self, unit: AnyUnit) -> None:
        self._unit, self.in_flight = unit, unit.in_flight
        self._token = token_layout(unit.sideband)
        tokens = stream.Signature(self._token)
        super().__init__({"i": In(tokens), "o": Out(tokens), **merge_table_members(unit.sizes)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.unit = unit = self._unit
        connect_table(m, self, unit)
        if unit.room_behind:
            m.submodules.order = order = Queue(self._token, unit.room_behind)
            in_order = registered(m, order.o, "next")
        else:
            m.submodules.order = order = Places(self._token)
            in_order = order.o
        self._deal(m, order.i)
        self._join(m, in_order)
        return m

    def _deal(self, m: Module, order: stream.Interface) -> None:
        """Sends raw symbols to the unit, and places and all other tokens to `order`."""
        i, unit = self.i, self._unit.i
        has_place = Signal()
        suits_order = has_place | order.ready
        suits_unit = ~i.p.raw | unit.ready
        m.d.comb += [
            i.ready.eq(suits_order & suits_unit),
            order.valid.eq(i.valid & suits_unit & ~has_place),
            order.p.eq(i.p),
            unit.valid.eq(i.valid & i.p.raw & suits_order),
            unit.p.symbol.eq(i.p.value),
            unit.p.last.eq(i.p.last),
            unit.p.sideband.eq(i.p.sideband),
        ]
        with m.If(unit.valid & unit.ready):
            m.d.sync += has_place.eq(~i.p.last)

    def _join(self, m: Module, order: stream.Interface) -> None:
        """Sends what comes in `order`, and for each place the unit's next fragment."""
        o, merged = skid_into(m, self.o), self._unit.o
        was_cut = Signal()
        with m.If(order.valid & order.p.raw):
            fields = carried(order.p) | {"value": merged.p.code, "sideband": merged.p.sideband}
            m.d.comb += [
                o.valid.eq(merged.valid),
                o.p.eq(struct(self._token, **fields)),
                merged.ready.eq(o.ready),
                order.ready.eq(merged.valid & merged.p.last & o.ready),
            ]
            with m.If(merged.valid & merged.p.cut):
                m.d.sync += was_cut.eq(1)
        with m.Else():
            m.d.comb += [o.valid.eq(order.valid), o.p.eq(order.p), order.ready.eq(o.ready)]
            with m.If(is_end(order.p) & was_cut):
                m.d.comb += o.p.value.eq(order.p.value | LIMIT_PASSED)
                with m.If(order.valid & order.ready):
                    m.d.sync += was_cut.eq(0)


class Places(wiring.Component):
    """A queue that holds only places, and so needs only to count them.

    Any other token waits at the input until they have left, and then passes with no latency. The
    end of a document is such a token, so all places that it holds have the same options.
    """

    def __init__(self, token: data.StructLayout) -> None:
        super().__init__(stage_members(token, token))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        # It counts from -1, so that its sign says whether there is a place.
        behind_first = Signal(range(-1, 2 << PLACE_BITS), init=-1)
        is_empty = behind_first[-1]
        has_room = is_empty | ~behind_first[PLACE_BITS]
        enters, leaves = i.valid & i.p.raw & has_room, ~is_empty & o.ready
        with m.If(enters != leaves):
            m.d.sync += behind_first.eq(behind_first + Mux(enters, 1, -1))
        with m.If(is_empty):
            options = delay(m, i.p.options, name="options")

        m.d.comb += [
            i.ready.eq(Mux(i.p.raw, has_room, is_empty & o.ready)),
            o.valid.eq(~is_empty | i.valid & ~i.p.raw),
            o.p.eq(i.p),
            o.p.raw.eq(~is_empty),
            o.p.options.eq(Mux(is_empty, i.p.options, options)),
        ]
        return m
