"""The units for fragments that no slot can hold."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...golden.finish import LIMIT_PASSED
from ..bits import any_below, first_set, next_in_turn, select
from ..items import OPTIONS, Kind
from ..store import Store
from ..streams import Queue, delay, pulses, registered, skid_from, skid_into
from ..traceback import Traceback
from .layouts import TOKEN
from .memo import Memo
from .merges import Merges
from .spines import IN_FLIGHT, Spines

WAITING = 512
"""The symbols that may wait for one of several units, and the tokens that may wait behind them."""


def _table_members(merges: Merges) -> dict[str, Any]:
    return {
        "request": Out(stream.Signature(2 * merges.sizes.code_bits)),
        "response": In(pulses(merges.sizes.merge)),
    }


class Unit(wiring.Component):
    """Encodes one fragment after another.

    Members
        i: symbols, as for `Spines`. o: a `code`, whether it is its fragment's `last`, and whether
        `Traceback` made a `cut` after it. request, response: the merge table. idle: all is sent.
    """

    def __init__(self, merges: Merges, memo: Memo, *, lookahead: int, takes_all: bool) -> None:
        self._spines, self._takes_all = Spines(merges, memo, takes_all=takes_all), takes_all
        token = data.StructLayout({"code": merges.sizes.code_bits, "last": 1, "cut": 1})
        self._traceback = Traceback(
            token, longest=max(2, merges.longest), lookahead=lookahead, is_steady=not takes_all
        )
        super().__init__(
            {
                "i": In(stream.Signature(self._spines.i.p.shape())),
                "o": Out(stream.Signature(token)),
                "idle": Out(1),
                **_table_members(merges),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.spines = spines = self._spines
        m.submodules.traceback = traceback = self._traceback
        i = wiring.flipped(self.i) if self._takes_all else skid_from(m, self.i)
        wiring.connect(m, i, spines.i)
        wiring.connect(m, spines.request, wiring.flipped(self.request))
        wiring.connect(m, wiring.flipped(self.response), spines.response)
        wiring.connect(m, traceback.o, wiring.flipped(self.o))
        step = spines.o.p
        m.d.comb += [
            traceback.i.valid.eq(spines.o.valid),
            traceback.i.p.token.eq(Cat(step.token, step.last, traceback.cut & ~step.last)),
            traceback.i.p.length.eq(step.length),
            traceback.i.p.last.eq(step.last),
            spines.o.ready.eq(traceback.i.ready),
            spines.cut.eq(traceback.cut),
            self.idle.eq(~i.valid & i.ready & ~spines.o.valid & traceback.idle),
        ]
        return m


class LongPieces(wiring.Component):
    """Turns raw symbols into tokens, and passes everything else on in order.

    Parameters
        units: how many fragments it works on at once. takes_all: see `Spines`.

    Members
        i, o: tokens; none that leaves is raw. request, response: the merge table.

    Timing
        One token a clock, and for raw symbols see `Spines`.

    Limits
        A fragment that `Traceback` cuts sets the limit bit of its document's status.
    """

    def __init__(
        self,
        merges: Merges,
        store: Store,
        *,
        lookahead: int,
        units: int = 1,
        takes_all: bool = False,
    ) -> None:
        memo = Memo(store, is_large=takes_all)
        self.contents = memo.contents
        self.in_flight = units * IN_FLIGHT + (2 * units + 4) * (units > 1)
        self._units = [
            Unit(merges, memo, lookahead=lookahead, takes_all=takes_all) for _ in range(units)
        ]
        super().__init__(
            {
                "i": In(stream.Signature(TOKEN)),
                "o": Out(stream.Signature(TOKEN)),
                **_table_members(merges),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, unit in enumerate(self._units):
            m.submodules[f"unit{number}"] = unit
        o = skid_into(m, self.o)
        others, merged, is_due, options = (
            self._in_line if len(self._units) == 1 else self._abreast
        )(m)
        was_cut = Signal()
        with m.If(is_due):
            m.d.comb += [o.valid.eq(merged.valid), o.p.value.eq(merged.p.code)]
            m.d.comb += [o.p.options.eq(options), merged.ready.eq(o.ready)]
            with m.If(merged.valid & merged.p.cut):
                m.d.sync += was_cut.eq(1)
        with m.Elif(~others.p.raw):
            m.d.comb += [o.valid.eq(others.valid), o.p.eq(others.p), others.ready.eq(o.ready)]
            with m.If((others.p.kind == Kind.END) & was_cut):
                m.d.comb += o.p.value.eq(others.p.value | LIMIT_PASSED)
                with m.If(others.valid & others.ready):
                    m.d.sync += was_cut.eq(0)
        return m

    def _in_line(self, m: Module) -> tuple[Any, ...]:
        """Gives the other tokens, the unit's, whether those are due, and their options."""
        [unit], i = self._units, self.i
        wiring.connect(m, unit.request, wiring.flipped(self.request))
        wiring.connect(m, wiring.flipped(self.response), unit.response)
        m.d.comb += [unit.i.valid.eq(i.valid & i.p.raw), _symbol_of(i.p, unit.i.p)]
        options = Signal(OPTIONS, reset_less=True)
        with m.If(unit.i.valid):
            m.d.sync += options.eq(i.p.options)
        with m.If(i.p.raw):
            m.d.comb += i.ready.eq(unit.i.ready)
        return i, unit.o, delay(m, unit.i.valid | ~unit.idle, name="working", reset=True), options

    def _abreast(self, m: Module) -> tuple[Any, ...]:
        """As `_in_line`. Units take fragments by turns, and a raw token keeps each one's place."""
        units, i = self._units, self.i
        self._share_table(m)
        m.submodules.order = order = Queue(TOKEN, WAITING)
        filling, emptying, is_open = Signal(range(len(units))), Signal(range(len(units))), Signal()
        queues = [Queue(unit.i.p.shape(), WAITING) for unit in units]
        for number, (queue, unit) in enumerate(zip(queues, units, strict=True)):
            m.submodules[f"symbols{number}"] = queue
            wiring.connect(m, queue.o, unit.i)
            m.d.comb += queue.i.valid.eq(i.valid & i.ready & i.p.raw & (filling == number))
            m.d.comb += _symbol_of(i.p, queue.i.p)
        has_room = ~i.p.raw | select(filling, [queue.i.ready for queue in queues])
        m.d.comb += [
            i.ready.eq(has_room & (is_open | order.i.ready)),
            order.i.valid.eq(i.valid & has_room & ~is_open),
            order.i.p.eq(i.p),
        ]
        with m.If(i.valid & i.ready & i.p.raw):
            m.d.sync += is_open.eq(~i.p.last)
            with m.If(i.p.last):
                m.d.sync += filling.eq(next_in_turn(filling, len(units)))

        others = registered(m, order.o, "next")
        merged = units[0].o.signature.create(path=["merged"])
        m.d.comb += merged.valid.eq(select(emptying, [unit.o.valid for unit in units]))
        m.d.comb += merged.p.eq(select(emptying, [unit.o.p.as_value() for unit in units]))
        m.d.comb += [u.o.ready.eq(merged.ready & (emptying == n)) for n, u in enumerate(units)]
        with m.If(merged.valid & merged.ready & merged.p.last):
            m.d.comb += others.ready.eq(1)
            m.d.sync += emptying.eq(next_in_turn(emptying, len(units)))
        return others, merged, others.valid & others.p.raw, others.p.options

    def _share_table(self, m: Module) -> None:
        """With no registers, since every round of a unit would wait for them."""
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


def _symbol_of(token: Any, symbol: Any) -> Any:
    return symbol.eq(Cat(token.value[: len(symbol.symbol)], token.last))
