"""What becomes of the characters that have no token: an unknown id, their bytes, or a flag."""

from collections.abc import Mapping

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ...golden.spec import ID_BITS
from ..items import NO_SIDEBAND, Kind, is_text
from ..lib.annotate import looked_up, with_next
from ..lib.platform import reads_are_dear
from ..lib.streams import skid_into
from ..limits import flagged
from ..packing.sparse import SparseTable, pack_sparse
from ..packing.store import Store
from ..packing.words import Constants, pack_constants
from ..spans.layout import has_spans, since_first
from ..stage import Blueprint, Blueprints, Stage
from ..tables.sparse import sparse_table
from ..tables.words import read_constants
from ..text.symbols import ByteSymbols


def _is_unknown(item: data.View, unknown: Value, kind: ValueLike = Kind.TEXT) -> Value:
    """After Unigram, the unknown token spelled out in the text counts as one too."""
    if kind != Kind.TEXT:
        return item.kind == kind
    is_spelled_out = (item.kind == Kind.ID) & (item.value == unknown)
    return is_text(item) | is_spelled_out


class UnknownIds(Stage):
    """Gives the id `unknown` for each item of `kind`, or for each run. Timing: an item a clock.

    If it `spares_ids`, one that is there already joins no run.
    """

    def __init__(
        self,
        unknown: Constants,
        kind: ValueLike,
        *,
        fuses: bool,
        spares_ids: bool = False,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._unknown, self._kind, self._fuses = unknown, kind, fuses
        self._spares_ids = spares_ids
        super().__init__(unknown, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        [id_] = read_constants(m, platform, self._unknown)
        unknown = i.p.kind == self._kind if self._spares_ids else _is_unknown(i.p, id_, self._kind)
        if self._fuses and has_spans(self._sideband):
            return self._fuse_at_end(m, o, id_, unknown)
        after_unknown = Signal()
        with m.If(i.valid & i.ready):
            m.d.sync += after_unknown.eq(unknown)
        fused = unknown & after_unknown & ~i.p.first if self._fuses else Const(0)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~fused)]
        _send(m, o.p, i.p, unknown, id_)
        return m

    def _fuse_at_end(self, m: Module, o: stream.Interface, id_: Value, arriving: Value) -> Module:
        """A run's id waits for the end of its span."""
        i = with_next(m, self.i, "goes_on", arriving & ~self.i.p.first, waits=arriving)
        item, moves = i.p.item, i.valid & i.ready
        unknown = _is_unknown(item, id_, self._kind)
        in_run = Signal()
        with m.If(moves):
            m.d.sync += in_run.eq(unknown & i.p.goes_on)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~(unknown & i.p.goes_on))]
        _send(m, o.p, item, unknown, id_)
        m.d.comb += o.p.sideband.eq(since_first(m, item.sideband, moves, is_first=~in_run))
        return m


def _send(m: Module, sent: data.View, item: data.View, replaced: Value, id_: Value) -> None:
    m.d.comb += sent.eq(item)
    with m.If(replaced):
        m.d.comb += [sent.kind.eq(Kind.ID), sent.value.eq(id_)]
    with m.If(replaced | ~is_text(item)):
        m.d.comb += [sent.first.eq(0), sent.origin.eq(0)]


class UnknownAsText(Stage):
    """Turns the unknown token into `code` where it touches another unknown, as fusing does."""

    def __init__(
        self, unknown: Constants, code: int, *, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._unknown, self._code = unknown, code
        super().__init__(unknown, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        [id_] = read_constants(m, platform, self._unknown)
        arriving = _is_unknown(self.i.p, id_)
        i = with_next(m, self.i, "touched", arriving & ~self.i.p.first, waits=arriving)
        o = skid_into(m, self.o)
        item = i.p.item
        unknown = _is_unknown(item, id_)
        after_unknown = Signal()
        with m.If(i.valid & i.ready):
            m.d.sync += after_unknown.eq(unknown)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(item)]
        with m.If(unknown & ~is_text(item) & (i.p.touched | after_unknown & ~item.first)):
            m.d.comb += [o.p.kind.eq(Kind.TEXT), o.p.value.eq(self._code)]
        return m


class ByteIds(Stage):
    """Gives each item of `kind`, a byte, its id. Timing: one item a clock."""

    def __init__(
        self, ids: SparseTable, kind: ValueLike, *, sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._ids, self._kind = sparse_table(ids), kind
        super().__init__(ids, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        key = self.i.p.value
        if reads_are_dear(platform):  # a key that stays the same is not read again
            key = Mux(self.i.p.kind == self._kind, key, 0)
        i, o = looked_up(m, self.i, "id", self._ids, key=key), skid_into(m, self.o)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid)]
        _send(m, o.p, i.p.item, i.p.item.kind == self._kind, i.p.id)
        return m


class LackingIds(Stage):
    """Leaves out the id `lacking`, and flags its document. Timing: one item a clock."""

    def __init__(self, lacking: Constants, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._lacking = lacking
        super().__init__(lacking, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        [id_] = read_constants(m, platform, self._lacking)
        lacks = (i.p.kind == Kind.ID) & (i.p.value == id_)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~lacks)]
        m.d.comb += o.p.eq(flagged(m, i.p, i.valid & i.ready, lacks))
        return m


def lacking_ids(id_: int, store: Store) -> Blueprint:
    return Blueprint(LackingIds, pack_constants(store, "lacking_id", [id_], ID_BITS))


def unknown_id(id_: int, store: Store) -> Constants:
    return pack_constants(store, "unknown_id", [id_], ID_BITS)


def byte_fallback(
    byte_ids: Mapping[int, int], kind: ValueLike, store: Store, style: str
) -> Blueprints:
    """Spells each item of `kind` in UTF-8, and gives each byte its id. `style` is for offsets."""
    width = store.bits("byte_ids", "id", max(byte_ids.values()))
    ids = pack_sparse(store, "byte_ids", byte_ids, width=width, keys=256)
    symbols = Blueprint(ByteSymbols, kind, style=style)
    return {"bytes": symbols, "byte_ids": Blueprint(ByteIds, ids, kind)}
