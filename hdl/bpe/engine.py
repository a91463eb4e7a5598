"""The merge engine: its parts, and the merge table that two of them share."""

from typing import Any, Unpack

from amaranth import Module
from amaranth.lib import wiring

from ...golden.errors import TokrtlError
from ...golden.spec import Bpe, Spec
from ..limits import Limits, with_defaults
from ..primitives import with_own_reset
from ..stage import Stage, connect_in_a_row
from ..store import ROM, Store
from .barrel import Barrel
from .cutter import Cutter
from .front import front_stages
from .ids import Ids
from .loader import Loader
from .long_pieces import LongPieces
from .merges import number_merges
from .ports import share_one_port, share_two_ports
from .reorder import Reorder
from .table import merge_table

LARGE_VOCABULARY, LONG_UNITS = 100_000, 4
"""Past so many merges, text without spaces has few safe cuts, and gets more units."""


class Engine(Stage):
    """`MergeEngine`, with its tables in `store`. One `in_lane` has one port of the merge table."""

    def __init__(self, model: Bpe, store: Store, *, lookahead: int, in_lane: bool = False) -> None:
        merges = number_merges(model, store)
        self._sizes = merges.sizes
        self._table = merge_table(merges, store, lanes=1 if in_lane else 2)
        self._front = front_stages(model, merges, store) | {"cutter": Cutter(merges, store)}
        has_more = len(merges.pairs) > LARGE_VOCABULARY and not (in_lane or self._table.is_external)
        units = LONG_UNITS if store.choice("long", "units", has_more) else 1
        self._long = LongPieces(merges, store, lookahead=lookahead, units=units)
        self._ids = Ids(merges, store)
        parts = (*self._front.values(), self._table, self._long, self._ids)
        super().__init__(*parts, limits=["piece_lookahead"])

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        loader, reorder, long, ids = (
            Loader(self._sizes),
            Reorder(self._sizes),
            self._long,
            self._ids,
        )
        barrel = Barrel(self._sizes, is_queued=self._table.lanes == 1)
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
        table = self._table
        m.submodules.table = with_own_reset(m, platform, table, "table")
        (share_two_ports if table.lanes == 2 else share_one_port)(m, table, barrel, long)
        return m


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
        super().__init__(spec.model, ROM, lookahead=with_defaults(limits)["piece_lookahead"])
