"""What stands between the dealer and the lanes, and between them and the join, with a cache."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..items import BYTE_BEAT, ITEM, cut_beat, item_layout
from ..lib.bits import select
from ..lib.registers import with_own_reset
from ..words.cutter import WordCutter
from ..words.gatherer import Gatherer, progress_layout
from ..words.shape import EVENTS, CacheShape
from ..words.sorter import Sorter
from ..words.speller import Speller
from .ends import queue_beats, queue_rows


class Front(wiring.Component):
    """Answers the words that are in the cache, and sends the others through its lanes.

    Parameters
        lanes: one or two. width, depth, low: of its queue of beats, as for an `Inbox`.
        rows, sideband: the depth of its queue of rows, and their sideband.

    Members
        i: chunks, with their cuts. o: their rows. misses, items: to and from each lane.
        question, answer, offer: to and from the `WordMemory`. progress: the `Gatherer`'s.
        events: for simulation, a bit for each of `EVENTS`, and whether it has no text.

    Timing
        A word a clock, while the lanes keep up with the misses. Two clocks for a chunk's end.
    """

    latency = WordCutter.latency + Sorter.latency + 21

    def __init__(
        self,
        shape: CacheShape,
        lanes: int,
        width: int,
        depth: int,
        low: int,
        *,
        rows: int,
        sideband: data.Layout,
    ) -> None:
        self._shape, self._depth, self._low, self._rows = shape, depth, low, rows
        super().__init__(
            {
                "i": In(stream.Signature(cut_beat(width))),
                "o": Out(stream.Signature(item_layout(sideband))),
                "misses": Out(stream.Signature(BYTE_BEAT)).array(lanes),
                "items": In(stream.Signature(ITEM)).array(lanes),
                "question": Out(shape.question),
                "answer": In(shape.answer),
                "offer": Out(shape.offer),
                "progress": Out(progress_layout(lanes)),
                "events": Out(len(EVENTS) + 1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, shape, lanes = Module(), self._shape, len(self.misses)
        cutter = WordCutter(shape, len(self.i.p.keep))
        sorter = Sorter(shape, lanes, lead=WordCutter.latency)
        gatherer = Gatherer(shape, lanes)
        for name, part in {"cutter": cutter, "sorter": sorter, "gatherer": gatherer}.items():
            m.submodules[name] = with_own_reset(m, platform, part, name)

        beats = queue_beats(m, self.i, self._depth, self._low)
        wiring.connect(m, beats, cutter.i)
        wiring.connect(m, cutter.o, sorter.i)
        wiring.connect(m, sorter.turns, gatherer.turns)
        wiring.connect(m, sorter.places, gatherer.places)
        for lane in range(lanes):
            speller, name = Speller(shape), f"speller{lane}"
            m.submodules[name] = with_own_reset(m, platform, speller, name)
            wiring.connect(m, sorter.misses[lane], speller.i)
            wiring.connect(m, speller.o, wiring.flipped(self.misses[lane]))
            wiring.connect(m, wiring.flipped(self.items[lane]), gatherer.i[lane])
        _into_rows(m, shape, gatherer.o, queue_rows(m, self.o, self._rows, shape.id_bits))

        events = (sorter.hit, sorter.absent, sorter.too_long, gatherer.offer.valid, gatherer.unfit)
        m.d.comb += [
            cutter.room.eq(sorter.room),
            self.question.eq(sorter.question),
            sorter.answer.eq(self.answer),
            self.offer.eq(gatherer.offer),
            self.progress.eq(gatherer.progress),
            self.events.eq(Cat(*events, ~beats.valid)),
        ]
        return m


def _into_rows(m: Module, shape: CacheShape, i: stream.Interface, rows: stream.Interface) -> None:
    """Takes a bunch a clock, while they have no more ids than a row."""
    width, most = len(rows.p.ids), shape.word_ids
    # Less than a row is left over when a bunch is added.
    room = width - 1 + most
    held = Signal(data.ArrayLayout(shape.id_bits, room), reset_less=True)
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
