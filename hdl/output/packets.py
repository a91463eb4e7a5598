"""From documents of ids to output packets."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ..items import (
    NO_SIDEBAND,
    Kind,
    id_beat,
    item_layout,
    out_user,
    output_layout,
)
from ..lib.streams import skid_into
from ..lib.structs import struct
from ..spans.layout import SPAN, has_spans
from ..stage import Stage


class Packets(Stage):
    """Holds back the newest id, so that a document's last one can carry `last` and the status.

    Timing
        One item a clock.
    """

    def __init__(self, *, after_template: bool, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._after_template = after_template
        layout = output_layout if after_template else item_layout
        super().__init__(
            sideband=sideband, i=layout(sideband), o=id_beat(offsets=has_spans(sideband))
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        newest = Signal.like(i.p, reset_less=True)
        holding = Signal()
        ends = i.p.kind == Kind.END
        user = {"status": Mux(ends, i.p.value, 0)}
        if self._after_template:
            user |= {"padding": holding & newest.padding, "type_id": holding & newest.type_id}
        if offsets := has_spans(self._sideband):
            user |= {name: Mux(holding, newest.sideband[name], 0) for name in SPAN.members}
        m.d.comb += [
            i.ready.eq(o.ready),
            o.valid.eq(i.valid & (holding | ends)),
            o.p.data.eq(Mux(holding, newest.value, 0)),
            o.p.keep.eq(holding),
            o.p.last.eq(ends),
            o.p.user.eq(struct(out_user(offsets=offsets), **user)),
        ]
        with m.If(i.valid & i.ready):
            m.d.sync += [newest.eq(i.p), holding.eq(~ends)]
        return m
