"""The merge engine: its parts, and the merge table that two of them share."""

from functools import partial
from typing import Any, Unpack

from amaranth import Module
from amaranth.lib import data, wiring

from ....golden.errors import TokrtlError
from ....golden.spec import Bpe, Spec
from ...config import Limits
from ...items import NO_SIDEBAND
from ...lib.registers import with_own_reset
from ...limits import with_defaults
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
from .loader import Loader
from .long.memo import Memo, memo_rows
from .long.pieces import OneUnit, SeveralUnits
from .long.unit import Unit
from .ports import share_one_port, share_two_ports
from .reorder import Reorder

LARGE_VOCABULARY, LONG_UNITS = 100_000, 4
"""Past so many merges, text without spaces has few safe cuts, and gets more units."""


class Engine(Stage):
    """Byte-pair encodes pieces of any length: those of up to 64 symbols at a symbol a clock.

    Parameters
        front: the stages before the loader. memo: the rows that clear it, if tables are loaded.
        units: for long fragments. A merge `table` of one port is shared with another lane.
    """

    own_clocks = 24

    def __init__(
        self,
        sizes: Sizes,
        front: Blueprints,
        table: PackedHash,
        memo: LoadedContents | None,
        ids: PackedIds,
        *,
        lookahead: int,
        units: int,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._sizes, self._table = sizes, PerfectHash(table)
        self._front = build_all(front, sideband)
        unit = partial(Unit, sizes, Memo(memo, is_large=False), sideband, lookahead=lookahead)
        self._long = OneUnit(unit()) if units == 1 else SeveralUnits([unit() for _ in range(units)])
        self._ids = CodeIds(ids, sideband)
        parts = (*self._front.values(), table, memo, ids)
        super().__init__(*parts, sideband=sideband, limits=["piece_lookahead"])

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes, sideband = self._sizes, self._sideband
        table, long, ids = self._table, self._long, self._ids
        loader, reorder = Loader(sizes, sideband), Reorder(sizes, sideband)
        barrel = Barrel(sizes, sideband, is_queued=table.ports == 1)
        parts = {"loader": loader, "barrel": barrel, "reorder": reorder, "long": long, "ids": ids}
        for name, part in (parts | {"table": table}).items():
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
        if table.ports == 2:
            share_two_ports(m, table, barrel, long)
        else:
            share_one_port(m, table, barrel, long)
        return m


def merge_engine(
    model: Bpe, store: Store, *, lookahead: int, in_lane: bool = False, style: str = ""
) -> Blueprint:
    merges = number_merges(store, "merges", model)
    table = pack_merge_table(store, "merges", merges, ports=1 if in_lane else 2)
    front = front_steps(model, merges, store, style)
    neighbours, dropped = (
        pack_neighbours(store, "pairs", merges),
        pack_dropped(store, "dropped", merges),
    )
    if style:
        front |= dropping_steps(dropped, style)
        dropped = DroppedSymbols(symbol_bits=dropped.symbol_bits, listed=[])
    front["cutter"] = Blueprint(Cutter, merges.sizes, neighbours, dropped)
    is_external = isinstance(table.slots, ExternalWords | FlashWords)
    has_more = len(merges.pairs) > LARGE_VOCABULARY and not (in_lane or is_external)
    units = LONG_UNITS if store.choice("long", "units", has_more) else 1
    memo, ids = memo_rows(store, is_large=False), pack_ids(store, "ids", merges)
    return Blueprint(
        Engine, merges.sizes, front, table, memo, ids, lookahead=lookahead, units=units
    )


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
