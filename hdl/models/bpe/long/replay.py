"""Spares the long-fragment unit a fragment that is the same as the one before it.

The rulers of a table and the banners in a program are long, and come again and again.
"""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....lib.memory import Ram
from ....lib.streams import delay, registered
from .layouts import AnyUnit, connect_table

MOST_SYMBOLS, MOST_TOKENS = 128, 16
"""Of a fragment that can be remembered."""


class WithReplay(AnyUnit):
    """A `unit` behind a `Replay`. It is no use with a sideband, which is never the same twice."""

    def __init__(self, unit: AnyUnit) -> None:
        self._unit = unit
        super().__init__(unit.sizes, unit.sideband, in_flight=unit.in_flight)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.unit = unit = self._unit
        m.submodules.replay = replay = Replay(self.i.p.shape(), self.o.p.shape())
        connect_table(m, self, unit)
        wiring.connect(m, registered(m, self.i, "taken"), replay.i)
        wiring.connect(m, replay.to_unit, unit.i)
        wiring.connect(m, unit.o, replay.from_unit)
        wiring.connect(m, registered(m, replay.o, "merged"), wiring.flipped(self.o))
        return m


class Replay(wiring.Component):
    """Remembers the latest fragment and its tokens, and sends those again if it comes again.

    It holds symbols back from the unit for as long as they are the same. Symbols and tokens both
    have a field `last`.

    Members
        i: symbols. o: tokens. to_unit, from_unit: the same, for a fragment that is new.

    Timing
        A clock for each symbol and token of a fragment that it knows, and two more.
    """

    def __init__(self, symbol: data.Layout, token: data.Layout) -> None:
        symbols, tokens = stream.Signature(symbol), stream.Signature(token)
        super().__init__(
            {"i": In(symbols), "o": Out(tokens), "to_unit": Out(symbols), "from_unit": In(tokens)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, to_unit = self.i, self.o, self.to_unit
        kept = Ram(m, "symbols", i.p.shape(), MOST_SYMBOLS, in_luts=True)
        tokens = Ram(m, "tokens", o.p.shape(), MOST_TOKENS, in_luts=True)
        position = Signal(range(MOST_SYMBOLS))
        held = Signal.like(position, reset_less=True)
        is_full = position == MOST_SYMBOLS - 1
        count = Signal(range(MOST_TOKENS))
        is_known, differs, is_too_long = Signal(), Signal(), Signal()

        # A symbol is compared with the old one in its place, and then takes that place.
        takes, reads = Signal(), Signal(init=1)
        old = kept.read(position, reads)
        has_new, new = delay(m, takes, name="took", reset=True), delay(m, i.p, name="new")
        kept.write(delay(m, position, name="place"), new, has_new)
        with m.If(has_new & (new.as_value() != old.as_value())):
            m.d.sync += differs.eq(1)
        is_new = differs | ~is_known
        with m.If(takes):
            m.d.sync += position.eq(position + 1)
            with m.If(is_full & ~i.p.last):
                m.d.sync += is_too_long.eq(1)

        wiring.connect(m, wiring.flipped(self.from_unit), wiring.flipped(o))
        tokens.write(count, self.from_unit.p, self.from_unit.valid)
        with m.If(o.valid & o.ready):
            m.d.sync += count.eq(count + 1)
            with m.If(~o.p.last & (count == MOST_TOKENS - 1)):
                m.d.sync += is_too_long.eq(1)

        def finish() -> None:
            with m.If(o.valid & o.ready & o.p.last):
                m.d.sync += [position.eq(0), count.eq(0), differs.eq(0)]
                m.d.sync += [is_known.eq(~is_too_long), is_too_long.eq(0)]
                m.next = "Take"

        m.d.comb += to_unit.p.eq(old)
        with m.FSM():
            with m.State("Take"):
                m.d.comb += [i.ready.eq(1), takes.eq(i.valid)]
                m.d.sync += held.eq(position + 1)
                with m.If(i.valid & (i.p.last | is_full | is_new)):
                    m.d.sync += position.eq(0)
                    m.next = "Compare"
            with m.State("Compare"):
                m.next = "Choose"
            with m.State("Choose"):
                with m.If(is_new):
                    m.d.sync += position.eq(1)
                    m.next = "Offer"
                with m.Else():
                    m.next = "Replay"
            with m.State("Replay"):
                m.d.comb += [o.valid.eq(1), o.p.eq(tokens.peek(count))]
                finish()
            with m.State("Offer"):  # the position is one past the symbol that is offered
                m.d.comb += [to_unit.valid.eq(1), reads.eq(to_unit.ready)]
                with m.If(to_unit.ready & old.last):
                    m.next = "Wait"
                with m.Elif(to_unit.ready & (position == held)):
                    m.next = "Pass"
                with m.Elif(to_unit.ready):
                    m.d.sync += position.eq(position + 1)
            with m.State("Pass"):
                wiring.connect(m, wiring.flipped(i), wiring.flipped(to_unit))
                m.d.comb += takes.eq(i.valid & i.ready)
                with m.If(takes & i.p.last):
                    m.next = "Wait"
            with m.State("Wait"):
                finish()
        return m
