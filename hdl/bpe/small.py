"""The merge engine of the small profile: every piece goes through the long-piece unit."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from ...golden.spec import Bpe
from ..fields import ends_piece, with_next
from ..items import is_text
from ..stage import Stage, connect_in_a_row
from ..store import Store
from .cutter import Dropper
from .front import front_stages
from .ids import Ids
from .long_pieces import LongPieces
from .merges import number_merges
from .table import merge_table


class SmallEngine(Stage):
    """Gives the ids that `MergeEngine` gives, with the same limit.

    Timing
        See `Spines`: about eleven clocks a symbol in English.
    """

    def __init__(self, model: Bpe, store: Store, *, lookahead: int) -> None:
        merges = number_merges(model, store)
        self._table = merge_table(merges, store, lanes=1)
        self._front = front_stages(model, merges, store) | {"dropper": Dropper(merges, store)}
        self._long = LongPieces(merges, store, lookahead=lookahead, takes_all=True)
        self._ids = Ids(merges, store)
        parts = (*self._front.values(), self._table, self._long, self._ids)
        super().__init__(*parts, limits=["piece_lookahead"])

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.table = table = self._table
        m.submodules.long = long = self._long
        m.submodules.ids = ids = self._ids
        symbols = connect_in_a_row(m, wiring.flipped(self.i), self._front)
        i = with_next(m, symbols, "last", ends_piece(symbols.p))
        item, token = i.p.item, long.i.p
        m.d.comb += [
            long.i.valid.eq(i.valid),
            i.ready.eq(long.i.ready),
            token.value.eq(item.value),
            token.kind.eq(item.kind),
            token.raw.eq(is_text(item)),
            token.last.eq(i.p.last),
            token.options.eq(item.options),
            long.request.ready.eq(1),
            table.request.valid.eq(long.request.valid),
            table.request.p[0].eq(long.request.p),
            long.response.valid.eq(table.response.valid),
            long.response.p.eq(table.response.p[0]),
        ]
        wiring.connect(m, long.o, ids.i)
        wiring.connect(m, ids.o, wiring.flipped(self.o))
        return m
