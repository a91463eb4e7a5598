"""Gives a model's tokens their starts.

BPE and Unigram give each token the sideband of its last symbol, and a token needs the start of its
first one too. So on the way in, each item trades its start for that of the next item. On the way
out, each token finds its own start on the token before it.
"""

from amaranth import Module, Signal
from amaranth.lib import data

from ..items import Kind, is_end, is_text
from ..lib.annotate import after_text
from ..lib.streams import skid_into
from ..lib.structs import struct
from ..stage import Row, Stage
from .layout import SPAN, as_first, joined


class ModelWithSpans(Row):
    """Replaces each piece by the model's ids, each with its span and whether it starts a word."""


class WordMarker(Stage):
    """Says which symbols start a word: a piece's first, and each `mark`. Timing: one clock."""

    own_clocks = 1

    def __init__(self, mark: str, *, sideband: data.Layout = SPAN) -> None:
        self._mark = mark
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        starts = i.p.first | ~after_text(m, i.p, i.valid & i.ready)
        if self._mark:
            starts |= i.p.value == ord(self._mark)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(i.p)]
        with m.If(is_text(i.p)):
            m.d.comb += o.p.sideband.eq(as_first(i.p.sideband, starts_word=starts))
        return m


class StartsAhead(Stage):
    """Gives each item the next one's start. An id of its own, before all, has the first item's.

    Timing
        One item a clock, and one clock more for each document. An item waits for the next.
    """

    def __init__(self, *, sideband: data.Layout = SPAN) -> None:
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, skid_into(m, self.o)
        held = Signal(self._item, reset_less=True)
        holding = Signal()
        holds_end = Signal()
        m.d.comb += [i.ready.eq(o.ready & ~holds_end), o.valid.eq(i.valid | holds_end)]
        m.d.comb += o.p.eq(held)
        with m.If(~holding):
            m.d.comb += o.p.eq(struct(self._item, kind=Kind.ID, options=i.p.options))
        m.d.comb += o.p.sideband.eq(joined(i.p.sideband, held.sideband))
        with m.If(o.ready & holds_end):
            m.d.sync += [holding.eq(0), holds_end.eq(0)]
        with m.Elif(o.ready & i.valid):
            m.d.sync += [held.eq(i.p), holding.eq(1), holds_end.eq(is_end(i.p))]
        return m


class StartsBack(Stage):
    """Undoes `StartsAhead`. Timing: no latency."""

    own_clocks = 0

    def __init__(self, *, sideband: data.Layout = SPAN) -> None:
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        before = Signal(self._sideband, reset_less=True)
        has_begun = Signal()
        m.d.comb += [i.ready.eq(o.ready | ~has_begun), o.valid.eq(i.valid & has_begun), o.p.eq(i.p)]
        m.d.comb += o.p.sideband.eq(joined(before, i.p.sideband))
        with m.If(i.valid & i.ready):
            m.d.sync += [before.eq(i.p.sideband), has_begun.eq(~is_end(i.p))]
        return m
