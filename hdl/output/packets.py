"""From documents of ids to the beats of the output."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream

from ...golden.spec import ID_BITS
from ..items import (
    NO_SIDEBAND,
    STATUS_BITS,
    id_beat,
    is_end,
    item_layout,
    out_user,
    output_layout,
)
from ..lib.bits import select
from ..lib.streams import new_stream, registered, skid_into
from ..lib.structs import fields_of, struct
from ..spans.layout import SPAN, has_spans
from ..stage import Stage
from .rows import ids_of, row_width, size_of


class Packets(Stage):
    """Fills beats. It holds back the newest, so that a document's last one can carry `last`.

    A beat has room for one row. Each id's part of `user` has its *flags*: what the template says of
    it, and its offsets.

    Timing
        One row a clock.
    """

    def __init__(self, *, after_template: bool, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._width, offsets = row_width(sideband), has_spans(sideband)
        self._user = out_user(offsets=offsets)
        self._from_item = ["padding", "type_id"] if after_template else []
        self._from_sideband = list(SPAN.members) if offsets else []
        self._flags = data.StructLayout(
            {name: self._user[name].shape for name in self._from_item + self._from_sideband}
        )
        layout = output_layout if after_template else item_layout
        beat = id_beat(offsets=offsets, ids=self._width)
        super().__init__(sideband=sideband, i=layout(sideband), o=beat)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self._placed(m), skid_into(m, self.o)
        row, moves = i.p, i.valid & i.ready
        kept = Signal(self._width)
        sends = row.ends | row.spills.any()
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & sends), o.p.last.eq(row.ends)]
        with m.If(moves):
            m.d.sync += kept.eq(Mux(sends, row.spills, kept | row.fills))

        word = data.StructLayout({"id": ID_BITS, "flags": self._flags})
        for n in range(self._width):
            new = struct(word, id=row.ids[n], flags=row.flags)
            held = Signal(word, name=f"held{n}", reset_less=True)
            with m.If(moves & (row.fills[n] | row.spills[n])):
                m.d.sync += held.eq(new)
            # A row that starts a beat cannot spill, so the first id that leaves is a held one.
            sent, is_sent = Mux(kept[n], held, 0), kept[n]
            if n > 0:
                sent, is_sent = Mux(row.fills[n], new, sent), is_sent | row.fills[n]
            user = struct(self._user, **fields_of(word(sent).flags))
            m.d.comb += [
                o.p.keep[n].eq(is_sent),
                o.p.data.word_select(n, 32).eq(word(sent).id),
                o.p.user.word_select(n, self._user.size).eq(user),
            ]
        m.d.comb += o.p.user[:STATUS_BITS].eq(row.status)
        return m

    def _placed(self, m: Module) -> stream.Interface:
        """Each row with its `ids` in their places. It `fills` some, and `spills` into the next."""
        i, width = self.i, self._width
        layout = data.StructLayout(
            {
                "ids": data.ArrayLayout(ID_BITS, width),
                "flags": self._flags,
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
        m.d.comb += [o.p.flags[name].eq(i.p[name]) for name in self._from_item]
        m.d.comb += [o.p.flags[name].eq(i.p.sideband[name]) for name in self._from_sideband]
        with m.If(is_end(i.p)):
            m.d.comb += [o.p.ends.eq(1), o.p.status.eq(i.p.value)]
        with m.Else():
            m.d.comb += o.p.fills.eq(Cat((used <= n) & (end > n) for n in range(width)))
            m.d.comb += o.p.spills.eq(Cat(end > width + n for n in range(width)))
        with m.If(i.valid & i.ready):
            m.d.sync += used.eq(Mux(is_end(i.p), 0, Mux(end > width, end - width, end)))
        # Turning several ids takes a clock of its own.
        return registered(m, o, "placed") if width > 1 else o
