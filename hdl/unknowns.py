"""What becomes of the characters that have no token: one unknown id a run, or their bytes."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Signal

from ..golden.spec import ID_BITS
from .fields import looked_up, with_next
from .items import Kind, is_text
from .sparse import sparse_table
from .stage import Stage
from .store import Store
from .streams import skid_into


def _is_unknown(item: Any, unknown: Any, kind: Any = Kind.TEXT) -> Any:
    """After Unigram, the unknown token spelled out in the text counts as one too."""
    spelled_out = (item.kind == Kind.ID) & (item.value == unknown)
    return (item.kind == kind) | spelled_out & (kind == Kind.TEXT)


class UnknownIds(Stage):
    """Gives the id `unknown` for each item of `kind`, or for each run. Timing: an item a clock."""

    def __init__(self, unknown: int, kind: Any, store: Store, *, fuses: bool) -> None:
        self._kind, self._fuses = kind, fuses
        self._unknown = store.constants("unknown_id", [unknown], ID_BITS)
        super().__init__(self._unknown)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        [id_] = self._unknown.read(m, platform)
        unknown, after_unknown = _is_unknown(i.p, id_, self._kind), Signal()
        with m.If(i.valid & i.ready):
            m.d.sync += after_unknown.eq(unknown)
        fused = unknown & after_unknown & ~i.p.first & self._fuses
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid & ~fused)]
        _send(m, o.p, i.p, unknown, id_)
        return m


def _send(m: Module, sent: Any, item: Any, replaced: Any, id_: Any) -> None:
    m.d.comb += sent.eq(item)
    with m.If(replaced):
        m.d.comb += [sent.kind.eq(Kind.ID), sent.value.eq(id_)]
    with m.If(replaced | ~is_text(item)):
        m.d.comb += [sent.first.eq(0), sent.origin.eq(0)]


class UnknownAsText(Stage):
    """Turns the unknown token into `code` where it touches another unknown, as fusing does."""

    def __init__(self, unknown: int, code: int, store: Store) -> None:
        self._unknown = store.constants("unknown_id", [unknown], ID_BITS)
        self._code = code
        super().__init__(self._unknown)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        [id_] = self._unknown.read(m, platform)
        arriving = _is_unknown(self.i.p, id_)
        i = with_next(m, self.i, "touched", arriving & ~self.i.p.first, waits=arriving)
        o = skid_into(m, self.o)
        item = i.p.item
        unknown, after_unknown = _is_unknown(item, id_), Signal()
        with m.If(i.valid & i.ready):
            m.d.sync += after_unknown.eq(unknown)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(item)]
        with m.If(unknown & ~is_text(item) & (i.p.touched | after_unknown & ~item.first)):
            m.d.comb += [o.p.kind.eq(Kind.TEXT), o.p.value.eq(self._code)]
        return m


class ByteIds(Stage):
    """Gives each item of `kind`, a byte, its id. Timing: one item a clock."""

    def __init__(self, byte_ids: Mapping[int, int], kind: Any, store: Store) -> None:
        self._kind = kind
        width = store.bits("byte_ids", "id", max(byte_ids.values()))
        self._ids = sparse_table("byte_ids", byte_ids, store, width=width, keys=256)
        super().__init__(self._ids)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = looked_up(m, self.i, "id", self._ids), skid_into(m, self.o)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid)]
        _send(m, o.p, i.p.item, i.p.item.kind == self._kind, i.p.id)
        return m
