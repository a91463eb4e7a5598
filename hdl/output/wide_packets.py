"""From rows of ids to the beats of a wide output."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data

from ...golden.spec import ID_BITS
from ..items import OUT_USER, STATUS_BITS, is_end, item_layout, output_layout, wide_id_beat
from ..lib.bits import select
from ..lib.streams import new_stream, registered, skid_into
from ..lib.structs import struct
from ..stage import Stage
from .rows import ids_of, row_width, size_of

FLAGS = data.StructLayout({"padding": 1, "type_id": 1})


class WidePackets(Stage):
    """Fills beats. It holds back the newest, so that a document's last one can carry `last`.

    Timing
        One row a clock.
    """

    def __init__(self, *, after_template: bool, sideband: data.Layout) -> None:
        self._after_template, self._width = after_template, row_width(sideband)
        layout = output_layout if after_template else item_layout
        super().__init__(sideband=sideband, i=layout(sideband), o=wide_id_beat(self._width))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self._placed(m), skid_into(m, self.o)
        row = i.p
        held = Signal(row.ids.shape(), reset_less=True)
        held_flags = Signal(data.ArrayLayout(FLAGS, self._width), reset_less=True)
        kept = Signal(self._width)
        sends = row.ends | row.spills.any()
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & sends), o.p.last.eq(row.ends)]
        m.d.comb += o.p.keep.eq(kept | row.fills)
        for n in range(self._width):
            id_ = Mux(row.fills[n], row.ids[n], Mux(kept[n], held[n], 0))
            flags = FLAGS(Mux(row.fills[n], row.flags, Mux(kept[n], held_flags[n], 0)))
            user = struct(OUT_USER, padding=flags.padding, type_id=flags.type_id)
            m.d.comb += o.p.data.word_select(n, 32).eq(id_)
            m.d.comb += o.p.user.word_select(n, OUT_USER.size).eq(user)
            with m.If(i.valid & i.ready & (row.fills[n] | row.spills[n])):
                m.d.sync += [held[n].eq(row.ids[n]), held_flags[n].eq(row.flags)]
        m.d.comb += o.p.user[:STATUS_BITS].eq(row.status)
        with m.If(i.valid & i.ready):
            m.d.sync += kept.eq(Mux(sends, row.spills, kept | row.fills))
        return m

    def _placed(self, m: Module) -> Any:
        """Each row with its `ids` in their places. It `fills` some, and `spills` into the next."""
        i, width = self.i, self._width
        layout = data.StructLayout(
            {
                "ids": data.ArrayLayout(ID_BITS, width),
                "flags": FLAGS,
                "fills": width,
                "spills": width,
                "ends": 1,
                "status": STATUS_BITS,
            }
        )
        o = new_stream(layout, "row")
        used = Signal(range(width + 1))
        end = Signal(range(2 * width + 1))
        m.d.comb += [o.valid.eq(i.valid), i.ready.eq(o.ready), end.eq(used + size_of(i.p))]
        ids = ids_of(i.p)
        for n in range(width):
            turned = [ids[(n - start) % width] for start in range(width + 1)]
            m.d.comb += o.p.ids[n].eq(select(used, turned))
        if self._after_template:
            m.d.comb += o.p.flags.eq(struct(FLAGS, padding=i.p.padding, type_id=i.p.type_id))
        with m.If(is_end(i.p)):
            m.d.comb += [o.p.ends.eq(1), o.p.status.eq(i.p.value)]
        with m.Else():
            m.d.comb += o.p.fills.eq(Cat((used <= n) & (end > n) for n in range(width)))
            m.d.comb += o.p.spills.eq(Cat(end > width + n for n in range(width)))
        with m.If(i.valid & i.ready):
            m.d.sync += used.eq(Mux(is_end(i.p), 0, Mux(end > width, end - width, end)))
        return registered(m, o, "placed")
