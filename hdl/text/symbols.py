"""From code points to the symbols of byte-level BPE."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ..items import NO_SIDEBAND, OFFSET_BITS, Kind
from ..lib.annotate import with_fields
from ..lib.streams import LUT_QUEUE_DEPTH, delay, for_speed, new_stream, skid_into
from ..stage import Stage


def trailing_bytes(code: ValueLike) -> Value:
    """The bytes of a code point's UTF-8 after the first."""
    return Mux(code[16:].any(), 3, Mux(code[11:].any(), 2, code[7:].any()))


class ByteSymbols(Stage):
    """Spells each item of `kind` in UTF-8; the first byte keeps its `first` flag.

    Parameters
        style: with offsets, the spec's style of alignment, which says what span a byte has.

    Timing
        One byte a clock. Characters arrive as unevenly as they leave, and a queue evens that out.
    """

    def __init__(
        self, kind: ValueLike = Kind.TEXT, *, style: str = "", sideband: data.Layout = NO_SIDEBAND
    ) -> None:
        self._kind, self._style = kind, style
        super().__init__(sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        waiting = {"item": self._item, "trailing": 2}
        if self._style == "bytes":
            waiting["size"] = OFFSET_BITS
        sized = new_stream(data.StructLayout(waiting), "sized")
        trailing = trailing_bytes(self.i.p.value)
        m.d.comb += [
            sized.valid.eq(self.i.valid),
            sized.p.item.eq(self.i.p),
            sized.p.trailing.eq(Mux(self.i.p.kind == self._kind, trailing, 0)),
            self.i.ready.eq(sized.ready),
        ]
        i, o = for_speed(m, platform, sized, LUT_QUEUE_DEPTH), skid_into(m, self.o)
        if self._style == "bytes":
            m.d.comb += sized.p.size.eq(self.i.p.sideband.end - self.i.p.sideband.start)
            i = with_fields(m, i, is_unchanged=i.p.size == i.p.trailing + 1)

        code = i.p.item.value
        left = Signal(2)  # trailing bytes still to send, once the lead byte has left
        m.d.comb += [o.valid.eq(i.valid), o.p.eq(i.p.item)]
        for n in (1, 2, 3):
            with m.If((left == 0) & (i.p.trailing == n)):
                m.d.comb += o.p.value.eq((0xFF80 >> n) & 0xFF | code[6 * n : 5 * n + 6])
            with m.If(left == n):
                byte = Cat(code[6 * n - 6 : 6 * n], Const(0b10, 2))
                m.d.comb += [o.p.value.eq(byte), o.p.first.eq(0)]
        after = Mux(left == 0, i.p.trailing, left - 1)[:2]
        m.d.comb += i.ready.eq(o.ready & (after == 0))
        with m.If(o.valid & o.ready):
            m.d.sync += left.eq(after)
        if self._style:
            self._divide_span(m, i, o, is_first=left == 0, is_last=after == 0)
        return m

    def _divide_span(
        self,
        m: Module,
        i: stream.Interface,
        o: stream.Interface,
        *,
        is_first: Value,
        is_last: Value,
    ) -> None:
        span = o.p.sideband
        with m.If(~is_first):
            m.d.comb += span.starts_word.eq(0)
        if self._style == "characters":
            return
        with m.If(o.valid & o.ready):
            last_end = delay(m, span.end, name="last_end")
        start = Mux(is_first, i.p.item.sideband.start, last_end)
        m.d.comb += span.start.eq(start)
        with m.If(~is_last):
            m.d.comb += span.end.eq(start + (i.p.is_unchanged if self._style == "bytes" else 0))
