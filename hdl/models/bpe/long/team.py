"""Several long-fragment units that work as one."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring

from ....lib.bits import any_below, first_set, next_in_turn, select
from ....lib.streams import Queue
from .layouts import AnyUnit

WAITING = 512
"""The symbols that may wait for each unit, and the tokens that may wait behind them."""


class Team(AnyUnit):
    """Encodes several fragments at once. Its `units` take them by turns."""

    room_behind = WAITING

    def __init__(self, units: Sequence[AnyUnit]) -> None:
        self._units = units
        # A queue holds a little more than its depth.
        in_flight = sum(unit.in_flight + 2 for unit in units) + 4
        super().__init__(units[0].sizes, units[0].sideband, in_flight=in_flight)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for number, unit in enumerate(self._units):
            m.submodules[f"unit{number}"] = unit
        self._deal(m)
        self._collect(m)
        self._share_table(m)
        return m

    def _deal(self, m: Module) -> None:
        """Gives each fragment to the next unit."""
        units, i = self._units, self.i
        filling = Signal(range(len(units)))
        queues = [Queue(i.p.shape(), WAITING) for _ in units]
        for number, (queue, unit) in enumerate(zip(queues, units, strict=True)):
            m.submodules[f"symbols{number}"] = queue
            wiring.connect(m, queue.o, unit.i)
            m.d.comb += [queue.i.valid.eq(i.valid & (filling == number)), queue.i.p.eq(i.p)]
        m.d.comb += i.ready.eq(select(filling, [queue.i.ready for queue in queues]))
        with m.If(i.valid & i.ready & i.p.last):
            m.d.sync += filling.eq(next_in_turn(filling, len(units)))

    def _collect(self, m: Module) -> None:
        """Sends the tokens of the oldest fragment."""
        units, o = self._units, self.o
        emptying = Signal(range(len(units)))
        m.d.comb += o.valid.eq(select(emptying, [unit.o.valid for unit in units]))
        m.d.comb += o.p.eq(select(emptying, [unit.o.p.as_value() for unit in units]))
        for number, unit in enumerate(units):
            m.d.comb += unit.o.ready.eq(o.ready & (emptying == number))
        with m.If(o.valid & o.ready & o.p.last):
            m.d.sync += emptying.eq(next_in_turn(emptying, len(units)))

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
