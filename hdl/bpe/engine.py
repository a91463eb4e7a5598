"""The merge engine: its parts, and the merge table that two of them share."""

from typing import Any, Unpack

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring

from ...golden.errors import TokrtlError
from ...golden.spec import Bpe, Spec
from ..limits import Limits, with_defaults
from ..stage import Stage, connect_in_a_row
from ..store import ROM, Store
from ..streams import Queue, delay
from .barrel import Barrel
from .cutter import Cutter
from .front import front_stages
from .ids import Ids
from .layouts import SLOTS
from .loader import Loader
from .long_pieces import LongPieces
from .merges import number_merges
from .reorder import Reorder
from .spines import IN_FLIGHT
from .table import merge_table


class Engine(Stage):
    """`MergeEngine`, with its tables in `store`."""

    def __init__(self, model: Bpe, store: Store, *, lookahead: int) -> None:
        merges = number_merges(model, store)
        self._sizes = merges.sizes
        self._table = merge_table(merges, store, lanes=2)
        self._front = front_stages(model, merges, store) | {"cutter": Cutter(merges, store)}
        self._long = LongPieces(merges, store, lookahead=lookahead)
        self._ids = Ids(merges, store)
        parts = (*self._front.values(), self._table, self._long, self._ids)
        super().__init__(*parts, limits=["piece_lookahead"])

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.loader = loader = Loader(self._sizes)
        m.submodules.barrel = barrel = Barrel(self._sizes)
        m.submodules.reorder = reorder = Reorder(self._sizes)
        m.submodules.long = long = self._long
        m.submodules.ids = ids = self._ids
        wiring.connect(m, connect_in_a_row(m, wiring.flipped(self.i), self._front), loader.i)
        wiring.connect(m, loader.o, barrel.i)
        wiring.connect(m, loader.o, reorder.i)
        wiring.connect(m, barrel.turns, reorder.turns)
        wiring.connect(m, barrel.finished, loader.finished)
        wiring.connect(m, barrel.finished, reorder.finished)
        m.d.comb += loader.room.eq(reorder.room)
        wiring.connect(m, reorder.o, long.i)
        wiring.connect(m, long.o, ids.i)
        wiring.connect(m, ids.o, wiring.flipped(self.o))
        self._share_table(m, barrel.table, long)
        return m

    def _share_table(self, m: Module, barrel: Any, long: LongPieces) -> None:
        """The barrel cannot wait, so the long-piece unit gets a lane when the barrel is idle."""
        m.submodules.table = table = self._table
        m.submodules.askers = askers = Queue(1, SLOTS + IN_FLIGHT)
        asks = barrel.request.valid | long.request.valid
        m.d.comb += [
            long.request.ready.eq(~barrel.request.valid),
            table.request.valid.eq(asks),
            table.request.p[0].eq(Mux(barrel.request.valid, barrel.request.p[0], long.request.p)),
            table.request.p[1].eq(barrel.request.p[1]),
            askers.i.valid.eq(delay(m, asks, name="asked", reset=True)),
            askers.i.p.eq(delay(m, barrel.request.valid, name="barrel_asked")),
            askers.o.ready.eq(table.response.valid),
            long.response.valid.eq(table.response.valid & ~askers.o.p),
            long.response.p.eq(table.response.p[0]),
        ]
        if table.is_external:
            # A side with no neighbour has a code of all ones.
            bits, (left, right) = self._sizes.code_bits, table.request.p
            m.d.comb += table.skip.eq(
                Cat(left[:bits].all(), right[bits:].all() | ~barrel.request.valid)
            )
        early = max(0, Barrel.LEAST_TABLE_LATENCY - table.latency)
        valid = delay(m, table.response.valid & askers.o.p, early, name="early_valid", reset=True)
        m.d.comb += [
            barrel.response.valid.eq(valid),
            barrel.response.p.eq(delay(m, table.response.p, early, name="early")),
        ]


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
        Up to one symbol a clock. Where over 64 in a row allow no safe cut, they take tens of clocks
        each, in linear time.

    Limits
        The ids are exact if no token depends on more than the `piece_lookahead` symbols of its
        piece that follow its start. Otherwise they are exact, or bit 1 of the status is set.
    """

    def __init__(self, spec: Spec, **limits: Unpack[Limits]) -> None:
        if not isinstance(spec.model, Bpe):
            raise TokrtlError(f"the merge engine cannot run a {spec.model_name} model")
        super().__init__(spec.model, ROM, lookahead=with_defaults(limits)["piece_lookahead"])
