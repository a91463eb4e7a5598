"""From documents of ids to output packets."""

from typing import Any

from amaranth import Module, Mux, Signal

from .items import ID_BEAT, Kind
from .stage import Stage
from .streams import skid_into


class Packets(Stage):
    """Holds back the newest id, so that a document's last one can carry `last` and the status.

    Timing
        One item a clock.
    """

    def __init__(self) -> None:
        super().__init__(o=ID_BEAT)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        newest = Signal.like(i.p.value, reset_less=True)
        holding = Signal()
        ends = i.p.kind == Kind.END
        m.d.comb += [
            i.ready.eq(o.ready),
            o.valid.eq(i.valid & (holding | ends)),
            o.p.data.eq(Mux(holding, newest, 0)),
            o.p.keep.eq(holding),
            o.p.last.eq(ends),
            o.p.user.eq(Mux(ends, i.p.value[:8], 0)),
        ]
        with m.If(i.valid & i.ready):
            m.d.sync += [newest.eq(i.p.value), holding.eq(~ends)]
        return m
