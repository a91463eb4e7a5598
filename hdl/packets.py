"""From documents of ids to output packets."""

from typing import Any

from amaranth import Module, Mux, Signal

from .items import ID_BEAT, ITEM, OUTPUT, PADDING_BIT, TYPE_ID_BIT, Kind
from .stage import Stage
from .streams import skid_into


class Packets(Stage):
    """Holds back the newest id, so that a document's last one can carry `last` and the status.

    Timing
        One item a clock.
    """

    def __init__(self, *, after_template: bool) -> None:
        self._after_template = after_template
        super().__init__(i=OUTPUT if after_template else ITEM, o=ID_BEAT)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        newest = Signal.like(i.p, reset_less=True)
        holding = Signal()
        ends = i.p.kind == Kind.END
        m.d.comb += [
            i.ready.eq(o.ready),
            o.valid.eq(i.valid & (holding | ends)),
            o.p.data.eq(Mux(holding, newest.value, 0)),
            o.p.keep.eq(holding),
            o.p.last.eq(ends),
            o.p.user.eq(Mux(ends, i.p.value[:8], 0)),
        ]
        if self._after_template:
            m.d.comb += o.p.user[PADDING_BIT].eq(holding & newest.padding)
            m.d.comb += o.p.user[TYPE_ID_BIT].eq(holding & newest.type_id)
        with m.If(i.valid & i.ready):
            m.d.sync += [newest.eq(i.p), holding.eq(~ends)]
        return m
