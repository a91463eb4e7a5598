"""`trim_offsets`: a token's offsets leave out the spaces at its ends."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data

from ...golden.offsets.plan import spaced_texts
from ...golden.spec import Spec
from ..items import OFFSET_BITS, is_end
from ..lib.annotate import looked_up, with_fields
from ..lib.streams import skid_into
from ..lib.structs import pack, struct
from ..packing.paged import CodeTable, pack_codes
from ..packing.store import Store
from ..stage import Blueprint, Stage
from ..tables.paged import code_table
from .layout import SPAN_TO_TRIM

SEVERAL = 2
"""Of a token of nothing but spaces, it matters only whether they are one or more."""


class OffsetTrimmer(Stage):
    """Moves each id's start and end inward, by the spaces that `table` lists for it as `spaces`.

    Parameters
        keeps_first: a token that starts a window or the text keeps its space, if it has just one.

    Timing
        One item a clock.
    """

    own_clocks = 7

    def __init__(
        self,
        table: CodeTable,
        spaces: data.StructLayout,
        *,
        keeps_first: bool,
        sideband: data.Layout = SPAN_TO_TRIM,
    ) -> None:
        self._table, self._spaces, self._keeps_first = code_table(table), spaces, keeps_first
        super().__init__(table, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = looked_up(m, self.i, "spaces", self._table, shape=self._spaces)
        span, spaces = i.p.item.sideband, i.p.spaces
        is_first = Signal(init=1)
        with m.If(i.valid & i.ready):
            m.d.sync += is_first.eq(is_end(i.p.item))
        leading = spaces.leading | span.took_space  # a token that strips has none of its own
        stays = (leading == 1) & (is_first | (span.start == 0)) & self._keeps_first
        skipped = Mux((leading == 0) | stays, 0, (span.first_size + leading - 1).as_unsigned())
        size = (span.end - span.start)[:OFFSET_BITS]
        most = 1 << len(skipped) + len(spaces.trailing)
        i = with_fields(m, i, stays=stays, skipped=skipped, size=size)

        # The two ends may meet, and never cross.
        size = Mux(i.p.size < most, i.p.size, most)[: most.bit_length()]
        is_blank = i.p.spaces.is_blank
        i = with_fields(
            m,
            i,
            is_at_end=Mux(is_blank, ~i.p.stays, i.p.skipped >= size),
            is_empty=is_blank | (i.p.skipped + i.p.spaces.trailing >= size),
        )

        o, span = skid_into(m, self.o), i.p.item.sideband
        start = Mux(i.p.is_at_end, span.end, span.start + i.p.skipped)
        end = Mux(i.p.is_empty, start, span.end - i.p.spaces.trailing)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(i.p.item)]
        m.d.comb += o.p.sideband.eq(
            struct(self._sideband, start=start, end=end, starts_word=span.starts_word)
        )
        return m


def _spaces_of(text: str) -> dict[str, int]:
    if not (core := text.strip(" ")):
        return {"leading": min(len(text), SEVERAL), "trailing": 0, "is_blank": 1}
    leading = text.index(core)
    return {"leading": leading, "trailing": len(text) - leading - len(core), "is_blank": 0}


def offset_trimmer(spec: Spec, store: Store) -> Blueprint:
    rows = {id_: _spaces_of(text) for id_, text in spaced_texts(spec).items()}
    widths = {
        name: store.bits("spaces", name, max(1, *(row[name] for row in rows.values())))
        for name in ("leading", "trailing")
    }
    layout = data.StructLayout({"is_blank": 1, **widths})
    words = {id_: pack(layout, **row) for id_, row in rows.items()}
    table = pack_codes(store, "spaces", words, layout.size)
    return Blueprint(OffsetTrimmer, table, layout, keeps_first=spec.alignment.keeps_first_space)
