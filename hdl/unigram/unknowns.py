"""What becomes of the characters that have no token: one unknown id a run, or their bytes."""

from typing import Any

from amaranth import Module, Signal

from ...golden.spec import Unigram
from ...golden.unicode import CODE_POINTS
from ..fields import looked_up, with_next
from ..items import Kind, is_text
from ..mapper import Mapper, code_map
from ..sparse import sparse_table
from ..stage import Stage
from ..streams import skid_into
from ..symbols import ByteSymbols


def _is_unknown(item: Any, unknown: int) -> Any:
    """An unknown character, or the unknown token spelled out in the text."""
    return is_text(item) | (item.kind == Kind.ID) & (item.value == unknown)


class FuseUnknowns(Stage):
    """Timing: one item a clock."""

    def __init__(self, unknown: int) -> None:
        self._unknown = unknown
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        unknown, after_unknown = _is_unknown(i.p, self._unknown), Signal()
        with m.If(i.valid & i.ready):
            m.d.sync += after_unknown.eq(unknown)
        fused = unknown & after_unknown & ~i.p.first
        m.d.comb += [
            i.ready.eq(o.ready),
            o.valid.eq(i.valid & ~fused),
            o.p.eq(i.p),
            o.p.first.eq(0),
        ]
        with m.If(unknown):
            m.d.comb += [o.p.kind.eq(Kind.ID), o.p.value.eq(self._unknown)]
        return m


class UnknownAsText(Stage):
    """Turns the unknown token into `code` where it touches another unknown, as fusing does."""

    def __init__(self, unknown: int, code: int) -> None:
        self._unknown = unknown
        self._code = code
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        arriving = _is_unknown(self.i.p, self._unknown)
        i = with_next(m, self.i, "touched", arriving & ~self.i.p.first, waits=arriving)
        o = skid_into(m, self.o)
        item = i.p.item
        unknown, after_unknown = _is_unknown(item, self._unknown), Signal()
        with m.If(i.valid & i.ready):
            m.d.sync += after_unknown.eq(unknown)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(item)]
        with m.If(unknown & ~is_text(item) & (i.p.touched | after_unknown & ~item.first)):
            m.d.comb += [o.p.kind.eq(Kind.TEXT), o.p.value.eq(self._code)]
        return m


class ByteIds(Stage):
    """Timing: one item a clock."""

    def __init__(self, byte_ids: dict[int, int]) -> None:
        width = max(byte_ids.values()).bit_length()
        self._ids = sparse_table("unigram_bytes", byte_ids, width=width)
        super().__init__(self._ids)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = looked_up(m, self.i, "id", self._ids), skid_into(m, self.o)
        item = i.p.item
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(item)]
        m.d.comb += o.p.first.eq(0)
        with m.If(is_text(item)):
            m.d.comb += [o.p.kind.eq(Kind.ID), o.p.value.eq(i.p.id)]
        return m


def unknown_stages(model: Unigram) -> dict[str, Stage]:
    if model.byte_ids is None:
        return {"fuse": FuseUnknowns(model.unknown)}
    stages: dict[str, Stage] = {}
    for text in (text for text, id_ in model.ids.items() if id_ == model.unknown):
        stages["as_text"] = UnknownAsText(model.unknown, CODE_POINTS)
        stages["spell"] = Mapper("unigram_unknown", code_map({CODE_POINTS: text}))
    return stages | {"bytes": ByteSymbols(), "byte_ids": ByteIds(dict(model.byte_ids))}
