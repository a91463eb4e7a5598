"""Sends long fragments through units, and puts their tokens back among the others."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .....golden.finish import LIMIT_PASSED
from ....items import is_end
from ....lib.bits import any_below, first_set, next_in_turn, select
from ....lib.streams import Queue, delay, new_stream, registered, skid_into
from ....lib.structs import struct
from ..layouts import token_layout
from .layouts import merge_table_members
from .replay import Replay
from .rounds import IN_FLIGHT
from .unit import Unit

WAITING = 512
"""The symbols that may wait for one of several units, and the tokens that may wait behind them."""


class LongPieces(wiring.Component):
    """Turns raw symbols into tokens, and passes everything else on in order.

    Parameters
        in_flight: the most requests that can be unanswered.

    Members
        i, o: tokens; none that leaves is raw. request, response: the merge table.

    Timing
        One token a clock, and for raw symbols see `Spines`.

    Limits
        A fragment that `Traceback` cuts sets the limit bit of its document's status.
    """

    def __init__(self, unit: Unit, *, in_flight: int) -> None:
        self._unit, self.in_flight = unit, in_flight
        tokens = stream.Signature(token_layout(unit.sideband))
        super().__init__({"i": In(tokens), "o": Out(tokens), **merge_table_members(unit.sizes)})

    def _join(self, m: Module, *, merged: Any, is_due: Any, options: Any, others: Any) -> None:
        """Sends a unit's `merged` tokens while they are due, and else the `others`, if not raw."""
        o = skid_into(m, self.o)
        was_cut = Signal()
        with m.If(is_due):
            token = struct(
                o.p.shape(), value=merged.p.code, options=options, sideband=merged.p.sideband
            )
            m.d.comb += [o.valid.eq(merged.valid), o.p.eq(token), merged.ready.eq(o.ready)]
            with m.If(merged.valid & merged.p.cut):
                m.d.sync += was_cut.eq(1)
        with m.Elif(~others.p.raw):
            m.d.comb += [o.valid.eq(others.valid), o.p.eq(others.p), others.ready.eq(o.ready)]
            with m.If(is_end(others.p) & was_cut):
                m.d.comb += o.p.value.eq(others.p.value | LIMIT_PASSED)
                with m.If(others.valid & others.ready):
                    m.d.sync += was_cut.eq(0)


class OneUnit(LongPieces):
    """Turns long fragments into tokens. What follows one waits at the input until it is done."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit, in_flight=IN_FLIGHT)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.unit = unit = self._unit
        wiring.connect(m, unit.request, wiring.flipped(self.request))
        wiring.connect(m, wiring.flipped(self.response), unit.response)
        i = self.i
        m.d.comb += [unit.i.valid.eq(i.valid & i.p.raw), unit.i.p.eq(unit.symbol_of(i.p))]
        with m.If(i.p.raw):
            m.d.comb += i.ready.eq(unit.i.ready)
        with m.If(unit.i.valid):
            options = delay(m, i.p.options, name="options")
        is_working = delay(m, unit.i.valid | ~unit.idle, name="is_working", reset=True)
        self._join(m, merged=unit.o, is_due=is_working, options=options, others=i)
        return m


class OneAtATime(LongPieces):
    """Has one long fragment merged at a time. What follows it waits until its tokens are back."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, unit = self.i, self._unit
        is_due, is_sent = Signal(), Signal()
        symbols = new_stream(unit.i.p.shape(), "raw")
        m.d.comb += [symbols.valid.eq(i.valid & i.p.raw & ~is_sent)]
        m.d.comb += symbols.p.eq(unit.symbol_of(i.p))
        with m.If(i.p.raw):
            m.d.comb += i.ready.eq(symbols.ready & ~is_sent)

        taken = registered(m, symbols, "taken")
        if unit.sideband.size:  # it is never the same twice
            merged = self._merge(m, taken)
        else:
            m.submodules.replay = replay = Replay(unit.i.p.shape(), unit.o.p.shape())
            wiring.connect(m, taken, replay.i)
            wiring.connect(m, self._merge(m, replay.to_unit), replay.from_unit)
            merged = registered(m, replay.o, "merged")

        with m.If(symbols.valid & symbols.ready):
            options = delay(m, i.p.options, name="options")
            m.d.sync += [is_due.eq(1), is_sent.eq(i.p.last)]
        with m.If(merged.valid & merged.ready & merged.p.last):
            m.d.sync += [is_due.eq(0), is_sent.eq(0)]
        self._join(m, merged=merged, is_due=is_due, options=options, others=i)
        return m

    def _merge(self, m: Module, symbols: Any) -> Any:
        """Sends `symbols` to the unit, and gives the stream of its tokens."""
        raise NotImplementedError


