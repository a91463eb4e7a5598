"""For `--count-only`: a document's number of tokens, in place of their ids."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data

from ...golden.finish import LIMIT_PASSED
from ...golden.spec import ID_BITS
from ..items import ID_BEAT, NO_SIDEBAND, Kind, is_end
from ..lib.bits import select
from ..lib.streams import skid_into
from ..stage import Stage
from .rows import size_of

COUNT_BITS = 30
"""What an id has in band."""


class Tally(Stage):
    """Replaces ids by a few items whose values add up to their number.

    Timing
        An id a clock, and two clocks for an end.
    """

    def __init__(self, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        count = Signal(ID_BITS)
        told = Signal()
        m.d.comb += o.p.eq(i.p)
        with m.If(count[-1] | is_end(i.p) & ~told):
            m.d.comb += [o.valid.eq(i.valid), o.p.value.eq(count), o.p.kind.eq(Kind.ID)]
            with m.If(o.valid & o.ready):
                m.d.sync += [count.eq(0), told.eq(is_end(i.p))]
        with m.Else():
            m.d.comb += [o.valid.eq(i.valid & told), i.ready.eq(o.ready)]
            with m.If(i.valid & i.ready):
                m.d.sync += [count.eq(count + ~told), told.eq(0)]
        return m


class Counts(Stage):
    """Sends one beat for each document: its number of ids, with the template's, and its status.

    Parameters
        added: as from `template_sizes`. tallied: the ids come from a `Tally`.

    Timing
        An item a clock, and two more for each document.

    Limits
        A count that does not fit `COUNT_BITS` is sent as all ones, with the limit bit.
    """

    def __init__(
        self,
        added: Sequence[int],
        *,
        pairs: bool,
        tallied: bool,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._added, self._pairs, self._tallied = added, pairs, tallied
        super().__init__(sideband=sideband, o=ID_BEAT)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        total = Signal(COUNT_BITS + 1, reset_less=True)
        status = Signal(8, reset_less=True)
        too_many = Signal(reset_less=True)
        has_more = Signal(reset_less=True)
        with m.FSM():
            with m.State("Start"):
                options = i.p.options
                m.d.sync += [
                    total.eq(select(Cat(options.no_template, options.pair), self._added)),
                    has_more.eq(options.pair & self._pairs),
                    status.eq(0),
                    too_many.eq(0),
                ]
                with m.If(i.valid):
                    m.next = "Count"
            with m.State("Count"):
                m.d.comb += i.ready.eq(1)
                m.d.sync += too_many.eq(too_many | total[-1])
                with m.If(i.valid & ~is_end(i.p)):
                    m.d.sync += total.eq(total + (i.p.value if self._tallied else size_of(i.p)))
                with m.Elif(i.valid):
                    m.d.sync += [status.eq(status | i.p.value), has_more.eq(0)]
                    with m.If(~has_more):
                        m.next = "Send"
            with m.State("Send"):
                m.d.comb += o.valid.eq(1)
                with m.If(o.ready):
                    m.next = "Start"
        m.d.comb += [
            o.p.data.eq(Mux(too_many, (1 << COUNT_BITS) - 1, total)),
            o.p.keep.eq(1),
            o.p.last.eq(1),
            o.p.user.eq(status | Mux(too_many, LIMIT_PASSED, 0)),
        ]
        return m
