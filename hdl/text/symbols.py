"""From code points to the symbols of byte-level BPE."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data

from ..items import NO_SIDEBAND, Kind
from ..lib.streams import Queue, skid_into
from ..stage import Stage


def trailing_bytes(code: Any) -> Any:
    """The bytes of a code point's UTF-8 after the first."""
    return Mux(code[16:].any(), 3, Mux(code[11:].any(), 2, code[7:].any()))


class ByteSymbols(Stage):
    """Spells each item of `kind` in UTF-8; the first byte keeps its `first` flag.

    Timing
        One byte a clock. Characters arrive as unevenly as they leave, and a queue evens that out.
    """

    def __init__(self, kind: Any = Kind.TEXT, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._kind = kind
        super().__init__(sideband=sideband)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Queue(
            data.StructLayout({"item": self._item, "trailing": 2}), 32
        )
        trailing = trailing_bytes(self.i.p.value)
        m.d.comb += [
            queue.i.valid.eq(self.i.valid),
            queue.i.p.item.eq(self.i.p),
            queue.i.p.trailing.eq(Mux(self.i.p.kind == self._kind, trailing, 0)),
            self.i.ready.eq(queue.i.ready),
        ]

        i, o = queue.o, skid_into(m, self.o)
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
        return m