class OwnUnit(OneAtATime):
    """A unit in a lane, which is spared a fragment that comes again."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit, in_flight=IN_FLIGHT)

    def _merge(self, m: Module, symbols: Any) -> Any:
        m.submodules.unit = unit = self._unit
        wiring.connect(m, unit.request, wiring.flipped(self.request))
        wiring.connect(m, wiring.flipped(self.response), unit.response)
        wiring.connect(m, symbols, unit.i)
        return unit.o


class SeveralUnits(LongPieces):
    """Turns long fragments into tokens, several at once.

    The units take fragments by turns. All other tokens wait in one queue, where the first symbol of
    each long fragment keeps its place.
    """

    def __init__(self, units: list[Unit]) -> None:
        self._units = units
        # A queue holds a little more than its depth.
        super().__init__(units[0], in_flight=len(units) * (IN_FLIGHT + 2) + 4)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, unit in enumerate(self._units):
            m.submodules[f"unit{number}"] = unit
        self._share_table(m)
        others = self._deal(m)
        merged = self._collect(m, others)
        is_due = others.valid & others.p.raw
        self._join(m, merged=merged, is_due=is_due, options=others.p.options, others=others)
        return m

    def _deal(self, m: Module) -> Any:
        """Gives each long fragment to the next unit. Returns the stream of all other tokens."""
        units, i = self._units, self.i
        m.submodules.order = order = Queue(i.p.shape(), WAITING)
        filling = Signal(range(len(units)))
        in_fragment = Signal()
        queues = [Queue(unit.i.p.shape(), WAITING) for unit in units]
        for number, (queue, unit) in enumerate(zip(queues, units, strict=True)):
            m.submodules[f"symbols{number}"] = queue
            wiring.connect(m, queue.o, unit.i)
            m.d.comb += queue.i.valid.eq(i.valid & i.ready & i.p.raw & (filling == number))
            m.d.comb += queue.i.p.eq(unit.symbol_of(i.p))
        has_room = ~i.p.raw | select(filling, [queue.i.ready for queue in queues])
        m.d.comb += [
            i.ready.eq(has_room & (in_fragment | order.i.ready)),
            order.i.valid.eq(i.valid & has_room & ~in_fragment),
            order.i.p.eq(i.p),
        ]
        with m.If(i.valid & i.ready & i.p.raw):
            m.d.sync += in_fragment.eq(~i.p.last)
            with m.If(i.p.last):
                m.d.sync += filling.eq(next_in_turn(filling, len(units)))
        return registered(m, order.o, "next")

    def _collect(self, m: Module, others: Any) -> Any:
        """The stream of the oldest fragment's tokens. Its last one frees its place in `others`."""
        units = self._units
        emptying = Signal(range(len(units)))
        merged = new_stream(units[0].o.p.shape(), "merged")
        m.d.comb += merged.valid.eq(select(emptying, [unit.o.valid for unit in units]))
        m.d.comb += merged.p.eq(select(emptying, [unit.o.p.as_value() for unit in units]))
        for number, unit in enumerate(units):
            m.d.comb += unit.o.ready.eq(merged.ready & (emptying == number))
        with m.If(merged.valid & merged.ready & merged.p.last):
            m.d.comb += others.ready.eq(1)
            m.d.sync += emptying.eq(next_in_turn(emptying, len(units)))
        return merged

    def _share_table(self, m: Module) -> None:
        """The lowest unit that asks goes first. Every round would wait for a register here."""
        units = self._units
        requests = [unit.request for unit in units]
        m.submodules.askers = askers = Queue(range(len(units)), self.in_flight)
        asking = Cat(request.valid for request in requests)
        numbers = [Const(number, len(askers.i.p)) for number in range(len(units))]
        m.d.comb += [
            self.request.valid.eq(asking.any()),
            self.request.p.eq(first_set(list(asking), [request.p for request in requests])),
            askers.i.valid.eq(self.request.valid & self.request.ready),
            askers.i.p.eq(first_set(list(asking), numbers)),
            askers.o.ready.eq(self.response.valid),
        ]
        for number, (unit, request) in enumerate(zip(units, requests, strict=True)):
            has_turn = self.request.ready & ~any_below(asking)[number]
            m.d.comb += [
                request.ready.eq(has_turn | ~request.valid),
                unit.response.valid.eq(self.response.valid & (askers.o.p == number)),
                unit.response.p.eq(self.response.p),
            ]
