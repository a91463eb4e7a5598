"""The merge engine: its parts, and the merge table that two of them share."""

from functools import partial
from typing import Unpack

from amaranth import Module
from amaranth.lib import data, wiring

from ....golden.errors import TokrtlError
from ....golden.spec import Bpe, Spec
from ...config import Limits
from ...items import NO_SIDEBAND, is_end
from ...lib.links import Borrowed
from ...lib.registers import with_own_reset
from ...limits import with_defaults
from ...packing.banks import PORTS, PackedBanks, pack_for_lanes
from ...packing.bpe import (
    DroppedSymbols,
    PackedIds,
    pack_dropped,
    pack_ids,
    pack_merge_table,
    pack_neighbours,
)
from ...packing.contents import LoadedContents
from ...packing.merges import Sizes, number_merges
from ...packing.perfect_hash import PackedHash
from ...packing.store import ROM, Store
from ...packing.words import ExternalWords, FlashWords
from ...stage import Blueprint, Blueprints, Stage, build_all, connect_in_a_row
from ...tables.perfect_hash import PerfectHash
from .barrel import Barrel
from .cutter import Cutter
from .front import dropping_steps, front_steps
from .ids import CodeIds
from .layouts import POSITIONS
from .loader import Loader
from .long.layouts import AnyUnit
from .long.memo import Memo, memo_rows
from .long.pieces import LongPieces
from .long.replay import WithReplay
from .long.runs import WithRuns
from .long.team import Team
from .long.unit import Unit
from .ports import share_one_port, share_two_ports
from .reorder import Reorder
from .shared import BankPort, BorrowedUnit, SharedParts, Sharing

LARGE_VOCABULARY, LONG_UNITS = 100_000, 4
"""Past so many merges, text without spaces has few safe cuts, and gets more units."""
LANES_A_UNIT = 7
"""With a smaller vocabulary, up to so many lanes share one."""


