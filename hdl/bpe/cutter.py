"""Safe cuts: pieces become shorter fragments, with the same ids."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data

from ..items import ITEM, OPTIONS, Kind, is_text
from ..perfect_hash import PerfectHash
from ..primitives import contents_of
from ..stage import Stage
from ..store import Store
from ..streams import Lookup, skid_into
from .layouts import symbol_layout
from .merges import Merges

CUT = 0
"""The table's answer for symbols that nothing joins. No merge has this code."""


class _Unknowns:
    """The symbols that have no token, and are dropped."""

    def __init__(self, merges: Merges, store: Store) -> None:
        self._bits = merges.sizes.symbol_bits
        self._codes = [code for code in range(len(merges.symbols)) if merges.ids[code] is None]
        self._mask = None
        if store.loads and merges.symbols[0]:  # of characters, only symbol 0 is ever dropped
            mask = sum(1 << code for code in self._codes)
            self._mask = store.constants("dropped", [mask >> low for low in range(0, 256, 32)], 32)
        self.contents = contents_of(self._mask)

    def holds(self, m: Module, platform: Any, item: Any) -> Any:
        symbol = item.value[: self._bits]
        if self._mask:
            return is_text(item) & Cat(self._mask.read(m, platform)).bit_select(symbol, 1)
        return is_text(item) & symbol.matches(*self._codes)


class Dropper(Stage):
    """Drops unknown symbols, for an engine that makes no cuts. Timing: no latency."""

    def __init__(self, merges: Merges, store: Store) -> None:
        self._unknowns = _Unknowns(merges, store)
        super().__init__(self._unknowns)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        dropped, dropped_first = self._unknowns.holds(m, platform, i.p), Signal()
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~dropped), o.p.eq(i.p)]
        m.d.comb += o.p.first.eq(i.p.first | dropped_first)
        with m.If(i.valid & i.ready):
            m.d.sync += dropped_first.eq(dropped & o.p.first)
        return m


class Cutter(Stage):
    """Drops unknown symbols, then cuts between neighbours that no merge can ever join.

    The same look-up gives the rank of each pair of symbols, which leaves the merge table to merges.

    Timing
        One item a clock. A symbol waits for the next item.
    """

    def __init__(self, merges: Merges, store: Store) -> None:
        self._merges = merges
        self._unknowns = _Unknowns(merges, store)
        sizes = merges.sizes
        entries = {
            left | right << sizes.symbol_bits: merges.pairs.get((left, right), sizes.no_merge)
            for left, right in sorted(merges.joinable)
        }
        self._table = PerfectHash(
            "pairs",
            entries,
            store,
            key_bits=2 * sizes.symbol_bits,
            value_bits=sizes.merge.size,
            miss=CUT,
        )
        super().__init__(self._table, self._unknowns, o=symbol_layout(sizes))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        waiting = data.StructLayout(
            {"value": len(i.p.value), "kind": Kind, "ends_piece": 1, "options": OPTIONS}
        )
        m.submodules.lookup = lookup = Lookup(waiting, self._table)

        merges, bits = self._merges, self._merges.sizes.symbol_bits
        symbol = i.p.value[:bits]
        dropped = self._unknowns.holds(m, platform, i.p)
        dropped_first = Signal()
        held = Signal(ITEM, reset_less=True)
        holding = Signal()
        arrives = i.valid & ~dropped
        held_is_text = held.kind == Kind.TEXT
        ends_piece = ~held_is_text | (i.p.kind != Kind.TEXT) | i.p.first | dropped_first
        m.d.comb += [
            i.ready.eq(lookup.i.ready),
            lookup.i.valid.eq(holding & (arrives | ~held_is_text)),
            lookup.i.p.item.value.eq(held.value),
            lookup.i.p.item.kind.eq(held.kind),
            lookup.i.p.item.ends_piece.eq(ends_piece),
            lookup.i.p.item.options.eq(held.options),
            lookup.i.p.key.eq(Cat(held.value[:bits], symbol)),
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
        m.d.comb += [
            o.valid.eq(lookup.o.valid),
            o.p.value.eq(found.item.value),
            o.p.kind.eq(found.item.kind),
            o.p.merge.eq(Mux(last, merges.sizes.no_merge, found.value)),
            o.p.last.eq(last),
            o.p.options.eq(found.item.options),
            lookup.o.ready.eq(o.ready),
        ]
        return m
