"""Safe cuts: pieces become shorter fragments, with the same ids."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.utils import exact_log2

from ....golden.spec import ID_BITS
from ...items import NO_SIDEBAND, Kind, carried, carrying, is_text
from ...lib.bits import select
from ...lib.lookup import Lookup
from ...lib.streams import delay, relayed, skid_into
from ...lib.structs import struct
from ...limits import flagged
from ...packing.bpe import CUT, DroppedSymbols, PackedNeighbours
from ...packing.merges import Sizes
from ...spans.layout import has_spans
from ...stage import Stage
from ...tables.perfect_hash import PerfectHash
from ...tables.words import read_constants
from .layouts import symbol_layout


def _is_dropped(m: Module, platform: object, dropped: DroppedSymbols, item: data.View) -> Value:
    """Whether `item` is a symbol that has no token."""
    symbol = item.value[: dropped.symbol_bits]
    if dropped.mask:
        return is_text(item) & Cat(read_constants(m, platform, dropped.mask)).bit_select(symbol, 1)
    return is_text(item) & symbol.matches(*dropped.listed)


def _with_dropped(
    m: Module, platform: object, dropped: DroppedSymbols, i: stream.Interface
) -> tuple[stream.Interface, Value]:
    """The stream `i`, and whether its item is dropped. A mask takes two clocks: a word, a bit."""
    if not dropped.mask:
        return i, _is_dropped(m, platform, dropped, i.p)
    low = exact_log2(dropped.mask.width)
    words = read_constants(m, platform, dropped.mask)
    with_word = relayed(m, i, "with_word")
    with_bit = relayed(m, with_word, "with_bit")
    with m.If(i.ready):
        word = delay(m, select(i.p.value[low : dropped.symbol_bits], words), name="word")
    with m.If(with_word.ready):
        bit = is_text(with_word.p) & word.bit_select(with_word.p.value[:low], 1)
        return with_bit, delay(m, bit, name="is_dropped")


class Dropper(Stage):
    """Drops unknown symbols. Timing: no latency.

    Parameters
        flags: a dropped symbol flags its document if more of its piece is kept. From there on,
        `tokenizers` gives offsets that are not those of the tokens.
    """

    def __init__(
        self, dropped: DroppedSymbols, *, flags: bool = False, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._dropped, self._flags = dropped, flags
        super().__init__(dropped, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        dropped = _is_dropped(m, platform, self._dropped, i.p)
        dropped_first = Signal()
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~dropped), o.p.eq(i.p)]
        m.d.comb += o.p.first.eq(i.p.first | dropped_first)
        with m.If(i.valid & i.ready):
            m.d.sync += dropped_first.eq(dropped & o.p.first)
        if has_spans(self._sideband):
            self._mind_spans(m, dropped)
        return m

    def _mind_spans(self, m: Module, dropped: Value) -> None:
        i, o = self.i, self.o
        after_dropped, owes_word = Signal(), Signal()
        starts_word = i.p.sideband.starts_word
        m.d.comb += o.p.sideband.starts_word.eq(starts_word | owes_word & is_text(i.p))
        with m.If(i.valid & i.ready):
            m.d.sync += after_dropped.eq(dropped)
            m.d.sync += owes_word.eq(dropped & (starts_word | owes_word))
        if self._flags:
            follows = after_dropped & is_text(i.p) & ~dropped & ~starts_word
            m.d.comb += o.p.value.eq(flagged(m, i.p, i.valid & i.ready, follows).value)


class Cutter(Stage):
    """Drops unknown symbols, then cuts between neighbours that no merge can ever join.

    The same look-up gives the rank of each pair of symbols, which leaves the merge table to merges.

    Timing
        One item a clock. A symbol waits for the next item.
    """

    def __init__(
        self,
        sizes: Sizes,
        neighbours: PackedNeighbours,
        dropped: DroppedSymbols,
        *,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._sizes, self._key, self._dropped = sizes, neighbours.key, dropped
        self._table = PerfectHash(neighbours.table)
        super().__init__(neighbours, dropped, sideband=sideband, o=symbol_layout(sizes, sideband))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        o = skid_into(m, self.o)
        waiting = carrying(self._sideband, value=ID_BITS, kind=Kind, ends_piece=1)
        m.submodules.lookup = lookup = Lookup(waiting, self._table)

        i, dropped = _with_dropped(m, platform, self._dropped, self.i)
        dropped_first = Signal()
        held = Signal(self._item, reset_less=True)
        holding = Signal()
        arrives = i.valid & ~dropped
        held_is_text = held.kind == Kind.TEXT
        ends_piece = ~held_is_text | (i.p.kind != Kind.TEXT) | i.p.first | dropped_first
        m.d.comb += [
            i.ready.eq(lookup.i.ready),
            lookup.i.valid.eq(holding & (arrives | ~held_is_text)),
            lookup.i.p.item.eq(
                struct(
                    waiting,
                    value=held.value,
                    kind=held.kind,
                    ends_piece=ends_piece,
                    **carried(held),
                )
            ),
            lookup.i.p.key.eq(struct(self._key, left=held.value, right=i.p.value)),
        ]
        if self._table.is_external:
            m.d.comb += self._table.skip.eq(ends_piece)
        with m.If(lookup.i.ready):
            with m.If(arrives):
                m.d.sync += [held.eq(i.p), holding.eq(1), dropped_first.eq(0)]
            with m.Else():
                m.d.sync += holding.eq(holding & held_is_text)
                m.d.sync += dropped_first.eq(dropped_first | i.valid & i.p.first)

        found = lookup.o.p
        last = found.item.ends_piece | (found.value == CUT)
        symbol = struct(
            o.p.shape(),
            value=found.item.value,
            kind=found.item.kind,
            merge=Mux(last, self._sizes.no_merge, found.value),
            last=last,
            **carried(found.item),
        )
        m.d.comb += [o.valid.eq(lookup.o.valid), o.p.eq(symbol), lookup.o.ready.eq(o.ready)]
        return m
