"""The stages that work out a character's span from those of its neighbours."""

from amaranth import Module, Signal
from amaranth.lib import data

from ..items import OFFSET_BITS, is_text
from ..lib.annotate import ends_piece, with_fields, with_next
from ..lib.streams import Queue, skid_into
from ..lib.structs import struct
from ..limits import flagged
from ..stage import Stage
from .layout import SPAN


class Tiler(Stage):
    """Ends each span where the next starts. If it `keeps_last`, a text's last end stays.

    Timing
        One item a clock. A character waits for the next item.
    """

    def __init__(self, *, keeps_last: bool, sideband: data.Layout = SPAN) -> None:
        self._keeps_last = keeps_last
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        following = data.StructLayout({"start": OFFSET_BITS, "is_text": 1})
        arriving = struct(following, start=self.i.p.sideband.start, is_text=is_text(self.i.p))
        i, o = with_next(m, self.i, "following", arriving), self.o
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(i.p.item)]
        with m.If(is_text(i.p.item) & (i.p.following.is_text | (not self._keeps_last))):
            m.d.comb += o.p.sideband.end.eq(i.p.following.start)
        return m


class SharedRuns(Stage):
    """Gives each character of a piece's run of text the span of the whole run.

    After Unigram such a run is unknown, and `tokenizers` gives that span to each byte token.

    Timing
        One item a clock. A run waits for its end.

    Limits
        A run has up to `span_run` characters.
    """

    own_clocks = 8

    def __init__(self, *, span_run: int, sideband: data.Layout = SPAN) -> None:
        self._span_run = span_run
        super().__init__(sideband=sideband, limits=["span_run"])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = with_next(m, self.i, "last", ends_piece(self.i.p)), skid_into(m, self.o)
        m.submodules.items = items = Queue(i.p.shape(), self._span_run)
        m.submodules.ends = ends = Queue(OFFSET_BITS, 16)
        item, moves = i.p.item, i.valid & i.ready
        count = Signal(range(self._span_run))
        is_cut = is_text(item) & ~i.p.last & (count == self._span_run - 1)
        closes = is_text(item) & i.p.last | is_cut
        m.d.comb += [
            i.ready.eq(items.i.ready & ends.i.ready),
            items.i.valid.eq(moves),
            items.i.p.item.eq(flagged(m, item, moves, is_cut)),
            items.i.p.last.eq(closes),
            ends.i.valid.eq(moves & closes),
            ends.i.p.eq(item.sideband.end),
        ]
        with m.If(moves & closes):
            m.d.sync += count.eq(0)
        with m.Elif(moves & is_text(item)):
            m.d.sync += count.eq(count + 1)

        held = items.o
        start = Signal(OFFSET_BITS, reset_less=True)
        in_run = Signal()
        m.d.comb += [
            o.valid.eq(held.valid & (ends.o.valid | ~is_text(held.p.item))),
            o.p.eq(held.p.item),
            held.ready.eq(o.valid & o.ready),
            ends.o.ready.eq(held.ready & held.p.last),
        ]
        with m.If(is_text(held.p.item)):
            m.d.comb += o.p.sideband.end.eq(ends.o.p)
        with m.If(in_run):
            m.d.comb += [o.p.sideband.start.eq(start), o.p.sideband.starts_word.eq(0)]
        with m.If(held.ready):
            m.d.sync += start.eq(o.p.sideband.start)
            m.d.sync += in_run.eq(is_text(held.p.item) & ~held.p.last)
        return m


class SpaceChecker(Stage):
    """Flags a space that is not one byte of the original text, right after any space before it.

    `OffsetTrimmer` counts on that. Timing: one item a clock.
    """

    def __init__(self, *, sideband: data.Layout = SPAN) -> None:
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        span = self.i.p.sideband
        last_end = Signal(OFFSET_BITS, reset_less=True)
        after_space = Signal()
        is_space = is_text(self.i.p) & (self.i.p.value == ord(" "))
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [last_end.eq(span.end), after_space.eq(is_space)]
        is_one_byte = (span.end - span.start)[:OFFSET_BITS] == 1
        is_uneven = is_space & (~is_one_byte | after_space & (span.start != last_end))
        i, o = with_fields(m, self.i, is_uneven=is_uneven), self.o
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid)]
        m.d.comb += o.p.eq(flagged(m, i.p.item, i.valid & i.ready, i.p.is_uneven))
        return m
