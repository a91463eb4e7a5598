"""The two ends of a lane that has a cache of words."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring

from ..items import NO_SIDEBAND, cut_beat
from ..lib.bits import select
from ..lib.registers import with_own_reset
from ..words.cutter import WordCutter
from ..words.gatherer import Gatherer
from ..words.shape import CacheShape
from ..words.sorter import Sorter
from .ends import Inbox, RowOutbox


class WordInbox(Inbox):
    """Sends only the bytes of words that miss. `is_empty`: it has no text."""

    beat = staticmethod(cut_beat)
    own_clocks = 3 + WordCutter.latency + Sorter.latency + 8

    def __init__(
        self,
        shape: CacheShape,
        width: int,
        depth: int,
        low: int = 0,
        *,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._cutter = WordCutter(shape, width)
        self.sorter = Sorter(shape, lead=WordCutter.latency)
        self.is_empty = Signal()
        super().__init__(width, depth, low, sideband=sideband)

    def _send(self, m: Module, platform: object, beats: stream.Interface) -> None:
        cutter, sorter = self._cutter, self.sorter
        m.submodules.cutter = with_own_reset(m, platform, cutter, "cutter")
        m.submodules.sorter = with_own_reset(m, platform, sorter, "sorter")
        wiring.connect(m, beats, cutter.i)
        wiring.connect(m, cutter.o, sorter.i)
        wiring.connect(m, sorter.o, wiring.flipped(self.o))
        m.d.comb += [cutter.room.eq(sorter.room), self.is_empty.eq(~beats.valid)]


class WordOutbox(RowOutbox):
    """Makes its rows of the ids of hits and misses.

    Timing
        A bunch a clock, while they have no more ids than a row. Two clocks for a chunk's end.
    """

    own_clocks = 10

    def __init__(
        self,
        shape: CacheShape,
        depth: int,
        rows: data.Layout,
        *,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._shape, self.gatherer = shape, Gatherer(shape)
        super().__init__(depth, rows, shape.id_bits, sideband=sideband)

    def _fill(self, m: Module, platform: object, rows: stream.Interface) -> None:
        m.submodules.gatherer = with_own_reset(m, platform, self.gatherer, "gatherer")
        wiring.connect(m, wiring.flipped(self.i), self.gatherer.i)
        i, width, most = self.gatherer.o, self._width, self._shape.word_ids
        # Less than a row is left over when a bunch is added.
        room = width - 1 + most
        held = Signal(data.ArrayLayout(self._shape.id_bits, room), reset_less=True)
        count = Signal(range(room + 1))
        options = Signal(i.p.options.shape(), reset_less=True)
        is_full, ends = count >= width, i.valid & i.p.ends
        left = Signal.like(count)
        m.d.comb += [
            left.eq(Mux(is_full, count - width, count)),
            rows.valid.eq(is_full | ends),
            rows.p.count.eq(Mux(is_full, width, count)),
            *(rows.p.ids[n].eq(held[n]) for n in range(width)),
            i.ready.eq(rows.ready & Mux(i.p.ends, count == 0, left < width)),
        ]
        with m.If(count == 0):
            m.d.comb += rows.p.ids[0].eq(i.p.status)
        for name in ("no_template", "pair"):
            m.d.comb += rows.p[name].eq(Mux(count == 0, i.p.options[name], options[name]))

        with m.If(rows.ready):
            new = list(i.p.ids.values)
            for n in range(room):
                stays = Mux(is_full, held[n + width], held[n]) if n + width < room else held[n]
                # Places past the bunch's end get any of its ids.
                comes = select(left, [new[(n - start) % most] for start in range(width)])
                m.d.sync += held[n].eq(Mux(left > n, stays, comes))
            m.d.sync += count.eq(Mux(ends & ~is_full, 0, left))
            with m.If(i.valid & i.ready & ~i.p.ends):
                m.d.sync += [count.eq(left + i.p.ids.count), options.eq(i.p.options)]
