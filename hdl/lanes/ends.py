"""The queues at the two ends of a lane."""

from typing import Any

from amaranth import Module
from amaranth.lib import data, wiring

from ..items import BYTE_BEAT, NO_SIDEBAND, text_beat
from ..lib.streams import Queue, registered, skid_into
from ..shell.widths import one_by_one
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
        one_by_one(m, registered(m, queue.o, "beats"), self.o)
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
