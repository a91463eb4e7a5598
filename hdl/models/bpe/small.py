"""The merge engine of the small profile: each piece goes through the long-fragment unit."""

from amaranth import Module
from amaranth.lib import data, wiring

from ....golden.spec import Bpe
from ...items import NO_SIDEBAND, carried, is_text
from ...lib.annotate import ends_piece, with_next
from ...lib.structs import struct
from ...packing.bpe import PackedIds, pack_dropped, pack_ids, pack_merge_table
from ...packing.contents import LoadedContents
from ...packing.merges import Sizes, number_merges
from ...packing.perfect_hash import PackedHash
from ...packing.store import Store
from ...stage import Blueprint, Blueprints, Stage, build_all, connect_in_a_row
from ...tables.perfect_hash import PerfectHash
from .front import dropping_steps, front_steps
from .ids import CodeIds
from .long.memo import LARGE_ADDRESS_BITS, Memo, memo_rows, small_memo_bits
from .long.pieces import LongPieces
from .long.unit import Unit


class SmallEngine(Stage):
    """Gives the ids that `MergeEngine` gives, with the same limit.

    Timing
        See `Spines`: about eleven clocks a symbol in English.
    """

    own_clocks = 50

    def __init__(
        self,
        sizes: Sizes,
        front: Blueprints,
        table: PackedHash,
        memo: LoadedContents | None,
        ids: PackedIds,
        *,
        lookahead: int,
        memo_bits: int | None = None,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._table, self._front = PerfectHash(table), build_all(front, sideband)
        cache = Memo(memo, is_large=True, bits=memo_bits)
        unit = Unit(sizes, cache, sideband, lookahead=lookahead, is_only_engine=True)
        self._long, self._ids = LongPieces(unit), CodeIds(ids, sideband)
        parts = (*self._front.values(), table, memo, ids)
        super().__init__(*parts, sideband=sideband, limits=["piece_lookahead"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.table = table = self._table
        m.submodules.long = long = self._long
        m.submodules.ids = ids = self._ids
        symbols = connect_in_a_row(m, wiring.flipped(self.i), self._front)
        i = with_next(m, symbols, "last", ends_piece(symbols.p))
        item = i.p.item
        token = struct(
            long.i.p.shape(),
            value=item.value,
            kind=item.kind,
            raw=is_text(item),
            last=i.p.last,
            **carried(item),
        )
        m.d.comb += [
            long.i.valid.eq(i.valid),
            i.ready.eq(long.i.ready),
            long.i.p.eq(token),
            long.request.ready.eq(1),
            table.request.valid.eq(long.request.valid),
            table.request.p[0].eq(long.request.p),
            long.response.valid.eq(table.response.valid),
            long.response.p.eq(table.response.p[0]),
        ]
        wiring.connect(m, long.o, ids.i)
        wiring.connect(m, ids.o, wiring.flipped(self.o))
        return m


def small_engine(model: Bpe, store: Store, *, lookahead: int, style: str = "") -> Blueprint:
    merges = number_merges(store, "merges", model)
    table = pack_merge_table(store, "merges", merges, ports=1)
    front = front_steps(model, merges, store, style)
    front |= dropping_steps(pack_dropped(store, "dropped", merges), style)
    memo, ids = memo_rows(store, is_large=True), pack_ids(store, "ids", merges)
    bits = small_memo_bits(store, len(merges.pairs))
    smaller = {} if bits == LARGE_ADDRESS_BITS else {"memo_bits": bits}
    return Blueprint(
        SmallEngine, merges.sizes, front, table, memo, ids, lookahead=lookahead, **smaller
    )
