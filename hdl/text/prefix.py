"""Puts a character before each piece."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, wiring

from ..items import NO_SIDEBAND, is_text
from ..lib.annotate import after_text
from ..lib.streams import Queue, skid_into
from ..stage import Stage

SLACK = 32


class Prefixer(Stage):
    """Inserts `code`: never before itself if `unless_present`, and perhaps `only_at_origin`.

    Timing
        One item out a clock. A queue lets it make up for an insertion when the input has a gap,
        such as a dropped space leaves.
    """

    def __init__(
        self,
        code: int,
        *,
        unless_present: bool,
        only_at_origin: bool,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._code = code
        self._unless_present = unless_present
        self._only_at_origin = only_at_origin
        super().__init__(sideband=sideband)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Queue(self._item, SLACK)
        wiring.connect(m, wiring.flipped(self.i), queue.i)
        i, o = queue.o, skid_into(m, self.o)
        inserted = Signal()
        starts = i.p.first | ~after_text(m, i.p, i.valid & i.ready)
        inserts = is_text(i.p) & starts & ~inserted
        if self._unless_present:
            inserts &= i.p.value != self._code
        if self._only_at_origin:
            inserts &= i.p.origin
        m.d.comb += [o.valid.eq(i.valid), o.p.eq(i.p), i.ready.eq(o.ready & ~inserts)]
        with m.If(inserts):
            m.d.comb += o.p.value.eq(self._code)
        with m.If(inserted):
            m.d.comb += o.p.first.eq(0)
        with m.If(o.valid & o.ready):
            m.d.sync += inserted.eq(inserts)
        return m