class Engine(Stage):
    """Byte-pair encodes pieces of any length: fragments that fit a slot at a symbol a clock.

    Parameters
        front: the stages before the loader. memo: the rows that clear it, if tables are loaded.
        units: for long fragments; with 0, all lanes share one. A merge `table` of one port is
        shared with another lane, and one in banks with all. positions: the symbols of a slot.
    """

    own_clocks = 24

    def __init__(
        self,
        sizes: Sizes,
        front: Blueprints,
        table: PackedHash | PackedBanks,
        memo: LoadedContents | None,
        ids: PackedIds,
        *,
        lookahead: int,
        units: int,
        positions: int = POSITIONS,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._sizes, self._positions = sizes, positions
        self._front = build_all(front, sideband)
        unit = partial(Unit, sizes, Memo(memo, is_large=False), sideband, lookahead=lookahead)
        self._has_replay = isinstance(table, PackedBanks) and sideband.size == 0

        def new_unit() -> AnyUnit:
            return WithReplay(WithRuns(unit(shows_steps=True))) if self._has_replay else unit()

        self._table: PerfectHash | Sharing
        if isinstance(table, PackedBanks):
            self._table = Sharing(table, None if units else new_unit())
            self.own_clocks += BankPort.latency
        else:
            self._table = PerfectHash(table)
        self._units = [new_unit() for _ in range(units)]
        self._ids = CodeIds(ids, sideband)
        parts = (*self._front.values(), table, memo, ids)
        super().__init__(*parts, sideband=sideband, limits=["piece_lookahead"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._sizes, self._sideband, self._positions
        table, unit = self._table_and_unit(m, platform)
        long, ids = self._attach(m, unit), self._ids
        loader, reorder = Loader(*shape), Reorder(*shape)
        barrel = Barrel(*shape, is_queued=table.ports == 1)
        parts = {"loader": loader, "barrel": barrel, "reorder": reorder, "long": long, "ids": ids}
        for name, part in parts.items():
            m.submodules[name] = with_own_reset(m, platform, part, name)
        wiring.connect(m, connect_in_a_row(m, wiring.flipped(self.i), self._front), loader.i)
        wiring.connect(m, loader.o, barrel.i)
        wiring.connect(m, loader.o, reorder.i)
        wiring.connect(m, barrel.turns, reorder.turns)
        m.d.comb += [loader.finished.eq(barrel.finished), reorder.finished.eq(barrel.finished)]
        m.d.comb += loader.room.eq(reorder.room)
        wiring.connect(m, reorder.o, long.i)
        wiring.connect(m, long.o, ids.i)
        wiring.connect(m, ids.o, wiring.flipped(self.o))
        if isinstance(table, PerfectHash) and table.ports == 2:
            share_two_ports(m, table, barrel, long)
        else:
            share_one_port(m, table, barrel, long)
        return m

    def _table_and_unit(
        self, m: Module, platform: object
    ) -> tuple[PerfectHash | BankPort, AnyUnit]:
        """The engine's own, or its ways to those that the lanes share."""
        if isinstance(table := self._table, PerfectHash):
            m.submodules.table = with_own_reset(m, platform, table, "table")
            return table, Team(self._units) if len(self._units) > 1 else self._units[0]
        borrowed = Borrowed(partial(SharedParts, table), table.out, table.back)
        m.submodules += borrowed
        out, back = borrowed.out, borrowed.back
        unit = BorrowedUnit(table.unit, out, back) if table.unit else self._units[0]
        return BankPort(m, table.table, out, back), unit

    def _attach(self, m: Module, unit: AnyUnit) -> LongPieces:
        if not isinstance(unit, BorrowedUnit):
            return LongPieces(unit)
        # With a replay of its own, a lane need not wait for its turn at the unit.
        long = LongPieces(WithReplay(unit) if self._has_replay else unit)
        m.d.comb += unit.chunk_ends.eq(long.i.valid & long.i.ready & is_end(long.i.p))
        return long


def merge_engine(
    model: Bpe,
    store: Store,
    *,
    lookahead: int,
    lanes: int = 1,
    style: str = "",
    positions: int = POSITIONS,
) -> Blueprint:
    merges = number_merges(store, "merges", model)
    if lanes > PORTS:
        table = pack_for_lanes(store, "merges", merges, lanes=lanes)
    else:
        table = pack_merge_table(store, "merges", merges, ports=PORTS // lanes)
    front = front_steps(model, merges, store, style)
    neighbours, dropped = (
        pack_neighbours(store, "pairs", merges),
        pack_dropped(store, "dropped", merges),
    )
    if style:
        front |= dropping_steps(dropped, style)
        dropped = DroppedSymbols(symbol_bits=dropped.symbol_bits, listed=[])
    front["cutter"] = Blueprint(Cutter, merges.sizes, neighbours, dropped)
    is_large = len(merges.pairs) > LARGE_VOCABULARY
    units = _units_for(store, table, lanes, is_large=is_large)
    memo, ids = memo_rows(store, is_large=False), pack_ids(store, "ids", merges)
    return Blueprint(
        Engine,
        merges.sizes,
        front,
        table,
        memo,
        ids,
        lookahead=lookahead,
        units=units,
        positions=positions,
    )


def _units_for(store: Store, table: PackedHash | PackedBanks, lanes: int, *, is_large: bool) -> int:
    if isinstance(table, PackedBanks):
        is_shared = lanes <= LANES_A_UNIT and not is_large
        return 0 if store.choice("long", "shared", is_shared) else 1
    has_more = is_large and lanes == 1 and not isinstance(table.slots, ExternalWords | FlashWords)
    return LONG_UNITS if store.choice("long", "units", has_more) else 1


class MergeEngine(Engine):
    """Byte-pair encodes pieces of any length.

    Parameters
        spec: a BPE tokenizer, from `tokrtl.load_spec`.
        piece_lookahead: see Limits.

    Members
        i, o: streams of items, with a `value`, a `kind` and a `first` flag. Kind 0 is a symbol of a
        piece: a byte in byte-level BPE, else a code point. `first` starts a piece. Kind 1 is an id.
        Kind 2 ends a document, and its value is the status. Symbols become ids; the other items
        pass through in order, and end any piece.

    Timing
        Up to one symbol a clock. Where over 64 in a row allow no safe cut, they take from four to
        some tens of clocks each, in linear time.

    Limits
        The ids are exact if no token depends on more than the `piece_lookahead` symbols of its
        piece that follow its start. Otherwise they are exact, or bit 1 of the status is set.
    """

    def __init__(self, spec: Spec, **limits: Unpack[Limits]) -> None:
        if not isinstance(spec.model, Bpe):
            raise TokrtlError(f"the merge engine cannot run a {spec.model_name} model")
        blueprint = merge_engine(
            spec.model, ROM, lookahead=with_defaults(limits)["piece_lookahead"]
        )
        super().__init__(*blueprint.args, **blueprint.kwargs)
