"""The queues at the two ends of a lane."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring

from ..items import BYTE_BEAT, NO_SIDEBAND, text_beat
from ..lib.bits import any_below, first_set
from ..lib.streams import Queue, registered, skid_into
from ..stage import Stage


class Inbox(Stage):
    """Holds `depth` beats of `width` bytes. Timing: a byte a clock, or an empty beat."""

    def __init__(self, width: int, depth: int, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._depth = depth
        super().__init__(sideband=sideband, i=text_beat(width), o=BYTE_BEAT)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Queue(self.i.p.shape(), self._depth)
        wiring.connect(m, wiring.flipped(self.i), queue.i)
        i, o = registered(m, queue.o, "beats"), self.o
        sent = Signal.like(i.p.keep)
        left = i.p.keep & ~sent
        later = left & any_below(left)
        bytes_ = [i.p.data.word_select(n, 8) for n in range(len(left))]
        m.d.comb += [
            o.valid.eq(i.valid),
            o.p.data.eq(first_set(list(left), bytes_)),
            o.p.keep.eq(left.any()),
            o.p.last.eq(i.p.last & ~later.any()),
            o.p.user.eq(i.p.user),
            i.ready.eq(o.ready & ~later.any()),
        ]
        with m.If(o.valid & o.ready):
            m.d.sync += sent.eq(Mux(later.any(), ~later, 0))
        return m


class Outbox(Stage):
    """Holds `depth` items, until those of earlier lanes have left."""

    def __init__(self, depth: int, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._depth = depth
        super().__init__(sideband=sideband)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Queue(self._item, self._depth)
        wiring.connect(m, wiring.flipped(self.i), queue.i)
        wiring.connect(m, queue.o, skid_into(m, self.o))
        return m
