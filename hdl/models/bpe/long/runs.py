"""Spares the long-fragment unit a run of one symbol, if it has had one at least as long.

Most rulers are such runs, of many lengths. The unit finds the last token of every prefix of a
fragment, and the prefixes of a run are the shorter runs. So one run teaches all of those.
"""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....lib.bits import lowest_set, select
from ....lib.memory import Ram
from ....lib.streams import delay, pulses, registered
from ....lib.structs import struct
from .layouts import AnyUnit, connect_table
from .unit import Unit

KINDS = 8
"""A run's *kind* is its first symbol, which may be any, and the one that then repeats."""
MOST_SYMBOLS, MOST_TOKENS = 128, 16
"""Of a run that can be recalled."""


class WithRuns(AnyUnit):
    """A `unit` that shows its steps and has no sideband, behind `Runs`."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        super().__init__(unit.sizes, unit.sideband, in_flight=unit.in_flight)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.unit = unit = self._unit
        longest = min(MOST_SYMBOLS, unit.lookahead)  # the unit never cuts such a fragment
        m.submodules.runs = runs = Runs(
            self.i.p.shape(), self.o.p.shape(), unit.steps.p.shape(), longest
        )
        connect_table(m, self, unit)
        wiring.connect(m, registered(m, self.i, "taken"), runs.i)
        wiring.connect(m, runs.to_unit, unit.i)
        wiring.connect(m, unit.o, runs.from_unit)
        wiring.connect(m, unit.steps, runs.steps)
        wiring.connect(m, runs.o, wiring.flipped(self.o))
        return m


class Runs(wiring.Component):
    """Notes the unit's steps through a run, and follows them backward for a later one.

    It counts the symbols for as long as a fragment may be a run of up to `longest`. If it cannot
    recall that fragment, it spells them out for the unit. A reset makes it forget all.

    Members
        i: a `symbol`, and whether it is the `last`. o: a token's `code`, and the same.
        to_unit, from_unit: the same, for other fragments. steps: the unit's, one for each symbol.

    Timing
        A clock for each symbol of a run that it recalls, four for each token, and four more.
    """

    def __init__(
        self, symbol: data.Layout, token: data.Layout, step: data.Layout, longest: int
    ) -> None:
        self._longest = longest
        self._kind = Signal(data.ArrayLayout(symbol["symbol"].width, 2), reset_less=True)
        self._is_whole = Signal(reset_less=True)  # the run is all of its fragment
        self._end = Signal(range(MOST_SYMBOLS), reset_less=True)  # of the run, as a position
        self._position = Signal.like(self._end)
        self._slot = Signal(range(KINDS), reset_less=True)
        self._learns = Signal()
        symbols, tokens = stream.Signature(symbol), stream.Signature(token)
        super().__init__(
            {
                "i": In(symbols),
                "o": Out(tokens),
                "to_unit": Out(symbols),
                "from_unit": In(tokens),
                "steps": In(pulses(step)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wiring.connect(m, wiring.flipped(self.from_unit), wiring.flipped(self.o))
        step = self._noted_step(m)
        with m.FSM():
            self._count(m)
            self._look_up(m)
            self._recall(m, step)
            self._hand_on(m)
        return m

    def _noted_step(self, m: Module) -> data.View:
        """The step at the position, two clocks later."""
        step, position = self.steps.p, Signal.like(self._position)
        layout = data.StructLayout({"token": len(step.token), "length": len(step.length)})
        notes = Ram(m, "steps", layout, KINDS * MOST_SYMBOLS)
        noted = struct(layout, token=step.token, length=step.length)
        notes.write(Cat(position, self._slot), noted, self._learns & self.steps.valid)
        m.d.sync += position.eq(Mux(self._learns, position + self.steps.valid, 0))
        return delay(m, notes.read(Cat(self._position, self._slot)), name="noted")

    def _count(self, m: Module) -> None:
        i, kind, end = self.i, self._kind, self._end
        with m.State("First"):
            m.d.comb += i.ready.eq(1)
            m.d.sync += [kind[0].eq(i.p.symbol), end.eq(0), self._is_whole.eq(i.p.last)]
            m.d.sync += [self._position.eq(0), self._learns.eq(0)]
            with m.If(i.valid & i.p.last):
                m.next = "Offer"
            with m.Elif(i.valid):
                m.next = "Count"
        with m.State("Count"):
            goes_on = ((end == 0) | (i.p.symbol == kind[1])) & (end != self._longest - 1)
            m.d.comb += i.ready.eq(goes_on)
            with m.If(i.valid & goes_on):
                m.d.sync += [kind[1].eq(i.p.symbol), end.eq(end + 1), self._is_whole.eq(i.p.last)]
                with m.If(i.p.last):
                    m.next = "Compare"
            with m.Elif(i.valid):
                m.next = "Offer"

    def _look_up(self, m: Module) -> None:
        """Each slot has a kind, and the end of its longest run. With an end of 0 it is empty."""
        kinds = [Signal.like(self._kind, name=f"kind_{n}") for n in range(KINDS)]
        ends = [Signal(range(MOST_SYMBOLS), name=f"end_{n}") for n in range(KINDS)]
        is_same = (
            (kind.as_value() == self._kind.as_value()) & end.any()
            for kind, end in zip(kinds, ends, strict=True)
        )
        matches = Signal(KINDS, reset_less=True)
        slot, next_to_go = self._slot, Signal(range(KINDS))
        with m.State("Compare"):
            m.d.sync += matches.eq(Cat(is_same))
            m.next = "Find"
        with m.State("Find"):
            m.d.sync += slot.eq(Mux(matches.any(), lowest_set(matches), next_to_go))
            m.next = "Choose"
        with m.State("Choose"):
            with m.If(slot == next_to_go):  # so a kind that is in use is seldom replaced
                m.d.sync += next_to_go.eq(next_to_go + 1)
            with m.If(matches.any() & (select(slot, ends) >= self._end)):
                m.next = "Start"
            with m.Else():
                m.next = "Learn"
        with m.State("Learn"):
            for number, (kind, end) in enumerate(zip(kinds, ends, strict=True)):
                with m.If(slot == number):
                    m.d.sync += [kind.eq(self._kind), end.eq(self._end)]
            m.d.sync += self._learns.eq(1)
            m.next = "Offer"

    def _recall(self, m: Module, step: data.View) -> None:
        """The tokens are found last first, so they go on a stack."""
        position, o = self._position, self.o
        tokens = Ram(m, "tokens", len(step.token), MOST_TOKENS)
        top = Signal(range(MOST_TOKENS), reset_less=True)
        with m.State("Start"):
            m.d.sync += [position.eq(self._end), top.eq(0)]
            m.next = "Read"
        with m.State("Read"):
            m.next = "Await"
        with m.State("Await"):
            m.next = "Push"
        with m.State("Push"):
            tokens.write(top, step.token, 1)
            with m.If(step.length > position):
                m.next = "Send"
            with m.Elif(top == MOST_TOKENS - 1):
                m.d.sync += position.eq(0)
                m.next = "Offer"
            with m.Else():
                m.d.sync += [position.eq(position - step.length), top.eq(top + 1)]
                m.next = "Read"
        with m.State("Send"):
            m.d.comb += [o.valid.eq(1), o.p.eq(0), o.p.code.eq(tokens.peek(top))]
            m.d.comb += o.p.last.eq(top == 0)
            with m.If(o.ready):
                m.d.sync += top.eq(top - 1)
                with m.If(top == 0):
                    m.next = "First"

    def _hand_on(self, m: Module) -> None:
        i, o, to_unit, position = self.i, self.o, self.to_unit, self._position
        with m.State("Offer"):
            is_at_end = position == self._end
            m.d.comb += [
                to_unit.valid.eq(1),
                to_unit.p.symbol.eq(self._kind[position != 0]),
                to_unit.p.last.eq(is_at_end & self._is_whole),
            ]
            with m.If(to_unit.ready):
                m.d.sync += position.eq(position + 1)
                with m.If(is_at_end & self._is_whole):
                    m.next = "Wait"
                with m.Elif(is_at_end):
                    m.next = "Pass"
        with m.State("Pass"):
            wiring.connect(m, wiring.flipped(i), wiring.flipped(to_unit))
            with m.If(i.valid & i.ready & i.p.last):
                m.next = "Wait"
        with m.State("Wait"), m.If(o.valid & o.ready & o.p.last):
            m.next = "First"
