"""An output queue whose newest items can still be changed or taken back."""

from amaranth import Module, Signal
from amaranth.hdl import ValueLike
from amaranth.lib import stream, wiring

from .memory import Ram
from .streams import delay, new_stream, relayed, skid_into

LUT_DEPTH = 64
SLACK = 6
"""The places that the pipeline needs beside the draft itself."""


class Draft:
    """A ring. What lies before `final` leaves by the stream `o`; from there to `tail` is the draft.

    Its user moves both pointers, writes only while there is `room`, and keeps the draft to `size`
    items. Timing: one item a clock, four clocks after it is final, or five from block RAM; or if
    `direct`, with no registers around its memory, two.
    """

    def __init__(self, m: Module, o: stream.Interface, size: int, *, direct: bool = False) -> None:
        self._m = m
        depth = max(16, 1 << (size + SLACK).bit_length())
        self.tail, self.final, head, self._at = (
            Signal(range(depth), name=name) for name in ("tail", "final", "head", "write_at")
        )
        self.room = Signal()
        self._item, self._writes = Signal(o.p.shape(), name="written"), Signal(name="writes")
        in_luts = depth <= LUT_DEPTH
        ring = Ram(m, "draft", o.p.shape(), depth, in_luts=in_luts)
        registers = 0 if direct else 1
        write = (self._at, self._item, self._writes)
        ring.write(*(delay(m, signal, registers, name="write") for signal in write))
        m.d.sync += self.room.eq((self.tail - head)[: len(head)] < depth - 3)

        o = o if direct else skid_into(m, o)
        if not (direct or in_luts):
            read = new_stream(o.p.shape(), "read")
            wiring.connect(m, relayed(m, read, "head"), o)
            o = read
        moves = o.ready | ~o.valid
        sendable = head != delay(m, self.final, registers, name="final", reset=True)
        m.d.comb += o.p.eq(ring.read(head, moves))
        with m.If(moves):
            m.d.sync += o.valid.eq(sendable)
            with m.If(sendable):
                m.d.sync += head.eq(head + 1)

    def put(self, at: ValueLike, item: ValueLike) -> None:
        """Changes one place, and no pointer."""
        self._m.d.comb += [self._writes.eq(1), self._at.eq(at), self._item.eq(item)]

    def end_with(self, at: ValueLike, item: ValueLike, *, final: bool = False) -> None:
        """Makes `item`, in place `at`, the newest."""
        self.put(at, item)
        self._m.d.sync += self.tail.eq(at + 1)
        if final:
            self._m.d.sync += self.final.eq(at + 1)

    def append(self, item: ValueLike, *, final: bool = False) -> None:
        self.end_with(self.tail, item, final=final)
